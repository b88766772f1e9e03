// Replies that no healthy cell gives: cut, malformed or endless.

#include "sdk/support/digest.hpp"
#include "sdk/wire/pages.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/test_server.hpp"

#include <st5800/client.hpp>
#include <st5800/mock.hpp>

#include <gtest/gtest.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

#include <atomic>
#include <sstream>

namespace st5800::test::bad_replies_test {
namespace {

using namespace std::chrono_literals;

ObjectId id_number(int number) {
  return ObjectId::parse("020000000" + std::to_string(number) +
                         "458331c103e011f291dbcafecafecafe000000000200000000");
}

/// A cell that gives `replies` in turn, the last for ever, each followed by `endless` repeated.
struct Script {
  explicit Script(std::vector<std::string> given, std::string endless_part = "", bool close = false)
      : replies{std::move(given)}, endless{std::move(endless_part)}, closes{close} {
    archive.schema();
  }

  bool answer(const TestServer::Peer& peer) {
    if (!peer.send(replies[std::min(requests++, replies.size() - 1)])) return false;
    while (!endless.empty()) {
      if (!peer.send(endless)) return false;
    }
    return !closes;
  }

  std::vector<ObjectId> rows() const {
    std::vector<ObjectId> ids;
    for (const Row& row : archive.query({})) ids.push_back(row.id());
    return ids;
  }

  std::vector<std::string> replies;
  std::string endless;
  bool closes;
  std::atomic<std::size_t> requests = 0;
  TestServer server{after_schema([this](auto& /*request*/, auto& peer) { return answer(peer); })};
  Client archive{
      server.address(),
      {.timeouts = {.stall = 1h, .query = 1h}, .clock = std::make_shared<mock::SimulatedClock>()}};
};

std::string page(const std::vector<int>& numbers, std::string cookie) {
  wire::Page page{.ids = {}, .values = {}, .cookie = std::move(cookie), .integrity_time = 1};
  for (const int number : numbers) page.ids.push_back(id_number(number));
  return ok_reply(wire::write_binary_page(page, {}));
}

const std::string ok = "HTTP/1.1 200 OK\r\nHoneycomb-Version: 1\r\n";
const std::string chunked = ok + "Transfer-Encoding: chunked\r\n\r\n";
const std::string chunk = "1000\r\n" + std::string(0x1000, 'x') + "\r\n";

TEST(BadReplies, AReplyCutAtAnyByteIsNeverTakenForWhole) {
  const std::string whole = chunked + "0\r\n\r\n";
  std::vector<std::string> replies{ok + "\r\n"};
  for (std::size_t size = 0; size + 2 < whole.size(); ++size)
    replies.push_back(whole.substr(0, size));
  for (const std::string& cut : replies) {
    Script script{{cut, whole}, "", true};
    script.archive.remove(id_number(1));
    EXPECT_EQ(script.requests, 2U) << cut;
  }
}

TEST(BadReplies, A404ThatIsCutIsNotAMissingObject) {
  const std::string head =
      "HTTP/1.1 404 Not Found\r\nHoneycomb-Version: 1\r\nerror-string-in-body: true\r\n"
      "Transfer-Encoding: chunked\r\n\r\n";
  const Script script{{head + "20\r\nserver request"}, "", true};
  EXPECT_ERROR(unavailable, "", script.archive.retrieve_metadata(id_number(1)));
}

TEST(BadReplies, EndlessOnesGiveAnError) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {chunked, chunk},
      {"HTTP/1.1 200 OK\r\n", "Header: value\r\n"},
      {"HTTP/1.1 200 OK\r\nHeader: ", std::string(4096, 'x')},
      {"", "HTTP/1.1 100 Continue\r\n\r\n"},
      {chunked + "0\r\n", "Trailer: value\r\n"},
      {ok + "Expect-Multicell-Config: 99999999999\r\n\r\n", chunk},
      {"", "SSH-2.0-OpenSSH\r\n"},
  };
  for (const auto& [start, endless] : cases) {
    SCOPED_TRACE(start);
    const Script script{{start}, endless};
    EXPECT_ERROR(protocol, "malformed", script.archive.retrieve_metadata(id_number(1)));
    EXPECT_ERROR(protocol, "malformed", script.rows());
  }
  const Script error{{"HTTP/1.1 400 bad range\r\nTransfer-Encoding: chunked\r\n\r\n"}, chunk};
  EXPECT_ERROR(rejected, "bad range", error.archive.date());
}

TEST(BadReplies, EndlessDataStopsAtTheObjectsSize) {
  const Script script{{chunked}, chunk};
  std::size_t received = 0;
  const auto count = [&](std::string_view data) { received += data.size(); };
  EXPECT_ERROR(integrity, "more than the 100000 bytes",
               script.archive.retrieve({id_number(1), 100'000}, Sink::callback(count)));
  EXPECT_LE(received, 100'000U);
}

TEST(BadReplies, MalformedOnesAreAskedForAgainButNotForLong) {
  const Script nonsense{{ok_reply("<html><p>It works!</p></html>")}};
  EXPECT_ERROR(protocol, "it holds 'html'", nonsense.archive.retrieve_metadata(id_number(1)));
  EXPECT_EQ(nonsense.requests, 3U);
  EXPECT_ERROR(protocol, "malformed", nonsense.archive.schema());
  EXPECT_ERROR(protocol, "malformed", nonsense.archive.date());
  EXPECT_ERROR(protocol, "malformed", nonsense.archive.check_indexed(id_number(1)));
  EXPECT_ERROR(protocol, "may have been stored", nonsense.archive.store(Source::memory("x")));
}

TEST(BadReplies, AWebServerIsNotTakenForACell) {
  for (const std::string status : {"200 OK", "302 Found", "404 Not Found"}) {
    const TestServer server{[&](TestServer::Peer& peer) {
      while (peer.read_request())
        peer.send("HTTP/1.1 " + status + "\r\nContent-Length: 8\r\n\r\n12345678");
    }};
    const Client archive{server.address(), {.retry_for = 0s}};
    EXPECT_ERROR(protocol, "does not seem to be a 5800", archive.date());
  }
}

TEST(BadReplies, AnErrorWhoseMessageBreaksItsHeadIsStillThatError) {
  for (const std::string breaks : {"\n", "\n\n", "\r\n\r\n", "\r\nContent-Length: 0\r\n\r\n"}) {
    const Script script{{"HTTP/1.1 400 No such attribute: 'a" + breaks +
                         "b'\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"}};
    EXPECT_ERROR(rejected, "No such attribute", script.rows());
    EXPECT_EQ(script.requests, 1U);
  }
}

TEST(BadReplies, AValueEchoedInAnErrorCannotRedirectTheClient) {
  const std::string descriptor =
      "<Multicell-Descriptor version-major='9' version-minor='0'>"
      "<Cell id='7' data-vip='127.0.0.1' used-capacity='0' total-capacity='0'/>"
      "</Multicell-Descriptor>";
  const std::string size = std::to_string(descriptor.size());
  const Script script{{"HTTP/1.1 400 No such attribute: '\r\nExpect-Multicell-Config: " + size +
                           "\r\nContent-Length: " + size + "\r\n\r\n" + descriptor,
                       ok_reply("12345678")}};
  EXPECT_ERROR(rejected, "No such attribute", script.rows());
  EXPECT_EQ(script.archive.cells().at(0).id, 0);
}

TEST(BadReplies, AnEmptyPageWithACookieIsNotTheEnd) {
  const Script script{{page({1}, "aa"), page({}, "bb"), page({1, 2, 2}, "cc"), page({3}, "")}};
  EXPECT_EQ(script.rows(), (std::vector{id_number(1), id_number(2), id_number(3)}));
}

TEST(BadReplies, AComplaintAmongTheRowsIsThatFailureAndNotAMalformedPage) {
  const std::string row = wire::write_binary_page({{id_number(1)}, {}, "", 1}, {}).substr(0, 34);
  const std::string failed = chunked + "22\r\n" + row +
                             "\r\n1a\r\njava.lang.OutOfMemoryError\r\n0\r\ntrailer-status: 500\r\n"
                             "trailer-reason: hcb101 10.0.0.1 java.lang.OutOfMemoryError\r\n\r\n";
  // More often than a malformed page is asked for.
  const Script script{{failed, failed, failed, failed, page({2, 3}, "")}};
  EXPECT_EQ(script.rows(), (std::vector{id_number(2), id_number(3)}));
}

TEST(BadReplies, AValueInAMalformedOneStaysOutOfTheLog) {
  std::ostringstream log;
  const auto logger = std::make_shared<spdlog::logger>(
      "test", std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
  const Script script{{ok_reply("<secret/>")}};
  const Client archive{script.server.address(), {.logger = logger}};
  EXPECT_ERROR(protocol, "secret", archive.retrieve_metadata(id_number(1)));
  EXPECT_NE(log.str().find("malformed"), std::string::npos) << log.str();
  EXPECT_EQ(log.str().find("secret"), std::string::npos) << log.str();
}

TEST(BadReplies, CookiesThatLeadNowhereGiveAnErrorInsteadOfALoop) {
  EXPECT_ERROR(protocol, "no new row", Script{{page({1, 2}, "aa")}}.rows());
  std::vector<std::string> wandering;
  wandering.reserve(200);
  for (int i = 1000; i < 1200; ++i) wandering.push_back(page({}, std::to_string(i)));
  Script script{wandering};
  EXPECT_ERROR(protocol, "no new row", script.rows());
  EXPECT_LT(script.requests, 110U);
  EXPECT_ERROR(protocol, "not in OID order", Script{{page({2, 1}, "")}}.rows());
}

TEST(BadReplies, ASystemCacheThatStartsAgainOnEachPageGivesAnError) {
  const Script pages{{page({1, 2}, "aa"), page({2, 3}, "bb"), page({}, "")}};
  EXPECT_EQ(pages.archive.query_system_cache("queryHold x"),
            (std::vector{id_number(1), id_number(2), id_number(3)}));

  const std::string one = page({1, 2}, "aa");
  const std::string other = page({1, 3}, "bb");
  const Script circles{{one, other, one, other, page({}, "")}};
  EXPECT_ERROR(protocol, "in circles", circles.archive.query_system_cache("getChanges 0 9"));
  // Object 1 is from before the period.
  const Script earlier{{page({2, 3}, "aa"), page({1, 2}, "")}};
  EXPECT_ERROR(protocol, "in circles", earlier.archive.query_system_cache("getChanges 5 9"));
}

TEST(BadReplies, ACellThatHidesItsHiveIsNotQueried) {
  const TestServer server{[](TestServer::Peer& peer) {
    while (peer.read_request()) peer.send(ok_reply("<schema/>"));
  }};
  const Client archive{server.address(), {.retry_for = 0s}};
  EXPECT_ERROR(unavailable, "which cells its hive has", archive.query({}));
}

}  // namespace
}  // namespace st5800::test::bad_replies_test
