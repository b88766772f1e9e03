#pragma once

#include "mock-server/store/storage.hpp"
#include "sdk/support/files/file.hpp"

#include <filesystem>
#include <mutex>

namespace st5800::mock {

/// Makes the creation, renaming or removal of a directory's entries durable.
void sync_directory(const std::filesystem::path& path);

/// A manifest, and a directory for each cell. It is locked for as long as this lives.
class DataDirectory final : public Storage {
 public:
  /// An empty path gives a temporary directory, which goes with this. Throws invalid_argument if
  /// the directory is in use, holds something else, or has a newer format.
  explicit DataDirectory(const std::filesystem::path& path);
  ~DataDirectory() override;
  DataDirectory(const DataDirectory&) = delete;
  DataDirectory& operator=(const DataDirectory&) = delete;

  std::string name() const override { return lock_.path(); }
  bool is_shared() const override { return false; }
  std::shared_ptr<const Manifest> manifest() override;
  void change(const std::function<void(Manifest&)>& edit) override;
  std::unique_ptr<Archive> open(CellId cell, const Manifest& manifest, const Options& options,
                                WallClock& clock) override;
  void check() override {}

 private:
  Manifest read() const;
  std::filesystem::path cell_path(CellId cell) const;

  const bool durable_;
  const detail::File lock_;
  std::mutex mutex_;
  std::shared_ptr<const Manifest> manifest_;
};

}  // namespace st5800::mock
