// What the recordings do not show: bad requests, quirks, paging, and the hive.

#include "tests/mock/requests.hpp"
#include "tests/support/statements.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <set>

namespace st5800::test::mock_protocol_test {
namespace {

using namespace std::chrono_literals;
using mock::Cell;

const std::string chunked_store =
    "POST /store-both?metadata-type=extended&metadata-length=0 HTTP/1.1\r\nHost: localhost\r\n"
    "Honeycomb-Version: 1\r\nHoneycomb-Minor-Version: 1\r\nTransfer-Encoding: chunked\r\n\r\n";

std::string one_field(std::string_view name, const std::string& tagged) {
  return R"(<relationalMD><version value="1.1"/><attributes><attribute name=")" +
         wire::encode_base64(name) + "\" value=\"" + tagged + "\"/></attributes></relationalMD>";
}

HttpMessage send_and_close(const Cell& cell, const std::string& bytes) {
  RawConnection connection{cell.address()};
  connection.send(bytes);
  connection.finish_sending();
  return connection.read_reply();
}

wire::Descriptor descriptor_of(const Cell& cell) {
  return wire::read_descriptor(
      ask(cell.address(), http_request("/get-date", {}, wants_descriptor)).descriptor());
}

TEST(MockProtocol, LeavesSigpipeAsItWas) {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  const Cell cell;
  succeed(cell.address(), date_request);
  EXPECT_EQ(std::signal(SIGPIPE, before), SIG_DFL);
}

TEST(MockProtocol, RefusesBadOptionsByName) {
  EXPECT_ERROR(invalid_argument, "nodes", Cell{{.nodes = 0}});
  EXPECT_ERROR(invalid_argument, "cells", Cell{{.cells = 128}});
  EXPECT_ERROR(invalid_argument, "port", Cell{{.port = 65536}});
}

TEST(MockProtocol, RefusesMalformedRequestsAndGoesOn) {
  const Cell cell;
  const std::pair<std::string, int> cases[] = {
      {"nonsense\r\n\r\n", 400},
      {"GET /get-date HTTP/1.1\r\n\r\n", 400},
      {"GET /get-date HTTP/1.1\nHost: localhost\n\n", 400},
      {http_request("/store", {}, "Content-Length: -1\r\n"), 400},
      {http_request("/store", {}, "Transfer-Encoding: gzip\r\n"), 400},
      {http_request("/get-date?" + std::string(5000, 'x')), 414},
      {http_request("/get-date", {}, "Expect: miracles\r\n"), 417},
      {"GET /get-date HTTP/1.1\r\nHost: localhost\r\nHoneycomb-Version: x\r\n\r\n", 500},
      {"POST /store HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\n\r\nx", 400},
      {chunked_store + "zz\r\n", 400},
      {chunked_store + "3\r\nabcdef\r\n0\r\n\r\n", 400},
      {http_request("/store-both?metadata-type=extended&metadata-length=50", "short"), 400},
      {http_request("/query?metadata-type=extended&maxresults=-2&where-clause=1"), 400},
      {http_request("/query?metadata-type=extended&maxresults=2&cookie=0102"), 500},
  };
  for (const auto& [request, status] : cases) {
    EXPECT_EQ(ask(cell.address(), request).status(), status) << request.substr(0, 200);
  }
  EXPECT_TRUE(cell.records().empty());
  EXPECT_EQ(
      ask(cell.address(), http_request("/get-date", {}, "X: " + std::string(20'000, 'x') + "\r\n"))
          .status(),
      200);
}

TEST(MockProtocol, RefusesEndlessRequests) {
  const Cell cell;
  const std::string endless = "Content-Length: 999999999999\r\n";
  const std::pair<std::string, int> cases[] = {
      {"GET /", 414},
      {"GET /get-date HTTP/1.1\r\nX: ", 431},
      {chunked_store, 400},
      {http_request("/query?metadata-type=extended", {},
                    endless + "query-body-content: xml-in-body\r\n"),
       400},
      {http_request("/store-both?metadata-type=extended&metadata-length=999999999999", {}, endless),
       400},
  };
  for (const auto& [start, status] : cases) {
    RawConnection connection{cell.address()};
    connection.send(start);
    std::atomic<bool> answered = false;
    const std::jthread sender{[&] {
      const std::string more(65'536, '1');
      while (!answered && connection.send(more)) {
      }
    }};
    EXPECT_EQ(connection.read_reply().status(), status) << start;
    answered = true;
  }
}

TEST(MockProtocol, SkipsTheDataOfARefusedStoreAndKeepsTheConnection) {
  const Cell cell;
  RawConnection connection{cell.address()};
  EXPECT_TRUE(
      holds(connection.exchange(store_request(pattern(1 << 20), Metadata{{"no.such", 1}})).reason(),
            "Field [no.such] does not exist"));
  EXPECT_EQ(connection.exchange(date_request).status(), 200);
}

TEST(MockProtocol, TakesAChunkedGetWithOrWithoutItsLastChunk) {
  const Cell cell;
  RawConnection connection{cell.address()};
  const std::string get = http_request("/get-date", {}, "Transfer-Encoding: chunked\r\n");
  for (const std::string& request : {get, get + "0\r\n\r\n", get}) {
    EXPECT_EQ(connection.exchange(request).status(), 200);
  }
}

TEST(MockProtocol, IsAsLenientAboutValuesAsACell) {
  const Cell cell;
  const std::array<std::string, 3> cases[] = {
      {"type_date", "d2007-02-31", "d2007-03-03"},
      {"type_date", "d2007-1-2", "d2007-01-02"},
      {"type_date", "d1500-02-29", "d1500-02-29"},
      {"type_date", "S" + wire::encode_base64("2007-13-01"), "d2008-01-01"},
      {"type_time", "t1:02:61", "t01:03:01"},
      {"type_double", "D1", "D0000000000000001"},
      {"type_char", "Cw6k=", "Sw6k="},
  };
  for (const auto& [field, sent, kept] : cases) {
    const auto receipt = wire::read_receipt(
        succeed(cell.address(), store_request("", one_field("system.test." + field, sent))));
    EXPECT_TRUE(holds(succeed(cell.address(), about("/retrieve-metadata", receipt.record.id)),
                      '"' + kept + '"'));
  }
}

TEST(MockProtocol, RefusesBadValuesInTheCellsWords) {
  const Cell cell;
  const std::array<std::string, 3> cases[] = {
      {"type_double", "L1",
       "EMDConfigException: Illegal type java.lang.Long(value=1) for double field"},
      {"type_long", "Lx", "400 java.lang.NumberFormatException"},
      {"type_date", "dsoon", "400 java.lang.IllegalArgumentException"},
      {"type_long", "", "500 java.lang.StringIndexOutOfBoundsException"},
      {"type_long", "N", "DecoderException"},
  };
  for (const auto& [field, sent, message] : cases) {
    EXPECT_TRUE(
        holds(ask(cell.address(), store_request("", one_field("system.test." + field, sent))).start,
              message));
  }
}

TEST(MockProtocol, CommitsACutChunkedUploadOnlyWithQuirks) {
  for (const bool quirks : {false, true}) {
    const Cell cell{{.quirks = quirks}};
    for (const char* cut : {"3\r\nabc\r\n", "5\r\nabc", "3\r\nabc\r"}) {
      const HttpMessage reply = send_and_close(cell, chunked_store + cut);
      EXPECT_TRUE(quirks ? holds(reply.body, R"("system.object_size" value="3")")
                         : holds(reply.start, "Premature EOF"));
    }
    const std::string whole = store_request("0123456789");
    EXPECT_TRUE(
        holds(send_and_close(cell, whole.substr(0, whole.size() - 1)).start, "Premature EOF"));
    EXPECT_EQ(cell.records().size(), quirks ? 3 : 0);
  }
}

TEST(MockProtocol, StoresNothingOfAnUploadThatIsReset) {
  const Cell cell{{.quirks = true}};
  {
    RawConnection connection{cell.address()};
    connection.send(chunked_store + "3\r\nabc\r\n");
    ASSERT_TRUE(eventually([&] { return cell.counters().requests == 1; }));
    connection.reset_on_close();
  }
  EXPECT_TRUE(eventually(
      [&] { return holds(succeed(cell.address(), http_request("/")), "Premature EOF"); }));
  EXPECT_TRUE(cell.records().empty());
}

TEST(MockProtocol, LosesTheBodyOfAFormOnlyWithQuirks) {
  const std::string request =
      http_request("/store", "data", "Content-Type: application/x-www-form-urlencoded\r\n");
  EXPECT_EQ(wire::read_receipt(succeed(Cell{}.address(), request)).record.size, 4);
  EXPECT_EQ(wire::read_receipt(succeed(Cell{{.quirks = true}}.address(), request)).record.size, 0);
}

TEST(MockProtocol, EndsASelectEarlyOnlyWithQuirks) {
  for (const bool quirks : {false, true}) {
    const Cell cell{{.quirks = quirks}};
    for (int i = 0; i < 3; ++i) store(cell.address(), "", {{"dc.title", "a"}, {"dc.type", "b"}});
    // The row that lacks the field must fall within the first page.
    while (true) {
      const ObjectId lacking = store(cell.address(), "", {{"dc.title", "a"}}).record.id;
      if (lacking != cell.records().back()) break;
      succeed(cell.address(), about("/delete", lacking));
    }
    const wire::Statement statement{"dc.title = 'a'", {}, {"dc.type"}};
    const auto page = wire::read_binary_page(succeed(cell.address(), query_request(statement, 3)),
                                             statement.select);
    EXPECT_EQ(page.ids.size(), quirks ? 2 : 3);
    EXPECT_EQ(page.cookie.empty(), quirks);
  }
}

TEST(MockProtocol, TakesTheOlderFormsOfAQuery) {
  const Cell cell;
  const std::string id = to_string(store(cell.address(), "", {{"dc.title", "é41"}}).record.id);
  const std::string query = "/query?metadata-type=extended&maxresults=1";
  for (const std::string& request :
       {http_request(query, {}, "where-clause: dc.title LIKE '%41'\r\n"),
        http_request(query,
                     "dc.title = '\xe9"
                     "41'",
                     "query-body-content: where-in-body\r\n"),
        http_request(query + "&where-clause=dc.title+%3D+'%C3%A941'")}) {
    EXPECT_TRUE(holds(succeed(cell.address(), request), id));
  }
  const std::string select = "/query-select?metadata-type=extended&maxresults=1&binary=1";
  const std::vector<std::string> names{"dc.title", "system.object_size"};
  const auto page = wire::read_binary_page(
      succeed(cell.address(), http_request(select + "&select-clause=dc.title,system.object_size",
                                           {}, "where-clause: system.object_size = 0\r\n")),
      names);
  EXPECT_EQ(values_of(page), (std::vector<Value>{"é41", 0}));
  for (const std::string& request :
       {http_request(select + "&cookie=" + page.cookie),
        http_request(select, {}, "honeycomb-query-cookie: " + page.cookie + "\r\n")}) {
    EXPECT_TRUE(wire::read_binary_page(succeed(cell.address(), request), names).ids.empty());
  }
}

TEST(MockProtocol, PagesThroughALongStatementAndCountsItsBudget) {
  for (const std::size_t values : {796, 1200}) {
    const Cell cell{{.byte_limit = values == 796 ? std::optional{8000} : std::nullopt}};
    for (int i = 0; i < 5; ++i) store(cell.address(), "");
    wire::Statement statement{"system.object_size IN (?", {0}, {}};
    while (statement.parameters.size() < values) {
      statement.where += ",?";
      statement.parameters.emplace_back(std::numeric_limits<std::int64_t>::min());
    }
    statement.where += ')';
    std::vector<ObjectId> ids;
    for (std::string request = query_request(statement, 2);;) {
      const wire::Page page = wire::read_binary_page(succeed(cell.address(), request), {});
      ids.insert(ids.end(), page.ids.begin(), page.ids.end());
      if (page.cookie.empty()) break;
      request = http_request("/query?metadata-type=extended&binary=true&maxresults=2", page.cookie,
                             "query-body-content: cookie-in-body\r\n");
    }
    EXPECT_EQ(ids, cell.records());
    EXPECT_EQ(cell.counters().largest_page, 2);
    EXPECT_EQ(cell.counters().largest_budget, values * 10 + 32);
  }
}

TEST(MockProtocol, FailsAFullPageWhoseStatementIsTooLongForACookie) {
  const Cell cell{{.byte_limit = std::nullopt}};
  for (int i = 0; i < 2; ++i) store(cell.address(), "");
  const wire::Statement statement{"system.object_size = 0" + std::string(40'000, ' '), {}, {}};
  const HttpMessage full = ask(cell.address(), query_request(statement, 2));
  EXPECT_EQ(full.status(), 500);
  EXPECT_TRUE(holds(full.body, "encoded string too long"));
  EXPECT_EQ(wire::read_binary_page(succeed(cell.address(), query_request(statement, 3)), {}).ids,
            cell.records());
}

TEST(MockProtocol, RepeatsStrayBytesInAMessageWithoutGuessingAtThem) {
  const Cell cell;
  const HttpMessage reply =
      ask(cell.address(), http_request("/retrieve?id=%C3%A9%F0%9F%98%80%E9%E2%82"));
  EXPECT_EQ(reply.reason(), "invalid identifier: \xe9?\\xe9\\xe2\\x82");
  EXPECT_TRUE(holds(reply.body, R"(invalid identifier: \u00e9\ud83d\ude00\xe9\xe2\x82)"));
}

TEST(MockProtocol, IndexesAfterTheLagOrOnRequest) {
  const auto clock = std::make_shared<mock::SimulatedClock>();
  const Cell cell{{.index_lag = 1h, .clock = clock}};
  const wire::Receipt waiting = store(cell.address(), "a");
  const ObjectId hurried = store(cell.address(), "b", {{"dc.title", "b"}}).record.id;
  EXPECT_FALSE(waiting.indexed);
  EXPECT_EQ(succeed(cell.address(), about("/check-indexed", hurried)), std::string("\0\0\0\1", 4));

  clock->sleep_for(59min, {});
  EXPECT_EQ(find(cell.address(), "dc.title = 'b'").ids, std::vector{hurried});
  EXPECT_EQ(find(cell.address()).ids, std::vector{hurried});
  EXPECT_EQ(find(cell.address()).integrity_time, waiting.record.created.time_since_epoch().count());
  clock->sleep_for(1min, {});
  EXPECT_EQ(find(cell.address()).ids, cell.records());
}

TEST(MockProtocol, ScattersIdsAsALiveCellDoes) {
  const Cell cell;
  std::set<int> silos;
  std::set<int> thousands;
  for (int i = 0; i < 300; ++i) {
    const wire::Receipt receipt = store(cell.address(), "");
    const auto silo = [](const ObjectId& id) { return id.bytes()[3] * 256 + id.bytes()[4]; };
    EXPECT_EQ((32767 - silo(receipt.data)) % 327, 0);
    EXPECT_EQ(silo(receipt.record.id), silo(receipt.data));
    silos.insert(silo(receipt.data));
    thousands.insert(receipt.record.id.layout_map() / 1000);
  }
  EXPECT_GT(silos.size(), 50);
  EXPECT_EQ(thousands, (std::set{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
}

TEST(MockHive, KeepsEachObjectOnItsOwnCell) {
  const Cell hive{{.cells = 2}};
  const ObjectId id = store(hive.address(2), "data").record.id;
  EXPECT_EQ(id.cell(), 2);
  EXPECT_EQ(succeed(hive.address(2), about("/retrieve", id)), "data");
  EXPECT_EQ(ask(hive.address(1), about("/retrieve", id)).status(), 404);
  EXPECT_TRUE(find(hive.address(1)).ids.empty());
  EXPECT_TRUE(
      holds(ask(Cell{}.address(), about("/retrieve", id)).start, "does not match any rules"));

  const std::string by_id = query_request({"system.object_id = ?", {id}, {}});
  EXPECT_EQ(wire::read_binary_page(succeed(hive.address(2), by_id), {}).ids, std::vector{id});
  EXPECT_ERROR(invalid_argument, "no cell 3", hive.address(3));
}

TEST(MockHive, ChangesItsDescriptorWithItsCellsAndTheirFullness) {
  Cell hive{{.cells = 2, .capacity = 1000}};
  auto held = descriptor_of(hive).version;
  const auto changed = [&] {
    const auto before = std::exchange(held, descriptor_of(hive).version);
    return before < held;
  };
  store(hive.address(2), "x");
  EXPECT_FALSE(changed());
  store(hive.address(2), pattern(499));
  EXPECT_TRUE(changed());
  hive.set_capacity(1, 2000);
  EXPECT_TRUE(changed());
  EXPECT_EQ(hive.add_cell(), 3);
  EXPECT_TRUE(changed());

  const wire::Descriptor descriptor = descriptor_of(hive);
  ASSERT_EQ(descriptor.cells.size(), 3);
  EXPECT_EQ(descriptor.cells[0].total_capacity, 2000);
  EXPECT_EQ(descriptor.cells[1].used_capacity, 500);
  EXPECT_EQ(store(descriptor.cells[2].address, "").record.id.cell(), 3);
}

TEST(MockHive, FillsAndHasRoomAgainAfterADelete) {
  const Cell cell{{.capacity = 100}};
  const ObjectId id = store(cell.address(), pattern(60)).record.id;
  EXPECT_TRUE(holds(ask(cell.address(), store_request(pattern(41))).start,
                    "CapacityLimitException: capacity limit reached, cannot store object"));
  store(cell.address(), pattern(40));
  EXPECT_EQ(ask(cell.address(), store_request("")).status(), 400);
  succeed(cell.address(), about("/delete", id));
  EXPECT_EQ(ask(cell.address(), store_request(pattern(60))).status(), 200);
}

}  // namespace
}  // namespace st5800::test::mock_protocol_test
