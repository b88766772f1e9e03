#include "sdk/policy/retry_schedule.hpp"

#include <algorithm>

namespace st5800::detail::policy {
namespace {

constexpr Clock::Duration first_pause = std::chrono::milliseconds{50};
constexpr Clock::Duration longest_pause = std::chrono::seconds{2};

}  // namespace

// SplitMix64, whose whole state is one counter. The standard engines would need a lock.
double Random::uniform() noexcept {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

std::optional<Clock::Duration> RetrySchedule::after_failure(Clock::TimePoint began,
                                                            Clock::TimePoint now,
                                                            std::chrono::seconds asked) {
  const auto pause = own_pause(began, now);
  if (!pause || asked <= std::chrono::seconds{}) return pause;
  if (asked > std::chrono::floor<std::chrono::seconds>(window_)) return std::nullopt;
  return std::max<Clock::Duration>(*pause, asked);
}

std::optional<Clock::Duration> RetrySchedule::own_pause(Clock::TimePoint began,
                                                        Clock::TimePoint now) {
  constexpr Clock::Duration at_once{};
  if (window_ <= at_once) return std::nullopt;
  if (!last_try_) {
    last_try_ = now + window_;
    pause_ = first_pause;
    return at_once;
  }
  if (began >= *last_try_) return std::nullopt;
  const auto jittered = std::chrono::ceil<Clock::Duration>(pause_ * (0.5 + random_.uniform() / 2));
  pause_ = std::min(2 * pause_, longest_pause);
  return std::clamp(*last_try_ - now, at_once, jittered);
}

void RetrySchedule::reached(std::uint64_t progress) {
  if (progress <= furthest_) return;
  furthest_ = progress;
  last_try_.reset();
}

}  // namespace st5800::detail::policy
