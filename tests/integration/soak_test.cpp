// Random operations against an in-memory model: first on a healthy cell, then from 400 threads
// under faults. ST5800_SOAK_OPERATIONS and ST5800_SOAK_SEED size and seed the second.

#include "mock-server/hive/faults.hpp"
#include "sdk/support/digest.hpp"
#include "sdk/support/files/file.hpp"
#include "tests/integration/soak_user.hpp"
#include "tests/support/assertions.hpp"
#include "tests/support/helpers.hpp"

#include <st5800/async.hpp>
#include <st5800/bulk.hpp>
#include <st5800/client.hpp>
#include <st5800/mock.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <iostream>
#include <list>
#include <map>
#include <random>
#include <thread>

namespace st5800::test::soak_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

TEST(Model, RandomOperationsAgreeWithAnInMemoryModel) {
  for (const int cells : {1, 3}) {
    mock::Cell cell{{.cells = cells, .quirks = true, .seed = 1}};
    Weather calm;
    const Client archive{cell.address(), {.retry_for = 0s, .seed = 1}};
    AsyncClient async{archive};
    std::list<User> users;
    for (std::uint64_t seed = 1; seed <= 3; ++seed)
      users.emplace_back(cell, archive, async, seed, calm);
    for (int i = 0; i < 200; ++i) std::ranges::for_each(users, &User::step);
    audit(cell, users);
  }
}

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

constexpr int nodes = 8;

/// The faults that may meet any request. Those that make a client wait are rarer.
std::vector<mock::Fault> standing_faults() {
  constexpr double often = 0.01;
  constexpr double seldom = 0.005;
  return {
      {.effect = Effect::not_ready, .probability = often},
      {.effect = Effect::error, .probability = often},
      {.effect = Effect::error, .probability = often, .status = 400},
      {.effect = Effect::error, .probability = seldom, .status = 503, .retry_after = 1s},
      {.effect = Effect::error_after, .probability = often},
      {.effect = Effect::lose_reply, .probability = often},
      {.effect = Effect::foreign_reply, .probability = often},
      {.effect = Effect::foreign_reply, .probability = often, .status = 502},
      {.effect = Effect::delay, .probability = often, .delay = 50ms},
      {.effect = Effect::silence, .probability = seldom},
      {.effect = Effect::cut_reply, .probability = often, .offset = 100},
      {.effect = Effect::short_reply, .probability = often, .offset = 100},
      {.effect = Effect::fail_in_trailer, .probability = often, .offset = 100},
      {.effect = Effect::stall_reply, .probability = seldom, .offset = 100},
      {.effect = Effect::trickle_reply, .probability = seldom, .offset = 100, .delay = 100ms},
      {.effect = Effect::reset_upload, .probability = 0.03, .offset = 500},
      {.effect = Effect::close_upload, .probability = 0.03, .offset = 700},
      {.effect = Effect::flip_upload, .probability = 0.25, .offset = flipped_byte},
      {.effect = Effect::flip_reply,
       .operation = Operation::retrieve,
       .probability = 0.25,
       .offset = flipped_byte},
      {.effect = Effect::skip_index, .probability = 0.05},
      {.effect = Effect::rebuild_index, .probability = 0.05},
  };
}

/// Objects that never change: one that is fetched as ranges, and many for a bulk run to verify.
class Shelf {
 public:
  explicit Shelf(const Client& archive) : archive_{archive} {
    large_ = archive.store(Source::memory(data_));
    for (int i = 0; i < 60; ++i) {
      small_.push_back(archive.store(Source::memory(pattern(i)), {{"dc.creator", "shelf"}}).id);
    }
  }

  void keep_checking(const std::stop_token& stop) {
    do {
      for (const auto check : {&Shelf::download, &Shelf::verify}) {
        try {
          (this->*check)();
        } catch (const Error& error) {
          EXPECT_EQ(error.code(), ErrorCode::unavailable) << error.what();
        }
      }
    } while (!stop.stop_requested());
  }

  /// Once the faults have ended, neither check has an excuse.
  void check_and_clear() {
    const std::pair expected{downloads + 1, runs + 1};
    download();
    verify();
    EXPECT_EQ(std::pair(downloads, runs), expected);
    archive_.remove(large_.id);
    for (const ObjectId& id : small_) archive_.remove(id);
  }

  int downloads = 0;
  int runs = 0;

 private:
  void download() {
    std::string got;
    try {
      archive_.retrieve(large_, Sink::memory(got));
    } catch (const Error& error) {
      std::string flipped = data_;
      flipped[flipped_byte] ^= 1;
      if (!holds(error.what(), to_string(Sha1Hasher::of(flipped)))) throw;
      return;
    }
    EXPECT_TRUE(got == data_);
    ++downloads;
  }

  void verify() {
    const TempDir directory;
    const bulk::Verification result = bulk::verify(archive_, {.where = "dc.creator = 'shelf'",
                                                              .journal = directory / "journal",
                                                              .report = directory / "report"});
    EXPECT_EQ(result.counts.at(bulk::Verdict::corrupt), 0U);
    EXPECT_EQ(result.counts.at(bulk::Verdict::missing), 0U);
    if (!result.whole()) return;
    EXPECT_EQ(result.done, small_.size());
    ++runs;
  }

  Client archive_;
  std::string data_ = pattern(24 << 20);
  Stored large_;
  std::vector<ObjectId> small_;
};

using Injected = std::vector<std::pair<mock::Fault, mock::FaultId>>;

/// Takes away a cell, a port and nodes in turn, until `stop`.
void cause_outages(mock::Cell& cell, std::uint64_t seed, Weather& weather, Injected& injected,
                   const std::stop_token& stop) {
  constexpr auto outage = 250ms;
  std::mt19937_64 random{seed};
  const auto any_cell = [&] { return static_cast<CellId>(1 + random() % 2); };
  const auto close_port = [&](Effect effect, CellId id) {
    const mock::Fault fault{.effect = effect, .cell = id, .duration = outage};
    injected.emplace_back(fault, cell.inject(fault));
    std::this_thread::sleep_for(outage);
  };
  const auto kill_nodes = [&] {
    for (int kills = 0; kills < 4 && !stop.stop_requested(); ++kills) {
      const auto node = static_cast<int>(random() % nodes);
      const CellId id = any_cell();
      cell.stop_node(node, id);
      std::this_thread::sleep_for(outage);
      cell.start_node(node, id);
    }
  };
  do {
    kill_nodes();
    ++weather.outages;
    close_port(Effect::vanish, 2);
    ++weather.outages;
    kill_nodes();
    close_port(Effect::refuse, any_cell());
  } while (!stop.stop_requested());
}

/// How often each kind of fault fired. Fails for any fault or kind that never did.
std::map<Effect, int> count_firings(const mock::Cell& cell, const Injected& injected) {
  std::map<Effect, int> firings;
  for (const auto& [fault, id] : injected) {
    EXPECT_GT(cell.fired(id), 0) << "fault " << id << ", " << to_string(fault.effect)
                                 << ", never fired";
    firings[fault.effect] += cell.fired(id);
  }
  for (std::size_t i = 0; i < mock::effect_names.size(); ++i) {
    EXPECT_TRUE(firings.contains(static_cast<Effect>(i)))
        << "the soak has no " << mock::effect_names[i];
  }
  return firings;
}

/// Shows that a soak of hours is moving, and whether it slows down.
class Progress {
 public:
  void count() {
    const std::uint64_t done = ++done_;
    if (done % 50'000 != 0) return;
    const auto seconds = (std::chrono::steady_clock::now() - start_) / 1s;
    std::cerr << std::to_string(done) + " operations in " + std::to_string(seconds) + " s\n";
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<std::uint64_t> done_ = 0;
};

TEST(Soak, NothingIsLostAlteredMissedOrSilentlyDuplicatedUnderFaults) {
  constexpr std::uint64_t threads = 400;
  constexpr std::uint64_t fewest = 3200;  // With fewer, the rare faults might not fire.
  const std::uint64_t operations = std::max(fewest, setting("ST5800_SOAK_OPERATIONS", fewest));
  const std::uint64_t seed = setting("ST5800_SOAK_SEED", 1);
  raise_descriptor_limit();
  const TempDir state;
  ::setenv("XDG_STATE_HOME", state.path().c_str(), 1);

  mock::Cell cell{{.nodes = nodes,
                   .cells = 2,
                   .quirks = true,
                   .threads_per_node = 20,
                   .seed = seed,
                   .node_rate = 100'000'000}};
  std::atomic<std::uint64_t> attempts_seen = 0;
  // The time to retry is generous, so that a slow machine or a sanitizer is not taken for an
  // outage.
  const Client archive{cell.address(),
                       {.nodes = nodes,
                        .retry_for = 5min,
                        .timeouts = {.stall = 2s, .commit = 2s, .query = 2s},
                        .seed = seed,
                        .on_attempt = [&](const AttemptReport& /*attempt*/) { ++attempts_seen; }}};
  archive.schema();  // A client cannot miss a cell that it has never seen.
  Weather weather{.faulty = true};
  Shelf shelf{archive};
  AsyncClient async{archive, {.at_once = 80, .queue = 10}};
  std::list<User> users;
  for (std::uint64_t i = 0; i < threads; ++i)
    users.emplace_back(cell, archive, async, seed * 1000 + i, weather);
  Injected injected;
  for (const mock::Fault& fault : standing_faults())
    injected.emplace_back(fault, cell.inject(fault));
  {
    const std::jthread outages{
        [&](const std::stop_token& stop) { cause_outages(cell, seed, weather, injected, stop); }};
    const std::jthread keeper{[&](const std::stop_token& stop) { shelf.keep_checking(stop); }};
    Progress progress;
    std::list<std::jthread> workers;
    for (User& user : users) {
      workers.emplace_back([&] {
        for (std::uint64_t i = 0; i < operations / threads; ++i) {
          user.step();
          progress.count();
        }
      });
    }
  }
  cell.clear_faults();
  weather.faulty = false;
  // A short soak has time for so few checks that faults may spoil them all.
  if (operations >= 100'000) {
    EXPECT_GT(std::min(shelf.downloads, shelf.runs), 0);
  }
  shelf.check_and_clear();
  audit(cell, users);
  EXPECT_EQ(attempts_seen, archive.counters().attempts);

  // It takes two flips in one call to make it fail.
  std::map<Effect, int> firings = count_firings(cell, injected);
  EXPECT_LE(2 * weather.damaged_stores, firings[Effect::flip_upload]);
  EXPECT_LE(2 * weather.damaged_retrieves, firings[Effect::flip_reply]);
  EXPECT_LE(weather.unvouched_queries, firings[Effect::rebuild_index]);

  int twins = 0;
  for (const User& user : users) twins += user.twins;
  std::cout << operations << " operations, " << archive.counters().retries << " retries, "
            << weather.damaged_stores + weather.damaged_retrieves
            << " calls that met two flipped bytes, " << weather.calls_in_outages
            << " that met a vanished cell, " << weather.unvouched_queries
            << " queries that were not vouched for, " << twins << " twins that were warned of, "
            << shelf.downloads << " large downloads, " << shelf.runs
            << " whole runs of verify\nfaults:";
  for (const auto& [effect, count] : firings) std::cout << ' ' << to_string(effect) << ' ' << count;
  std::cout << '\n';
}

}  // namespace
}  // namespace st5800::test::soak_test
