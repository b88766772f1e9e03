// examples/repository.cpp, as a web client uses it.

#include "tests/support/item_rig.hpp"
#include "tests/support/raw_http.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace st5800::test::repository_test {
namespace {

using nlohmann::json;

struct Repository : testing::Test {
  HttpMessage get(const std::string& target, const std::string& headers = "") const {
    return ask(address, http_request(target, {}, headers + "Connection: close\r\n"));
  }

  std::string deposit(const std::string& fields, const std::string& data) const {
    const HttpMessage reply = ask(address, http_request("/items?" + fields, data));
    EXPECT_EQ(reply.status(), 201) << reply.body;
    return json::parse(reply.body).at("id");
  }

  mock::Cell cell{{.cells = 2}};
  Client client{cell.address()};
  Process service{{ST5800_BINARY_DIR "/examples/repository", cell.address(), "0"}};
  std::string address = service.read_line().substr(std::size("listening on"));
};

TEST_F(Repository, SearchesWithCountsAndPages) {
  std::vector<std::string> titles;
  for (int i = 10; i < 50; ++i) {
    titles.push_back(fmt::format("Harbour's {}", i));
    deposit(fmt::format("title=Harbour%27s+{}&creator={}", i, i % 4 == 0 ? "Ann" : "Bob"), "x");
  }
  deposit("title=Quay", "x");
  deposit("creator=Ann", "no title");

  json page = json::parse(get("/items?title=r%27s").body);
  EXPECT_EQ(page.at("count"), 40);
  EXPECT_EQ(page.at("creators"),
            json::parse(R"([{"creator":"Bob","count":30},{"creator":"Ann","count":10}])"));
  std::vector<std::string> seen;
  for (const json& item : page.at("items")) seen.push_back(item.at("title"));
  page = json::parse(get("/items?title=r%27s&after=" + page.at("next").get<std::string>()).body);
  for (const json& item : page.at("items")) seen.push_back(item.at("title"));
  EXPECT_EQ(seen, titles);
  EXPECT_FALSE(page.contains("next"));
  EXPECT_EQ(json::parse(get("/items?creator=Ann").body).at("count"), 11);
  EXPECT_EQ(get("/items?after=x").status(), 400);

  cell.inject({.effect = mock::Effect::rebuild_index, .count = mock::Fault::always});
  EXPECT_EQ(get("/items").status(), 503);
}

TEST_F(Repository, ServesRangesWithAnETag) {
  const std::string data = pattern(3'000'000);
  const std::string url = "/items/" + deposit("title=a", data);
  const HttpMessage whole = get(url);
  EXPECT_TRUE(whole.body == data);
  const HttpMessage part = get(url, "Range: bytes=2999990-4000000\r\n");
  EXPECT_EQ(part.status(), 206);
  EXPECT_EQ(part.header("Content-Range"), "bytes 2999990-2999999/3000000");
  EXPECT_EQ(part.body, data.substr(2'999'990));
  EXPECT_EQ(get(url, "Range: bytes=-10\r\n").body, part.body);
  EXPECT_EQ(get(url, "Range: bytes=3000000-\r\n").status(), 416);
  EXPECT_EQ(get(url, "Range: bytes=0-1\r\nIf-Range: \"x\"\r\n").status(), 200);
  EXPECT_EQ(get(url, "If-None-Match: " + whole.header("ETag").value() + "\r\n").status(), 304);
  EXPECT_EQ(get("/items/" + deposit("title=empty", "")).status(), 200);

  cell.corrupt(ObjectId::parse(url.substr(7)));
  EXPECT_FALSE(get(url).complete);
}

TEST_F(Repository, RedirectsFromAnOldOid) {
  const ObjectId copy =
      client.store(Source::memory("x"), {}, {.place = Place{foreign_origin(1)}}).id;
  const HttpMessage moved = get("/items/" + to_string(foreign_id(1)));
  EXPECT_EQ(moved.status(), 301);
  EXPECT_EQ(moved.header("Location"), "/items/" + to_string(copy));
  EXPECT_EQ(get("/items/" + to_string(foreign_id(2))).status(), 404);
}

TEST_F(Repository, StoresNothingOfABadOrCutDeposit) {
  EXPECT_EQ(ask(address, http_request("/items?titel=a", "x")).status(), 400);
  for (const std::string rest :
       {"Content-Length: 10\r\n\r\nabc", "Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r",
        "Content-Length: 3\r\nContent-Encoding: gzip\r\n\r\n\x1f\x8b\x08", "\r\nabc"}) {
    RawConnection cut{address};
    cut.send("POST /items?title=a HTTP/1.1\r\nHost: localhost\r\n" + rest);
    cut.finish_sending();
    cut.read_reply();
    EXPECT_EQ(cell.records().size(), 0U) << rest;
  }
}

TEST_F(Repository, ServesNothingOfAWithdrawnItemThatStillHasItsData) {
  mock::Cell old;
  const Client source{old.address()};
  const ObjectId id = source.store(Source::memory("x")).id;
  const TempDir directory;
  ::setenv("XDG_STATE_HOME", directory.path().c_str(), 1);
  ASSERT_TRUE(bulk::mirror(source, client).whole());
  const std::string url = get("/items/" + to_string(id)).header("Location").value();
  EXPECT_EQ(get(url).body, "x");
  source.withdraw(id, "asked");
  ASSERT_EQ(bulk::mirror(source, client).failed, 0U);
  EXPECT_EQ(get(url).status(), 410);
}

TEST(Producer, StoresNothingIfItsDataCouldNotAllBeKept) {
  const TempDir directory;
  const Rig rig{{}, {.spool_directory = directory / "absent"}};
  const auto careless = [](const auto& write) {
    EXPECT_ERROR(io, "spool file", write(pattern(2'000'000)));
  };
  EXPECT_ERROR(io, "spool file", rig.archive.store(Source::producer(careless)));
  EXPECT_EQ(rig.cell.records().size(), 0U);
}

}  // namespace
}  // namespace st5800::test::repository_test
