// Query text: the tokens, the parser and the printer.

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <st5800/functions.hpp>
#include <st5800/query.hpp>

#include <algorithm>

#include "sdk/query/printer.hpp"
#include "sdk/query/tokens.hpp"
#include "sdk/query/tree.hpp"
#include "tests/support/helpers.hpp"

namespace st5800::detail::query::query_text_test {
namespace {

using namespace std::chrono_literals;

bool same(const NodePtr& a, const NodePtr& b) {
  return a->op == b->op && a->name == b->name && a->value == b->value &&
         std::ranges::equal(operands(*a), operands(*b), same);
}

Request printed(const Condition& condition) { return print(*Access::node(condition)); }

std::string repeat(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

int pick(int count) { return *rc::gen::resize(100, rc::gen::inRange(0, count)); }

template <typename T>
T one_of(std::initializer_list<T> choices) {
  return choices.begin()[pick(static_cast<int>(choices.size()))];
}

Term any_field() {
  return field(one_of({"t.n", "a.b.c", "plain", "size", "select", "doc.my key", "intl.名前", "t.1",
                       "a\\u0022 OR x", "back\\", "it's?", ".t", "x"}));
}

Value any_value() {
  return one_of<Value>({0, -5, 1.5, "", "it's ? \\u0027", Bytes{1, 2}, 2008y / 6 / 10, 61s});
}

Term any_term(int depth) {
  const auto inner = [depth] { return any_term(depth - 1); };
  const auto infix = [&](const char* name, std::size_t count) {
    Nodes sides;
    while (sides.size() < count) sides.push_back(Access::take(inner()));
    return Access::term(make_call(name, sides));
  };
  switch (pick(depth == 0 ? 2 : 14)) {
    case 0:
      return any_value();
    case 2:
      return one_of({fn::upper, fn::lower, fn::ltrim, fn::rtrim, fn::length, fn::abs, fn::hour,
                     fn::minute, fn::second})(inner());
    case 3:
      return one_of({fn::current_date, fn::current_time, fn::current_timestamp})();
    case 4:
      return one_of({fn::timestamp_add, fn::timestamp_diff})(static_cast<fn::Interval>(pick(8)),
                                                             inner(), inner());
    case 5:
      return fn::concat(inner(), inner());
    case 6:
      return pick(2) == 0 ? fn::substring(inner(), inner(), inner()) : fn::locate(inner(), inner());
    case 7:
      return infix(one_of({"+", "-", "*", "/", "CONCAT"}), 2);
    case 8:
      return infix("-", 1);
    default:
      return any_field();
  }
}

Condition any_condition(int depth) {
  const auto inner = [depth] { return any_condition(depth - 1); };
  switch (pick(depth == 0 ? 6 : 14)) {
    case 0:
      return any_term(2).like(any_term(2));
    case 1:
      return any_term(2).between(any_term(2), any_term(2));
    case 2:
      return any_term(2).in(
          *rc::gen::container<std::vector<Value>>(1 + pick(4), rc::gen::exec(any_value)));
    case 3:
      return any_term(1).is_not_null();
    case 4:
    case 5:
      return Access::condition(
          make(comparisons.at(pick(6)), {Access::take(any_term(2)), Access::take(any_term(2))}));
    case 6:
    case 7:
      return !inner();
    default:
      return pick(2) == 0 ? inner() && inner() : inner() || inner();
  }
}

TEST(QueryText, PrintingThenParsingGivesTheSameTree) {
  const auto property = [] {
    const Condition condition = any_condition(4);
    const Request request = printed(condition);
    RC_LOG() << request.where;
    RC_ASSERT(same(Access::node(Condition::parse(request.where, request.parameters)),
                   Access::node(condition)));
    // A cell, which expands escapes first, reads the same text.
    RC_ASSERT(expand_escapes(request.where) == request.where);
    RC_ASSERT(request.where.find("--") == std::string::npos);
    check_structure(tokenize(request.where));
  };
  rc::detail::TestParams parameters;
  parameters.seed = 5800;
  parameters.maxSuccess = 500;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  if (!result.is<rc::detail::SuccessResult>()) {
    rc::detail::printResultMessage(result, std::cerr);
    FAIL();
  }
}

TEST(QueryText, BecomesTheTreeThatTheBuilderMakes) {
  const Term n = field("t.n");
  const Term s = field("t.s");
  const std::pair<const char*, Condition> cases[] = {
      {"t.n = 1 or t.n != 2 AND not t.n >= 3", n == 1 || (n != 2 && !(n >= 3))},
      {"((t.n=-1))", n == -1},
      {"t.n < 010 AND t.n <= .5 AND t.n > 1E2d", n < 10 && n <= 0.5 && n > 100.0},
      {"t.n NOT BETWEEN 0 AND 9 AND \"t.n\" NOT IN (1, 2)", !n.between(0, 9) && !n.in({1, 2})},
      {"t.s LIKE 'it''s ?%'", s.starts_with("it's ?")},
      {"t.s = 'a\\users\\u0027'", s == "a\\users\\u0027"},
      {"{fn LOCATE('5%', t.s)} > 0", s.contains("5%")},
      {"upper(t.s) || N'!' = {string 'A!'}", fn::concat(fn::upper(s), "!") == "A!"},
      {"t.n IN (x'BEEF', {binary 'b0a'})", n.in({Bytes{0xbe, 0xef}, Bytes{0xb0, 0xa0}})},
      {"t.n IN ({date '2007-01-1'}, { d '2007-01-02' }, {t '00:01:01'})",
       n.in({2007y / 1 / 1, 2007y / 1 / 2, 61s})},
      {"t.n = {ts '1970-01-01 00:00:01.5'}", n == Timestamp{1500ms}},
      {"t.n < {fn CURRENT_DATE()}\r\n\tAND t.n IS NOT NULL",
       n < fn::current_date() && n.is_not_null()},
  };
  for (const auto& [text, built] : cases) {
    EXPECT_TRUE(same(Access::node(Condition::parse(text)), Access::node(built))) << text;
  }
}

TEST(QueryText, CommentsAreSkippedOutsideQuotes) {
  const Term n = field("t.n");
  const std::pair<const char*, Condition> cases[] = {
      {"t.n > 1 -- 500", n > 1},
      {"t.n > 1--500", n > 1},
      {"-- it's large, isn't it?\nt.n > 1 --", n > 1},
      {"t.n > 1 -- a\r\nAND t.n < 5 -- b\rAND t.n <> 3", n > 1 && n < 5 && n != 3},
      {"t.n >-- /* \n-1", n > -1},
      {"/**/t.n >/* ? -- '\n*/1 /*/ OR t.n = 0 */", n > 1},
      {"t.n = { -- a\n date /* b */ '2007-01-01' -- c\n }", n == 2007y / 1 / 1},
      {"\"a--b\" = '-- /* */'", field("a--b") == "-- /* */"},
  };
  for (const auto& [text, built] : cases) {
    EXPECT_TRUE(same(Access::node(Condition::parse(text)), Access::node(built))) << text;
  }
}

TEST(QueryText, TwoMinusesAreNeverPrintedAsAComment) {
  const Request request = printed(Condition::parse("t.n - -1 > - -2 - (-(-t.n))"));
  EXPECT_EQ(request.where, "t.n - ? > (- ?) - (- (- t.n))");
  EXPECT_EQ(request.parameters, (std::vector<Value>{-1, -2}));
}

TEST(QueryText, ASyntaxErrorGivesItsPositionAndTheWayOut) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "position 1 of the query: expected a field or a value but found the end"},
      {"t.名前 = = 1", "position 8"},
      {"t.n", "expected a comparison"},
      {"-- t.n = 1", "found the end"},
      {"t.n = 1 /* OR t.n = 2", "position 9 of the query: this comment has no closing */"},
      {"t.n = 1 /* /* */ */", "found '*/'"},
      {"{fn LOCATE(1, 2, 3, 4, 5, 6)} = 1", "LOCATE has too many arguments"},
      {"t.n = 1 t.m", "position 9 of the query: expected AND, OR or the end"},
      {"(t.n = 1", "expected ')'"},
      {"t.n = 1) OR (t.n = 2", "position 8"},
      {"t.n IN ()", "position 9"},
      {"t.n NOT = 1", "LIKE, BETWEEN or IN"},
      {"t.s = 'abc", "position 7 of the query: this text has no closing quote"},
      {"\"t.s = 1", "no closing double quote"},
      {"t.s = ‘a’", "U+2018"},
      {"t.s = '\xff'", "not valid UTF-8"},
      {"t.n -1 = 3", "put a blank after the minus"},
      {"t.n = 9223372036854775808", "out of range"},
      {"t.n = 1e999", "out of range"},
      {"t.n = (t.m = 1)", "a condition cannot be used as a value"},
      {"t.n = NULL", "NULL is not a value"},
      {"size > 1", "reserved word SIZE; if it is a field, put its name in double quotes"},
      {"t.n = 1 order by t.n", "ORDER is a forbidden word"},
      {"t.d = {date '2007-02-31'}", "position 7"},
      {"t.d = {DATE '2007-02-01'}", "is not a type"},
      {"t.s LIKE '!%' ESCAPE '!'", "no LIKE escape"},
      {"t.s LIKE '!%' {escape '!'}", "no LIKE escape"},
      {"{fn MOD(t.n, 2)} = 0", "'MOD' is unsupported on a live cell"},
      {"{fn nope(t.n)} = 0", "'nope' is unsupported"},
      {"{fn UCASE(t.s, 1)} = 'A'", "UCASE has too many arguments"},
      {"{fn SUBSTRING(t.s, 1)} = 'A'", "SUBSTRING has too few arguments"},
      {"CAST(t.d AS INTEGER) = 1", "outside the grammar"},
      {"COALESCE(t.n, t.m) = 1", "outside the grammar"},
      {"t.n = ? AND t.s = '?'", "1 ? mark and 0 parameters"},
  };
  for (const auto& one : cases) {
    SCOPED_TRACE(one.first);
    EXPECT_ERROR(invalid_argument, one.second, Condition::parse(one.first));
  }
}

TEST(QueryText, DeepNestingIsRefusedWithoutRecursing) {
  constexpr int many = 100'000;
  for (const std::string& text :
       {repeat("(", many) + "t.n = 1" + repeat(")", many), repeat("NOT ", many) + "t.n = 1",
        repeat("{fn ABS(", many) + "t.n" + repeat(")}", many) + " = 1",
        "t.n" + repeat(" + 1", many) + " = 1"}) {
    EXPECT_ERROR(invalid_argument, "nested more than 64 levels", Condition::parse(text));
  }
  EXPECT_EQ(printed(Condition::parse(repeat("(", 64) + "t.n = 1" + repeat(")", 64))).where,
            "t.n = ?");
}

TEST(QueryText, TheDepthOfTheLastOfManyLinksOrItemsCounts) {
  const auto sum = [](int depth) { return "t.n" + repeat(" + 1", depth); };
  const std::string list = "t.n IN (" + repeat("1, ", 10);
  const std::string chain = repeat("(t.n = 1 OR t.n = 2) OR ", 10);
  EXPECT_EQ(Access::node(Condition::parse(list + sum(63) + ")"))->depth, 64);
  EXPECT_EQ(Access::node(Condition::parse(chain + sum(62) + " = 1"))->depth, 64);
  // The missing parameter is noticed only once the text has been found within the limits.
  EXPECT_ERROR(invalid_argument, "nested more", Condition::parse(list + sum(64) + ", ?)"));
  EXPECT_ERROR(invalid_argument, "nested more", Condition::parse(chain + sum(63) + " = ?"));
}

TEST(QueryText, TheDeepestConditionThatCanBeBuiltCanBeParsed) {
  Condition condition = field("t.n") == 0;
  for (std::size_t depth = 1; depth < max_condition_depth; ++depth) {
    condition = depth % 2 == 0 ? !condition : condition || field("t.n") == 1;
  }
  const Request request = printed(condition);
  EXPECT_TRUE(same(Access::node(Condition::parse(request.where, request.parameters)),
                   Access::node(condition)));
  EXPECT_ERROR(invalid_argument, "nested more than 64 levels", !condition);
}

TEST(QueryText, AConditionThatDoublesItselfIsRefused) {
  Condition condition = field("t.n") == 0;
  const auto grow = [&] {
    for (int i = 0; i < 64; ++i) condition = condition || condition;
  };
  EXPECT_ERROR(invalid_argument, "more than 5000000", grow());
}

TEST(QueryText, EscapesAreExpandedAsByACell) {
  EXPECT_EQ(expand_escapes(R"('\u0048i \uu00e9 \\u0048 \n\')"), R"('Hi é \\u0048 \n\')");
  EXPECT_ERROR(invalid_argument, "four hex digits", expand_escapes(R"('a\users')"));
  EXPECT_ERROR(invalid_argument, "four hex digits", expand_escapes(R"(\u00)"));
}

TEST(QueryText, VerbatimTextCannotLeaveItsBrackets) {
  const std::pair<const char*, const char*> cases[] = {
      {"t.n = 1) OR (t.n = 2", "')' has no opening bracket"},
      {R"(t.n = 1\u0029 OR \u0028t.n = 2)", "')' has no opening bracket"},
      {R"(t.s = '\u0027) OR (t.s = \u0027')", "')' has no opening bracket"},
      {"(t.n = 1", "not closed"},
      {"t.n = 1, t.n = 2", "',' has no opening bracket"},
      {"{fn ABS(t.n) = 1}", "expected '}'"},
      {"t.n = {", "braces hold"},
      {"t.n = {fn", "braces hold"},
      {"", "something is missing"},
      {"t.n = 1 /* ( */ ) OR ( /* ) */ t.n = 2", "'/*' is not an SQL operator"},
      {"(t.n = 1 --)", "comment"},
      {"t.n > 1 --500", "comment"},
      {"t.d = {d '''}) OR ({d '''}", "cannot hold a quote"},
      {"t.n IN (SELECT 1)", "forbids the word SELECT"},
      {"t.n = ?", "1 ? mark and 0 parameters"},
  };
  for (const auto& one : cases) {
    SCOPED_TRACE(one.first);
    EXPECT_ERROR(invalid_argument, one.second, Query::verbatim(one.first));
  }
}

TEST(QueryText, VerbatimTextFarPastTheLimitIsRefusedUnread) {
  EXPECT_ERROR(invalid_argument, "can have 8080", Query::verbatim(std::string(2'000'000, '(')));
}

}  // namespace
}  // namespace st5800::detail::query::query_text_test
