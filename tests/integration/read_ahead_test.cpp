// A query's requests run at once and ahead of its reader, who cannot tell but by the time.

#include "tests/support/rig.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <set>
#include <thread>

namespace st5800::test::read_ahead_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

/// Has a reader begin while no query is answered, and expects `requests` to be made all the same.
void expect_at_once(Rig& rig, const Query& query, std::uint64_t requests, int answered = 0) {
  rig.cell.reset_counters();
  rig.cell.inject({.effect = Effect::silence,
                   .operation = Operation::query,
                   .skip = answered,
                   .count = mock::Fault::always});
  const std::jthread reader{[&](const std::stop_token& stop) {
    EXPECT_ERROR(cancelled, "", rig.find(query, {.context = {.stop = stop}}));
  }};
  EXPECT_TRUE(eventually([&] { return rig.requests(Operation::query) >= requests; }));
  EXPECT_EQ(rig.requests(Operation::query), requests);
}

Query sizes_below(int end) {
  std::vector<std::int64_t> sizes(end);
  std::iota(sizes.begin(), sizes.end(), 0);
  return field(fields::object_size).in(sizes);
}

TEST(ReadAhead, AsksEveryCellAndEveryPieceAtOnce) {
  Rig rig{{.cells = 4}, {.timeouts = {.query = 1h}}};
  const Query query = sizes_below(3000);
  const std::size_t pieces = rig.archive.budget(query).requests;
  ASSERT_GT(pieces, 2U);
  expect_at_once(rig, query, 4 * pieces);
}

TEST(ReadAhead, AsksForAPagesColumnsAtOnce) {
  Rig rig{{}, {.timeouts = {.query = 1h}}};
  rig.fill(2);
  expect_at_once(rig, Query{}.select({"dc.title", "dc.date", "file.path"}), 4, 1);
}

TEST(ReadAhead, FetchesOnePageAheadAndNoMore) {
  const Rig rig;
  const auto ids = rig.fill(10);
  Results results = rig.archive.query({}, {.page_size = 2});
  EXPECT_EQ(rig.requests(Operation::query), 0U);
  EXPECT_EQ(results.next()->id(), ids[0]);
  EXPECT_TRUE(eventually([&] { return rig.requests(Operation::query) == 2; }));
  std::this_thread::sleep_for(50ms);
  EXPECT_EQ(rig.requests(Operation::query), 2U);
  EXPECT_EQ(rig.find({}, {.resume_from = results.position()}),
            std::vector(ids.begin() + 1, ids.end()));
}

TEST(ReadAhead, ALimitAsksForNoPageBeyondIt) {
  const Rig rig;
  rig.fill(10);
  EXPECT_EQ(rig.find({}, {.page_size = 2, .limit = 4}).size(), 4U);
  EXPECT_EQ(rig.requests(Operation::query), 2U);
}

TEST(ReadAhead, ALimitOrTheEndOfTheResultsEndsTheRequestsUnderWay) {
  for (const bool by_limit : {true, false}) {
    std::vector<std::optional<ErrorCode>> outcomes;
    const auto note = [&](const AttemptReport& attempt) { outcomes.push_back(attempt.error); };
    Rig rig{{.cells = 2}, {.timeouts = {.query = 1h}, .on_attempt = note}};
    rig.put("x", {}, {.cell = 1});
    const auto silence = rig.cell.inject({.effect = Effect::silence, .cell = 2});
    outcomes.clear();
    std::optional results = rig.archive.query({}, {.limit = by_limit ? 1 : 2});
    EXPECT_NE(results->begin(), results->end());
    ASSERT_TRUE(eventually([&] { return rig.cell.fired(silence) == 1; }));
    by_limit ? void(results->next()) : results.reset();
    EXPECT_EQ(outcomes, (std::vector<std::optional<ErrorCode>>{{}, ErrorCode::cancelled}));
  }
}

TEST(ReadAhead, ALaterCellsErrorComesAfterTheRowsBeforeItAndReadingGoesOn) {
  Rig rig{{.cells = 2}, {.retry_for = 0s}};
  const auto ids = rig.fill(20);
  rig.cell.inject({.operation = Operation::query, .cell = 2, .message = "cell two"});
  Results results = rig.archive.query({}, {.page_size = 2});
  std::vector<ObjectId> got;
  const auto read = [&] {
    for (const Row& row : results) got.push_back(row.id());
  };
  EXPECT_ERROR(unavailable, "cell two", read());
  EXPECT_EQ(std::ssize(got), std::ranges::count(ids, 1, &ObjectId::cell));
  read();
  EXPECT_EQ(got, ids);
}

TEST(ReadAhead, AnOutageThatEndsBeforeTheReaderGetsThereIsNoError) {
  Rig rig{{.cells = 2}};
  const ObjectId first = rig.put("x", {}, {.cell = 1}).id;
  const ObjectId second = rig.put("x", {}, {.cell = 2}).id;
  rig.cell.inject({.effect = Effect::not_ready, .cell = 2, .count = mock::Fault::always});
  Results results = rig.archive.query({});
  EXPECT_EQ(results.next()->id(), first);
  ASSERT_TRUE(eventually([&] { return rig.elapsed() >= 30s; }));
  std::this_thread::sleep_for(300ms);  // For its last attempt.
  rig.cell.clear_faults();
  std::this_thread::sleep_for(100ms);  // For one that began just before that.
  EXPECT_EQ(results.next()->id(), second);
}

TEST(ReadAhead, ALaterCellsDoubtShowsOnlyOnceItIsReached) {
  Rig rig{{.cells = 2}};
  rig.put("x", {}, {.cell = 1});
  const auto doubt = rig.cell.inject({.effect = Effect::rebuild_index, .cell = 2});
  Results results = rig.archive.query({});
  results.next();
  ASSERT_TRUE(eventually([&] { return rig.cell.fired(doubt) == 1; }));
  EXPECT_TRUE(results.complete());
  EXPECT_ERROR(incomplete, "vouch", results.next());
}

TEST(ReadAhead, LaterCellsStopAtTheirShareOfMemory) {
  // At the declared lengths a row takes 62 KiB, so 64 MiB hold 1,070 of them.
  std::string xml = R"(<metadataConfig><schema><namespace name="w">)";
  std::vector<std::string> names;
  for (int i = 0; i < 8; ++i) {
    names.push_back("w.f" + std::to_string(i));
    xml += "<field name='f" + std::to_string(i) + "' type='string' length='3900'/>";
  }
  xml += "</namespace></schema></metadataConfig>";
  std::string later_cell;
  int later_requests = 0;
  const auto count = [&](const AttemptReport& attempt) {
    later_requests += attempt.address.ends_with(later_cell) ? 1 : 0;
  };
  Rig rig{{.schema = SchemaDesign{}.with(xml, "wide.xml"), .cells = 2}, {.on_attempt = count}};
  for (int i = 0; i < 1500; ++i) rig.put("", {}, {.cell = 2});
  for (int i = 0; i < 1500; ++i) rig.put("", {}, {.cell = 1});
  later_cell = rig.cell.address(2);
  later_requests = 0;
  Results results = rig.archive.query(Query{}.select(names), {.page_size = 100});
  for (int row = 0; row < 1500; ++row) {
    results.next();
    if (row % 100 == 0) std::this_thread::sleep_for(20ms);
  }
  // A page takes ten requests: its rows, their columns, and the check that they are still there.
  EXPECT_GT(later_requests, 10);
  EXPECT_LE(later_requests, 10 * 10);
  EXPECT_EQ(std::ranges::distance(results), 1500);
}

TEST(ReadAhead, CallsTheApplicationOnItsOwnThread) {
  std::set<std::thread::id> threads;
  std::uint64_t attempts = 0;
  int warnings = 0;
  Rig rig{{.cells = 3},
          {.log =
               [&](LogLevel /*level*/, std::string_view /*line*/) {
                 threads.insert(std::this_thread::get_id());
                 ++warnings;
               },
           .on_attempt =
               [&](const AttemptReport& /*attempt*/) {
                 threads.insert(std::this_thread::get_id());
                 ++attempts;
               }}};
  const auto ids = rig.fill(30);
  rig.cell.inject({.effect = Effect::not_ready, .cell = 3, .skip = 2, .count = 2});
  EXPECT_EQ(rig.find(Query{}.select({"dc.title", "dc.date"}), {.page_size = 4}), ids);
  EXPECT_EQ(threads, std::set{std::this_thread::get_id()});
  EXPECT_EQ(attempts, rig.archive.counters().attempts);
  EXPECT_EQ(warnings, 2);
}

TEST(ReadAhead, ResultsThatAreReadInsideASinkNeverWaitForItsSlot) {
  Rig rig{{}, {.nodes = 1, .requests_per_node = 1}};
  const auto ids = rig.fill(3);
  const Stored large = rig.put(std::string(10'000, 'x'));
  Results results = rig.archive.query(field(fields::object_size) == 1, {.page_size = 1});
  std::vector<ObjectId> got{results.next()->id()};
  const auto read = [&](std::string_view /*data*/) {
    for (const Row& row : results) got.push_back(row.id());
  };
  EXPECT_ERROR(busy, "inside a source, sink", rig.archive.retrieve(large, Sink::callback(read)));
  read("");
  EXPECT_EQ(got, ids);
}

}  // namespace
}  // namespace st5800::test::read_ahead_test
