// The mock's query engine, in what the recordings do not reach.

#include <gtest/gtest.h>
#include <st5800/mock.hpp>
#include <st5800/st5800.hpp>

#include <cmath>

#include "tests/mock/requests.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/recordings.hpp"
#include "tests/support/statements.hpp"

namespace st5800::test::mock_query_test {
namespace {

using namespace std::chrono_literals;

ObjectId put(const mock::Cell& cell, Metadata metadata) {
  return Client{cell.address()}.store(Source::memory(""), std::move(metadata)).id;
}

QueryReply ask_where(const mock::Cell& cell, std::string where) {
  return send_statement(cell.address(), {std::move(where), {}, {}});
}

void expect_failure(const QueryReply& reply, int status, std::string_view part) {
  EXPECT_EQ(reply.status, status);
  EXPECT_NE(reply.message.find(part), std::string::npos) << reply.message;
}

TEST(MockQuery, FunctionsAndOperatorsFollowSql) {
  const mock::Cell cell{{.schema = recorded_schema()}};
  put(cell, {{"t.s", "a*[é]?_ "},
             {"t.l", -7},
             {"t.d", 2.5},
             {"t.tm", 1h + 2min + 3s},
             {"t.dt", 1500y / 2 / 29},
             {"t.ts", "1968-01-31T23:58:59.500Z"}});
  for (const std::string truth :
       {"t.s LIKE 'a*[_]?%'",
        "t.s NOT LIKE 'a*'",
        "t.s NOT LIKE 'A%'",
        "t.s LIKE 'a*[é]?_ %'",
        "'a*[é]?_' IN (t.s)",
        "t.s = '\\u0061*[é]?_'",
        "{fn LENGTH(t.s)} = 7",
        "{fn LOCATE(']', t.s, 5)} = 5",
        "{fn LOCATE(']', t.s, 6)} = 0",
        "{fn LOCATE('', t.s)} = 1",
        "{fn SUBSTRING(t.s, 4, 9999999999)} = 'é]?_'",
        "{fn SUBSTRING(t.s, 99, 1)} = ''",
        "t.l / 2 = -3",
        "- t.l = 7",
        "t.l - 1 - 1 = -9",
        "t.l + t.d * 2 = -2",
        "t.l < -6.5",
        "CAST(t.l AS DOUBLE) / 2 = -3.5",
        "{fn MINUTE(t.tm)} = 2",
        "{fn MINUTE(t.ts)} = 58",
        "{fn SECOND(t.ts)} = 59",
        "MONTH(t.dt) = 2 AND DAY(t.dt) = 29 AND DAY(t.ts) = 31",
        "{fn TIMESTAMPADD(SQL_TSI_MONTH, 1, t.ts)} = {ts '1968-02-29 23:58:59.5'}",
        "{fn TIMESTAMPADD(SQL_TSI_FRAC_SECOND, 500000000, t.ts)} = {ts '1968-01-31 23:59:00'}",
        "{fn TIMESTAMPDIFF(SQL_TSI_QUARTER, t.ts, {ts '1968-07-31 23:58:59'})} = 1",
        "{fn TIMESTAMPDIFF(SQL_TSI_YEAR, {ts '1970-02-01 00:00:00'}, t.ts)} = -2",
        "{fn TIMESTAMPDIFF(SQL_TSI_WEEK, t.ts, {ts '1968-02-15 00:00:00'})} = 2"}) {
    EXPECT_EQ(ask_where(cell, truth).page.ids.size(), 1) << truth;
    const QueryReply opposite = ask_where(cell, "NOT (" + truth + ")");
    EXPECT_EQ(opposite.status, 200) << opposite.message;
    EXPECT_EQ(opposite.page.ids.size(), 0) << truth;
  }
  expect_failure(ask_where(cell, "{fn SUBSTRING(t.s, 0, 1)} = ''"), 400, "HADB-E-");
  expect_failure(ask_where(cell, "t.s = 'a\\users'"), 500, "Invalid escape character");
  expect_failure(ask_where(cell, std::string(999, '(') + "t.l = 1" + std::string(999, ')')), 500,
                 "StackOverflowError");
}

TEST(MockQuery, OperandsAreConvertedAsByTheEmulator) {
  const mock::Cell cell{{.schema = recorded_schema()}};
  put(cell, {{"t.s", "10"},
             {"t.l", 1},
             {"t.dt", 2007y / 3 / 3},
             {"t.tm", 1h + 3min + 1s},
             {"t.ts", "2007-03-03T04:05:06.005Z"}});
  for (const std::string truth :
       {"t.l = 1.9", "NOT (t.l < 1.5)", "t.l IN (0.5, 1.5)", "t.l = '1'", "t.s = 10", "t.s < 5",
        "t.dt = '2007-03-03'", "t.dt = {timestamp '2007-03-03T23:59:59.999Z'}",
        "t.dt = {date '2007-02-31'}", "t.dt = {date '2007-3-3'}", "t.tm = {time '1:02:61'}",
        "t.ts = {timestamp '2007-02-31T04:05:06.5Z'}", "t.ts = '2007-03-03 04:05:06.005'"}) {
    const QueryReply reply = ask_where(cell, truth);
    EXPECT_EQ(reply.page.ids.size(), 1) << truth << ": " << reply.message;
  }
  for (const char* where :
       {"t.l < 1e19", "t.l = '1.5'", "t.d < {double 'Infinity'}", "t.b = 'beef'",
        "t.ts = '2007-03-03T04:05:06.005Z'", "system.object_id = '02'"}) {
    expect_failure(ask_where(cell, where), 400, "HADB-E-20005");
  }
  for (const char* where :
       {"t.dt = {date '12-31-2007'}", "t.ts = {timestamp '2007-03-03T04:05:06Z'}"}) {
    expect_failure(ask_where(cell, where), 400, "IllegalArgumentException");
  }

  std::string request = query_request({"t.dt = ?", {2007y / 2 / 28}, {}});
  request.replace(request.find("02-28"), 5, "02-31");
  EXPECT_EQ(wire::read_binary_page(succeed(cell.address(), request), {}).ids.size(), 1);
}

TEST(MockQuery, SelectedValuesAreExactButForTrailingBlanks) {
  const mock::Cell cell{{.schema = recorded_schema()}};
  const ObjectId other = put(cell, {});
  const ObjectId id = put(cell, {{"t.s", " 10  "},
                                 {"t.d", -0.0},
                                 {"t.b", Bytes{0, 0xff, 0x20}},
                                 {"t.dt", 1500y / 2 / 29},
                                 {"t.oid", other}});
  const wire::Page page =
      send_statement(cell.address(),
                     {"t.d = 0", {}, {"t.d", "t.s", "t.b", "t.dt", "t.oid", "system.object_id"}})
          .page;
  ASSERT_EQ(values_of(page),
            (std::vector<Value>{0.0, " 10", Bytes{0, 0xff, 0x20}, 1500y / 2 / 29,
                                Bytes{other.bytes().begin(), other.bytes().end()}, id}));
  EXPECT_TRUE(std::signbit(page.values[0].as<double>()));
  // As on a cell, an OID operand finds only system.object_id.
  EXPECT_EQ(send_statement(cell.address(), {"t.oid = ?", {other}, {}}).page.ids.size(), 0);
  EXPECT_EQ(Client{cell.address()}.query(field("t.oid") == other).begin()->id(), id);
}

TEST(MockQuery, TheCookieCountsAgainstTheByteLimit) {
  const mock::Cell cell{{.schema = recorded_schema()}};
  put(cell, {{"t.s", "a"}});
  const auto costing = [](std::size_t bytes) {
    return wire::Statement{"t.s <> ?", {std::string(bytes / 2 - 1, 'x')}, {}};
  };
  const QueryReply first = send_statement(cell.address(), costing(8000), 1);
  ASSERT_EQ(first.page.ids.size(), 1);
  expect_failure(send_statement(cell.address(), costing(8000), 1, first.page.cookie), 400,
                 "SQL query failed [");
  EXPECT_EQ(cell.counters().largest_budget, 8032);
  expect_failure(send_statement(cell.address(), costing(8002)), 400, "HADB-E-");
}

TEST(MockQuery, TextIsLimitedUnlessValuesAreNot) {
  std::string where = "t.l = 1";
  where.resize(8080, ' ');
  const mock::Cell limited{{.schema = recorded_schema()}};
  EXPECT_EQ(ask_where(limited, where).status, 200);
  expect_failure(ask_where(limited, where + ' '), 400, "SQL query failed [");

  const mock::Cell unlimited{{.schema = recorded_schema(), .byte_limit = std::nullopt}};
  put(unlimited, {{"t.l", 2999}});
  for (int i = 2; i < 3000; ++i) where += " OR t.l = " + std::to_string(i);
  EXPECT_EQ(ask_where(unlimited, where).page.ids.size(), 1);
}

TEST(MockQuery, APageThatOutgrowsTheMemoryFailsWithoutSayingWhy) {
  const mock::Cell cell{{.schema = recorded_schema(), .query_memory = 3072}};
  for (int i = 0; i < 4; ++i) put(cell, {{"t.l", i}});
  EXPECT_EQ(send_statement(cell.address(), {"t.l >= 0", {}, {}}, 3).page.ids.size(), 3);
  expect_failure(send_statement(cell.address(), {"t.l >= 0", {}, {}}, 4), 500, "InternalException");
  expect_failure(send_statement(cell.address(), {"t.l >= 0", {}, {"t.l"}}, 3), 500,
                 "InternalException");
}

TEST(MockQuery, ASelectEndsEarlyOnlyWithQuirks) {
  for (const bool quirks : {false, true}) {
    const mock::Cell cell{{.schema = recorded_schema(), .quirks = quirks}};
    for (int i = 0; i < 4; ++i) put(cell, {{"t.k", i}, {"t.l", i}});
    // Records are added until one that lacks t.l is among the first four.
    while (put(cell, {{"t.k", 4}}) > cell.records().at(3)) {
    }
    const wire::Page page = send_statement(cell.address(), {"t.k >= 0", {}, {"t.l"}}, 4).page;
    EXPECT_EQ(page.ids.size() < 4, quirks);
    EXPECT_EQ(page.cookie.empty(), quirks);
  }
}

TEST(MockQuery, TheIndexFollowsASchemaThatGrowsAndRefusesOneThatChanges) {
  const auto with = [](std::string_view fields) {
    return SchemaDesign{}.with("<metadataConfig><schema>" + std::string{fields} +
                               "</schema></metadataConfig>");
  };
  const TempDir data;
  put(mock::Cell{{.data = data.path(), .schema = with(R"(<field name="a" type="long"/>)")}},
      {{"a", 1}});
  {
    const mock::Cell cell{{.data = data.path(), .schema = with(R"(<field name="b" type="date"/>
                                             <field name="a" type="long" indexed="true"/>)")}};
    put(cell, {{"a", 1}, {"b", 2008y / 6 / 10}});
    EXPECT_EQ(ask_where(cell, "a = 1").page.ids.size(), 2);
    EXPECT_EQ(ask_where(cell, "a = 1 AND b = '2008-06-10'").page.ids.size(), 1);
  }
  const mock::Options changed{.data = data.path(),
                              .schema = with(R"(<field name="a" type="double"/>)")};
  EXPECT_ERROR(invalid_argument, "a schema can only grow", mock::Cell{changed});
}

TEST(MockQuery, PagesValuesPastAnyScanAndRefusesAsACellDoes) {
  const mock::Cell cell{{.schema = recorded_views()}};
  for (int i = 0; i < 100; ++i) put(cell, {{"m.year", i % 25 * 5}});
  const auto values = [&](const std::string& rest) {
    return ask(cell.address(), http_request("/get-values?metadata-type=extended&" + rest));
  };
  const std::string first = values("key=m.year&where-clause=m.year%3E90&maxresults=2").content();
  const std::string cookie = "cookie=" + first.substr(7, first.find('\n') - 7);
  EXPECT_TRUE(first.ends_with("\n95\n100"));
  EXPECT_TRUE(values(cookie + "&maxresults=3").content().ends_with("\n105\n110\n115"));
  EXPECT_EQ(values("key=m.year&maxresults=0").content(), "");

  for (const auto& [rest, start] :
       {std::pair<std::string, const char*>{cookie, "when using cookies"},
        {"", "400 java.lang.Exception: missing key"},
        {"key=m.note", "500 java.lang.NullPointerException"},
        {"key=system.object_id", "500 java.lang.NullPointerException"},
        {"cookie=02zz&maxresults=1", "400 invalid cookie"}}) {
    EXPECT_NE(values(rest).start.find(start), std::string::npos) << rest;
  }
}

}  // namespace
}  // namespace st5800::test::mock_query_test
