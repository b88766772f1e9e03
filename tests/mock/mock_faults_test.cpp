// Each fault as it shows on the wire, and nodes under load.

#include "sdk/support/files/file.hpp"
#include "tests/mock/requests.hpp"
#include "tests/support/helpers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace st5800::test::mock_faults_test {
namespace {

using namespace std::chrono_literals;
using mock::Cell;
using mock::Effect;
using mock::Fault;
using mock::Operation;

class MockFaults : public testing::Test {
 protected:
  /// The reply to `request` under a fault, which must have fired once by then.
  HttpMessage under(const Fault& fault, const std::string& request) {
    const mock::FaultId injected = cell.inject(fault);
    RawConnection connection{cell.address()};
    HttpMessage reply = connection.exchange(request);
    was_reset = connection.was_reset();
    EXPECT_EQ(cell.fired(injected), 1);
    return reply;
  }

  const std::shared_ptr<mock::SimulatedClock> clock = std::make_shared<mock::SimulatedClock>();
  Cell cell{{.clock = clock}};
  const std::string data = pattern(600'000);
  const ObjectId id = store(cell.address(), data).record.id;
  bool was_reset = false;
};

bool refuses(const Cell& cell) {
  try {
    const RawConnection connection{cell.address()};
    return false;
  } catch (const Error& error) {
    return error.detail().os_error == ECONNREFUSED;
  }
}

std::string node_of(RawConnection& connection) {
  return connection.exchange(date_request).header("Honeycomb-Node").value_or("").substr(0, 6);
}

std::vector<RawConnection> connect(const Cell& cell, int count) {
  std::vector<RawConnection> connections;
  for (int i = 0; i < count; ++i) node_of(connections.emplace_back(cell.address()));
  return connections;
}

TEST_F(MockFaults, RefusesUntilItsTimeAndKeepsThePort) {
  RawConnection open{cell.address()};
  node_of(open);
  const mock::FaultId fault = cell.inject({.effect = Effect::refuse, .duration = 20s});
  EXPECT_EQ(cell.fired(fault), 1);
  EXPECT_EQ(open.read_some(), "");
  EXPECT_TRUE(open.was_reset());

  clock->sleep_for(19s, {});
  EXPECT_TRUE(refuses(cell));
  const int port = std::stoi(cell.address().substr(cell.address().find(':') + 1));
  EXPECT_ERROR(io, "in use", Cell{{.port = port}});
  clock->sleep_for(1s, {});
  EXPECT_EQ(ask(cell.address(), date_request).status(), 200);
}

TEST_F(MockFaults, RefusesFromAMatchingRequestUntilCleared) {
  cell.inject({.effect = Effect::refuse, .operation = Operation::date, .skip = 1});
  EXPECT_EQ(ask(cell.address(), date_request).status(), 200);
  EXPECT_EQ(ask(cell.address(), date_request).status(), 0);
  EXPECT_TRUE(refuses(cell));
  cell.clear_faults();
  EXPECT_EQ(ask(cell.address(), date_request).status(), 200);
}

TEST(MockRefusal, TakesNoRequestThatArrivesWithTheMatchingOne) {
  for (int round = 0; round < 100 && !HasFailure(); ++round) {
    Cell cell;
    std::vector<RawConnection> connections = connect(cell, 8);
    cell.inject({.effect = Effect::refuse, .operation = Operation::store});
    const std::string request = store_request("x");
    for (RawConnection& connection : connections) connection.send(request);
    for (RawConnection& connection : connections) EXPECT_EQ(connection.read_reply().status(), 0);
    EXPECT_TRUE(cell.records().empty());
  }
}

TEST(MockRealClock, ListensAgainByItself) {
  Cell cell;
  cell.inject({.effect = Effect::refuse, .duration = 50ms});
  EXPECT_TRUE(eventually([&] { return !refuses(cell); }));
}

TEST_F(MockFaults, AnswersNotReadyAsA404) {
  const HttpMessage reply = under({.effect = Effect::not_ready}, store_request("x"));
  EXPECT_EQ(reply.start, "HTTP/1.1 404 %2Fstore%2Dboth+Not+Found");
  EXPECT_TRUE(reply.body.starts_with("server request handling disabled\n<html>"));
  EXPECT_TRUE(reply.header("error-string-in-body") && reply.header("Content-Length"));
  EXPECT_EQ(cell.records().size(), 1);
}

TEST_F(MockFaults, FailsBeforeOrAfterTheWork) {
  EXPECT_TRUE(
      holds(under({.effect = Effect::error, .status = 400}, store_request("x")).start,
            "400 com.sun.honeycomb.common.ArchiveException: Failed to create the fragments"));
  EXPECT_EQ(cell.records().size(), 1);

  const HttpMessage after =
      under({.effect = Effect::error_after, .message = "é\n蜂"}, store_request("x"));
  EXPECT_EQ(after.start, "HTTP/1.1 500 \xe9\n?");
  EXPECT_EQ(after.body, "\\u00e9\n\\u8702\n");
  EXPECT_EQ(under({.effect = Effect::lose_reply}, store_request("x")).status(), 0);
  EXPECT_TRUE(was_reset);
  EXPECT_EQ(cell.records().size(), 3);
}

TEST_F(MockFaults, CutsAnUploadAndStoresNothing) {
  for (const std::uint64_t offset : {0, 4096, 300'000, 600'000}) {
    EXPECT_EQ(
        under({.effect = Effect::reset_upload, .offset = offset}, store_request(data)).status(), 0);
    EXPECT_TRUE(was_reset);
    EXPECT_EQ(
        under({.effect = Effect::close_upload, .offset = offset}, store_request(data)).status(), 0);
    EXPECT_FALSE(was_reset);
  }
  EXPECT_EQ(cell.records().size(), 1);
}

TEST_F(MockFaults, FlipsOneByteGoingUpOrDown) {
  for (const std::uint64_t offset : {0, 131'072, 599'999}) {
    std::string flipped = data;
    flipped[offset] ^= 1;
    const auto receipt = wire::read_receipt(
        under({.effect = Effect::flip_upload, .offset = offset}, store_request(data)).body);
    EXPECT_TRUE(succeed(cell.address(), about("/retrieve", receipt.record.id)) == flipped);
    EXPECT_TRUE(under({.effect = Effect::flip_reply, .offset = offset},
                      about("/retrieve", id, wants_descriptor))
                    .content() == flipped);
  }
}

TEST_F(MockFaults, DeliversEveryByteBeforeACut) {
  for (const std::uint64_t offset : {0, 1, 500'000, 600'000}) {
    const HttpMessage reply = under({.effect = Effect::cut_reply, .offset = offset},
                                    about("/retrieve", id, wants_descriptor));
    EXPECT_EQ(reply.status(), 200);
    EXPECT_EQ(reply.content().size(), offset);
    EXPECT_TRUE(!reply.complete && was_reset);
  }
}

TEST_F(MockFaults, CountsARetrievesOffsetFromTheObjectsFirstByte) {
  const mock::FaultId fault = cell.inject({.effect = Effect::short_reply, .offset = 100});
  EXPECT_EQ(succeed(cell.address(), about("/retrieve", id, "Range: 0-99\r\n")).size(), 100);
  EXPECT_EQ(succeed(cell.address(), about("/retrieve", id, "Range: 101-200\r\n")).size(), 100);
  EXPECT_EQ(cell.fired(fault), 0);
  const HttpMessage reply = ask(cell.address(), about("/retrieve", id, "Range: 90-\r\n"));
  EXPECT_EQ(reply.body, data.substr(90, 10));
  EXPECT_EQ(reply.trailer("trailer-status"), "200");
}

TEST_F(MockFaults, ShowsALateFailureAccordingToTheUserAgent) {
  const Fault late{
      .effect = Effect::fail_in_trailer, .offset = 10, .status = 424, .message = "rot"};
  std::string request = about("/retrieve", id);
  const HttpMessage reply = under(late, request);
  EXPECT_EQ(reply.body, data.substr(0, 10));
  EXPECT_EQ(reply.trailer("trailer-status"), "424");
  EXPECT_EQ(reply.trailer("trailer-reason"), *reply.header("Honeycomb-Node") + " rot");

  request.insert(request.find("st5800 tests"), "Honeycomb C API Client 1.1 ");
  EXPECT_FALSE(under(late, request).complete);
}

TEST_F(MockFaults, FallsSilentYetStopsAtOnce) {
  auto quiet = std::make_unique<Cell>();
  const mock::FaultId silence =
      quiet->inject({.effect = Effect::silence, .operation = Operation::store});
  const mock::FaultId delay =
      quiet->inject({.effect = Effect::delay, .operation = Operation::schema, .delay = 1h});
  const mock::FaultId stall = quiet->inject({.effect = Effect::stall_reply, .offset = 3});
  std::vector<RawConnection> connections;
  for (const std::string& request : {store_request(data), http_request("/get-configuration"),
                                     date_request, std::string{"GET /"}}) {
    connections.emplace_back(quiet->address()).send(request);
  }
  ASSERT_TRUE(eventually(
      [&] { return quiet->fired(silence) + quiet->fired(delay) + quiet->fired(stall) == 3; }));
  EXPECT_EQ(parse_http(connections[2].read_some()).body.size(), 3);
  EXPECT_TRUE(quiet->records().empty());
  quiet.reset();
  for (RawConnection& connection : connections) EXPECT_EQ(connection.read_some(), "");
}

TEST_F(MockFaults, ServesARequestAfterItsDelay) {
  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(under({.effect = Effect::delay, .delay = 30ms}, date_request).status(), 200);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 30ms);
}

TEST_F(MockFaults, AnswersAsAProxyWouldAndDoesNothing) {
  const HttpMessage page = under({.effect = Effect::foreign_reply}, store_request(data));
  EXPECT_EQ(page.start, "HTTP/1.1 200 OK");
  EXPECT_TRUE(page.complete && holds(page.body, "maintenance"));
  EXPECT_EQ(page.headers, (HttpFields{{"Date", page.header("Date").value_or("")},
                                      {"Server", "proxy"},
                                      {"Content-Type", "text/html"},
                                      {"Content-Length", std::to_string(page.body.size())}}));
  EXPECT_EQ(cell.records().size(), 1);

  const HttpMessage given =
      under({.effect = Effect::foreign_reply, .status = 404, .message = "<p>no</p>"}, date_request);
  EXPECT_EQ(given.status(), 404);
  EXPECT_EQ(given.body, "<p>no</p>");
}

TEST_F(MockFaults, SaysWhenToRetry) {
  for (const std::string effect : {"not_ready", "error", "error_after", "foreign_reply"}) {
    EXPECT_EQ(
        under(mock::parse_fault(effect + ",retry_after=2min"), date_request).header("Retry-After"),
        "120");
    EXPECT_FALSE(under(mock::parse_fault(effect), date_request).header("Retry-After"));
  }
}

TEST_F(MockFaults, TricklesFromAnOffsetOnEvenInARangePastIt) {
  const auto start = std::chrono::steady_clock::now();
  const HttpMessage whole = under(
      {.effect = Effect::trickle_reply, .offset = 599'990, .delay = 3ms}, about("/retrieve", id));
  EXPECT_GE(std::chrono::steady_clock::now() - start, 30ms);
  EXPECT_TRUE(whole.complete && whole.body == data);

  cell.inject({.effect = Effect::trickle_reply, .offset = 100, .delay = 1h});
  EXPECT_EQ(succeed(cell.address(), about("/retrieve", id, "Range: 0-99\r\n")).size(), 100);
  RawConnection connection{cell.address()};
  connection.send(about("/retrieve", id, "Range: 200-\r\n"));
  const HttpMessage head = parse_http(connection.read_some());
  EXPECT_EQ(head.status(), 200);
  EXPECT_EQ(head.body, "");
}

TEST_F(MockFaults, LeavesAVanishedCellOutOfANewerDescriptorUntilItIsBack) {
  Cell hive{{.cells = 3, .clock = clock}};
  const auto described = [&] {
    const wire::Descriptor descriptor = wire::read_descriptor(
        ask(hive.address(), http_request("/get-date", {}, wants_descriptor)).descriptor());
    std::string text = fmt::format("{}.{}:", descriptor.version.major, descriptor.version.minor);
    for (const auto& each : descriptor.cells) text += fmt::format(" {}", each.id);
    return text;
  };
  EXPECT_EQ(described(), "3.1: 1 2 3");
  EXPECT_EQ(hive.fired(hive.inject({.effect = Effect::vanish, .cell = 2, .duration = 5s})), 1);
  EXPECT_EQ(described(), "4.0: 1 3");
  EXPECT_ERROR(io, "refused", RawConnection{hive.address(2)});
  clock->sleep_for(5s, {});
  EXPECT_EQ(described(), "5.0: 1 2 3");
  EXPECT_EQ(ask(hive.address(2), date_request).status(), 200);

  hive.inject({.effect = Effect::vanish, .cell = 3});
  EXPECT_EQ(described(), "6.0: 1 2");
  hive.clear_faults();
  EXPECT_EQ(described(), "7.0: 1 2 3");
  EXPECT_ERROR(invalid_argument, "name the cell", hive.inject({.effect = Effect::vanish}));
}

TEST_F(MockFaults, ServesARewrittenRecordByteForByteAndStillFindsIt) {
  cell.inject({.effect = Effect::skip_index});
  const ObjectId old = store(cell.address(), "x", {{"dc.title", "Smith"}}).record.id;
  const std::string document = "<attribute name=\"dc.title\" value=\"Smith & Sons, Z\xfcrich\"/>\n";
  cell.rewrite_record(old, document);
  EXPECT_TRUE(
      succeed(cell.address(), about("/retrieve-metadata", old)).starts_with(document + "<?xml"));
  EXPECT_EQ(find(cell.address(), "dc.title = 'Smith'").ids, std::vector{old});
  succeed(cell.address(), about("/delete", old));
  EXPECT_ERROR(not_found, "not found", cell.rewrite_record(old, document));
}

TEST_F(MockFaults, LeavesTheIndexBehind) {
  const Fault skip{.effect = Effect::skip_index};
  const wire::Receipt receipt = wire::read_receipt(under(skip, store_request("x")).body);
  const std::string check = about("/check-indexed", receipt.record.id);
  EXPECT_FALSE(receipt.indexed);
  EXPECT_EQ(under(skip, check).body, std::string(4, '\0'));
  EXPECT_EQ(find(cell.address()).ids, std::vector{id});
  EXPECT_EQ(succeed(cell.address(), check), std::string("\0\0\0\1", 4));

  cell.inject({.effect = Effect::rebuild_index});
  EXPECT_EQ(find(cell.address()).integrity_time, 0);
  EXPECT_EQ(find(cell.address()).ids, cell.records());
}

TEST_F(MockFaults, FiresBySkipCountNodeDurationAndChance) {
  const auto failures = [&](const std::string& fault, int requests) {
    cell.clear_faults();
    cell.inject(mock::parse_fault(fault));
    std::string marks;
    for (int i = 0; i < requests; ++i) {
      marks += ask(cell.address(), date_request).status() == 200 ? '.' : 'x';
      clock->sleep_for(1s, {});
    }
    return marks;
  };
  EXPECT_EQ(failures("error", 3), "x..");
  EXPECT_EQ(failures("error,skip=1,count=2", 4), ".xx.");
  EXPECT_EQ(failures("error,count=always", 3), "xxx");
  EXPECT_EQ(failures("error,duration=2s", 4), "xx..");
  EXPECT_EQ(failures("error,operation=query", 1), ".");
  EXPECT_NEAR(static_cast<double>(std::ranges::count(failures("error,probability=0.25", 200), 'x')),
              50, 25);

  cell.clear_faults();
  cell.inject({.effect = Effect::error, .node = 2, .count = Fault::always});
  for (RawConnection& connection : connect(cell, 16)) {
    EXPECT_EQ(connection.exchange(date_request).status() == 500, node_of(connection) == "hcb103");
  }
}

TEST_F(MockFaults, RefusesAFaultThatCannotBeReadOrCouldNeverFire) {
  const std::pair<const char*, const char*> cases[] = {
      {"cut", "choose from refuse, not_ready"},
      {"error,op=store", "no setting 'op'"},
      {"error,count=many", "must be a number"},
      {"refuse,duration=5", "500ms"},
      {"error,status=200", "400 to 599"},
      {"error,node=16", "0 to 15"},
      {"error,cell=1", "no cell 1"},
      {"error,probability=2", "at most 1"},
      {"error,probability=0", "above 0"},
      {"error,count=0", "at least 1"},
      {"refuse,duration=0s", "already over"},
      {"flip_reply,operation=remove", "no byte at offset 0"},
      {"short_reply,operation=date,offset=8", "no byte at offset 8"},
      {"trickle_reply,operation=check_indexed,offset=4,delay=1s", "no byte at offset 4"},
      {"reset_upload,operation=store_metadata,offset=16777217", "no byte at offset"},
      {"delay", "give it a delay"},
      {"foreign_reply,status=100", "200 to 599"},
      {"trickle_reply", "give it a delay"},
      {"cut_reply,retry_after=1s", "send retry_after"},
      {"vanish,cell=0", "two cells or more"},
      {"refuse,node=1", "stop that node"},
      {"flip_upload,operation=query", "does not apply"}};
  for (const auto& each : cases) {
    EXPECT_ERROR(invalid_argument, each.second, cell.inject(mock::parse_fault(each.first)));
  }
  EXPECT_EQ(mock::parse_fault("error,message=a, b=c").message, "a, b=c");
}

TEST_F(MockFaults, RefusesAFaultBehindOneThatNeverEnds) {
  const auto inject_both = [&](const char* first, const char* second) {
    cell.clear_faults();
    cell.inject(mock::parse_fault(first));
    return cell.inject(mock::parse_fault(second));
  };
  EXPECT_ERROR(invalid_argument, "fault 1 (error) ends every such request first",
               inject_both("error,count=always", "cut_reply"));
  EXPECT_ERROR(invalid_argument, "(refuse)", inject_both("refuse", "not_ready"));
  EXPECT_ERROR(invalid_argument, "(lose_reply)",
               inject_both("lose_reply,operation=date,count=always", "flip_reply,operation=date"));

  for (const char* first : {"error,count=2", "error,count=always,skip=1", "error,probability=0.5",
                            "error,count=always,operation=store", "error_after,count=always",
                            "delay,delay=1ms,count=always"}) {
    const mock::FaultId second = inject_both(first, "not_ready");
    EXPECT_TRUE(eventually([&] { return ask(cell.address(), date_request).status() == 404; }))
        << first;
    EXPECT_EQ(cell.fired(second), 1);
  }
}

TEST(MockNodes, ShareConnectionsEvenlyAndGoDownAndComeBack) {
  Cell cell{{.nodes = 3}};
  const auto shares = [](std::vector<RawConnection>& connections) {
    std::map<std::string, int> counts;
    for (RawConnection& connection : connections) ++counts[node_of(connection)];
    return counts;
  };
  using Shares = std::map<std::string, int>;
  auto first = connect(cell, 6);
  EXPECT_EQ(shares(first), (Shares{{"hcb101", 2}, {"hcb102", 2}, {"hcb103", 2}}));
  cell.stop_node(1);
  EXPECT_EQ(shares(first), (Shares{{"hcb101", 2}, {"", 2}, {"hcb103", 2}}));
  auto second = connect(cell, 2);
  EXPECT_EQ(shares(second), (Shares{{"hcb101", 1}, {"hcb103", 1}}));
  cell.start_node(1);
  auto third = connect(cell, 3);
  EXPECT_EQ(shares(third), (Shares{{"hcb102", 3}}));
}

TEST(MockNodes, CloseConnectionsWhenOutOfThreadsAndWithQuirksResetLongReplies) {
  for (const bool quirks : {false, true}) {
    const Cell cell{{.nodes = 1, .quirks = quirks, .threads_per_node = 2}};
    const std::string retrieve =
        about("/retrieve", store(cell.address(), pattern(100'000)).record.id);
    auto held = connect(cell, 2);
    EXPECT_FALSE(held[1].exchange(retrieve).header("Connection"));
    const HttpMessage extra = ask(cell.address(), retrieve);
    EXPECT_EQ(extra.header("Connection"), "close");
    EXPECT_EQ(extra.complete, !quirks);
  }
}

TEST(MockNodes, MakeRequestsPastTheirShareWaitAndTimeOut) {
  for (const auto timeout : {100ms, 60'000ms}) {
    Cell cell{{.nodes = 1, .overload_timeout = timeout}};
    const mock::FaultId silence = cell.inject({.effect = Effect::silence, .count = 25});
    std::vector<RawConnection> busy;
    for (int i = 0; i < 25; ++i) busy.emplace_back(cell.address()).send(date_request);
    ASSERT_TRUE(eventually([&] { return cell.fired(silence) == 25; }));

    RawConnection extra{cell.address()};
    extra.send(date_request);
    ASSERT_TRUE(eventually([&] { return cell.counters().peak_requests == 26; }));
    if (timeout > 1s) busy.pop_back();
    EXPECT_EQ(extra.read_reply().status(), timeout > 1s ? 200 : 0);
  }
}

TEST(MockNodes, CountNoConnectionOrRequestThatTheClientIsDoneWith) {
  const Cell cell;
  std::vector<std::jthread> clients(4);
  for (std::jthread& client : clients) {
    client = std::jthread{[&] {
      for (int i = 0; i < 300; ++i) succeed(cell.address(), date_request);
    }};
  }
  clients.clear();
  const mock::Counters counters = cell.counters();
  EXPECT_EQ(counters.connections, 1200);
  EXPECT_EQ(counters.by_operation.at(Operation::date), 1200);
  EXPECT_LE(counters.peak_connections, 4);
  EXPECT_LE(counters.peak_requests, 4);

  const Cell other;
  auto two = connect(other, 2);
  for (int i = 0; i < 500; ++i) node_of(two[i % 2]);
  EXPECT_EQ(other.counters().peak_requests, 1);
}

TEST(MockNodes, HoldOverAThousandConnections) {
  if (raise_descriptor_limit() < 2500) GTEST_SKIP() << "too few descriptors are allowed";

  const Cell cell;
  auto connections = connect(cell, 1100);
  EXPECT_EQ(cell.counters().peak_connections, 1100);
  EXPECT_GT(connections.back().descriptor(), 1024);
  EXPECT_EQ(connections.back().exchange(store_request("x")).status(), 200);
}

}  // namespace
}  // namespace st5800::test::mock_faults_test
