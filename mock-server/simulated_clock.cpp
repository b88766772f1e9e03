#include "mock-server/simulated_clock.hpp"

namespace st5800::mock {

SimulatedClock::SimulatedClock() : impl_{std::make_unique<Impl>()} {}

SimulatedClock::~SimulatedClock() = default;

Clock::TimePoint SimulatedClock::now() const { return TimePoint{Duration{impl_->ticks}}; }

void SimulatedClock::sleep_for(Duration duration, const std::stop_token& stop) {
  if (stop.stop_requested() || duration <= Duration::zero()) return;
  const std::scoped_lock lock{impl_->mutex};
  impl_->ticks += duration.count();
  for (const auto& [owner, watcher] : impl_->watchers) watcher();
}

}  // namespace st5800::mock
