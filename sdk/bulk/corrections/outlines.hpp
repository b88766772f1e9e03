#pragma once

// Asking a hive about many records at once.

#include <st5800/corrections.hpp>

#include "sdk/bulk/items/holdings.hpp"

#include <functional>
#include <set>
#include <string>
#include <utility>

namespace st5800::bulk {

/// The cell's field for paths. Empty unless it has one that a query can test.
std::string queryable_path(const Schema& schema, const FieldMap& map);

/// `query`, with the columns of an Outline and no more, since each costs requests.
Query with_outlines(const Query& query, const Schema& schema, const std::string& path_field);

Outline outline_of(const Held& held);

/// The records whose data has one of `digests`.
Condition holding(const std::set<Sha1>& digests);

/// Gathers keys into sets that are small enough for one query.
template <typename Key>
class Batches {
 public:
  explicit Batches(std::function<void(const std::set<Key>&)> ask) : ask_{std::move(ask)} {}

  void add(Key key) {
    keys_.insert(std::move(key));
    if (keys_.size() == most_keys) finish();
  }

  void finish() {
    if (!keys_.empty()) ask_(std::exchange(keys_, {}));
  }

 private:
  static constexpr std::size_t most_keys = 2000;

  std::function<void(const std::set<Key>&)> ask_;
  std::set<Key> keys_;
};

}  // namespace st5800::bulk
