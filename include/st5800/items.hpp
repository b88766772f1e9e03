#pragma once

/// A cell knows only records, which never change. An item is a record and all that replace it.
/// Fields under `st5800` link them, so the links go wherever the records do. See docs/items.md.

#include <st5800/context.hpp>
#include <st5800/export.hpp>
#include <st5800/object_id.hpp>
#include <st5800/query.hpp>
#include <st5800/record.hpp>
#include <st5800/schema.hpp>

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace st5800 {

class Row;

namespace fields {

inline constexpr std::string_view origin_id = "st5800.origin_id";
inline constexpr std::string_view origin_time = "st5800.origin_time";
inline constexpr std::string_view item = "st5800.item";
inline constexpr std::string_view version = "st5800.version";
inline constexpr std::string_view data_time = "st5800.data_time";
inline constexpr std::string_view withdrawn = "st5800.withdrawn";
inline constexpr std::string_view reason = "st5800.reason";
inline constexpr std::string_view removed = "st5800.removed";

/// True for the fields that hold a Place.
constexpr bool is_place(std::string_view name) {
  return name == origin_id || name == origin_time || name == item || name == version ||
         name == data_time;
}

/// True for the fields that hold the rest of a Withdrawal.
constexpr bool is_withdrawal(std::string_view name) {
  return name == withdrawn || name == reason || name == removed;
}

/// True for the fields that the cell or the library fills in, and that a caller does not set.
constexpr bool is_automatic(std::string_view name) {
  return is_system(name) || name == store_id || is_place(name) || is_withdrawal(name);
}

}  // namespace fields

/// Whether a schema has the fields that link records into items.
ST5800_API bool keeps_items(const Schema& schema);
/// A schema file that adds those fields, and `st5800.store_id`, to a cell.
ST5800_API std::string_view item_schema();

/// The creation time and OID that a record first had. Every copy keeps them.
struct Origin {
  Timestamp time{};
  ObjectId id{};

  friend auto operator<=>(const Origin&, const Origin&) = default;
};

/// Where a record stands in its item. One with no links is version 1 of an item of its own.
struct Place {
  Origin origin{};
  ObjectId item{};  ///< The origin of its first version.
  /// Below 1 only if the hive got the item's earlier versions after it had begun the item itself.
  std::int64_t version = 1;
  /// When its data was first stored. Of items that share a path, the latest has the name.
  Timestamp data_time{};

  /// The order of an item's versions. Of two with one number, the later origin wins in every hive.
  bool is_before(const Place& other) const {
    return version != other.version ? version < other.version : origin < other.origin;
  }

  /// For StoreOptions::place: the next version, with the same data or with other data.
  Place amended() const { return {.item = item, .version = version + 1, .data_time = data_time}; }
  Place replaced() const { return {.item = item, .version = version + 1}; }

  friend bool operator==(const Place&, const Place&) = default;
};

ST5800_API Place place_of(const Record& record);
/// `query`, with the columns that place_of() needs of its rows.
ST5800_API Query with_places(const Query& query, const Schema& schema);
ST5800_API Place place_of(const Row& row);

/// The records that name one of `items` as theirs. A first version names none.
ST5800_API Condition linked_to(const std::set<ObjectId>& items);
/// The records that have one of `origins`, be they copies or not.
ST5800_API Condition originating_in(const std::set<ObjectId>& origins);

/// The empty record that stays when an item is withdrawn. An item has several if it had several
/// paths, or more versions than one can list.
struct Withdrawal {
  ObjectId id{};
  ObjectId item{};
  Timestamp time{};
  std::string reason{};
  std::set<ObjectId> ids{};  ///< The OIDs and origins of the versions that were deleted.
  std::set<Sha1> digests{};  ///< Of their data.
  Metadata kept{};           ///< Of their fields: the path, if they had one.
};

/// Nothing if `record` is not a withdrawal.
ST5800_API std::optional<Withdrawal> withdrawal_of(const Record& record);

struct Version {
  Record record{};  ///< It has no fields if they cannot be read.
  Place place{};
  bool current = false;
  bool conflict = false;  ///< Another writer made a version with the same number.
};

/// What a hive has of one item.
struct History {
  ObjectId item{};
  /// Oldest first. A withdrawn item has none, unless it is a copy or the withdrawal was cut off.
  std::vector<Version> versions{};
  std::vector<Withdrawal> withdrawals{};  ///< Oldest first.
};

/// How a new version differs from the one before it. Other fields are kept.
struct Amendment {
  Metadata set{};
  std::vector<std::string> unset{};
};

/// What Client::withdraw() did.
struct Withdrawn {
  Withdrawal withdrawal{};
  std::vector<Record> deleted{};  ///< By this call, so none if an earlier one had finished.
};

}  // namespace st5800
