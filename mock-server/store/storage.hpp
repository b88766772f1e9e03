#pragma once

#include "mock-server/store/archive.hpp"
#include "mock-server/store/wall_clock.hpp"

#include <functional>
#include <memory>
#include <string>

namespace st5800::mock {

/// Where a hive keeps everything: a manifest, and an archive for each cell. Thread-safe.
class Storage {
 public:
  virtual ~Storage() = default;

  /// For messages. It has no secret.
  virtual std::string name() const = 0;
  /// Whether other processes can change it.
  virtual bool is_shared() const = 0;

  /// As it is now, which another process may have changed. While it is the same, so is the pointer.
  virtual std::shared_ptr<const Manifest> manifest() = 0;
  /// Changes it in one step, or not at all if `edit` throws. It writes nothing if nothing changes.
  virtual void change(const std::function<void(Manifest&)>& edit) = 0;

  /// `cell` must be in `manifest`. The archive must go before this, `options` and `clock` do.
  virtual std::unique_ptr<Archive> open(CellId cell, const Manifest& manifest,
                                        const Options& options, WallClock& clock) = 0;

  /// Throws unless every part of it answers.
  virtual void check() = 0;
};

/// What a mock::Cell with these options keeps its objects in.
std::unique_ptr<Storage> storage_for(const Options& options);

}  // namespace st5800::mock
