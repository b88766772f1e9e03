// Sorted rows and counts, against a model in memory.

#include "tests/support/item_rig.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

namespace st5800::test::sort_test {
namespace {

using namespace std::chrono;
using mock::Effect;

const std::map<std::string, std::vector<Value>>& samples() {
  static const std::map<std::string, std::vector<Value>> values{
      {"system.test.type_long", {INT64_MIN, -256, -1, 0, 1, 32, 255, INT64_MAX}},
      {"system.test.type_double", {-1e300, -1.5, -1e-300, -0.0, 0.0, 1e-300, 2.0, 10.0}},
      {"system.test.type_string", {"", "a", "a\x01", "a b", "ab", "B", "é", "\uFFFD"}},
      {"system.test.type_binary",
       {Bytes{}, Bytes{0}, Bytes{0, 0}, Bytes{0, 1}, Bytes{1}, Bytes{255, 0}}},
      {"system.test.type_date",
       {Date{1y / 1 / 1}, Date{1500y / 2 / 29}, Date{1500y / 3 / 1}, Date{1969y / 12 / 31},
        Date{9999y / 12 / 31}}},
      {"system.test.type_time", {0s, 32s, 86'399s}},
      {"system.test.type_timestamp", {Timestamp{-1ms}, Timestamp{0ms}, Timestamp{256ms}}}};
  return values;
}

struct Sorting : testing::Test {
  Sorting() {
    std::mt19937 random{5800};
    for (int i = 0; i < 120; ++i) {
      Metadata fields{{"dc.title", std::to_string(i)}};
      for (const auto& [name, values] : samples()) {
        if (random() % 5 != 0) fields.emplace(name, values[random() % values.size()]);
      }
      model[rig.put("", fields).id] = fields;
    }
  }

  std::optional<Value> value(const ObjectId& id, const std::string& name) const {
    const Metadata& fields = model.at(id);
    return fields.contains(name) ? std::optional{fields.at(name)} : std::nullopt;
  }

  Ids expected(const Sort& sort) const {
    Ids ids;
    for (const auto& [id, fields] : model) ids.push_back(id);
    std::ranges::stable_sort(ids, [&](const ObjectId& one, const ObjectId& other) {
      const auto left = value(one, sort.field);
      const auto right = value(other, sort.field);
      if (!left || !right) return left.has_value();
      return sort.descending ? *left > *right : *left < *right;
    });
    return ids;
  }

  ItemRig rig;
  std::map<ObjectId, Metadata> model;
};

TEST_F(Sorting, OrdersEveryTypeInBothDirectionsWithTheLackingLast) {
  for (const auto& [name, values] : samples()) {
    for (const bool descending : {false, true}) {
      Ids ids;
      for (const Row& row : rig.archive.query(Query{}.select({name, "dc.title", "dc.date"}),
                                              {.page_size = 17, .sort = {name, descending}})) {
        ids.push_back(row.id());
        EXPECT_EQ(row.values()[0], value(row.id(), name));
        EXPECT_EQ(row.values()[1], value(row.id(), "dc.title"));
        EXPECT_EQ(row.find("dc.date"), nullptr);
      }
      EXPECT_EQ(ids, expected({name, descending})) << name << ' ' << descending;
    }
  }
  const Ids all = rig.find({}, {.sort = {"system.object_id", true}});
  EXPECT_EQ(Ids(all.rbegin(), all.rend()), rig.cell.records());
}

TEST_F(Sorting, PagesFromSavedPositionsWhileRecordsComeAndGo) {
  const Sort sort{"system.test.type_string", true};
  const Ids wanted = expected(sort);
  Ids seen;
  std::string position;
  for (std::size_t page = 0; page < 7; ++page) {
    // Another client stands for another process.
    Results rows =
        Client{rig.cell.address()}.query({}, {.limit = 20, .resume_from = position, .sort = sort});
    for (const Row& row : rows) {
      EXPECT_TRUE(row.values().empty());
      seen.push_back(row.id());
    }
    position = rows.position();
    EXPECT_EQ(seen.size(), std::min<std::size_t>(20 * page + 20, 120));
    if (page < 6) rig.archive.remove(seen.back());
    rig.put("", {{sort.field, "\uFFFD\uFFFD"}});
  }
  EXPECT_EQ(seen, wanted);

  for (const Sort& other : {Sort{}, Sort{sort.field}, Sort{"dc.title", true}}) {
    EXPECT_ERROR(invalid_argument, "another query",
                 rig.archive.query({}, {.resume_from = position, .sort = other}));
  }
  EXPECT_ERROR(
      invalid_argument, "another query",
      rig.archive.query({}, {.resume_from = rig.archive.query({}).position(), .sort = sort}));
  EXPECT_ERROR(invalid_argument, "did you mean", rig.archive.query({}, {.sort = {"dc.titel"}}));
}

TEST_F(Sorting, CountsByValueInEachOrder) {
  EXPECT_EQ(rig.archive.count(), 120U);
  EXPECT_EQ(rig.archive.count(field("dc.title").like("1_") || field("dc.title") == "11"), 10U);
  for (const auto& [name, values] : samples()) {
    for (const CountOrder order :
         {CountOrder::ascending, CountOrder::descending, CountOrder::commonest_first}) {
      std::vector<Count> counts;
      for (const ObjectId& id : expected({name, order == CountOrder::descending})) {
        if (counts.empty() || counts.back().value != value(id, name))
          counts.push_back({value(id, name)});
        ++counts.back().count;
      }
      if (order == CountOrder::commonest_first)
        std::ranges::stable_sort(counts, std::greater{}, &Count::count);
      EXPECT_EQ(rig.archive.count_by(name, {}, {.order = order}), counts) << name;
      counts.resize(2);
      EXPECT_EQ(rig.archive.count_by(name, {}, {.order = order, .limit = 2}), counts) << name;
    }
  }
}

TEST_F(Sorting, GivesNoRowOrCountWhileSomeMayBeMissing) {
  const QueryOptions sorted{.limit = 3, .sort = {"dc.title"}};
  Results first = rig.archive.query({}, sorted);
  ASSERT_NE(first.next(), nullptr);

  for (const Effect effect : {Effect::rebuild_index, Effect::vanish}) {
    rig.cell.inject({.effect = effect, .cell = 3, .count = mock::Fault::always});
    EXPECT_ERROR(incomplete, "cell", rig.archive.count());
    EXPECT_ERROR(incomplete, "cell",
                 rig.archive.count_by("dc.title", {}, {}, [](const Count&) { FAIL(); }));
    EXPECT_ERROR(incomplete, "cell", rig.archive.query({}, sorted).next());
    // Only the position tells a new client of the cell.
    EXPECT_ERROR(incomplete, "cell",
                 Client{rig.cell.address()}
                     .query({}, {.resume_from = first.position(), .sort = sorted.sort})
                     .next());
    Results partial = rig.archive.query({}, {.accept_partial = true, .sort = sorted.sort});
    EXPECT_NE(partial.next(), nullptr);
    EXPECT_FALSE(partial.complete());
    rig.cell.clear_faults();
  }
}

TEST_F(Sorting, GoesOnAfterAFailureAndStopsWhenCancelled) {
  std::stop_source stop;
  Results rows =
      rig.archive.query({}, {.page_size = 10, .context = {stop.get_token()}, .sort = {"dc.title"}});
  rig.cell.inject(
      {.operation = mock::Operation::query, .cell = 2, .skip = 2, .count = mock::Fault::always});
  EXPECT_ERROR(unavailable, "", rows.next());
  rig.cell.clear_faults();
  Ids ids;
  while (ids.size() < 100) ids.push_back(rows.next()->id());
  EXPECT_TRUE(std::ranges::equal(ids, expected({"dc.title"}) | std::views::take(100)));
  stop.request_stop();
  EXPECT_ERROR(cancelled, "", rows.next());
}

TEST(Counting, AddsUpValuesThatDoNotFitInMemoryAtOnce) {
  const ItemRig rig;
  constexpr int values = 400;
  for (int i = 0; i < 3 * values; ++i)
    rig.put("", {{"file.path", std::string(2990, 'x') + std::to_string(i % values)}});
  const std::vector<Count> counts = rig.archive.count_by("file.path");
  EXPECT_EQ(counts.size(), values);
  EXPECT_EQ(std::ranges::count(counts, 3U, &Count::count), values);
}

TEST(Counting, SpillsToTheSpoolDirectoryAsASortDoesButNotForTheFirstFew) {
  const ItemRig rig;
  constexpr std::size_t rows = 6000;
  Ids ids(rows);
  for (std::size_t i = 0; i < rows; ++i) {
    const std::size_t rank = i * 7 % rows;
    ids[rank] = rig.put("", {{"file.path", fmt::format("{:03000}", rank)}}).id;
  }
  EXPECT_EQ(rig.find({}, {.sort = {"file.path"}}), ids);
  EXPECT_EQ(rig.archive.count_by("file.path").size(), rows);

  const TempDir directory;
  const Client diskless{rig.cell.address(), {.spool_directory = directory / "absent"}};
  EXPECT_ERROR(io, "spool file", diskless.query({}, {.sort = {"file.path"}}).next());
  EXPECT_ERROR(io, "spool file", diskless.count_by("file.path"));
  auto first = diskless.query({}, {.limit = 20, .sort = {"file.path"}});
  EXPECT_EQ(first.next()->id(), ids.front());
}

TEST(Counting, TakesOnlyCurrentVersionsIfAsked) {
  const ItemRig rig;
  const ObjectId current = rig.archive.amend(rig.put("", {{"dc.title", "a"}}).id, titled("c")).id;
  const ObjectId other = rig.put("", {{"dc.title", "b"}}).id;
  EXPECT_EQ(rig.archive.count(), 3U);
  EXPECT_EQ(rig.archive.count({}, {.current = true}), 2U);
  EXPECT_EQ(rig.archive.count_by("dc.title", {}, {.current = true}),
            (std::vector<Count>{{"b", 1}, {"c", 1}}));
  EXPECT_EQ(rig.find({}, {.current = true, .sort = {"dc.title"}}), (Ids{other, current}));
}

}  // namespace
}  // namespace st5800::test::sort_test
