#pragma once

// How places and withdrawals are written in fields.

#include <st5800/items.hpp>
#include <st5800/results.hpp>

#include <span>

namespace st5800::detail::client {

bool has_store_id(const Schema& schema);

/// Refuses unless the schema keeps items. `purpose` completes "so it cannot ...".
void require_items(const Schema& schema, std::string_view purpose);

/// The links are binary, since a cell's type `objectid` is meant for its own OIDs alone.
Value to_link(const ObjectId& id);
/// Nothing for null, or for what another writer may have put there.
std::optional<ObjectId> from_link(const Value* value);

inline Timestamp created_in(const Row& row) {
  return Timestamp{std::chrono::milliseconds{row.get<std::int64_t>(fields::object_ctime)}};
}

/// None for the first version of an item of its own.
Metadata fields_of(const Place& place);

/// The values of `st5800.removed` that list `versions`: more than one if it takes that.
std::vector<std::string> list_removed(std::span<const Version> versions);

}  // namespace st5800::detail::client
