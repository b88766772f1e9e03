// Queries that the SDK runs as several requests, against a model of what they mean.

#include <gtest/gtest.h>
#include <st5800/mock.hpp>
#include <st5800/st5800.hpp>

#include <algorithm>
#include <map>
#include <ranges>

#include "sdk/query/tree.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/recordings.hpp"
#include "tests/support/statements.hpp"
#include "tests/support/wide_table.hpp"

namespace st5800::test::split_test {
namespace {

using Names = std::vector<std::string>;

/// A field as a row shows it.
std::optional<Value> as_selected(const Metadata& record, const std::string& name) {
  const auto found = record.find(name);
  if (found == record.end()) return std::nullopt;
  const auto* const text = found->second.get_if<std::string>();
  return text != nullptr ? without_blanks(*text) : found->second;
}

std::vector<ObjectId> ids_of(Results results) {
  std::vector<ObjectId> ids;
  for (const Row& row : results) ids.push_back(row.id());
  return ids;
}

class RandomQueries : public testing::Test {
 protected:
  RandomQueries() {
    for (const Client writer{cell.address()}; records.size() < 48;) {
      Metadata record = generate.record();
      const ObjectId id = writer.store(Source::memory(""), record).id;
      record.emplace(fields::object_id, id);
      records[id] = record;
    }
  }

  /// Reads `query` with a byte limit that often splits it, stopping once and resuming from the
  /// position. Returns what it cost. `limit` must not fall from one call to the next, since the
  /// cell may still be serving a request that the last one abandoned.
  Budget expect_rows(const Query& query, std::size_t limit, const std::vector<ObjectId>& expected) {
    const std::size_t page_size = 1 + generate.below(generate.below(4) == 0 ? 4 : 50);
    const std::uint64_t stop = generate.below(60);
    const Client archive{cell.address(), {.byte_limit = limit}};
    Budget cost = archive.budget(query);
    cell.reset_counters();
    if (cost.requests == 0) {
      const std::uint64_t attempts = archive.counters().attempts;
      EXPECT_ERROR(invalid_argument, "largest", archive.query(query));
      EXPECT_EQ(archive.counters().attempts, attempts);
      return cost;
    }
    std::vector<ObjectId> ids;
    const auto read = [&](Results results) {
      for (const Row& row : results) {
        ids.push_back(row.id());
        for (std::size_t i = 0; i < query.columns().size(); ++i) {
          EXPECT_EQ(row.values()[i], as_selected(records.at(row.id()), query.columns()[i]));
        }
      }
      return results.position();
    };
    const std::string position =
        read(archive.query(query, {.page_size = page_size, .limit = stop}));
    EXPECT_EQ(ids.size(), std::min<std::size_t>(stop, expected.size()));
    read(archive.query(query, {.page_size = page_size, .resume_from = position}));
    EXPECT_EQ(ids, expected);
    EXPECT_LE(cell.counters().largest_budget, limit);
    return cost;
  }

  mock::Cell cell{{.schema = recorded_schema(), .quirks = true, .byte_limit = std::nullopt}};
  Generator generate{5800};
  std::map<ObjectId, Metadata> records;
};

TEST_F(RandomQueries, GiveTheRowsOfOneWideTableAndAreNeverOverBudget) {
  int branched = 0;
  int split = 0;
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    const Clause where = generate.condition(cell.records());
    const Names required = generate.some_fields(1);
    SCOPED_TRACE(testing::Message() << "round " << round << ": " << where.text);
    std::vector<ObjectId> expected;
    for (const auto& [id, record] : records) {
      const bool lacking = !required.empty() && !record.contains(required.front());
      if (!lacking && where.of(record) == Truth::yes) expected.push_back(id);
    }
    const Budget cost =
        expect_rows(Query{where.text}.select(generate.some_fields(2)).require(required),
                    128 + round / 13, expected);
    if (expected.empty()) continue;
    if (cost.branches.size() > 1) ++branched;
    if (cost.requests > cost.branches.size()) ++split;
  }
  EXPECT_GT(branched, 120);
  EXPECT_GT(split, 60);
}

TEST_F(RandomQueries, ThatKeepTheJoinGiveTheRowsOfTheWholeQueryAsTheCApiNeeds) {
  int split = 0;
  for (int round = 0; round < 100 && !HasFailure(); ++round) {
    const std::string where = generate.condition(cell.records()).text;
    const Names required = generate.some_fields(1);
    SCOPED_TRACE(testing::Message() << "round " << round << ": " << where);
    const QueryReply whole = send_statement(cell.address(), {where, {}, required});
    ASSERT_EQ(whole.status, 200) << whole.message;
    const Budget cost = expect_rows(Query{where}.require(required).with_cell_join(),
                                    128 + round / 4, whole.page.ids);
    if (cost.requests > 1 && !whole.page.ids.empty()) ++split;
  }
  EXPECT_GT(split, 20);
}

TEST(Split, OnlyAVerbatimOrIsNarrowedByTheCellsJoin) {
  const mock::Cell cell{{.schema = recorded_schema(), .cells = 2}};
  const Client archive{cell.address()};
  std::vector<ObjectId> all;
  for (const Metadata& record :
       {Metadata{{"t.k", 1}}, Metadata{{"t.s", "a"}}, Metadata{{"t.k", 1}, {"t.s", "a"}}}) {
    all.push_back(archive.store(Source::memory(""), record, {.cell = all.size() == 1 ? 2 : 1}).id);
  }
  archive.store(Source::memory(""), {{"t.k", 2}});
  EXPECT_EQ(ids_of(archive.query(Query::verbatim("t.k = 1 OR t.s = 'a'"))),
            std::vector{all.back()});
  std::ranges::sort(all);
  EXPECT_EQ(ids_of(archive.query(field("t.k") == 1 || field("t.s") == "a")), all);
  EXPECT_EQ(ids_of(archive.query(!(field("t.k") != 1 && field("t.s") != "a"))), all);
}

TEST(Split, AHundredThousandValuesRunOnACellThatEnforcesItsLimits) {
  const mock::Cell cell{{.schema = recorded_schema(), .quirks = true}};
  const Client archive{cell.address()};
  std::vector<ObjectId> expected;
  for (const int number : {-1, 0, 0, 795, 796, 50'000, 99'999, 100'000}) {
    const ObjectId id = archive.store(Source::memory(""), {{"t.k", number}}).id;
    if (number >= 0 && number < 100'000) expected.push_back(id);
  }
  std::ranges::sort(expected);
  const Query query = Query{field("t.k").in(std::views::iota(0, 100'000))}.select({"t.k"});
  EXPECT_EQ(ids_of(archive.query(query, {.page_size = 2})), expected);
  EXPECT_EQ(cell.counters().largest_budget, 7992);
}

TEST(Split, TheDeepestConditionRuns) {
  const mock::Cell cell{{.schema = recorded_schema()}};
  const Client archive{cell.address()};
  const ObjectId id = archive.store(Source::memory(""), {{"t.k", 1}, {"t.l", 1}}).id;
  Condition condition = field("t.k") == 1;
  for (std::size_t depth = 1; depth < max_condition_depth; ++depth) {
    condition = depth % 2 == 0 ? field("t.k") > 0 && condition : field("t.k") < 0 || condition;
  }
  EXPECT_EQ(ids_of(archive.query(Query{condition}.select({"t.s"}).require({"t.l"}))),
            std::vector{id});
}

TEST(Split, OidsAreComparedInTheirOwnOrderAcrossAHive) {
  const mock::Cell cell{{.cells = 3}};
  const Client archive{cell.address()};
  for (int i = 0; i < 9; ++i) archive.store(Source::memory(""), {}, {.cell = 1 + i % 3});
  const std::vector<ObjectId> all = cell.records();
  const Term id = field(fields::object_id);
  for (auto pivot = all.begin(); pivot != all.end(); ++pivot) {
    EXPECT_EQ(ids_of(archive.query(id < *pivot)), std::vector(all.begin(), pivot));
    EXPECT_EQ(ids_of(archive.query(!id.in(std::span{all.begin(), pivot}))),
              std::vector(pivot, all.end()));
  }
}

TEST(Split, LiteralMatchesAreRightForAnyText) {
  const mock::Cell cell{{.schema = recorded_schema()}};
  const Client archive{cell.address()};
  const Names texts{"",  " ",    "a",     "a ", "a  b", "a_b", "axb",
                    "%", "100%", "100 %", "_",  "a\\",  "A",   "a\tb"};
  std::map<ObjectId, std::string> stored;
  for (const std::string& text : texts)
    stored[archive.store(Source::memory(""), {{"t.s", text}}).id] = text;
  for (const std::string& part : texts) {
    std::vector<ObjectId> starting;
    std::vector<ObjectId> holding;
    for (const auto& [id, text] : stored) {
      if (text.starts_with(part)) starting.push_back(id);
      if (text.find(part) != text.npos) holding.push_back(id);
    }
    EXPECT_EQ(ids_of(archive.query(field("t.s").starts_with(part))), starting) << part;
    EXPECT_EQ(ids_of(archive.query(field("t.s").contains(part))), holding) << part;
  }
}

}  // namespace
}  // namespace st5800::test::split_test
