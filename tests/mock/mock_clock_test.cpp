// What follows the injected clock and the seed.

#include "tests/mock/requests.hpp"

#include <fmt/format.h>

#include <set>

namespace st5800::test::mock_clock_test {
namespace {

using namespace std::chrono_literals;
using mock::Cell;

Timestamp date_of(const Cell& cell) {
  const std::string reply = succeed(cell.address(), date_request);
  std::string_view bytes = reply;
  return Timestamp{std::chrono::milliseconds{wire::take_i64(bytes)}};
}

/// All that a run of stores and queries shows, but for ports.
std::string transcript(std::uint64_t seed) {
  const auto clock = std::make_shared<mock::SimulatedClock>();
  Cell hive{{.nodes = 2, .cells = 2, .index_lag = 5s, .clock = clock, .seed = seed}};
  hive.inject({.effect = mock::Effect::error_after, .probability = 0.3});
  std::string text;
  for (int i = 0; i < 60; ++i) {
    const HttpMessage reply =
        ask(hive.address(1 + i % 2),
            i % 3 == 0 ? query_request({"system.object_size > 0", {}, {}}) : store_request("x"));
    text += fmt::format("{} {} {} {}\n", reply.status(), reply.header("Date").value(),
                        reply.header("Honeycomb-Node").value(), reply.body);
    clock->sleep_for(1s, {});
  }
  return text;
}

TEST(MockClock, TheSameSeedAndClockGiveTheSameRun) {
  const std::string first = transcript(7);
  EXPECT_TRUE(first.find("Tue, 01 Jan 2008 00:00:59 GMT") != std::string::npos);
  EXPECT_EQ(transcript(7), first);
  EXPECT_NE(transcript(8), first);
}

TEST(MockClock, WithoutASeedNoTwoCellsShareAnOid) {
  EXPECT_NE(store(Cell{}.address(), "x").record.id, store(Cell{}.address(), "x").record.id);
}

TEST(MockClock, ASeededDirectoryRepeatsNoOidOrTimeAfterARestart) {
  const TempDir data;
  std::set<ObjectId> ids;
  Timestamp newest{};
  for (const bool deletes : {true, true, false, false, false}) {
    const Cell cell{
        {.data = data.path(), .clock = std::make_shared<mock::SimulatedClock>(), .seed = 1}};
    const SystemRecord record = store(cell.address(), "x").record;
    EXPECT_TRUE(ids.insert(record.id).second);
    EXPECT_GT(record.created, newest);
    if (deletes) {
      succeed(cell.address(), about("/delete", record.id));
    } else {
      newest = record.created;
    }
  }
}

TEST(MockClock, EveryDateFollowsTheClock) {
  const auto before = std::chrono::system_clock::now() - 1s;
  const auto clock = std::make_shared<mock::SimulatedClock>();
  const Cell cell{{.clock = clock}};
  const Timestamp start = date_of(cell);
  EXPECT_GE(start, before);
  EXPECT_LE(start, std::chrono::system_clock::now());

  clock->sleep_for(48h, {});
  EXPECT_EQ(date_of(cell), start + 48h);
  const SystemRecord record = store(cell.address(), "", {{"file.mtime", start + 47h}}).record;
  EXPECT_EQ(record.created, start + 48h);
  const wire::Page page = find(cell.address(), "file.mtime < CURRENT_TIMESTAMP");
  EXPECT_EQ(page.ids, std::vector{record.id});
  EXPECT_EQ(page.integrity_time, (record.created + 1ms).time_since_epoch().count());
}

TEST(MockClock, AnIndexThatLagsShowsAsBehindWhileTheClockStandsStill) {
  const Cell cell{{.index_lag = 1h, .clock = std::make_shared<mock::SimulatedClock>()}};
  store(cell.address(), "");
  EXPECT_LT(find(cell.address()).integrity_time, date_of(cell).time_since_epoch().count());
}

}  // namespace
}  // namespace st5800::test::mock_clock_test
