#pragma once

#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/items/holdings.hpp"

#include <functional>
#include <optional>
#include <string>

namespace st5800::bulk {

struct CopyOptions {
  bool dry_run = false;
  bool remove_withdrawn = false;
};

/// The hive or bag that records are copied from.
class Originals {
 public:
  /// Stores the copy with the data that it is given.
  using Send = std::function<Stored(Source, const Progress&)>;

  /// Its functions run on a worker.
  struct Original {
    std::string name{};  ///< For messages.
    std::optional<CellId> cell{};
    std::function<AnyRecord()> read{};
    std::function<Stored(const Record&, const Progress&, const Send&)> transfer{};
  };

  struct Outcome {
    std::optional<ObjectId> copy{};  ///< Unset in a dry run, for one that would be made.
    bool unchanged = false;
    bool withdrawn = false;  ///< It is not copied, and `copy` is its item's withdrawal.
    std::optional<Unreadable> unreadable{};
  };

  virtual ~Originals() = default;
  virtual const Holdings& holdings() const = 0;
  virtual Original open(const Held& record) = 0;
  /// What a journal of format 1 calls the record, if not by its OID.
  virtual std::optional<std::string> former_key(const Held& /*record*/) { return std::nullopt; }
  virtual void announce(const Held& record, const Outcome& outcome) = 0;
};

}  // namespace st5800::bulk
