// AsyncClient, and the hook that sees each attempt.

#include "sdk/support/files/file.hpp"
#include "tests/support/rig.hpp"

#include <st5800/async.hpp>

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

namespace st5800::test::async_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

class Async : public testing::Test {
 protected:
  static void SetUpTestSuite() { raise_descriptor_limit(); }

  /// Requests for metadata are never answered.
  void fall_silent() {
    rig.cell.inject({.effect = Effect::silence,
                     .operation = Operation::retrieve_metadata,
                     .count = mock::Fault::always});
  }
  bool has_seen(std::uint64_t requests) const {
    return eventually([&] { return rig.requests(Operation::retrieve_metadata) == requests; });
  }

  Rig rig{{}, {.nodes = 16, .timeouts = {.connect = 1min, .stall = 1h}}};
  const ObjectId id = rig.put("data").id;
};

TEST_F(Async, CallbacksThatWaitForRoomAreCalledThoughTheClientCloses) {
  std::atomic<int> called = 0;
  std::vector<std::jthread> waiters(16);
  {
    AsyncClient async{rig.archive, {.at_once = 1, .queue = 0}};
    const auto ready = async.retrieve_metadata(id);
    ready.wait();
    rig.cell.inject({.effect = Effect::delay, .delay = 100ms});
    static_cast<void>(async.retrieve_metadata(id));
    for (std::jthread& waiter : waiters) {
      waiter = std::jthread{[&, ready] { ready.then([&](const auto& /*record*/) { ++called; }); }};
    }
  }
  waiters.clear();
  EXPECT_EQ(called, 16);
}

TEST_F(Async, EachCallGivesWhatTheClientsWould) {
  AsyncClient async{rig.archive};
  const Stored stored = async.store(Source::memory("harbour"), {{"dc.title", "Harbour"}}).get();
  std::string by_id;
  std::string by_record;
  const auto record = async.retrieve_metadata(stored.id);
  EXPECT_EQ(async.retrieve(stored.id, Sink::memory(by_id)).get().sha1, stored.sha1);
  async.retrieve(stored, Sink::memory(by_record)).get();
  EXPECT_EQ(by_id + by_record, "harbourharbour");
  EXPECT_EQ(record.get().at("dc.title"), Value{"Harbour"});
  async.remove(stored.id).get();

  const auto gone = async.retrieve_metadata(stored.id);
  for (int i = 0; i < 2; ++i) EXPECT_ERROR(not_found, "no such object", gone.get());
  EXPECT_ERROR(invalid_argument, "nope", async.store(Source::memory(""), {{"nope", 1}}).get());
  EXPECT_ERROR(invalid_argument, "at_once", AsyncClient{rig.archive, {.at_once = 0}});
  EXPECT_ERROR(invalid_argument, "queue", AsyncClient{rig.archive, {.queue = -1}});
}

TEST_F(Async, OneThreadKeepsFourHundredRequestsInFlightAndNoMore) {
  fall_silent();
  AsyncClient async{rig.archive, {.at_once = 450}};
  std::atomic<int> cancelled = 0;
  for (int i = 0; i < 600; ++i) {
    async.retrieve_metadata(id).then([&](const Future<Record>& record) {
      EXPECT_ERROR(cancelled, "", record.get());
      ++cancelled;
    });
  }
  EXPECT_TRUE(has_seen(400));
  async.cancel();
  async.wait();
  EXPECT_EQ(cancelled, 600);
  EXPECT_EQ(rig.cell.counters().peak_requests, 400);
}

TEST_F(Async, AFullQueueHoldsTheCallerUntilThereIsRoomOrItsContextEnds) {
  fall_silent();
  AsyncClient async{rig.archive, {.at_once = 1, .queue = 1}};
  const auto running = async.retrieve_metadata(id);
  const auto queued = async.retrieve_metadata(id);
  const Context soon{.deadline = std::chrono::steady_clock::now() + 20ms};
  EXPECT_ERROR(deadline_exceeded, "", async.remove(id, soon).get());

  std::atomic<bool> is_in = false;
  std::jthread caller{[&] {
    static_cast<void>(async.remove(id));
    is_in = true;
  }};
  EXPECT_FALSE(running.wait_for(50ms));
  EXPECT_FALSE(is_in);
  queued.cancel();
  EXPECT_ERROR(cancelled, "before it began", queued.get());
  caller.join();
  EXPECT_EQ(rig.cell.records().size(), 1U);
  running.cancel();
  async.wait();
  EXPECT_TRUE(rig.cell.records().empty());
  EXPECT_LE(rig.requests(Operation::retrieve_metadata), 1U);
}

TEST_F(Async, AContextEndsACallThatRunsOrIsQueued) {
  fall_silent();
  AsyncClient async{rig.archive, {.at_once = 1, .queue = 2}};
  std::stop_source first;
  std::stop_source second;
  const TempDir directory;
  const auto running =
      async.retrieve(id, Sink::file(directory / "file"), {.context = {first.get_token()}});
  const auto queued = async.remove(id, {second.get_token()});
  const auto late = async.remove(id, {.deadline = std::chrono::steady_clock::now() + 20ms});
  EXPECT_ERROR(deadline_exceeded, "", late.get());
  second.request_stop();
  EXPECT_ERROR(cancelled, "", queued.get());
  EXPECT_FALSE(running.ready());
  first.request_stop();
  EXPECT_ERROR(cancelled, "", running.get());
  EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
  EXPECT_EQ(rig.cell.records().size(), 1U);
}

TEST_F(Async, CancelledCallsStillTakeTurnsForTheirCallbacks) {
  fall_silent();
  AsyncClient async{rig.archive, {.at_once = 1, .queue = 50}};
  std::stop_source stop;
  std::atomic<int> inside = 0;
  std::atomic<int> calls = 0;
  for (int i = 0; i < 100; ++i) {
    if (i == 50) stop.request_stop();
    async.retrieve_metadata(id, {stop.get_token()}).then([&](const Future<Record>& /*record*/) {
      EXPECT_EQ(++inside, 1);
      std::this_thread::sleep_for(1ms);
      --inside;
      ++calls;
    });
  }
  async.wait();
  EXPECT_EQ(calls, 100);
}

TEST_F(Async, TheFirstCallsOfAClientShareOneFetchOfTheSchema) {
  rig.cell.inject({.effect = Effect::delay, .operation = Operation::schema, .delay = 50ms});
  AsyncClient async{Client{rig.cell.address()}};
  for (int i = 0; i < 20; ++i) async.store(Source::memory("x")).then(&Future<Stored>::get);
  async.wait();
  EXPECT_EQ(rig.requests(Operation::schema), 1U);
}

TEST_F(Async, ACallbackRunsOnceOnAnotherThreadAndItsExceptionReachesWait) {
  AsyncClient async{rig.archive};
  std::atomic<int> calls = 0;
  const auto count = [&, caller = std::this_thread::get_id()](const Future<void>& removal) {
    EXPECT_NE(std::this_thread::get_id(), caller);
    ++calls;
    removal.get();
  };
  const auto removal = async.remove(id);
  removal.then(count);
  async.wait();
  removal.then(count);
  async.wait();
  EXPECT_EQ(calls, 2);

  async.remove(id).then(count);
  EXPECT_ERROR(not_found, "", async.wait());
  async.wait();
}

TEST_F(Async, WorkThatWaitsForOtherWorkEnds) {
  AsyncClient async{rig.archive, {.at_once = 1, .queue = 0}};
  std::atomic<int> found = 0;
  for (int i = 0; i < 5; ++i) {
    async.retrieve_metadata(id).then([&](const Future<Record>& /*record*/) {
      const auto inner = async.retrieve_metadata(id);
      found += async.retrieve_metadata(id).get().system == inner.get().system ? 1 : 0;
      EXPECT_ERROR(invalid_argument, "its own", async.wait());
    });
  }
  async.wait();
  EXPECT_EQ(found, 5);
}

TEST_F(Async, ASinkCannotWaitForACallThatMayNeedItsConnection) {
  const Client narrow{rig.cell.address(), {.nodes = 1, .requests_per_node = 1}};
  const auto wait = [&](std::string_view /*data*/) {
    AsyncClient async{narrow};
    async.retrieve_metadata(id).get();
  };
  const Stored large = rig.put(std::string(10'000, 'x'));
  EXPECT_ERROR(busy, "cannot wait", narrow.retrieve(large, Sink::callback(wait)));
}

TEST_F(Async, DestroyedInASinkItCancelsTheCallsOfItsCallbacksToo) {
  const Client narrow{rig.cell.address(), {.nodes = 1, .requests_per_node = 1}};
  std::optional<Future<Record>> second;
  const auto sink = [&](std::string_view /*data*/) {
    if (second) return;  // The last bytes come once the connection is free.
    AsyncClient async{narrow};
    async.retrieve_metadata(id).then(
        [&](const auto& /*first*/) { second = async.retrieve_metadata(id); });
  };
  narrow.retrieve(rig.put(std::string(10'000, 'x')), Sink::callback(sink));
  EXPECT_ERROR(cancelled, "", second.value().get());
}

TEST_F(Async, AQueuedCallThatOwnsItCanBeCancelled) {
  fall_silent();
  auto async = std::make_shared<AsyncClient>(rig.archive, AsyncOptions{.at_once = 1});
  const std::weak_ptr<AsyncClient> weak = async;
  const auto running = async->retrieve_metadata(id);
  const auto queued = async->submit([async](const Client& /*client*/, const Context& /*own*/) {});
  async.reset();
  queued.cancel();
  EXPECT_TRUE(weak.expired());
  EXPECT_ERROR(cancelled, "before it began", queued.get());
  running.cancel();
  EXPECT_ERROR(cancelled, "", running.get());
}

TEST_F(Async, TheDestructorFinishesEveryCallAndFuturesOutliveIt) {
  std::vector<Future<Stored>> stores;
  {
    AsyncClient async{rig.archive, {.at_once = 2}};
    for (int i = 0; i < 20; ++i) stores.push_back(async.store(Source::memory("x")));
  }
  EXPECT_EQ(rig.cell.records().size(), 21U);
  std::uint64_t bytes = 0;
  for (const auto& store : stores) store.then([&](const auto& same) { bytes += same.get().size; });
  EXPECT_EQ(bytes, 20U);
}

TEST(Attempts, AreEachReportedWithTheirNodeBytesTimesAndOutcome) {
  std::vector<AttemptReport> seen;
  const auto note = [&](const AttemptReport& attempt) {
    seen.push_back(attempt);
    throw std::runtime_error{"ignored"};
  };
  Rig rig{{}, {.on_attempt = note}};
  const Stored stored = rig.put(pattern(10'000));
  rig.cell.inject({.operation = Operation::retrieve, .status = 503});
  rig.cell.inject({.effect = Effect::delay, .operation = Operation::remove, .delay = 20ms});
  std::string data;
  rig.archive.retrieve(stored, Sink::memory(data));
  const auto full = [](std::string_view /*data*/) { throw std::length_error{"full"}; };
  EXPECT_THROW(rig.archive.retrieve(stored, Sink::callback(full)), std::length_error);
  rig.archive.remove(stored.id);
  EXPECT_ERROR(not_found, "", rig.archive.retrieve_metadata(stored.id));

  std::string summary;
  Counters total;
  for (const AttemptReport& attempt : seen) {
    summary += std::string{attempt.operation} + ' ' + std::to_string(attempt.http_status) + ' ' +
               std::string{attempt.error ? to_string(*attempt.error) : "ok"} + ", ";
    total.bytes_sent += attempt.bytes_sent;
    total.bytes_received += attempt.bytes_received;
    EXPECT_EQ(attempt.address, "http://" + rig.cell.address());
  }
  ASSERT_EQ(summary,
            "schema 200 ok, store 200 ok, retrieve 503 unavailable, retrieve 200 ok, retrieve 200 "
            "io, remove 200 ok, retrieve_metadata 404 not_found, ");
  EXPECT_GT(seen[1].bytes_sent, 10'000U);
  EXPECT_TRUE(seen[1].node.starts_with("hcb1"));
  EXPECT_GE(seen[5].latency, 20ms);
  EXPECT_EQ(total.bytes_sent, rig.archive.counters().bytes_sent);
  EXPECT_EQ(total.bytes_received, rig.archive.counters().bytes_received);
}

TEST(Attempts, TellTheTimeInTheGovernorsQueue) {
  std::atomic<std::int64_t> queued = 0;
  const auto note = [&](const AttemptReport& attempt) { queued += attempt.time_queued.count(); };
  Rig rig{{}, {.nodes = 1, .requests_per_node = 1, .on_attempt = note}};
  rig.cell.inject({.effect = Effect::delay, .count = mock::Fault::always, .delay = 20ms});
  {
    AsyncClient async{rig.archive};
    for (int i = 0; i < 10; ++i) static_cast<void>(async.store(Source::memory("x")));
  }
  EXPECT_GT(queued, 0);
  EXPECT_EQ(queued, rig.archive.counters().time_queued.count());
}

}  // namespace
}  // namespace st5800::test::async_test
