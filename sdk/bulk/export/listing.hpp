#pragma once

#include "sdk/bulk/export/naming.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/bulk/hive/withdrawals.hpp"
#include "sdk/bulk/journal/journal.hpp"

#include <st5800/bulk.hpp>

namespace st5800::bulk {

/// What a hive has today of an export's objects: which it lists, which of those are current, and
/// what it has withdrawn.
class Listing {
 public:
  /// Refuses a bad query now.
  Listing(const Client& archive, const Query& query, const ExportOptions& options);

  /// Adds what the hive lists to the journal's `objects`, and fills in `coverage`. Refuses, and
  /// adds nothing, if those that are there already came to `bag` from another hive.
  KnownHive read(const Journal& journal, const Schema& schema, const std::filesystem::path& bag,
                 Coverage& coverage);

  /// Every one of the hive, whether the query matches it or not.
  Withdrawals& withdrawals() noexcept { return withdrawals_; }

  bool has(const ObjectId& id);
  /// Whether a whole list lacks it.
  bool is_gone(const ObjectId& id) { return whole_ && !has(id); }
  /// `entry.file` is the name that it has so far, if any.
  Standing standing_of(const BagRecord& entry);

 private:
  std::string read_current();
  bool explains_loss(const Database& journal, const KnownHive& earlier) const;

  Client archive_;
  Query query_;
  Context context_;
  Inventory inventory_;
  Withdrawals withdrawals_;
  Database listed_;
  Statement find_;
  bool whole_ = false;
  bool asks_current_ = false;  // Since the query may leave out an item's later versions.
};

}  // namespace st5800::bulk
