#pragma once

#include "sdk/client/call.hpp"

#include <optional>
#include <vector>

/// Looking for the record of a store whose reply was lost. Each function makes one attempt and
/// throws Failure, so it belongs in Call::retry().
namespace st5800::detail::client {

/// A miss proves nothing: the record may be indexed later.
struct Duplicates {
  std::vector<Record> records;
  bool complete = true;
};

/// Adds the records on `cell` that carry `store_id`.
void find_by_store_id(Call& call, CellId cell, const Value& store_id, Duplicates& found);

/// Adds the records on `cell` that have the size and digest of `data`. With `since`, only those
/// made since about that time.
void find_by_data(Call& call, CellId cell, const SystemRecord& data,
                  std::optional<Clock::TimePoint> since, Duplicates& found);

}  // namespace st5800::detail::client
