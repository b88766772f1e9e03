// Seeded histories of a hive with a late index, rebuilds, vanished cells and wrong clocks, whose
// readers are cut off at random. None may lose a change.

#include "tests/support/collections.hpp"

#include <nlohmann/json.hpp>

#include <csignal>
#include <random>
#include <sstream>
#include <thread>

namespace st5800::test::feed_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using Ids = std::set<ObjectId>;

class Histories : public ::testing::TestWithParam<int> {
 protected:
  int below(int bound) { return static_cast<int>(random() % bound); }

  /// Some are indexed at once, some after the cell's lag, and some only by index_one().
  void store() {
    const CellId cell = 1 + below(3);
    const int kind = below(4);
    const bool is_skipped = kind == 0;
    mock::Fault fault{.effect = Effect::skip_index, .count = mock::Fault::always};
    if (!is_skipped) fault.operation = mock::Operation::check_indexed;
    if (kind < 3) hive.cell.inject(fault);
    const ObjectId id = hive.client
                            .store(Source::memory(std::to_string(stored.size() + deleted.size())),
                                   {}, {.cell = cell})
                            .id;
    hive.cell.clear_faults();
    stored.insert(id);
    if (is_skipped) unindexed.push_back(id);
  }

  void index_one() {
    if (unindexed.empty()) return;
    hive.client.check_indexed(unindexed.back());
    unindexed.pop_back();
  }

  void live_a_while() {
    for (int steps = 1 + below(6); steps > 0; --steps) {
      if (below(2) == 0) store();
      if (below(5) == 0) index_one();
      if (below(2) == 0) hive.clock->sleep_for(std::chrono::minutes{below(90)}, {});
    }
  }

  void move_a_clock() {
    hive.cell.set_clock_offset(1 + below(3), std::chrono::minutes{below(600) - 300});
  }

  /// For the next reader.
  void maybe_fail() {
    const int fault = below(5);
    if (fault == 0) hive.cell.inject({.effect = Effect::vanish, .cell = 2 + below(2)});
    if (fault == 1) {
      hive.cell.inject(
          {.effect = Effect::rebuild_index, .cell = 1 + below(3), .count = mock::Fault::always});
    }
  }

  void settle() {
    while (!unindexed.empty()) index_one();
    hive.clock->sleep_for(11h, {});  // Past any record that a fast clock has dated.
  }

  std::mt19937 random{static_cast<unsigned>(GetParam())};
  Archive hive{{.cells = 3, .index_lag = 20min, .seed = GetParam()}};
  Ids stored;
  Ids deleted;
  std::vector<ObjectId> unindexed;
};

class FeedHistories : public Histories {};
INSTANTIATE_TEST_SUITE_P(Seeds, FeedHistories, ::testing::Range(1, 9));

TEST_P(FeedHistories, LoseNoRecord) {
  Ids seen;
  std::string position;
  const auto read = [&](int most_rows) {
    const Client client{hive.cell.address(), {.clock = hive.clock}};
    Results rows = client.changes({}, {.since = position, .accept_partial = true});
    std::size_t count = 0;
    for (const Row* row = nullptr; most_rows-- > 0 && (row = rows.next()) != nullptr; ++count) {
      seen.insert(row->id());
    }
    position = rows.position();
    return count;
  };
  for (int round = 0; round < 40; ++round) {
    // A clock moves at most once before a look at it, since back and forth again leaves no trace.
    const bool has_moved = below(3) == 0;
    if (has_moved) move_a_clock();
    live_a_while();
    if (!has_moved) maybe_fail();
    read(below(4) == 0 ? below(4) : 1000);
    hive.cell.clear_faults();
  }
  settle();
  read(1000);
  EXPECT_EQ(seen, stored);
  EXPECT_EQ(read(1000), 0);
}

/// The tool's clock is the real one, so to it the hive's clocks race ahead.
class ToolHistories : public Histories {
 protected:
  /// It is killed once the hive has had some number of requests, if it makes that many.
  Outcome tool(Words words, bool is_killed) {
    words.insert(words.begin(),
                 {program("st5800"), "--cell", hive.cell.address(), "--format", "json"});
    hive.cell.reset_counters();
    Process process{words, {.environment = {{"XDG_STATE_HOME", directory / "state"}}}};
    const std::uint64_t requests = 1 + below(40);
    const auto pause = std::chrono::microseconds{below(5000)};
    if (is_killed) {
      const auto give_up = std::chrono::steady_clock::now() + 300ms;
      while (hive.cell.counters().requests < requests &&
             std::chrono::steady_clock::now() < give_up) {
        std::this_thread::sleep_for(100us);
      }
      std::this_thread::sleep_for(pause);
      process.signal(SIGKILL);
    }
    return process.wait();
  }

  /// Keeps an index by `changes`, and a copy by `mirror`. Returns whether both were whole.
  bool read(bool is_killed) {
    const Outcome changes = tool({"changes"}, is_killed);
    std::istringstream lines{changes.out.substr(0, changes.out.rfind('\n') + 1)};
    for (std::string line; std::getline(lines, line);) {
      const auto change = nlohmann::json::parse(line);
      const ObjectId id = ObjectId::parse(change.at("id").get<std::string>());
      if (change.at("change") == "added") {
        index.insert(id);
      } else {
        EXPECT_TRUE(deleted.contains(id)) << line;
        index.erase(id);
      }
    }
    const Outcome mirror = tool({"mirror", "--to", target.address()}, is_killed);
    for (const Outcome* outcome : {&changes, &mirror}) {
      EXPECT_TRUE(outcome->exit_code == 0 || outcome->exit_code == 6 || outcome->signal == SIGKILL)
          << outcome->err;
    }
    return changes.exit_code == 0 && mirror.exit_code == 0;
  }

  void delete_one() {
    if (stored.empty()) return;
    const ObjectId id = *std::next(stored.begin(), below(static_cast<int>(stored.size())));
    hive.client.remove(id);
    stored.erase(id);
    std::erase(unindexed, id);
    deleted.insert(id);
  }

  TempDir directory;
  mock::Cell target;
  Ids index;
};
INSTANTIATE_TEST_SUITE_P(Seeds, ToolHistories, ::testing::Range(1, 4));

TEST_P(ToolHistories, LoseNoChangeThroughKills) {
  for (int round = 0; round < 20; ++round) {
    live_a_while();
    if (below(3) == 0) delete_one();
    if (round > 0) maybe_fail();
    read(round > 0 && below(2) == 0);
    hive.cell.clear_faults();
    if (below(4) != 0) continue;
    read(false);
    move_a_clock();
    store();
    read(false);
  }
  settle();
  EXPECT_TRUE(read(false));
  EXPECT_EQ(index, stored);
  std::multiset<ObjectId> origins;
  const Client copies{target.address()};
  for (const ObjectId& id : target.records()) {
    const ObjectId origin = place_of(copies.retrieve_metadata(id)).origin.id;
    if (!deleted.contains(origin)) origins.insert(origin);
  }
  for (const ObjectId& id : stored) EXPECT_EQ(origins.count(id), 1) << id;
  EXPECT_EQ(origins.size(), stored.size());
}

}  // namespace
}  // namespace st5800::test::feed_test
