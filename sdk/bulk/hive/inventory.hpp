#pragma once

#include <st5800/coverage.hpp>

#include "sdk/bulk/hive/hive_memory.hpp"

#include <functional>
#include <optional>

namespace st5800::bulk {

/// `query`, with the column that size_in() reads.
Query with_sizes(const Query& query);
std::uint64_t size_in(const Row& row);
/// The row must have `system.object_ctime`.
Timestamp created_in(const Row& row);
/// It must have the size and the hash too.
SystemRecord system_record_in(const Row& row);

/// A list of a hive's objects, and how far it can be trusted.
class Inventory {
 public:
  /// Refuses a bad query now. The list falls short unless the cell vouches for `until`.
  Inventory(const Client& client, Query query, std::optional<Timestamp> until,
            const Context& context);

  /// Tell it what a journal or bag knows before the list is read.
  HiveMemory& hive() noexcept { return hive_; }
  const HiveMemory& hive() const noexcept { return hive_; }

  /// Gives each row to `visit`, and fills in `coverage`. Returns what is now known of the hive.
  KnownHive read(Coverage& coverage, const std::function<void(const Row&)>& visit) {
    return read(query_, false, coverage, visit);
  }
  /// The same for another query of the same run. `current` is as in QueryOptions.
  KnownHive read(const Query& query, bool current, Coverage& coverage,
                 const std::function<void(const Row&)>& visit);

  /// The same for Client::changes(). It moves `position` on.
  KnownHive read_changes(const Query& query, std::string& position, Coverage& coverage,
                         const std::function<void(const Row&)>& visit);

 private:
  KnownHive read(Results& results, Coverage& coverage,
                 const std::function<void(const Row&)>& visit);

  Client client_;
  Query query_;
  std::optional<Timestamp> until_;
  Context context_;
  Timestamp began_;
  HiveMemory hive_;
};

}  // namespace st5800::bulk
