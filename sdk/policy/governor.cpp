#include "sdk/policy/governor.hpp"

#include "sdk/support/threads/heartbeat.hpp"

#include <algorithm>
#include <condition_variable>
#include <limits>

namespace st5800::detail::policy {
namespace {

// Far below any node's threads, so that a proxy that closes every connection leaves some
// parallelism.
constexpr int lowest_limit = 8;
// Each step up risks another overloaded reply, which for a store may mean an unknown outcome.
constexpr int rounds_before_climbing = 4;

}  // namespace

/// Each waiter has its own condition, so a free slot wakes only the one whose turn it is.
struct Governor::Waiter {
  std::condition_variable_any turn;
  std::optional<Slot> slot;
};

std::optional<Governor::Slot> Governor::try_acquire() {
  const std::lock_guard lock{mutex_};
  return take_free_slot();
}

std::optional<Governor::Slot> Governor::acquire(const Context& context) {
  std::unique_lock lock{mutex_};
  // Slots go straight to waiters, so none is free while anyone waits.
  if (const auto slot = take_free_slot()) return slot;

  Waiter waiter;
  const auto entry = waiters_.insert(waiters_.end(), &waiter);
  const auto admitted = [&] { return waiter.slot.has_value(); };
  Heartbeat::wait(lock, context.deadline.value_or(Heartbeat::Time::max()),
                  [&](Heartbeat::Time time) {
                    return waiter.turn.wait_until(lock, context.stop, time, admitted) ||
                           context.stop.stop_requested();
                  });
  if (!admitted()) waiters_.erase(entry);
  return waiter.slot;
}

void Governor::release(Slot slot, Outcome outcome) {
  const std::lock_guard lock{mutex_};
  // Requests that began under an earlier limit say nothing about the present one.
  if ((outcome == Outcome::overloaded || outcome == Outcome::starved) && slot.round == round_) {
    const int limit = limit_locked();
    lowered_ = outcome == Outcome::starved
                   ? std::max(1, std::min(limit, in_use_) * 3 / 4)
                   : std::min(lowered_.value_or(std::numeric_limits<int>::max()),
                              std::max(lowest_limit, limit * 3 / 4));
    served_at_limit_ = 0;
    ++round_;
  } else if (outcome == Outcome::served && lowered_ &&
             ++served_at_limit_ >= rounds_before_climbing * *lowered_) {
    served_at_limit_ = 0;
    *lowered_ += 1 + *lowered_ / 32;
    if (*lowered_ >= ceiling_) lowered_.reset();
  }
  --in_use_;
  admit_waiters();
}

void Governor::set_ceiling(int ceiling) {
  const std::lock_guard lock{mutex_};
  ceiling_ = ceiling;
  admit_waiters();
}

int Governor::limit() const {
  const std::lock_guard lock{mutex_};
  return limit_locked();
}

int Governor::waiting() const {
  const std::lock_guard lock{mutex_};
  return static_cast<int>(waiters_.size());
}

int Governor::limit_locked() const { return std::min(ceiling_, lowered_.value_or(ceiling_)); }

std::optional<Governor::Slot> Governor::take_free_slot() {
  if (in_use_ >= limit_locked()) return std::nullopt;
  ++in_use_;
  return Slot{round_, limit_locked()};
}

void Governor::admit_waiters() {
  while (!waiters_.empty()) {
    Waiter& next = *waiters_.front();
    next.slot = take_free_slot();
    if (!next.slot) return;
    waiters_.pop_front();
    next.turn.notify_one();
  }
}

}  // namespace st5800::detail::policy
