// Outages, passing errors, silence and cancellation, whatever the call.

#include "tests/support/rig.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace st5800::test::failover_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Fault;
using mock::Operation;

struct NamedCall {
  Operation operation;
  std::function<void(const Rig&, const ObjectId&)> run;
};

/// Each makes one kind of call about an object that holds "data", and checks its answer.
const std::vector<NamedCall> every_call{
    {Operation::schema,
     [](auto& rig, auto&) { EXPECT_NE(rig.archive.schema().find("dc.title"), nullptr); }},
    {Operation::date, [](auto& rig, auto&) { EXPECT_GT(rig.archive.date(), Timestamp{}); }},
    {Operation::store,
     [](auto& rig, auto&) {
       rig.put("more");
       EXPECT_EQ(rig.cell.records().size(), 2U);
     }},
    {Operation::store_metadata,
     [](auto& rig, auto& id) {
       rig.archive.store_metadata(id, {});
       EXPECT_EQ(rig.cell.records().size(), 2U);
     }},
    {Operation::retrieve, [](auto& rig, auto& id) { EXPECT_EQ(rig.get(id), "data"); }},
    {Operation::retrieve_metadata,
     [](auto& rig, auto& id) { EXPECT_EQ(rig.archive.retrieve_metadata(id).system.size, 4U); }},
    {Operation::remove,
     [](auto& rig, auto& id) {
       rig.archive.remove(id);
       EXPECT_TRUE(rig.cell.records().empty());
     }},
    {Operation::check_indexed,
     [](auto& rig, auto& id) {
       EXPECT_EQ(rig.archive.check_indexed(id), IndexState::already_indexed);
     }},
    {Operation::query, [](auto& rig, auto& id) { EXPECT_EQ(rig.find(), std::vector{id}); }},
};

/// Runs every call against `fault`, and then `check` on its rig.
void ride_out(Fault fault, const ClientOptions& options = {},
              const std::function<void(const Rig&)>& check = {}) {
  for (const NamedCall& call : every_call) {
    SCOPED_TRACE(std::string{to_string(fault.effect)} + ' ' +
                 std::string{to_string(call.operation)});
    Rig rig{{}, options};
    const ObjectId id = rig.put("data").id;
    if (fault.effect != Effect::refuse) fault.operation = call.operation;
    const auto injected = rig.cell.inject(fault);
    call.run(rig, id);
    EXPECT_GT(rig.cell.fired(injected), 0);
    if (check) check(rig);
  }
}

TEST(Failover, EveryCallSucceedsWithinThreeSecondsOfRecovery) {
  for (const Effect effect : {Effect::refuse, Effect::not_ready}) {
    for (const std::chrono::seconds outage : {12s, 30s}) {
      ride_out({.effect = effect, .duration = outage}, {}, [&](const Rig& rig) {
        EXPECT_GE(rig.elapsed(), outage);
        EXPECT_LE(rig.elapsed(), outage + 3s);
      });
    }
  }
}

TEST(Failover, ALongerOutageIsUnavailableAfterThirtySecondsAndNeverAMissingObject) {
  for (const auto& [effect, cause] : {std::pair{Effect::refuse, "Connection refused"},
                                      std::pair{Effect::not_ready, "is not ready"}}) {
    for (const NamedCall& call : every_call) {
      Rig rig;
      const ObjectId id = rig.put("data").id;
      rig.cell.inject({.effect = effect, .duration = 1h});
      // A store on a connection that has just died may have been sent, so let that be noticed.
      expect_error(ErrorCode::unavailable, cause, [&] { rig.archive.date(); });
      const auto before = rig.elapsed();
      const Error error = expect_error(ErrorCode::unavailable, cause, [&] { call.run(rig, id); });
      EXPECT_EQ(rig.elapsed() - before, 30s);
      EXPECT_GT(error.detail().attempts, 15);
      EXPECT_NE(
          std::string{error.what()}.find(std::to_string(error.detail().attempts) + " attempts"),
          std::string::npos);
    }
  }
}

TEST(Failover, PassingErrorsAreRetriedEachOnANewConnection) {
  for (const int status : {400, 500, 503}) {
    ride_out({.effect = Effect::error, .count = 3, .status = status}, {}, [](const Rig& rig) {
      EXPECT_EQ(rig.archive.counters().retries, 3U);
      EXPECT_EQ(rig.cell.counters().connections, 3U);
    });
  }
}

TEST(Failover, APermanentErrorTakesOneAttempt) {
  for (const NamedCall& call : every_call) {
    Rig rig;
    const ObjectId id = rig.put("data").id;
    rig.cell.inject({.operation = call.operation,
                     .count = Fault::always,
                     .status = 500,
                     .message = "java.lang.NullPointerException"});
    const Error error =
        expect_error(ErrorCode::rejected, "NullPointer", [&] { call.run(rig, id); });
    EXPECT_EQ(error.detail().attempts, 1);
    EXPECT_EQ(error.detail().http_status, 500);
    EXPECT_TRUE(error.detail().node.starts_with("hcb1"));
  }
}

TEST(Failover, EveryCallSurvivesALostReplyOrAnErrorAfterTheWork) {
  ride_out({.effect = Effect::lose_reply});
  ride_out({.effect = Effect::error_after});
}

TEST(Failover, NoCallTakesAProxysPageForTheCellsReply) {
  for (const int status : {200, 302, 404, 410, 503}) {
    // As long as a date, and as the object.
    for (const char* page : {"12345678", "oops"}) {
      ride_out({.effect = Effect::foreign_reply, .count = 4, .status = status, .message = page});
    }
  }
}

TEST(Failover, AProxysPageIsNeitherPartOfARangeNorProgress) {
  Rig rig;
  const ObjectId id = rig.put(pattern(100'000)).id;
  Fault page{.effect = Effect::foreign_reply, .operation = Operation::retrieve};
  rig.cell.inject(page);
  EXPECT_EQ(rig.get(id, {.range = {1000, 9999}}), pattern(10'000).substr(1000));

  page.count = Fault::always;
  rig.cell.inject(page);
  const Progress never = [](auto done, auto) { ADD_FAILURE() << done; };
  const Clock::Duration before = rig.elapsed();
  EXPECT_ERROR(unavailable, "other than the cell answered 200", rig.get(id, {.progress = never}));
  EXPECT_EQ(rig.elapsed() - before, 30s);
}

TEST(Failover, RetryAfterIsWaitedForOrReportedIfItIsTooLong) {
  Fault busy{.effect = Effect::foreign_reply, .count = 2, .status = 429, .retry_after = 7s};
  ride_out(busy, {}, [](const Rig& rig) { EXPECT_EQ(rig.elapsed(), 14s); });

  Rig rig;
  busy.retry_after = 1h;
  rig.cell.inject(busy);
  EXPECT_ERROR(unavailable, "asks for 3600 s", rig.archive.date());
  EXPECT_EQ(rig.archive.counters().retries, 0U);
}

TEST(Failover, AnUnknownFaultOfADeleteMayPassAndMayHaveHappened) {
  Fault fault{.effect = Effect::error_after,
              .operation = Operation::remove,
              .status = 400,
              .message = "Failed to get object size at end."};
  Rig rig;
  const auto ids = rig.fill(2);
  rig.cell.inject(fault);
  rig.archive.remove(ids[0]);
  EXPECT_EQ(rig.cell.records(), std::vector{ids[1]});

  fault.effect = Effect::error;
  fault.count = Fault::always;
  rig.cell.inject(fault);
  EXPECT_ERROR(unavailable, "may have been deleted", rig.archive.remove(ids[1]));
}

TEST(Failover, ATrickleEndsAndDoesNotRenewTheTimeToRetry) {
  Rig rig;
  const Stored stored = rig.put(pattern(100'000));
  const Client archive{rig.cell.address(), {.retry_for = 1ms, .timeouts = {.stall = 1s}}};
  archive.schema();
  for (const Operation operation : {Operation::schema, Operation::retrieve}) {
    rig.cell.inject({.effect = Effect::trickle_reply,
                     .operation = operation,
                     .count = Fault::always,
                     .delay = 10ms});
  }
  EXPECT_ERROR(unavailable, "fewer than 1024 bytes moved", archive.schema());
  std::string data;
  EXPECT_ERROR(unavailable, "fewer than 1024 bytes moved",
               archive.retrieve(stored, Sink::memory(data)));
}

TEST(Failover, ASilentNodeTimesOutAndIsRetried) {
  ride_out({.effect = Effect::silence},
           {.timeouts = {.stall = 200ms, .commit = 200ms, .query = 200ms}});
}

TEST(Failover, ASlowAnswerGetsMoreTimeOnEachAttempt) {
  Rig rig{{}, {.timeouts = {.query = 200ms}}};
  const auto ids = rig.fill(1);
  rig.cell.inject({.effect = Effect::delay, .count = Fault::always, .delay = 700ms});
  EXPECT_EQ(rig.find(), ids);
  EXPECT_GE(rig.requests(Operation::query), 3U);
}

TEST(Failover, ANodeThatDiesUnderAKeptConnectionGoesUnnoticed) {
  Rig rig{{.nodes = 2}};
  for (int round = 0; round < 4; ++round) {
    rig.cell.stop_node(round % 2);
    EXPECT_EQ(rig.get(rig.put("data").id), "data");
    rig.cell.start_node(round % 2);
  }
  EXPECT_EQ(rig.cell.records().size(), 4U);
}

TEST(Failover, AStopTokenOrDeadlineEndsAWaitForAReplyOrABackOff) {
  for (const Effect effect : {Effect::silence, Effect::not_ready}) {
    Rig rig{{}, {.retry_for = 1h, .timeouts = {.stall = 1h}, .clock = Clock::steady()}};
    const auto fault = rig.cell.inject({.effect = effect, .count = Fault::always});
    std::stop_source stop;
    const std::jthread canceller{[&] {
      while (rig.cell.fired(fault) == 0) std::this_thread::sleep_for(1ms);
      stop.request_stop();
    }};
    EXPECT_ERROR(cancelled, "was cancelled", rig.archive.date({.stop = stop.get_token()}));
    EXPECT_ERROR(deadline_exceeded, "deadline passed",
                 rig.archive.date({.deadline = std::chrono::steady_clock::now() + 100ms}));
  }
}

}  // namespace
}  // namespace st5800::test::failover_test
