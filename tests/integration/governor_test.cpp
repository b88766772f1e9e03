// The cap of 25 x nodes, as the cell sees it.

#include "sdk/support/files/file.hpp"
#include "tests/support/rig.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <list>
#include <thread>

namespace st5800::test::governor_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

class Governed : public testing::Test {
 protected:
  /// Both ends of 400 connections are in this process, so descriptors run far past 1024.
  static void SetUpTestSuite() { raise_descriptor_limit(); }

  static void in_threads(int count, const std::function<void(int)>& work) {
    std::latch start{count};
    std::list<std::jthread> threads;
    for (int i = 0; i < count; ++i) {
      threads.emplace_back([&, i] {
        start.arrive_and_wait();
        EXPECT_NO_THROW(work(i));
      });
    }
  }

  /// Has 1000 threads of four clients hold requests open until `expected` are, then lets them all
  /// finish, and checks that the cell never saw more.
  static void expect_peak(int expected, int nodes, const ClientOptions& options) {
    mock::Cell cell{{.nodes = nodes}};
    std::vector<Client> clients;
    clients.reserve(4);
    for (int i = 0; i < 4; ++i) clients.emplace_back(cell.address(), options);
    const Stored stored = clients[0].store(Source::memory("data"));
    for (const Client& client : clients) client.schema();

    cell.inject({.effect = Effect::silence, .operation = Operation::date, .count = expected});
    std::stop_source release;
    const std::jthread watcher{[&] {
      const auto give_up = std::chrono::steady_clock::now() + 1min;
      while (cell.counters().peak_requests < expected &&
             std::chrono::steady_clock::now() < give_up) {
        std::this_thread::sleep_for(5ms);
      }
      std::this_thread::sleep_for(200ms);
      EXPECT_EQ(cell.counters().by_operation.at(Operation::date), std::uint64_t(expected));
      release.request_stop();
    }};
    in_threads(1000, [&](int i) {
      EXPECT_ERROR(cancelled, "", clients[i % 4].date({.stop = release.get_token()}));
    });
    EXPECT_EQ(cell.counters().peak_requests, expected);
    EXPECT_EQ(cell.counters().peak_connections, expected);

    cell.reset_counters();
    in_threads(1000, [&](int i) {
      std::string data;
      clients[i % 4].retrieve(stored, Sink::memory(data));
      clients[i % 4].store(Source::memory(data));
    });
    EXPECT_LE(cell.counters().peak_connections, expected);
    EXPECT_GT(clients[0].counters().time_queued + clients[1].counters().time_queued, 0s);
  }
};

TEST_F(Governed, SixteenNodesSeeFourHundredRequestsAndNoMore) {
  expect_peak(400, 16, {.nodes = 16, .timeouts = {.connect = 1min, .stall = 5min}});
}

TEST_F(Governed, AnUnknownNumberOfNodesCountsAsThoseSeenSoFar) {
  mock::Cell cell{{.nodes = 3}};
  const Client archive{cell.address()};
  EXPECT_EQ(archive.cells().at(0).request_limit, 25);
  cell.inject({.effect = Effect::delay, .count = mock::Fault::always, .delay = 20ms});
  in_threads(200, [&](int /*i*/) { archive.date(); });
  EXPECT_EQ(archive.cells().at(0).nodes_seen, 3);
  EXPECT_EQ(archive.cells().at(0).request_limit, 75);
  EXPECT_LE(cell.counters().peak_connections, 75);
}

TEST_F(Governed, ClientsOfOneCellShareTheLowestFigureWhileItsClientLives) {
  const Rig rig{{}, {.nodes = 16}};
  {
    const Client cautious{rig.cell.address(), {.nodes = 2}};
    EXPECT_EQ(rig.archive.cells().at(0).request_limit, 50);
  }
  EXPECT_EQ(rig.archive.cells().at(0).request_limit, 400);
}

TEST_F(Governed, BacksOffFromNodesThatRunOutOfThreadsAndNoCallFails) {
  mock::Cell cell{{.nodes = 4, .quirks = true, .threads_per_node = 20}};
  const Client archive{cell.address(), {.nodes = 4}};
  const std::string data = pattern(100'000);
  const Stored stored = archive.store(Source::memory(data));
  cell.inject({.effect = Effect::delay, .count = 150, .delay = 300ms});
  std::atomic<int> lowest = 100;
  in_threads(200, [&](int /*i*/) {
    for (int round = 0; round < 3; ++round) {
      std::string got;
      archive.retrieve(stored, Sink::memory(got));
      EXPECT_TRUE(got == data);
      if (const int limit = archive.cells().at(0).request_limit; limit < lowest) lowest = limit;
    }
    archive.store(Source::memory("x"));
  });
  EXPECT_LE(lowest, 80);
  EXPECT_EQ(cell.records().size(), 201U);
}

TEST_F(Governed, ACapOfOneNeverHangs) {
  const Rig rig{{}, {.nodes = 1, .requests_per_node = 1}};
  const auto ids = rig.fill(6);
  std::vector<Results> abandoned;
  for (const Row& row : rig.archive.query({}, {.page_size = 2})) {
    EXPECT_EQ(rig.get(row.id()).size(), 1U);
    abandoned.push_back(rig.archive.query({}, {.page_size = 1}));
    abandoned.back().next();
  }
  EXPECT_EQ(abandoned.size(), 6U);

  const auto nested = [&](std::string_view /*data*/) { rig.archive.date(); };
  const ObjectId large = rig.put(std::string(10'000, 'x')).id;
  EXPECT_ERROR(busy, "inside a source, sink", rig.archive.retrieve(large, Sink::callback(nested)));
  rig.archive.remove(large);
  EXPECT_EQ(rig.find(), ids);
  EXPECT_EQ(rig.cell.counters().peak_connections, 1);
}

TEST_F(Governed, ACallFromASinkTakesAFreeSlot) {
  const Rig rig{{}, {.nodes = 1, .requests_per_node = 2}};
  ObjectId copy;
  rig.archive.retrieve(rig.put("data").id,
                       Sink::callback([&](std::string_view data) { copy = rig.put(data).id; }));
  EXPECT_EQ(rig.get(copy), "data");
}

TEST_F(Governed, NoSlotIsHeldDuringABackOff) {
  mock::Cell cell;
  const Client archive{cell.address(), {.nodes = 1, .requests_per_node = 1, .retry_for = 1h}};
  const auto fault = cell.inject({.operation = Operation::date, .count = mock::Fault::always});
  const std::jthread failing{[&](const std::stop_token& stop) {
    EXPECT_ERROR(cancelled, "", archive.date({.stop = stop}));
  }};
  while (cell.fired(fault) < 3) std::this_thread::sleep_for(1ms);
  EXPECT_EQ(archive.store(Source::memory("data")).size, 4U);
}

}  // namespace
}  // namespace st5800::test::governor_test
