#pragma once

#include "sdk/bulk/items/holdings.hpp"

#include <set>
#include <string>

namespace st5800::bulk {

/// A hive, and what has been listed of it.
struct HiveList {
  const Client& client;
  const Schema& schema;
  Holdings& holdings;
  std::string shortfall{};  ///< Why it may lack records that it was asked for.
};

/// With more records than this to look at, it is as quick to list both hives whole.
inline constexpr std::size_t most_related = 10'000;

/// Lists the source's records `wanted`, every withdrawal, and all in either hive that shares an
/// item, a path or data with what is listed. Nothing else bears on how they are copied, so a
/// Copier does with these as it would with whole lists. False if they are too many.
bool list_related(const std::set<ObjectId>& wanted, HiveList& source, HiveList& target,
                  const Context& context);

}  // namespace st5800::bulk
