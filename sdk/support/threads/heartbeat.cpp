#include "sdk/support/threads/heartbeat.hpp"

#include <utility>

namespace st5800 {
namespace {

constexpr std::chrono::milliseconds between_beats{50};

thread_local detail::Heartbeat* own_heartbeat = nullptr;

}  // namespace

detail::Heartbeat::Heartbeat(std::function<void()> step) noexcept
    : step_{std::move(step)},
      due_{std::chrono::steady_clock::now() + between_beats},
      outer_{std::exchange(own_heartbeat, this)} {}

detail::Heartbeat::~Heartbeat() { own_heartbeat = outer_; }

void detail::Heartbeat::beat() noexcept {
  Heartbeat* const own = own_heartbeat;
  if (own == nullptr || std::chrono::steady_clock::now() < own->due_) return;
  own->due_ = Time::max();  // The step must not be run from within itself.
  own->step_();
  own->due_ = std::chrono::steady_clock::now() + between_beats;
}

detail::Heartbeat::Time detail::Heartbeat::next() noexcept {
  return own_heartbeat != nullptr ? own_heartbeat->due_ : Time::max();
}

}  // namespace st5800
