#pragma once

#include <st5800/export.hpp>

#include <chrono>
#include <memory>
#include <stop_token>

namespace st5800 {

/// The time by which retries are scheduled. Replace it with mock::SimulatedClock, and a test of a
/// 30 s failover takes milliseconds. Implementations are called from many threads.
class ST5800_API Clock {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;
  using Duration = std::chrono::steady_clock::duration;

  virtual ~Clock() = default;

  virtual TimePoint now() const = 0;
  /// Returns early once `stop` fires.
  virtual void sleep_for(Duration duration, const std::stop_token& stop) = 0;

  /// The real one.
  static std::shared_ptr<Clock> steady();
};

}  // namespace st5800
