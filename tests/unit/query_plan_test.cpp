// Queries against a schema: binding, the budget and splitting.

#include <gtest/gtest.h>
#include <st5800/functions.hpp>
#include <st5800/query.hpp>

#include <cmath>
#include <ranges>
#include <set>

#include "sdk/model/schema_miss.hpp"
#include "sdk/query/plan.hpp"
#include "sdk/support/errors.hpp"
#include "tests/support/helpers.hpp"

namespace st5800::detail::query::query_plan_test {
namespace {

using namespace std::chrono_literals;
using Strings = std::vector<std::string>;
using Values = std::vector<Value>;

const Schema& schema() {
  static const Schema fields{{
      {"system.object_id", Type::object_id},
      {"system.object_size", Type::integer},
      {"system.test.type_string", Type::string, 512},
      {"system.test.type_char", Type::latin1, 512},
      {"system.test.type_date", Type::date},
      {"dc.title", Type::string, 256},
      {"t.s", Type::string, 4000},
      {"t.c", Type::latin1, 32},
      {"t.n", Type::integer},
      {"t.m", Type::integer},
      {"t.r", Type::real},
      {"t.b", Type::binary, 16},
      {"t.d", Type::date},
      {"t.tm", Type::time},
      {"t.ts", Type::timestamp},
      {"t.oid", Type::object_id},
      {"t.note", Type::string, 16, false},
      {"a\\u0022b", Type::integer},
      {"a\"b", Type::integer},
  }};
  return fields;
}

ObjectId oid(CellId cell, int number = 0) {
  return ObjectId::parse(fmt::format("0200{:02x}0000{:032x}000000000200000000", cell, number));
}

Term id() { return field("system.object_id"); }
Term n() { return field("t.n"); }
auto numbers(int count) { return std::views::iota(0, count); }

Plan plan(const Query& query, std::size_t limit = default_byte_limit, CellId cell = 0) {
  return *make_plans(query, schema(), limit, {cell}).at(cell);
}

Strings texts(const Plan& plan) {
  Strings all;
  for (const Piece& piece : plan.pieces) all.push_back(piece.request().where);
  return all;
}

TEST(Budget, MatchesTheManualsFigures) {
  const std::pair<Query, std::size_t> cases[] = {
      {Query{"system.test.type_string=?", {"Hello"}}, 12},
      {Query{"system.test.type_string like '%Hello%'"}, 16},
      {Query{"system.test.type_date = {date '2007-01-1'} AND system.test.type_char='Hello'"}, 13},
      {field("dc.title").like("Harb%") && field("system.object_size") > 1000, 22},
      {Query{"t.n BETWEEN 0 AND 9"}, 20},
      {Query{"t.c = {string 'é'} AND (t.s = {char '蜂🐝'} OR t.s = '''')"}, 3 + 8 + 4},
      {Query{"{fn SUBSTRING(t.c, 1, 2)} = 'ab'"}, 26},
      {Query{"t.b = x'beef' AND t.tm = '01:02:03' AND t.ts > '2008-06-10 00:00:00'"}, 4 + 6 + 10},
      {n().in({7, 7, 7}), 30},
      {field("t.oid") == oid(0), 32},
      {Query{}, 0},
      {Query::verbatim("CASE WHEN t.c = 'Hello' THEN t.n ELSE ? END = '1' OR t.b = x'00'", {1}),
       35},
  };
  for (const auto& [query, bytes] : cases) {
    const Budget found = budget(query, schema());
    EXPECT_EQ(found.bytes, bytes) << identity(query);
    EXPECT_EQ(found.requests, 1);
  }
}

TEST(Budget, ItemisesValuesInTheOrderWritten) {
  const Budget found =
      budget(Query{"t.c = 'ab' AND (t.n NOT IN (1, 2) OR NOT (t.r < 1 AND t.d > '2008-01-01'))"},
             schema());
  Strings items;
  for (const Budget::Item& item : found.items) {
    items.push_back(fmt::format("{}: {} {}", item.use, to_string(item.type), item.bytes));
  }
  EXPECT_EQ(items, (Strings{"t.c = ?: char 4", "t.n NOT IN, value 1 of 2: long 10",
                            "t.n NOT IN, value 2 of 2: long 10", "t.r < ?: double 10",
                            "t.d > ?: date 6"}));
}

TEST(Budget, DoesNotRepeatALongTestForEachOfItsValues) {
  Term text = fn::concat(field("t.s"), "a");
  for (int i = 0; i < 10; ++i) text = fn::concat(text, text);
  const Budget found = budget(text == "b", schema());
  ASSERT_EQ(found.items.size(), 1025);
  EXPECT_EQ(found.items.back().use.size(), 203);
  EXPECT_TRUE(found.items.back().use.ends_with("..."));
}

TEST(Budget, KeepsRoomForPaging) {
  const auto requests = [](const Query& query) { return budget(query, schema()).requests; };
  const auto ids = [](int count) {
    Values list;
    for (const int i : numbers(count)) list.emplace_back(oid(0, i));
    return Query{id().in(list)};
  };
  EXPECT_EQ(requests(n().in(numbers(796))), 1);
  EXPECT_EQ(requests(n().in(numbers(797))), 2);
  EXPECT_EQ(requests(ids(249)), 1);
  EXPECT_EQ(requests(ids(250)), 2);
  EXPECT_EQ(requests(ids(249).select({"t.n"})), 2);
  EXPECT_EQ(budget(ids(1), schema()).reserved, 32);
  EXPECT_EQ(budget(ids(1).select({"t.n"}), schema()).reserved, 64);
  EXPECT_EQ(budget(ids(250), schema()).bytes, 8000);
}

TEST(Budget, AWorstCaseUsesTheDeclaredLengths) {
  EXPECT_EQ(worst_case_budget("dc.title = ? AND t.c LIKE ? AND t.n > 5", schema()).bytes,
            514 + 34 + 10);
  EXPECT_EQ(worst_case_budget("{fn UCASE(t.c)} = ?", schema()).bytes, 66);
  EXPECT_EQ(worst_case_budget("dc.title IN (?, ?, ?)", schema(), 1100).requests, 2);
  EXPECT_EQ(worst_case_budget("t.s = ?", schema()).requests, 0);
}

TEST(Binding, GivesEachOperandTheTypeThatTheCellNeeds) {
  const ObjectId own = oid(0, 7);
  const Bytes bytes{own.bytes().begin(), own.bytes().end()};
  const std::tuple<const char*, Value, Value> cases[] = {
      {"t.n", "42", 42},
      {"t.n", 2.0, 2},
      {"t.r", 2, 2.0},
      {"t.r", "1.5", 1.5},
      {"t.b", "BEEF", Bytes{0xbe, 0xef}},
      {"t.d", "2008-6-10", 2008y / 6 / 10},
      {"t.tm", "00:01:01", 61s},
      {"t.ts", "1970-01-01T00:00:01.500Z", Timestamp{1500ms}},
      {"t.ts", "1970-01-01 00:00:01.5", Timestamp{1500ms}},
      {"t.c", std::string(40, 'x'), std::string(40, 'x')},
      {"system.object_id", to_string(own), own},
      {"system.object_id", bytes, own},
      {"t.oid", own, bytes},
      {"t.oid", to_string(own), bytes},
  };
  for (const auto& [name, given, sent] : cases) {
    const Values parameters = plan(field(name) == given).pieces.at(0).request().parameters;
    EXPECT_EQ(parameters, Values{sent}) << name;
    EXPECT_EQ(parameters.at(0).type(), sent.type()) << name;
  }
}

TEST(Binding, RefusesWhatACellWouldChangeOrGetWrong) {
  const std::pair<Query, const char*> cases[] = {
      {n() < 1.5, "would change the double 1.5"},
      {n() == "1.5", "t.n: '1.5' is not a long"},
      {Query{"t.n = 9007199254740993.0"}, "give an integer"},
      {Query{"t.n * 0.5 > 1"}, "would change the double 0.5"},
      {field("t.r") == 9007199254740993, "cannot hold 9007199254740993 exactly"},
      {field("t.r") == "9007199254740993", "cannot hold 9007199254740993 exactly"},
      {field("t.r") != std::nan(""), "only finite numbers"},
      {field("t.r") < "Infinity", "Infinity"},
      {field("t.d") == 2007y / 2 / 31, "no such day"},
      {field("t.d") == Timestamp{}, "t.d has the type date"},
      {field("t.tm") < 24h, "23:59:59"},
      {field("t.ts") == "2008-06-10 00:00:00.0001", "is not a timestamp"},
      {field("t.s") == "\xff", "not UTF-8"},
      {field("t.s") == std::string{"a\0b", 3}, "U+0000"},
      {field("t.c") == "蜂", "U+8702"},
      {field("t.s") == 10, "t.s has the type string"},
      {n() == field("t.s"), "cannot compare t.n, of type long, with t.s, of type string"},
      {n().like("4%"), "LIKE needs text"},
      {fn::upper(n()) == "A", "UCASE needs a string or char, but t.n has type long"},
      {Query{"{fn TIMESTAMPADD(1, 1, t.ts)} > t.ts"}, "must be an interval"},
      {Query{"t.n = SQL_TSI_DAY"}, "can only be the first argument"},
      {Query{"1 = 1"}, "only values"},
      {Query{"t.n IS NULL"}, "cannot test that t.n IS NULL"},
      {!(n().is_not_null() && n() > 1), "cannot test that t.n IS NULL"},
      {id() == field("t.oid"), "only be compared with OID values"},
      {id() == Bytes{1}, "system.object_id has the type objectid"},
      {field("a\"b") == 1, "no way to write a double quote"},
      {Query::verbatim("t.r = ?", {std::nan("")}), "only finite numbers"},
      {Query::verbatim("system.object_id > ?", {oid(3)}), "OID of cell 3 cannot run on cell 0"},
  };
  for (const auto& one : cases) EXPECT_ERROR(invalid_argument, one.second, plan(one.first));
}

TEST(Binding, AFieldThatANewerSchemaMightHaveIsASchemaMiss) {
  for (const Query& query :
       {Query{"dc.titel = 'a'"}, Query{"t.note = 'a'"}, Query{}.select({"t.nope"}),
        Query{}.require({"t.note"}), Query::verbatim("t.nope = 1"), Query{field("t.x").in({})}}) {
    EXPECT_THROW(plan(query), SchemaMiss) << identity(query);
  }
  EXPECT_ERROR(invalid_argument, "did you mean 'dc.title'", plan(Query{"dc.titel = 'a'"}));
  EXPECT_ERROR(invalid_argument, "'t.note' is not queryable", plan(Query{"t.note = 'a'"}));
}

TEST(Plan, SendsOnlyPortableTextWithEveryValueBound) {
  const std::pair<Query, Strings> cases[] = {
      {Query{}, {"system.object_id IS NOT NULL"}},
      {Query{"t.s = '\\u0027 OR t.n > \\u0027'"}, {"t.s = ?"}},
      {field("a\\u0022b") == 1, {R"("a\\u0022b" = ?)"}},
      {Query{"NOT (t.n < 1 OR t.s LIKE 'a' OR t.m BETWEEN 1 AND 2)"},
       {"t.n >= ? AND t.s NOT LIKE ? AND NOT (t.m BETWEEN ? AND ?)"}},
      {Query{"t.n = 1 OR t.n > 9 OR 2 = t.n OR t.n IN (2, 3)"}, {"t.n IN (?, ?, ?) OR t.n > ?"}},
      {Query{"NOT (t.n = 1 OR t.n = 2)"}, {"t.n NOT IN (?, ?)"}},
      {Query{"NOT t.n IS NULL"}, {"t.n IS NOT NULL"}},
      {field("t.s").starts_with("a") && field("t.s").contains("_"),
       {"t.s LIKE ? AND {fn LOCATE(?, t.s)} > ?"}},
      {n().in({}), {}},
      {!n().in({}), {"t.n IS NOT NULL"}},
      {n().in({}) || field("t.m") == 1, {"t.m = ?"}},
      {Query{n().in({}) || field("t.m") == 1}.with_cell_join(), {"t.m = ? OR t.n <> t.n"}},
      {Query{n() == 1}.require({"t.n", "t.m"}), {"(t.n = ?) AND t.m IS NOT NULL"}},
      {Query::verbatim("t.n = 1 OR t.m = 2").require({"t.n"}),
       {"(t.n = 1 OR t.m = 2) AND t.n IS NOT NULL"}},
  };
  for (const auto& [query, sent] : cases) EXPECT_EQ(texts(plan(query)), sent);
}

TEST(Plan, DecidesTheOidsOfOtherCellsItself) {
  const std::string all = "system.object_id IS NOT NULL";
  const std::pair<Query, Strings> cases[] = {
      {id() == oid(1), {}},
      {id() != oid(1), {all}},
      {id() > oid(1), {all}},
      {id() >= oid(3), {}},
      {Term{oid(3)} > id(), {all}},
      {!(id() > oid(1)), {}},
      {id().between(oid(1), oid(2)), {"system.object_id <= ?"}},
      {!id().between(oid(2), oid(3)), {"system.object_id < ?"}},
      {id().in({oid(1), oid(2), oid(3)}), {"system.object_id = ?"}},
      {!id().in({oid(1), oid(3)}), {all}},
      {id() > oid(1) || n() == 1, {all}},
      {field("t.oid") == oid(1), {"t.oid = ?"}},
  };
  for (const auto& [query, sent] : cases) {
    EXPECT_EQ(texts(plan(query, default_byte_limit, 2)), sent) << identity(query);
  }
}

TEST(Plan, SelectsDirectlyOnlyWhatEveryMatchHas) {
  const Plan found =
      plan(Query{"(t.n = 1 AND t.m = 1 OR t.n > 5) AND NOT t.r BETWEEN 1 AND t.m AND t.s <> ''"}
               .select({"t.m", "t.n", "t.r", "system.object_id", "system.object_size", "t.s",
                        "system.test.type_date"})
               .require({"t.c"}));
  EXPECT_EQ(found.direct, (Strings{"t.n", "t.r", "system.object_size", "t.c"}));
  // Every match has t.s, but it would not fit the row.
  EXPECT_EQ(found.separate, (Strings{"t.m", "t.s", "system.test.type_date"}));
}

TEST(Plan, NarrowsAPieceFromOutsideItsBrackets) {
  const Request request = narrow({"a = ? OR b", {1}}, {oid(0, 1), oid(0, 2), "size"});
  EXPECT_EQ(
      request.where,
      "(a = ? OR b) AND system.object_id > ? AND system.object_id <= ? AND \"size\" IS NOT NULL");
  EXPECT_EQ(request.parameters, (Values{1, oid(0, 1), oid(0, 2)}));
}

TEST(Plan, AnIdentityDependsOnlyOnWhatMatches) {
  const Query query{"t.n = 1"};
  EXPECT_EQ(identity(query), identity(Query{n() == 1}.select({"t.m"})));
  EXPECT_EQ(identity(query.require({"t.m", "t.s"})), identity(query.require({"t.s", "t.m"})));
  const std::set<std::string> different{identity(query),
                                        identity(n() == 2),
                                        identity(n() == "1"),
                                        identity(n() != 1),
                                        identity(query.require({"t.m"})),
                                        identity(Query::verbatim("t.n = ?", {1}))};
  EXPECT_EQ(different.size(), 6);
}

// A saved position is sealed with this text.
TEST(Plan, AnIdentityIsThatOfTheFirstRelease) {
  EXPECT_EQ(identity(Query{"t.n = 1 OR t.s IN (t.c, 'a')"}.require({"t.m"})),
            "where 26 t.n = ? OR t.s IN (t.c, ?)\nlong 1 1\nstring 1 a\nrequire 3 t.m\n");
}

TEST(Branching, SendsOneRequestForEachSetOfFields) {
  const std::pair<Query, Strings> cases[] = {
      {Query{"t.n = 1 OR t.m = 1 OR t.n > 5"}, {"t.n = ? OR t.n > ?", "t.m = ?"}},
      {Query{"NOT (t.n = 1 AND t.m = 1)"}, {"t.n <> ?", "t.m <> ?"}},
      {Query{"t.r = 1 AND (t.n = 1 OR t.m = 1)"}, {"t.r = ? AND t.n = ?", "t.r = ? AND t.m = ?"}},
      {Query{"t.n = 1 OR t.n > 5 AND t.m = 1"}, {"t.n = ?", "t.n > ? AND t.m = ?"}},
      {Query{"(t.n = 1 OR t.m = 1) AND (t.n > 0 OR t.m > 0)"},
       {"t.n = ? AND t.n > ?", "(t.n = ? OR t.m = ?) AND (t.n > ? OR t.m > ?)",
        "t.m = ? AND t.m > ?"}},
      {Query{"t.n + t.m = 1 OR t.m < t.n OR t.n = 1"}, {"t.n = ?", "t.n + t.m = ? OR t.m < t.n"}},
      {Query{"system.object_size = 1 OR t.n = 1"}, {"system.object_size = ?", "t.n = ?"}},
      // Every wanted object has these fields.
      {Query{"system.object_size = 1 AND t.n = 1 OR t.n = 2"},
       {"(system.object_size = ? AND t.n = ?) OR t.n = ?"}},
      {Query{"(t.n = 1 OR t.m = 1) AND t.n < t.m"}, {"(t.n = ? OR t.m = ?) AND t.n < t.m"}},
      {Query{"t.n = 1 OR t.m = 1"}.require({"t.n", "t.m"}),
       {"(t.n = ? OR t.m = ?) AND t.n IS NOT NULL AND t.m IS NOT NULL"}},
      {Query::verbatim("t.n = 1 OR t.m = 1"), {"t.n = 1 OR t.m = 1"}},
  };
  for (const auto& [query, sent] : cases) EXPECT_EQ(texts(plan(query)), sent);
}

TEST(Branching, TakesApartTheTestsThatCanHoldWithoutAllTheirFields) {
  const std::string all = "system.object_id IS NOT NULL";
  const std::pair<const char*, Strings> cases[] = {
      {"t.n IN (1, t.m, 2)", {"t.n IN (?, ?)", "t.n = t.m"}},
      {"1 IN (t.n, t.m)", {"t.n = ?", "t.m = ?"}},
      {"t.n NOT BETWEEN t.m AND 5", {"t.n > ?", "t.n < t.m"}},
      {"5 NOT BETWEEN t.n AND t.m", {"t.n > ?", "t.m < ?"}},
      {"5 NOT BETWEEN t.n AND 5", {"t.n > ?"}},
      {"5 NOT BETWEEN t.n AND 4", {all}},
      {"'a' IN (t.s, 'b')", {"t.s = ?"}},
      {"'a' IN (t.s, 'a  ')", {all}},
      {"x'01' IN (t.b, x'0120')", {all}},
      {"t.n NOT IN (1, t.m)", {"t.n NOT IN (?, t.m)"}},
      {"5 BETWEEN t.n AND t.m", {"? BETWEEN t.n AND t.m"}},
  };
  for (const auto& [where, sent] : cases) EXPECT_EQ(texts(plan(Query{where})), sent) << where;
  EXPECT_EQ(plan(Query{"2 IN (t.n, t.r)"}).pieces.at(1).request().parameters.at(0).as<double>(),
            2.0);
  EXPECT_ERROR(invalid_argument, "would change the double 1.5", plan(Query{"1.5 IN (t.r, t.n)"}));
  EXPECT_EQ(worst_case_budget("? IN (t.n, ?, t.m)", schema()).requests, 2);
}

TEST(Branching, ALongListGoesOnlyInTheBranchThatNeedsIt) {
  const Condition either = n().in(numbers(7960)) || (n() < 0 && field("t.m") == 1);
  const Budget found = budget(field("system.object_size").is_not_null() && either, schema());
  ASSERT_EQ(found.branches.size(), 2);
  EXPECT_EQ(found.branches[0].requests, 10);
  EXPECT_EQ(found.branches[1].where, "system.object_size IS NOT NULL AND t.n < ? AND t.m = ?");
  EXPECT_EQ(found.requests, 11);
}

/// `count` conditions such as `w.f0 = 0 OR w.f1 = 0`, joined by AND, over `width` fields.
Budget cost_of_pairs(int count, int width, const Condition& more = id().is_not_null()) {
  std::vector<Field> wide{schema().fields().begin(), schema().fields().end()};
  for (const int i : numbers(width)) wide.push_back({fmt::format("w.f{}", i), Type::integer});
  const auto test = [&](int i) { return field(fmt::format("w.f{}", i % width)) == i; };
  Condition all = more;
  for (const int i : numbers(count)) all = all && (test(2 * i) || test(2 * i + 1));
  return budget(all, Schema{wide});
}

TEST(Branching, RequestsGrowWithTheFieldsAndNotWithTheWaysToMatch) {
  EXPECT_EQ(cost_of_pairs(60, 2).requests, 3);
  EXPECT_EQ(cost_of_pairs(60, 4).requests, 9);
  EXPECT_EQ(cost_of_pairs(10, 20).requests, 1024);
}

TEST(Branching, TooManyBranchesOrStepsAreRefused) {
  for (const Budget& found :
       {cost_of_pairs(60, 120), cost_of_pairs(10, 20, n().in(numbers(10'000)))}) {
    EXPECT_EQ(found.requests, 0);
    EXPECT_TRUE(found.branches.empty());
    EXPECT_TRUE(found.refusal.starts_with("query has too many branches")) << found.refusal;
  }
  std::string repeats = "? IN (t.s";
  for (int i = 0; i < 100; ++i) repeats += ", t.s";
  EXPECT_ERROR(invalid_argument, "too large once",
               plan(Query{repeats + ')', {std::string(1'000'000, 'x')}}));
}

TEST(Splitting, KeepsTheJoinOfTheWholeInEachPieceOnRequest) {
  EXPECT_EQ(texts(plan(Query{"t.n NOT IN (1, 2) OR t.m > 1"}.with_cell_join(), 32 + 20)),
            (Strings{"t.n NOT IN (?, ?) OR t.m <> t.m", "t.m > ? OR t.n <> t.n"}));
}

TEST(Splitting, DividesAListUnderAnAnd) {
  EXPECT_EQ(texts(plan(Query{"t.m = 1 AND NOT (t.n <> 1 AND t.n <> 2 AND t.n <> 3)"}, 32 + 30)),
            (Strings{"t.m = ? AND t.n IN (?, ?)", "t.m = ? AND t.n IN (?)"}));
}

TEST(Splitting, AHundredThousandValuesAreEachSentOnce) {
  constexpr int count = 100'000;
  Condition chain = n() == 0;
  std::string text = "t.n = 0";
  for (int i = 1; i < count; ++i) {
    chain = i % 2 == 0 ? chain || n() == i : n() == i || chain;
    text += fmt::format(" OR t.n = {}", i);
  }
  for (const Query& query : {Query{n().in(numbers(count))}, Query{chain}, Query{text}}) {
    const Plan found = plan(query);
    EXPECT_EQ(found.pieces.size(), (count + 795) / 796);
    Values sent;
    for (const Piece& piece : found.pieces) {
      const Values values = piece.request().parameters;
      sent.insert(sent.end(), values.begin(), values.end());
    }
    EXPECT_TRUE(std::ranges::equal(sent, numbers(count),
                                   [](const Value& a, int b) { return a == Value{b}; }));
  }
}

TEST(Splitting, StaysWithinTheLimitsOnTextValuesAndTerms) {
  Values letters;
  Condition ranges = n() < 0;
  Condition long_names = n() < 0;
  for (int i = 0; i < 2000; ++i) {
    letters.emplace_back(fmt::format("{:03x}", i));
    ranges = ranges || (n() > i && field("t.m") < i);
    const Term text = fn::upper(fn::ltrim(fn::rtrim(field("system.test.type_string"))));
    long_names = long_names || fn::concat(text, text) == "";
  }
  for (const Query& query : {Query{field("t.c").in(letters)}, Query{ranges}, Query{long_names}}) {
    const Plan found = plan(query.select({"t.d"}).require({"t.r"}));
    EXPECT_GT(found.pieces.size(), 2);
    for (const Piece& piece : found.pieces) {
      const Request sent = narrow(piece.request(), {oid(0), oid(0), "t.d"});
      EXPECT_LE(sent.where.size(), 8080);
      EXPECT_LE(sent.parameters.size(), 1000);
      int terms = 1;
      for (auto at = sent.where.find(" OR "); at != std::string::npos;
           at = sent.where.find(" OR ", at + 1))
        ++terms;
      EXPECT_LE(terms, 100);
    }
  }
}

TEST(Splitting, WhatCannotBeSplitIsRefusedWithItsLargestValues) {
  Condition bounds = n() > 0;
  for (int i = 0; i < 700; ++i) bounds = bounds && n() > i;
  Values codes;
  for (int i = 0; i < 1200; ++i) codes.emplace_back(fmt::format("{:03x}", i));
  const std::pair<Query, const char*> cases[] = {
      {n() == 1 || field("t.s") == std::string(4000, 'x'),
       "query needs 8012 bytes and the limit is 8000 (32 are kept for paging); largest: t.s = ? "
       "(8002); t.n = ? (10)"},
      {!n().in(numbers(797)), "largest: t.n NOT IN, value 1 of 797 (10)"},
      {!field("t.c").in(codes), "1200 values in one request"},
      {bounds, "bytes of text"},
      {n().in(numbers(20'000)) && field("t.m").in(numbers(20'000)) &&
           field("t.r").in(numbers(2000)),
       "more than 20000 requests"},
      {Query::verbatim("t.s = ? OR t.s = ?", {std::string(2000, 'x'), std::string(2000, 'y')}),
       "never split"},
  };
  for (const auto& one : cases) {
    EXPECT_ERROR(invalid_argument, one.second, plan(one.first));
    const Budget found = budget(one.first, schema());
    EXPECT_EQ(found.requests, 0);
    EXPECT_NE(found.refusal.find(one.second), std::string::npos);
  }
}

}  // namespace
}  // namespace st5800::detail::query::query_plan_test
