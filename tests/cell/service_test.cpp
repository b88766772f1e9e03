#include "tests/mock/requests.hpp"
#include "tests/support/two_hives.hpp"

#include <nlohmann/json.hpp>

#include <csignal>

namespace st5800::test::service_test {

TEST(CellService, KeepsDataBeyondLoopbackOnlyForNamedNetworks) {
  const TempDir data;
  EXPECT_TRUE(said(run_cell({"--host", "0.0.0.0", "--data", data / "cell"}), 2, "--allow"));
  EXPECT_FALSE(std::filesystem::exists(data / "cell"));
  EXPECT_ERROR(invalid_argument, "allowed_networks",
               mock::Cell{{.host = "::", .data = data.path()}});
  for (const char* bad : {"", "10.0.0.0/33", "10.0.0/8", "example.org", "10.0.0.0/"}) {
    EXPECT_EQ(run_cell({"--allow", bad}).exit_code, 2) << bad;
  }
}

TEST(CellService, AnswersOnlyTheAllowedNetworks) {
  const CellProcess closed{{"--allow", "192.0.2.0/24", "--allow", "127.0.0.2", "--allow", "::1"}};
  for (const char* path : {"/get-date", "/", "/health", "/metrics", "/webdav/", "/mock/counters"}) {
    EXPECT_EQ(ask(closed.address(), http_request(path)).status(), 403) << path;
  }
  const CellProcess open{{"--allow", "192.0.2.0/24", "--allow", "127.0.0.0/31"}};
  EXPECT_EQ(ask(open.address(), date_request).status(), 200);
}

TEST(CellService, ServesAClosedArchiveAndChangesNothing) {
  const TempDir data;
  const ObjectId id = store(CellProcess{{"--data", data.path()}}.address(), "kept",
                            {{"file.name", "a"}, {"dc.creator", "b"}})
                          .record.id;
  const CellProcess cell{{"--data", data.path(), "--read-only"}};
  const Client client{cell.address()};
  const Contents before = contents_of(cell.address());
  EXPECT_ERROR(rejected, "read-only", client.store(Source::memory(pattern(5 << 20))));
  EXPECT_ERROR(rejected, "read-only", client.store_metadata(id, {}));
  EXPECT_ERROR(rejected, "read-only", client.remove(id));
  for (const std::string method : {"PUT", "DELETE"}) {
    const auto request =
        method + " /webdav/byCreator/b/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0\r\n\r\n";
    EXPECT_TRUE(holds(ask(cell.address(), request).body, "this cell is read-only")) << method;
  }
  EXPECT_TRUE(holds(page_of(cell.address(), "/mock/counters"), "--control"));
  EXPECT_TRUE(before.contains(id));
  EXPECT_TRUE(contents_of(cell.address()) == before);
}

TEST(CellService, LogsAndCountsRequestsWithoutTheirValues) {
  const TempDir logs;
  const CellProcess cell{{"--request-log", logs / "requests"}};
  EXPECT_EQ(page_of(cell.address(), "/health"), "ok\n");
  const ObjectId id = store(cell.address(), "data", {{"dc.title", "private"}}).record.id;
  find(cell.address(), "dc.title = 'private'");
  page_of(cell.address(), "/webdav/byCreator/private");
  ASSERT_TRUE(
      eventually([&] { return std::ranges::count(read_file(logs / "requests"), '\n') == 3; }));

  std::map<std::string, nlohmann::json> lines;
  std::istringstream log{read_file(logs / "requests")};
  for (std::string line; std::getline(log, line);) {
    EXPECT_EQ(line.find("private"), line.npos);
    const auto json = nlohmann::json::parse(line);
    lines[json.at("operation")] = json;
  }
  EXPECT_EQ(lines["store"]["object"], to_string(id));
  EXPECT_EQ(lines["query"]["status"], 200);
  EXPECT_EQ(lines["query"]["client"], "127.0.0.1");
  EXPECT_EQ(data_bytes(cell.address()), 4);
  EXPECT_TRUE(eventually([&] {
    return metric(cell.address(),
                  R"(st5800_cell_requests_total{operation="store",status="200"})") == 1;
  }));
}

TEST(CellService, AdvertisesTheAddressThatItIsGiven) {
  const CellProcess cell{{"--cells", "2", "--advertise", "archive.example.org:9000"}};
  const std::string descriptor =
      ask(cell.address(), http_request("/get-date", {}, wants_descriptor)).descriptor();
  EXPECT_TRUE(holds(descriptor, "archive.example.org:9000"));
  EXPECT_TRUE(holds(descriptor, "archive.example.org:9001"));
  EXPECT_EQ(
      ask(cell.address(), "GET /health HTTP/1.1\r\nHost: archive.example.org\r\n\r\n").status(),
      200);
  EXPECT_TRUE(said(run_cell({"--advertise", "http://a/"}), 2, "--advertise"));
}

TEST(CellService, EndsAStoreThatHasBegunBeforeItStops) {
  const TempDir data;
  CellProcess cell{{"--data", data.path()}};
  const std::string request = store_request(pattern(100'000));
  RawConnection connection{cell.address()};
  connection.send(request.substr(0, 50'000));
  ASSERT_TRUE(
      eventually([&] { return holds(page_of(cell.address(), "/metrics"), "under_way 1"); }));
  cell.signal(SIGTERM);
  ASSERT_TRUE(eventually([&] {
    try {
      return ask(cell.address(), date_request).status() == 0;
    } catch (const Error&) {
      return true;
    }
  }));
  const HttpMessage reply = connection.exchange(request.substr(50'000));
  EXPECT_EQ(cell.wait().exit_code, 0);
  ASSERT_EQ(reply.status(), 200);
  const ObjectId id = wire::read_receipt(reply.content()).record.id;
  EXPECT_TRUE(contents_of(CellProcess{{"--data", data.path()}}.address()).contains(id));
}

}  // namespace st5800::test::service_test
