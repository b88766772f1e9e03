// The control endpoint and the status page.

#include "mock-server/net/socket.hpp"
#include "tests/mock/requests.hpp"

namespace st5800::test::mock_admin_test {
namespace {

using namespace std::chrono_literals;
using mock::Cell;

class MockAdmin : public testing::Test {
 protected:
  HttpMessage control(const std::string& command, const std::string& body = "",
                      const std::string& headers = "Host: 127.0.0.1\r\n") const {
    return ask(cell.address(), command + " HTTP/1.1\r\n" + headers + "Content-Length: " +
                                   std::to_string(body.size()) + "\r\n\r\n" + body);
  }

  int date_status() const { return ask(cell.address(), date_request).status(); }

  const std::shared_ptr<mock::SimulatedClock> clock = std::make_shared<mock::SimulatedClock>();
  Cell cell{{.nodes = 2, .clock = clock}};
};

TEST_F(MockAdmin, InjectsCountsAndClearsFaults) {
  EXPECT_EQ(control("POST /mock/faults", "error,status=503,count=always\n").body, "{\"id\":1}\n");
  EXPECT_EQ(date_status(), 503);
  EXPECT_EQ(control("GET /mock/faults").body, "[{\"id\":1,\"fired\":1}]\n");
  control("DELETE /mock/faults");
  EXPECT_EQ(date_status(), 200);

  EXPECT_TRUE(holds(control("GET /mock/counters").body,
                    R"({"requests":2,"by_operation":{"schema":0,"date":2,)"));
  control("DELETE /mock/counters");
  EXPECT_EQ(cell.counters().requests, 0);
}

TEST_F(MockAdmin, AnswersTheRequestThatClosesThePort) {
  EXPECT_TRUE(holds(control("POST /mock/faults", "refuse").body, "give it a duration"));
  EXPECT_EQ(control("POST /mock/faults", "refuse,duration=5s").status(), 200);
  EXPECT_ERROR(io, "refused", date_status());
  clock->sleep_for(5s, {});
  EXPECT_EQ(date_status(), 200);
}

TEST_F(MockAdmin, StartsANodeEvenWhenAllAreDown) {
  control("POST /mock/stop-node?node=0");
  control("POST /mock/stop-node?node=1&cell=0");
  EXPECT_EQ(date_status(), 0);
  control("POST /mock/start-node?node=1");
  EXPECT_TRUE(
      holds(ask(cell.address(), date_request).header("Honeycomb-Node").value_or(""), "hcb102"));
}

TEST_F(MockAdmin, SetsCapacityAndAddsCells) {
  control("POST /mock/capacity?bytes=3");
  EXPECT_TRUE(holds(ask(cell.address(), store_request("four")).start, "capacity limit reached"));
  const std::string added = control("POST /mock/add-cell").body;
  EXPECT_EQ(added, R"({"id":1,"address":")" + cell.address(1) + "\"}\n");
}

TEST_F(MockAdmin, CorruptsDataAndRewritesARecord) {
  const ObjectId id = store(cell.address(), "abc").record.id;
  EXPECT_EQ(control("POST /mock/corrupt?offset=2&id=" + to_string(id)).status(), 200);
  EXPECT_EQ(control("POST /mock/corrupt?id=" + to_string(id)).status(), 200);
  EXPECT_EQ(succeed(cell.address(), about("/retrieve", id)), "`bb");
  EXPECT_TRUE(
      holds(control("POST /mock/corrupt?offset=3&id=" + to_string(id)).body, "has 3 bytes"));

  EXPECT_EQ(control("POST /mock/rewrite-record?id=" + to_string(id), "A & \xe9\n").status(), 200);
  EXPECT_TRUE(
      succeed(cell.address(), about("/retrieve-metadata", id)).starts_with("A & \xe9\n<?xml"));

  succeed(cell.address(), about("/delete", id));
  for (const std::string& query : {"?id=" + to_string(id), std::string{"?id=7"}, std::string{}}) {
    EXPECT_EQ(control("POST /mock/corrupt" + query).status(), 400) << query;
  }
}

TEST_F(MockAdmin, SaysWhatIsWrongWithACommand) {
  EXPECT_TRUE(holds(control("POST /mock/stop-node").body, "node is missing"));
  EXPECT_TRUE(holds(control("POST /mock/stop-node?node=2").body, "the nodes are 0 to 1"));
  EXPECT_EQ(control("POST /mock/faults", "\xff").status(), 400);
  EXPECT_TRUE(holds(control("GET /mock/stop-node?node=0").body, "POST /mock/stop-node"));
}

TEST_F(MockAdmin, TakesNoOrdersFromAWebPage) {
  for (const char* headers : {"Host: localhost\r\nOrigin: http://page.example\r\n",
                              "Host: localhost\r\nSec-Fetch-Site: cross-site\r\n",
                              "Host: page.example\r\n", "Host: 127.0.0.1.example\r\n"}) {
    EXPECT_EQ(control("POST /mock/faults", "error", headers).status(), 403) << headers;
  }
  EXPECT_EQ(date_status(), 200);
  EXPECT_EQ(
      control("GET /retrieve?id=%0D%0A", "", "Host: localhost\r\nSec-Fetch-Site: cross-site\r\n")
          .status(),
      403);
}

HttpMessage ask_for_host(const Cell& cell, const std::string& host,
                         const std::string& target = "/get-date") {
  std::string request = http_request(target);
  request.replace(request.find("localhost"), 9, host);
  return ask("127.0.0.1" + cell.address().substr(cell.address().find(':')), request);
}

TEST(MockHosts, AForeignNameCanNeitherReadNorDeleteAndIsToldTheWayIn) {
  const Cell cell;
  const ObjectId id = store(cell.address(), "secret").record.id;
  for (const std::string host :
       {"page.example", "127.0.0.1.example", "localhost.example", "cell"}) {
    for (const std::string path : {"/", "/retrieve", "/delete", "/other"}) {
      const HttpMessage reply = ask_for_host(cell, host + ":8080", path + "?id=" + to_string(id));
      EXPECT_EQ(reply.status(), 403) << host << path;
      EXPECT_TRUE(holds(reply.body, "--allow-host " + host + ','));
      // Without it, a client would take the refusal for a proxy's page, and try again.
      EXPECT_TRUE(reply.header("Honeycomb-Version"));
    }
  }
  EXPECT_EQ(cell.records(), std::vector{id});
  EXPECT_TRUE(holds(ask_for_host(cell, "a%0D%0A<b>.example").start, "--allow-host NAME,"));
}

TEST(MockHosts, AddressesAndLocalNamesWorkOnAnyPort) {
  const Cell cell;
  for (const char* host : {"localhost", "LocalHost.:8443", "cell.localhost:1", "127.0.0.1:9",
                           "192.0.2.7", "[::1]", "[2001:db8::1]:8080"}) {
    EXPECT_EQ(ask_for_host(cell, host).status(), 200) << host;
    EXPECT_EQ(ask_for_host(cell, host, "/").status(), 200) << host;
  }
}

TEST(MockHosts, AContainersServiceNameWorksWhereTheNetworkCanReachTheCell) {
  const Cell cell{{.host = "0.0.0.0"}};
  EXPECT_EQ(ask_for_host(cell, "cell:8080").status(), 200);
  EXPECT_EQ(ask_for_host(cell, "cell.example:8080").status(), 403);
}

TEST(MockHosts, AnAllowedNameReachesAllButTheControlEndpoint) {
  const Cell cell{{.allowed_hosts = {"Cell.Example"}}};
  EXPECT_EQ(ask_for_host(cell, "cell.example:443").status(), 200);
  EXPECT_EQ(ask_for_host(cell, "other.cell.example").status(), 403);
  EXPECT_EQ(ask_for_host(cell, "cell.example", "/mock/counters").status(), 403);
  EXPECT_EQ(ask_for_host(Cell{{.allowed_hosts = {"*"}}}, "page.example").status(), 200);
  EXPECT_ERROR(invalid_argument, "no port", Cell{{.allowed_hosts = {"cell:8080"}}});
}

TEST(MockPeers, AreLoopbackOnlyByTheirAddress) {
  for (const char* host : {"127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"}) {
    EXPECT_TRUE(mock::Endpoint{host}.is_loopback()) << host;
  }
  for (const char* host : {"192.0.2.127", "::ffff:192.0.2.1", "2001:db8::1", ""}) {
    EXPECT_FALSE(mock::Endpoint{host}.is_loopback()) << host;
  }
}

TEST_F(MockAdmin, ShowsNodesLoadSchemaAndRecentRequestsAsText) {
  cell.extend_schema(
      R"(<metadataConfig><schema><field name="a&lt;i>" type="long"/></schema></metadataConfig>)");
  ask(cell.address(), query_request({"dc.title = '<script>é'", {}, {}}, 77));
  ask(cell.address(), http_request("/retrieve?id=%3Cimg%3E%FF"));
  cell.stop_node(1);

  const HttpMessage page = control("GET /");
  EXPECT_EQ(page.header("Content-Type"), "text/html; charset=utf-8");
  for (const char* part :
       {"<b>hcb101</b> up", "<b>hcb102</b> down", "0 of 50 requests", "dc.title",
        "&#60;script&#62;é&#39;<td>20<td>77<td", "400 invalid identifier: &#60;img&#62;"}) {
    EXPECT_TRUE(holds(page.body, part));
  }
  for (const char* markup : {"<script", "<img", "<i>", "\xff", "http:", "https:"}) {
    EXPECT_FALSE(holds(page.body, markup)) << markup;
  }
  EXPECT_EQ(cell.counters().requests, 2);
}

}  // namespace
}  // namespace st5800::test::mock_admin_test
