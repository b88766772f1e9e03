#pragma once

#include <st5800/export.hpp>

#include <algorithm>
#include <chrono>
#include <functional>

namespace st5800::detail {

/// Has a step run about every 50 ms on the thread that made this, while the library works or waits
/// there. It is for a language whose signal handlers run only when that very thread lets them.
///
/// Whatever can be ended by a context must beat, and hold no lock meanwhile.
class ST5800_API Heartbeat {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// `step` must not throw. It may make calls of its own.
  explicit Heartbeat(std::function<void()> step) noexcept;
  ~Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  /// Runs this thread's step, if it has one and that is due.
  static void beat() noexcept;
  /// When that will be, or Time::max().
  static Time next() noexcept;

  /// Calls `wait_until(time)`, which gives up `lock`, until it returns true or `deadline` passes.
  template <typename Lock, typename WaitUntil>
  static void wait(Lock& lock, Time deadline, WaitUntil wait_until) {
    while (!wait_until(std::min(deadline, next())) && std::chrono::steady_clock::now() < deadline) {
      lock.unlock();
      beat();
      lock.lock();
    }
  }

 private:
  std::function<void()> step_;
  Time due_;
  Heartbeat* outer_;
};

}  // namespace st5800::detail
