// Every row once, whatever the page size and whatever happens to a page.

#include "tests/support/recordings.hpp"
#include "tests/support/rig.hpp"

#include <gtest/gtest.h>

#include <map>

namespace st5800::test::paging_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Fault;
using mock::Operation;

using Years = std::map<ObjectId, std::optional<Value>>;

/// Thirty books, of which every third lacks its year. Title and year share a table.
Years shelve(const Rig& rig) {
  Years years;
  for (int i = 0; i < 30; ++i) {
    Metadata metadata{{"book.title", "Emma"}};
    if (i % 3 != 0) metadata.emplace("book.year", 1800 + i % 5);
    years[rig.put("x", metadata).id] =
        i % 3 != 0 ? std::optional{metadata.at("book.year")} : std::nullopt;
  }
  return years;
}

Years read_years(Results results) {
  Years years;
  for (const Row& row : results) EXPECT_TRUE(years.emplace(row.id(), row.values().back()).second);
  return years;
}

const Query emma{field("book.title") == "Emma"};

TEST(Paging, FetchesLazilyAndEndsOnTheEmptyPageAfterAnExactMultiple) {
  const Rig rig;
  const auto ids = rig.fill(12);
  Results results = rig.archive.query({}, {.page_size = 4});
  EXPECT_EQ(rig.requests(Operation::query), 0U);
  EXPECT_EQ(results.next()->id(), ids[0]);
  EXPECT_LE(rig.requests(Operation::query), 2U);  // The next page may be on its way.
  std::vector<ObjectId> found{ids[0]};
  for (const Row& row : results) found.push_back(row.id());
  EXPECT_EQ(found, ids);
  EXPECT_EQ(rig.requests(Operation::query), 4U);
  EXPECT_EQ(results.next(), nullptr);
  static_assert(std::ranges::input_range<Results>);
}

TEST(Paging, AsksFor4098RowsAndNeverOver5000AndFewerOfWideOnes) {
  const auto asked = [](const Query& query, const QueryOptions& options,
                        const ClientOptions& client = {}) {
    const Rig rig{{}, client};
    rig.find(query, options);
    return rig.cell.counters().largest_page;
  };
  EXPECT_EQ(asked({}, {}), 4098U);
  EXPECT_EQ(asked({}, {.page_size = 100'000}), 5000U);
  EXPECT_EQ(asked({}, {.page_size = 100'000}, {.max_page_size = 9000}), 9000U);
  EXPECT_EQ(asked(Query{}.require({"file.path"}), {}), (4U << 20) / (32 + 6002));
  EXPECT_EQ(asked({}, {.limit = 7}), 7U);
  EXPECT_ERROR(invalid_argument, "page size is 0", asked({}, {.page_size = 0}));
}

TEST(Paging, StopsFetchingAtTheLimit) {
  const Rig rig;
  auto ids = rig.fill(20);
  ids.resize(8);
  EXPECT_EQ(rig.find({}, {.page_size = 4, .limit = 8}), ids);
  EXPECT_TRUE(rig.find({}, {.limit = 0}).empty());
  EXPECT_EQ(rig.requests(Operation::query), 2U);
}

TEST(Paging, HalvesAPageThatTheCellHasNoMemoryFor) {
  const Rig rig{{.query_memory = 40 << 10}};
  const auto ids = rig.fill(100);
  EXPECT_EQ(rig.find(), ids);
  EXPECT_EQ(rig.archive.counters().retries, 7U);  // From 4098 down to 32.
}

TEST(Paging, SelectKeepsObjectsThatLackAFieldAndRequireDropsOnlyThose) {
  const Rig rig{{.schema = recorded_schema()}};
  Years years = shelve(rig);
  for (const std::size_t size : {1, 3, 7, 30, 100}) {
    EXPECT_EQ(read_years(rig.archive.query(emma.select({"book.year"}), {.page_size = size})),
              years);
  }
  std::erase_if(years, [](const auto& entry) { return !entry.second; });
  for (const std::size_t size : {1, 3, 20}) {
    EXPECT_EQ(read_years(rig.archive.query(emma.require({"book.year"}), {.page_size = size})),
              years);
  }
  EXPECT_EQ(rig.archive.distinct("book.year", emma),
            (std::vector<Value>{1800, 1801, 1802, 1803, 1804}));
}

TEST(Paging, SystemFieldsAndFieldsThatTheConditionNeedsTakeNoExtraRequest) {
  const Rig rig{{.schema = recorded_schema()}};
  const ObjectId id = rig.put("data", {{"book.title", "Emma"}}).id;
  Results results =
      rig.archive.query(emma.select({"system.object_size", "book.title", "system.object_id"}));
  const Row row = *results.next();
  EXPECT_EQ(results.next(), nullptr);
  EXPECT_EQ(rig.requests(Operation::query), 1U);
  EXPECT_EQ(row.get<std::int64_t>("system.object_size"), 4);
  EXPECT_EQ(row.get<std::string>("book.title"), "Emma");
  EXPECT_EQ(row.get<ObjectId>("system.object_id"), id);
  EXPECT_ERROR(invalid_argument, "did not ask for 'book.year'", row.find("book.year"));
}

TEST(Paging, GivesEveryRowOnceThroughFailuresBetweenAndInsidePages) {
  Rig rig{{.schema = recorded_schema()}};
  const Years years = shelve(rig);
  for (const Effect effect : {Effect::error, Effect::lose_reply, Effect::not_ready,
                              Effect::cut_reply, Effect::short_reply, Effect::fail_in_trailer}) {
    for (const int skip : {0, 1, 2, 3}) {
      const auto fault = rig.cell.inject({.effect = effect,
                                          .operation = Operation::query,
                                          .skip = skip,
                                          .count = 4,
                                          .offset = 10});
      EXPECT_EQ(read_years(rig.archive.query(emma.select({"book.year"}), {.page_size = 10})),
                years);
      EXPECT_EQ(rig.cell.fired(fault), 4);
    }
  }
}

TEST(Paging, ThrowsForAPageThatCannotBeHadAndCanThenGoOn) {
  Rig rig;
  const auto ids = rig.fill(50);
  rig.cell.inject({.operation = Operation::query, .skip = 1, .count = Fault::always});
  Results results = rig.archive.query({}, {.page_size = 20});
  std::vector<ObjectId> found;
  const auto read_all = [&] {
    for (const Row& row : results) found.push_back(row.id());
  };
  EXPECT_ERROR(unavailable, "cannot run the query", read_all());
  EXPECT_EQ(found.size(), 20U);
  rig.cell.clear_faults();
  read_all();
  EXPECT_EQ(found, ids);
}

TEST(Paging, DropsAnObjectDeletedBeforeItsFieldsWereFetched) {
  Rig rig{{.schema = recorded_schema()}};
  Years years = shelve(rig);
  const auto doomed =
      std::ranges::find_if(years, [](auto& entry) { return entry.second.has_value(); });
  rig.cell.inject({.operation = Operation::query, .skip = 1, .count = Fault::always});

  /// Deletes the object while the client is pausing between its two kinds of request.
  struct Meddler : Clock {
    TimePoint now() const override { return {}; }
    void sleep_for(Duration /*duration*/, const std::stop_token& /*stop*/) override { meddle(); }
    std::function<void()> meddle;
  };
  const auto meddler = std::make_shared<Meddler>();
  meddler->meddle = [&] {
    rig.cell.clear_faults();
    rig.archive.remove(doomed->first);
    years.erase(doomed);
  };
  const Client client{rig.cell.address(), {.clock = meddler}};
  EXPECT_EQ(read_years(client.query(emma.select({"book.year"}))), years);
  EXPECT_EQ(years.size(), 29U);
}

TEST(Paging, DeliversTheRowsOfAnIncompleteIndexAndThenThrows) {
  Rig rig;
  const auto ids = rig.fill(5);
  Results whole = rig.archive.query({});
  whole.next();
  EXPECT_TRUE(whole.complete());
  EXPECT_LE(whole.integrity_time().value(), rig.archive.date());

  rig.cell.inject({.effect = Effect::rebuild_index, .skip = 1});
  Results results = rig.archive.query({}, {.page_size = 2});
  for (const ObjectId& id : ids) EXPECT_EQ(results.next()->id(), id);
  EXPECT_ERROR(incomplete, "more than these 5 rows", results.next());
  EXPECT_FALSE(results.integrity_time());
  // A position remembers it too.
  EXPECT_ERROR(incomplete, "rebuilt", rig.find({}, {.resume_from = results.position()}));

  rig.cell.inject({.effect = Effect::rebuild_index});
  Results partial = rig.archive.query({}, {.accept_partial = true});
  EXPECT_EQ(std::ranges::distance(partial), 5);
  EXPECT_FALSE(partial.complete());
}

TEST(Paging, ResumesFromAPositionAfterEveryRowInAnotherClient) {
  const Rig rig{{.cells = 2}};
  std::vector<std::string> titles;
  titles.reserve(900);
  for (int i = 0; i < 900; ++i) titles.push_back("title " + std::to_string(i));
  for (int i = 0; i < 900; i += 100) rig.put("x", {{"dc.title", titles[i]}});
  const Query split{field("dc.title").in(titles)};
  ASSERT_GT(rig.archive.budget(split).requests, 1U);

  std::vector<ObjectId> found;
  std::string position = rig.archive.query(split).position();
  for (int i = 0; i < 12; ++i) {
    Results results =
        Client{rig.cell.address()}.query(split, {.page_size = 2, .resume_from = position + '\n'});
    if (const Row* row = results.next()) found.push_back(row->id());
    position = results.position();
  }
  EXPECT_EQ(found, rig.cell.records());
  EXPECT_LE(rig.cell.counters().largest_budget, 8000U);

  EXPECT_ERROR(invalid_argument, "another query", rig.find({}, {.resume_from = position}));
  position[position.find('/') + 1] = '7';
  EXPECT_ERROR(invalid_argument, "damaged", rig.find(split, {.resume_from = position}));
  EXPECT_ERROR(invalid_argument, "not a position", rig.find(split, {.resume_from = "hello"}));
}

}  // namespace
}  // namespace st5800::test::paging_test
