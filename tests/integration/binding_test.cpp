// What the binding of another language needs of the SDK.

#include "sdk/support/threads/heartbeat.hpp"
#include "tests/support/rig.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace st5800::test::binding_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;

/// Only the second beat can end the call, so it hangs unless its wait beats.
void expect_to_beat(const std::function<void(const Context&)>& call) {
  const std::stop_source stop;
  int beats = 0;
  const detail::Heartbeat heartbeat{[&] {
    if (++beats == 2) stop.request_stop();
  }};
  EXPECT_ERROR(cancelled, "", call({.stop = stop.get_token()}));
}

TEST(Heartbeat, GoesOnWhileACallWaitsForAReplyAPageOrItsTurn) {
  Rig rig{{.cells = 2},
          {.nodes = 1, .requests_per_node = 1, .timeouts = {.stall = 1h, .query = 1h}}};
  const auto silence = [&](CellId cell) {
    return rig.cell.inject({.effect = Effect::silence, .cell = cell, .count = mock::Fault::always});
  };
  silence(2);
  expect_to_beat([&](const Context& context) { rig.find({}, {.context = context}); });
  const mock::FaultId first = silence(1);
  expect_to_beat([&](const Context& context) { rig.archive.date(context); });

  const std::jthread holder{
      [&](const std::stop_token& stop) { EXPECT_ERROR(cancelled, "", rig.archive.date({stop})); }};
  ASSERT_TRUE(eventually([&] { return rig.cell.fired(first) == 2; }));
  expect_to_beat([&](const Context& context) { rig.archive.date(context); });
  EXPECT_EQ(rig.cell.fired(first), 2);
}

TEST(Heartbeat, GoesOnDuringASleep) {
  const std::stop_source stop;
  const detail::Heartbeat heartbeat{[&] { stop.request_stop(); }};
  Clock::steady()->sleep_for(1h, stop.get_token());
  EXPECT_TRUE(stop.stop_requested());
}

TEST(Binding, ResultsAreReadyOnlyWithinAPage) {
  Rig rig;
  rig.fill(5);
  Results results = rig.archive.query({}, {.page_size = 3});
  std::vector<bool> ready;
  do {
    ready.push_back(results.ready());
  } while (results.next() != nullptr);
  EXPECT_EQ(ready, (std::vector{false, true, true, false, true, false}));
}

TEST(Binding, ASinkIsToldTheSizeBeforeEachPass) {
  Rig rig;
  const ObjectId id = rig.put(std::string(10'000, 'x')).id;
  rig.cell.inject({.effect = Effect::flip_reply, .operation = mock::Operation::retrieve});
  std::vector<std::uint64_t> sizes;
  const auto sink = [&] {
    return Sink::callback([&](std::string_view) { EXPECT_FALSE(sizes.empty()); }, [] {},
                          [&](std::uint64_t size) { sizes.push_back(size); });
  };
  rig.archive.retrieve(id, sink());
  rig.archive.retrieve(id, sink(), {.range = {.first = 9000}});
  EXPECT_EQ(sizes, (std::vector<std::uint64_t>{10'000, 10'000, 1000}));
}

}  // namespace
}  // namespace st5800::test::binding_test
