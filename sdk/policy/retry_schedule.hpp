#pragma once

#include <st5800/clock.hpp>

#include <atomic>
#include <cstdint>
#include <optional>

namespace st5800::detail::policy {

/// Seeded random numbers that many threads can share.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_{seed} {}

  /// From 0 up to, but not including, 1.
  double uniform() noexcept;

 private:
  std::atomic<std::uint64_t> state_;
};

/// When to try again: at once, then after jittered pauses that grow to 2 s, and for the last time
/// when `window` has passed since the first failure.
class RetrySchedule {
 public:
  RetrySchedule(Clock::Duration window, Random& random) : window_{window}, random_{random} {}

  /// The pause after an attempt that `began` and has failed `now`, or nothing if it was the last.
  /// The pause is `asked` at least; if that is longer than the window, there is no further attempt.
  std::optional<Clock::Duration> after_failure(Clock::TimePoint began, Clock::TimePoint now,
                                               std::chrono::seconds asked = {});

  /// Notes how far an attempt got. Getting further than any before starts the schedule afresh.
  void reached(std::uint64_t progress);

 private:
  std::optional<Clock::Duration> own_pause(Clock::TimePoint began, Clock::TimePoint now);

  Clock::Duration window_;
  Random& random_;
  std::optional<Clock::TimePoint> last_try_;
  Clock::Duration pause_{};
  std::uint64_t furthest_ = 0;
};

}  // namespace st5800::detail::policy
