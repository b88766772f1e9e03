#pragma once

#include "tests/support/helpers.hpp"

#include <st5800/client.hpp>
#include <st5800/mock.hpp>

#include <algorithm>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

namespace st5800::test {

/// A mock with Sun's quirks and a client of it, on one simulated clock.
struct Rig {
  explicit Rig(mock::Options cell_options = {}, ClientOptions client_options = {})
      : cell{on_clock(std::move(cell_options))},
        archive{cell.address(), on_clock(std::move(client_options))} {
    archive.schema();  // So that faults and counters meet only what a test does.
    cell.reset_counters();
  }

  Stored put(std::string_view data, Metadata metadata = {},
             const StoreOptions& options = {}) const {
    return archive.store(Source::memory(data), std::move(metadata), options);
  }

  std::string get(const ObjectId& id, const RetrieveOptions& options = {}) const {
    std::string data;
    archive.retrieve(id, Sink::memory(data), options);
    return data;
  }

  /// Stores `count` objects, and returns their ids in order.
  std::vector<ObjectId> fill(int count, const Metadata& metadata = {}) const {
    std::vector<ObjectId> ids;
    ids.reserve(count);
    for (int i = 0; i < count; ++i) ids.push_back(put(std::to_string(i), metadata).id);
    std::ranges::sort(ids);
    return ids;
  }

  std::vector<ObjectId> find(const Query& query = {}, const QueryOptions& options = {}) const {
    std::vector<ObjectId> ids;
    for (const Row& row : archive.query(query, options)) ids.push_back(row.id());
    return ids;
  }

  std::uint64_t requests(mock::Operation operation) const {
    return cell.counters().by_operation.at(operation);
  }

  /// Simulated time since the rig was made.
  Clock::Duration elapsed() const { return clock->now() - start; }

  std::shared_ptr<mock::SimulatedClock> clock = std::make_shared<mock::SimulatedClock>();
  Clock::TimePoint start = clock->now();
  mock::Cell cell;
  Client archive;

 private:
  mock::Options on_clock(mock::Options options) const {
    options.quirks = true;
    options.clock = clock;
    return options;
  }

  ClientOptions on_clock(ClientOptions options) const {
    if (!options.clock) options.clock = clock;
    options.seed = 5800;
    return options;
  }
};

}  // namespace st5800::test
