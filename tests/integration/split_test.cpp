// A query that the SDK splits and pages, against the same query sent whole.

#include <gtest/gtest.h>
#include <st5800/mock.hpp>
#include <st5800/st5800.hpp>

#include <algorithm>
#include <map>
#include <random>
#include <ranges>

#include "tests/support/helpers.hpp"
#include "tests/support/recordings.hpp"
#include "tests/support/statements.hpp"

namespace st5800::test::split_test {
namespace {

using Names = std::vector<std::string>;

/// Records and query text over few values, so that they often meet. The first three fields share a
/// table, as do the last two.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_{seed} {}

  int below(int limit) { return static_cast<int>(random_() % limit); }

  Metadata record() {
    Metadata metadata;
    for (const std::string& name : fields_) {
      if (below(5) != 0) metadata.emplace(name, value(name));
    }
    return metadata;
  }

  Names some_fields(int most) {
    Names names(below(most + 1));
    std::ranges::generate(names, [this] { return any_field(); });
    return names;
  }

  wire::Statement statement(std::vector<ObjectId> ids) {
    ids_ = std::move(ids);
    parameters_.clear();
    std::string where = condition(3, false);
    return {std::move(where), parameters_, {}};
  }

 private:
  const std::string& any_field() { return fields_[below(static_cast<int>(fields_.size()))]; }
  static bool is_text(std::string_view name) {
    return name == "t.s" || name == "t.c" || name == "book.title";
  }

  Value value(std::string_view name) {
    if (name == fields::object_id) return ids_[below(static_cast<int>(ids_.size()))];
    if (name == "t.d") return below(12) / 2.0;
    if (!is_text(name)) return below(12);
    std::string text(below(3), static_cast<char>('a' + below(4)));
    return text.append(below(3), ' ');
  }

  std::string mark(Value value) {
    parameters_.emplace_back(std::move(value));
    return "?";
  }

  // A list is long where it ends up as IN, and short where it ends up as NOT IN.
  std::string list(const std::string& name, bool negated) {
    const bool inverse = below(4) == 0;
    std::string text = name + (inverse ? " NOT IN (" : " IN (") + mark(value(name));
    for (int i = below(inverse == negated ? 18 : 2); i > 0; --i) text += ", " + mark(value(name));
    return text + ")";
  }

  std::string predicate(bool negated) {
    const std::string name = below(10) == 0 ? std::string{fields::object_id} : any_field();
    const int kind = below(12);
    if (kind < 4) return list(name, negated);
    if (kind == 4 && !negated) return name + " IS NOT NULL";
    if (kind == 5 && is_text(name)) return name + " LIKE " + mark(to_string(value(name)) + '%');
    if (kind == 6) return below(2) == 0 ? "t.l <= book.year" : mark(below(12)) + " IN (t.l, t.k)";
    std::string text = name;
    if (kind == 7) text += " BETWEEN " + mark(value(name)) + " AND";
    if (kind != 7) text += std::array{" =", " =", " <>", " <", " <=", " >", " >="}.at(below(7));
    return text + ' ' + mark(value(name));
  }

  std::string condition(int depth, bool negated) {
    if (depth == 0 || below(5) == 0) return predicate(negated);
    if (below(4) == 0) return "NOT (" + condition(depth - 1, !negated) + ")";
    const bool widens = below(5) < 3;
    std::string text = "(" + condition(depth - 1, negated);
    for (int i = widens ? 1 + below(3) : 1; i > 0; --i) {
      text += (widens != negated ? " OR " : " AND ") + condition(depth - 1, negated);
    }
    return text + ")";
  }

  std::mt19937 random_;
  Names fields_{"t.k", "t.l", "t.d", "t.s", "t.c", "book.title", "book.year"};
  std::vector<ObjectId> ids_;
  std::vector<std::optional<Value>> parameters_;
};

/// A field as a row shows it.
std::optional<Value> as_selected(const Metadata& record, const std::string& name) {
  const auto found = record.find(name);
  if (found == record.end()) return std::nullopt;
  const auto* const text = found->second.get_if<std::string>();
  return text != nullptr ? text->substr(0, text->find_last_not_of(' ') + 1) : found->second;
}

std::vector<ObjectId> ids_of(Results results) {
  std::vector<ObjectId> ids;
  for (const Row& row : results) ids.push_back(row.id());
  return ids;
}

TEST(Split, GivesExactlyTheRowsOfTheWholeQueryAndIsNeverOverBudget) {
  mock::Cell cell{{.schema = recorded_schema(), .quirks = true, .byte_limit = std::nullopt}};
  Generator generate{5800};
  std::map<ObjectId, Metadata> records;
  for (const Client writer{cell.address()}; records.size() < 48;) {
    const Metadata record = generate.record();
    records[writer.store(Source::memory(""), record).id] = record;
  }

  int split_with_rows = 0;
  for (int round = 0; round < 300; ++round) {
    wire::Statement whole = generate.statement(cell.records());
    whole.select = generate.some_fields(1);
    std::vector<Value> values;
    values.reserve(whole.parameters.size());
    for (const auto& parameter : whole.parameters) values.push_back(*parameter);
    const Query query =
        Query{whole.where, values}.select(generate.some_fields(2)).require(whole.select);
    const std::size_t limit = 128 + generate.below(24);
    const std::size_t page_size = 1 + generate.below(round % 2 == 0 ? 4 : 50);
    SCOPED_TRACE(testing::Message() << "round " << round << ": " << whole.where);

    const Client archive{cell.address(), {.byte_limit = limit}};
    const Budget cost = archive.budget(query);
    cell.reset_counters();
    if (cost.requests == 0) {
      EXPECT_ERROR(invalid_argument, "largest", archive.query(query));
      EXPECT_EQ(cell.counters().by_operation.at(mock::Operation::query), 0);
      continue;
    }
    std::vector<ObjectId> ids;
    for (const Row& row : archive.query(query, {.page_size = page_size})) {
      ids.push_back(row.id());
      for (std::size_t i = 0; i < query.columns().size(); ++i) {
        ASSERT_EQ(row.values()[i], as_selected(records.at(row.id()), query.columns()[i]));
      }
    }
    ASSERT_LE(cell.counters().largest_budget, limit);

    const QueryReply expected = send_statement(cell.address(), whole);
    ASSERT_EQ(expected.status, 200) << expected.message;
    ASSERT_EQ(ids, expected.page.ids);
    if (cost.requests > 1 && !ids.empty()) ++split_with_rows;
  }
  EXPECT_GT(split_with_rows, 80);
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
