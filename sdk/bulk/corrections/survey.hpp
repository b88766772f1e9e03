#pragma once

#include <st5800/corrections.hpp>

#include "sdk/bulk/items/holdings.hpp"
#include "sdk/bulk/run/database.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace st5800::bulk {

/// Some chosen records of a hive, with whatever else tells which of them are current. It asks in
/// batches, and keeps the answers on disk.
class Survey {
 public:
  using Visit = std::function<void(const Held&)>;

  /// What to do when the hive cannot vouch for an answer.
  enum class Partial { refuse, refuse_with_remedy, accept };

  /// Without a `schema`, it fetches the present one.
  Survey(const Client& client, const FieldMap& map, Partial partial, Context context,
         const std::optional<Schema>& schema = {});

  const Schema& schema() const noexcept { return schema_; }
  bool keeps_items() const noexcept { return keeps_items_; }
  /// Empty if the cell has no paths that a query can find.
  const std::string& path_field() const noexcept { return path_field_; }
  const Holdings& held() const noexcept { return held_; }
  const Coverage& coverage() const noexcept { return coverage_; }

  /// Adds the records that match to held(), and gives each to `visit`.
  void read(const Query& query, const Visit& visit = {});
  /// Adds at least the items that have had one of `paths`.
  void read_paths(const std::vector<std::string>& paths);
  /// Adds records by their OIDs. It may leave out one that only the index can tell of.
  void read_records(const std::vector<ObjectId>& ids);
  /// Adds every withdrawal, with what it lists.
  void read_withdrawals();

  /// The first two read the records too. The second returns the OIDs that name none.
  void choose(const Query& query);
  std::vector<ObjectId> choose(const std::vector<ObjectId>& ids);
  void choose(const Held& record);
  void each_chosen(const Visit& visit) const;

  /// Reads the other versions of what is chosen, as current_of() needs.
  void read_versions();
  /// Nothing if its item is withdrawn.
  std::optional<Held> current_of(const Held& record) const;

  /// Whether neither links nor a path would lead from a record to its correction.
  bool is_traceless(const Held& record) const { return !keeps_items_ && record.path.empty(); }

  /// The withdrawal that has deleted `id`, if any.
  std::optional<Held> withdrawal_listing(const ObjectId& id);

 private:
  void fall_short(const std::string& why);

  const Client& client_;
  Partial partial_;
  Context context_;
  Schema schema_;
  bool keeps_items_;
  std::string path_field_;
  Coverage coverage_;
  Holdings held_;
  Database chosen_;
  Statement add_chosen_;
  bool has_withdrawals_ = false;
};

}  // namespace st5800::bulk
