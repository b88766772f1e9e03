#include <st5800/stats.hpp>

#include "sdk/wire/pages.hpp"
#include "tests/support/collections.hpp"
#include "tests/support/recordings.hpp"
#include "tests/support/test_server.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

namespace st5800::bulk::stats_test {
namespace {

using namespace std::chrono;
using test::holds;
using Counts = std::vector<std::uint64_t>;

TEST(Evenness, GivesTheFiguresOfAWorkedExample) {
  const Evenness spread = measure_evenness(Counts{0, 2, 2, 4});
  EXPECT_EQ(spread.used, 3U);
  EXPECT_DOUBLE_EQ(spread.variation, std::sqrt(2.0) / 2);
  EXPECT_DOUBLE_EQ(spread.random_used, 4 * (1 - 6561.0 / 65536));
  EXPECT_DOUBLE_EQ(spread.random_variation, std::sqrt(3.0 / 8));
}

TEST(Evenness, TellsLopsidedPlacementFromEven) {
  for (const Counts& counts : {Counts{}, Counts{0, 0}, Counts{7}, Counts{1, 0}, Counts{520, 480}}) {
    EXPECT_TRUE(measure_evenness(counts).even());
  }
  EXPECT_FALSE(measure_evenness(Counts{600, 400}).even());
  Counts emulator(layout_maps_in_cell);
  emulator[0] = 3;
  EXPECT_FALSE(measure_evenness(emulator).even());
}

TEST(Evenness, PredictsWhatRandomPlacementGives) {
  constexpr int trials = 1000;
  std::mt19937_64 random{1};
  for (const auto& [objects, places] : {std::pair{12, 2}, {500, 4}, {10, 1000}, {600, 1000}}) {
    int alarms = 0;
    double used = 0;
    double squares = 0;
    Evenness spread;
    for (int trial = 0; trial < trials; ++trial) {
      Counts counts(places);
      for (int i = 0; i < objects; ++i) ++counts[random() % places];
      spread = measure_evenness(counts);
      alarms += spread.even() ? 0 : 1;
      used += static_cast<double>(spread.used);
      squares += spread.variation * spread.variation;
    }
    SCOPED_TRACE(objects);
    EXPECT_LE(alarms, 5);
    EXPECT_NEAR(used / trials / spread.random_used, 1, 0.01);
    EXPECT_NEAR(std::sqrt(squares / trials) / spread.random_variation, 1, 0.1);
  }
}

using StatsCall = test::BulkTest;

TEST_F(StatsCall, CountsByCellSizeAndMonth) {
  const mock::Cell hive{{.cells = 3}};
  const Client client{hive.address()};
  std::map<year_month, Tally> months;
  for (const std::size_t size : {0, 1, 1023, 1024, 65536}) {
    const Stored stored =
        client.store(Source::memory(test::pattern(size)), {}, {.cell = size < 1024 ? 1 : 3});
    const Date day{floor<days>(stored.created)};
    Tally& month = months[day.year() / day.month()];
    month = {month.objects + 1, month.bytes + size};
  }

  const Stats stats = collect_stats(client);
  EXPECT_EQ(stats.total, (Tally{5, 67584}));
  EXPECT_EQ(stats.by_cell, (std::map<CellId, Tally>{{1, {3, 1024}}, {2, {}}, {3, {2, 66560}}}));
  EXPECT_EQ(stats.by_size, (std::map<std::uint64_t, Tally>{{0, {1, 0}},
                                                           {1, {2, 1024}},
                                                           {1024, {1, 1024}},
                                                           {4096, {}},
                                                           {16384, {}},
                                                           {65536, {1, 65536}}}));
  EXPECT_EQ(stats.by_month, months);
  EXPECT_EQ(stats.over_cells.places, 3U);
  EXPECT_EQ(stats.over_cells.used, 2U);
  EXPECT_EQ(stats.over_layout_maps.size(), 2U);
  EXPECT_EQ(stats.over_layout_maps.at(1).objects, 3U);
  EXPECT_EQ(stats.over_layout_maps.at(1).places, 10'000U);
}

using StatsTool = test::ToolTest;

TEST_F(StatsTool, PrintsEachFormat) {
  EXPECT_TRUE(output({"stats"}).starts_with("0 objects, 0 B\n"));
  store({{"dc.title", "Harbour"}}, test::pattern(2048));
  store();

  const std::string table = output({"stats"});
  EXPECT_TRUE(holds(table, "from 1.0 KiB              1     2.0 KiB\n"));
  EXPECT_TRUE(holds(table, "cell 0 layout maps"));
  EXPECT_TRUE(holds(output({"stats", "--format", "json"}),
                    R"("by_cell":[{"cell":0,"objects":2,"bytes":2052,"percent_used":)"));
  const std::string csv =
      output({"stats", "--where", "dc.title = ?", "-p", "Harbour", "--format", "csv"});
  EXPECT_TRUE(holds(csv, "group,key,objects,bytes,places,used,"));
  EXPECT_TRUE(holds(csv, "\ntotal,,1,2048,,,,,,,,\ncell,0,1,2048,"));
  EXPECT_TRUE(holds(csv, "\nsize,1024,1,2048,"));
  EXPECT_TRUE(holds(csv, "\nlayout_maps,0,1,,10000,1,"));
}

TEST_F(StatsTool, PrintsNoFiguresFromAnIncompleteIndex) {
  store();
  cell.inject({.effect = mock::Effect::rebuild_index, .count = mock::Fault::always});
  const test::Outcome outcome = tool({"stats"});
  EXPECT_TRUE(test::ended(outcome, 6, "12 hours"));
  EXPECT_EQ(outcome.out, "");
  EXPECT_ERROR(incomplete, "12 hours", collect_stats(client));
}

TEST_F(StatsTool, SaysThatACapacityOfZeroIsNotReported) {
  // Sun's emulator gives 0, as a lone live cell does.
  const std::string configuration = test::load_recording("java.jsonl")[0].exchanges[0].response;
  const std::string descriptor = test::parse_http(configuration).descriptor();
  std::string date = test::ok_reply(descriptor + std::string(7, '\0') + '\1');
  date.insert(date.find('\n') + 1,
              "Expect-Multicell-Config: " + std::to_string(descriptor.size()) + "\r\n");
  const detail::wire::Page no_rows{.ids = {}, .values = {}, .cookie = "", .integrity_time = 1};
  const std::vector<std::string> columns{"system.object_size", "system.object_ctime"};
  const test::TestServer server{[&](const test::TestServer::Peer& peer) {
    while (const auto request = peer.read_request()) {
      if (request->start.starts_with("GET /get-configuration")) {
        peer.send(configuration);
      } else if (request->start.starts_with("GET /get-date")) {
        peer.send(date);
      } else {
        peer.send(test::ok_reply(detail::wire::write_binary_page(no_rows, columns)));
      }
    }
  }};
  EXPECT_TRUE(
      holds(output({"stats", "--cell", server.address()}), "0              not reported\n"));
  EXPECT_TRUE(holds(output({"stats", "--cell", server.address(), "--format", "json"}),
                    R"("percent_used":null)"));
}

TEST_F(StatsTool, ShowsHowFullEachCellIsAndWhichHasVanished) {
  mock::Cell hive{{.cells = 2, .capacity = 1 << 20}};
  Client{hive.address()}.store(Source::memory(test::pattern(1 << 19)), {}, {.cell = 1});
  EXPECT_TRUE(holds(output({"stats", "--cell", hive.address()}), "1                     50.0%\n"));

  hive.inject({.effect = mock::Effect::vanish, .cell = 2});
  const test::Outcome table = tool({"stats", "--cell", hive.address()});
  EXPECT_TRUE(test::ended(table, 6, "cell 2"));
  EXPECT_TRUE(holds(table.out, "2                  vanished\n"));
  const std::string json = tool({"stats", "--cell", hive.address(), "--format", "json"}).out;
  EXPECT_TRUE(holds(json, R"("complete":false)"));
  EXPECT_TRUE(holds(json, R"("missing_cells":[{"cell":2}])"));
  EXPECT_TRUE(
      output({"stats", "--cell", hive.address(), "--gone-cell", "2"}).starts_with("1 object"));
}

}  // namespace
}  // namespace st5800::bulk::stats_test
