#include "sdk/policy/governor.hpp"
#include "sdk/policy/portion.hpp"
#include "sdk/policy/retry_schedule.hpp"

#include <st5800/options.hpp>

#include <gtest/gtest.h>

#include <numeric>
#include <set>
#include <thread>
#include <vector>

namespace st5800::detail::policy::policy_test {
namespace {

using namespace std::chrono_literals;
using Outcome = Governor::Outcome;

TEST(RetrySchedule, RetriesAtOnceThenBacksOffAndMakesALastTryAtTheEnd) {
  Random dice{1};
  RetrySchedule schedule{30s, dice};
  Clock::TimePoint now{};
  std::vector<Clock::Duration> pauses;
  while (const auto pause = schedule.after_failure(now, now)) {
    pauses.push_back(*pause);
    now += *pause;
  }
  EXPECT_EQ(pauses.front(), 0s);
  EXPECT_LE(pauses[1], 50ms);
  EXPECT_LE(*std::ranges::max_element(pauses), 2s);
  EXPECT_GE(pauses[10], 1s);
  EXPECT_EQ(std::set(pauses.begin(), pauses.end()).size(), pauses.size());
  EXPECT_EQ(now.time_since_epoch(), 30s);
}

TEST(RetrySchedule, IsRenewedOnlyByGettingFurtherThanBefore) {
  Random dice{1};
  RetrySchedule schedule{30s, dice};
  const Clock::TimePoint start{};
  schedule.reached(10);
  ASSERT_TRUE(schedule.after_failure(start, start));
  schedule.reached(10);
  EXPECT_FALSE(schedule.after_failure(start + 30s, start + 30s));
  schedule.reached(11);
  EXPECT_EQ(schedule.after_failure(start + 30s, start + 1h), 0s);
}

TEST(RetrySchedule, TriesOnceMoreAfterAnAttemptThatOutlastedTheWindow) {
  Random dice{1};
  RetrySchedule schedule{30s, dice};
  const Clock::TimePoint start{};
  ASSERT_TRUE(schedule.after_failure(start, start));
  EXPECT_EQ(schedule.after_failure(start, start + 40s), 0s);
  EXPECT_FALSE(schedule.after_failure(start + 40s, start + 80s));
  EXPECT_FALSE((RetrySchedule{0s, dice}.after_failure(start, start)));
}

TEST(RetrySchedule, ReportsASilentCellAfterTheTimesInTheManual) {
  const auto reported_after = [](Clock::Duration wait, Clock::Duration longest_wait) {
    Random dice{1};
    RetrySchedule schedule{30s, dice};
    for (Clock::TimePoint began{};; wait = std::min(2 * wait, longest_wait)) {
      const auto pause = schedule.after_failure(began, began + wait);
      if (!pause) return std::chrono::floor<std::chrono::seconds>(began.time_since_epoch() + wait);
      began += wait + *pause;
    }
  };
  EXPECT_EQ(reported_after(Timeouts{}.stall, Timeouts{}.stall), 80s);
  EXPECT_EQ(reported_after(Timeouts{}.query, 4 * Timeouts{}.query), 280s);
}

void await_waiters(const Governor& governor, int count) {
  while (governor.waiting() != count) std::this_thread::yield();
}

TEST(Governor, ServesWaitersInOrderAndSkipsOneThatIsCancelled) {
  Governor governor{1};
  const auto held = governor.try_acquire().value();
  std::vector<int> served;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 20; ++i) {
    threads.emplace_back([&, i](const std::stop_token& stop) {
      if (const auto slot = governor.acquire({.stop = stop})) {
        served.push_back(i);
        governor.release(*slot, Outcome::served);
      }
    });
    await_waiters(governor, i + 1);
  }
  threads[7].request_stop();
  await_waiters(governor, 19);
  EXPECT_FALSE(governor.try_acquire());
  EXPECT_FALSE(governor.acquire({.deadline = std::chrono::steady_clock::now() + 1ms}));

  governor.release(held, Outcome::served);
  for (std::jthread& thread : threads) thread.join();
  std::vector<int> expected(20);
  std::iota(expected.begin(), expected.end(), 0);
  std::erase(expected, 7);
  EXPECT_EQ(served, expected);
}

TEST(Governor, LowersItsLimitOnceForABurstOfOverloadAndClimbsBack) {
  Governor governor{400};
  std::vector<Governor::Slot> slots;
  while (const auto slot = governor.try_acquire()) slots.push_back(*slot);
  ASSERT_EQ(slots.size(), 400U);
  for (const auto slot : slots) governor.release(slot, Outcome::overloaded);
  EXPECT_EQ(governor.limit(), 300);
  for (int i = 0; i < 20'000; ++i)
    governor.release(governor.try_acquire().value(), Outcome::served);
  EXPECT_EQ(governor.limit(), 400);
}

TEST(Portion, HalvesOnFailureAndGrowsBackMoreWarilyAfterGrowingFailed) {
  Portion size{4098};
  size.failed(4098);
  EXPECT_EQ(size.size(), 2049U);
  for (int i = 0; i < 4; ++i) size.succeeded();
  EXPECT_EQ(size.size(), 4098U);
  size.failed(4098);
  for (int i = 0; i < 15; ++i) size.succeeded();
  EXPECT_EQ(size.size(), 2049U);
  size.failed(1);
  EXPECT_EQ(size.size(), 1U);
  size.failed(4098);
  EXPECT_EQ(size.size(), 1U);
}

}  // namespace
}  // namespace st5800::detail::policy::policy_test
