#pragma once

#include <st5800/object_id.hpp>
#include <st5800/value.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace st5800::detail::client {

/// Tells the versions that a hive has got since some moment. A query for current rows ignores them.
/// Otherwise a version that lands behind the query's cursor would hide the one before it, and its
/// item would have no row at all.
///
/// Creation times alone cannot tell: clocks differ, and a record is indexed after it is created.
/// So it lists those that were recent at that moment. The default one excludes nothing.
struct Cutoff {
  Timestamp recent_from = Timestamp::max();
  std::vector<ObjectId> recent{};  ///< In order. A first version hides none, and is not listed.

  bool excludes(const ObjectId& id, std::int64_t version, Timestamp created) const {
    return version > 1 && created >= recent_from && !std::ranges::binary_search(recent, id);
  }
};

}  // namespace st5800::detail::client
