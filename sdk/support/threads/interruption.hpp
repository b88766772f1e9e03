#pragma once

#include "sdk/support/threads/heartbeat.hpp"

#include <st5800/context.hpp>
#include <st5800/error.hpp>

#include <atomic>
#include <chrono>
#include <utility>

namespace st5800::detail {

inline bool has_ended(const Context& context) noexcept {
  Heartbeat::beat();
  return context.stop.stop_requested() ||
         (context.deadline && std::chrono::steady_clock::now() >= *context.deadline);
}

/// Lets a context end local work, as it ends a call to the cell.
inline void throw_if_ended(const Context& context) {
  if (!has_ended(context)) return;
  if (context.stop.stop_requested()) throw Error{ErrorCode::cancelled, "the run was cancelled"};
  throw Error{ErrorCode::deadline_exceeded, "the run's deadline passed"};
}

/// Lets a context end local work that was not handed it, such as any SQLite statement.
///
/// Once the context has ended, the threads in its Scope have a moment to record what they have
/// done. After that, check() throws.
class Interruption {
 public:
  explicit Interruption(Context context) : context_{std::move(context)} {}

  /// While it lives, the thread that made it is subject to `interruption`.
  class Scope {
   public:
    explicit Scope(Interruption& interruption) : outer_{std::exchange(current_, &interruption)} {}
    ~Scope() { current_ = outer_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Interruption* outer_;
  };

  /// Whether the calling thread's time is up. Once true, it stays so.
  static bool is_due() noexcept {
    if (current_ == nullptr || !has_ended(current_->context_)) return false;
    const Time now = std::chrono::steady_clock::now();
    Time due = Time::max();
    current_->due_.compare_exchange_strong(due, now + grace);
    return now >= due;
  }

  /// For each turn of a loop that may be long. It costs a few nanoseconds.
  static void check() {
    if (is_due()) throw_if_ended(current_->context_);
  }

 private:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr std::chrono::milliseconds grace{400};
  static inline thread_local Interruption* current_ = nullptr;

  Context context_;
  std::atomic<Time> due_ = Time::max();
};

}  // namespace st5800::detail
