#pragma once

#include "sdk/bulk/run/database.hpp"

#include <st5800/client.hpp>

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace st5800::bulk {

/// A record, as far as it takes to tell which file and which version it is.
struct Held {
  SystemRecord system{};
  Place place{};
  /// As the cell has it, but without trailing blanks, which rows lose. Empty if it has none.
  std::string path{};
  std::string sha256{};    ///< In hex. Empty if it has none.
  std::string store_id{};  ///< Likewise.
  bool is_withdrawal = false;

  const ObjectId& id() const noexcept { return system.id; }

  /// Of two records with one path: whether the other has the better claim to it.
  bool ranks_below(const Held& other) const;
};

/// What one hive or bag has of an item.
struct HeldItem {
  std::vector<Held> versions{};  ///< Oldest first.
  std::vector<Held> withdrawals{};

  bool is_withdrawn() const noexcept { return !withdrawals.empty(); }
  /// Null if it is withdrawn, or there is nothing of it.
  const Held* current() const noexcept {
    return is_withdrawn() || versions.empty() ? nullptr : &versions.back();
  }
};

/// The records of a hive or a bag, listed on disk, to be found by whatever they share with others.
/// Thread-safe.
class Holdings {
 public:
  /// The fields that have a record's path and SHA-256. Either may be empty, or not in the schema.
  Holdings(std::string path_field, std::string sha256_field);

  /// `query`, with the columns that add() needs.
  Query with_columns(const Query& query, const Schema& schema) const;
  /// `row` is from `query`, which is from with_columns().
  void add(const Row& row, const Query& query);
  Held add(const Record& record);
  void add(const Held& record);

  /// Lists a whole hive. Returns why the list may lack records, or nothing if it is whole.
  std::string read(const Client& client, const Schema& schema, const Context& context);
  /// The same for at least the items that have had one of `paths`, and every withdrawal.
  std::string read(const Client& client, const Schema& schema,
                   const std::vector<std::string>& paths, const Context& context);
  std::string read_where(const Client& client, const Schema& schema, const Condition& condition,
                         const Context& context);
  /// Adds every record of some items.
  std::string read_items(const Client& client, const Schema& schema,
                         const std::set<ObjectId>& items, const Context& context);
  /// For more paths than this, the whole hive is listed. A path is seldom indexed, so each request
  /// for some is a search of them all.
  static constexpr std::size_t most_paths = 1000;

  /// Whether every answer so far vouches for all that was stored before `time`.
  bool is_vouched_until(Timestamp time) const;

  /// Whether a hive of this schema can be asked for paths.
  bool knows_paths(const Schema& schema) const;
  /// For such a hive.
  Condition at_paths(const Schema& schema, std::vector<std::string> paths) const;
  /// As Held has it.
  std::string path_in(const Metadata& fields) const;

  std::uint64_t size() const;
  std::uint64_t count_withdrawals() const;
  std::optional<Held> get(const ObjectId& id) const;
  HeldItem item(const ObjectId& name) const;
  /// These give the oldest first. No record is at the empty path.
  std::vector<Held> at_path(const std::string& path) const;
  /// `path` may be empty here.
  std::vector<Held> with_data(const Sha1& data, const std::string& path) const;
  std::vector<Held> with_origin(const ObjectId& origin) const;
  std::vector<Held> with_store_id(const StoreId& id) const;

  /// The withdrawals that list an OID or a digest, and what one of them lists.
  std::vector<Held> withdrawals_of(const ObjectId& id) const;
  std::vector<Held> withdrawals_of(const Sha1& digest) const;
  Withdrawal withdrawal(const Held& record) const;

  /// In order of OID. `visit` may call any of the above.
  void each(const std::function<void(const Held&)>& visit) const;

 private:
  std::string read(const Client& client, const Query& query, const Context& context);
  std::vector<Held> select(std::string_view condition, std::string_view value,
                           std::optional<std::string_view> second = {}) const;

  std::string path_field_;
  std::string sha256_field_;
  mutable std::mutex mutex_;
  Timestamp integrity_time_ = Timestamp::max();
  Database database_;
  Statement add_;
  Statement add_removed_;
  mutable std::map<std::string_view, Statement> selects_;  // By their conditions.
};

}  // namespace st5800::bulk
