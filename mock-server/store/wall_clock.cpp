#include "mock-server/store/wall_clock.hpp"

#include <typeinfo>

namespace st5800::mock {
namespace {

constexpr Timestamp seeded_start = std::chrono::sys_days{std::chrono::year{2008} / 1 / 1};

Timestamp system_time() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

std::shared_ptr<Clock> unless_real(const std::shared_ptr<Clock>& clock) {
  const std::shared_ptr<Clock> real = Clock::steady();
  const auto type_of = [](const Clock& one) -> const std::type_info& { return typeid(one); };
  return type_of(*clock) == type_of(*real) ? nullptr : clock;
}

}  // namespace

// A SimulatedClock starts at the real steady time. So without a seed, every cell on it has the same
// date, whenever it was started.
WallClock::WallClock(const Options& options)
    : clock_{unless_real(options.clock)},
      origin_{options.seed ? options.clock->now() : std::chrono::steady_clock::now()},
      offset_ms_{(options.seed ? seeded_start : system_time()).time_since_epoch().count()} {}

Timestamp WallClock::date_with(std::int64_t offset_ms) const {
  if (is_real()) return system_time();
  return Timestamp{std::chrono::milliseconds{offset_ms}} +
         std::chrono::floor<std::chrono::milliseconds>(clock_->now() - origin_);
}

Timestamp WallClock::now() const { return date_with(offset_ms_); }

Timestamp WallClock::stamp() { return date_with(offset_ms_++); }

void WallClock::advance_past(Timestamp time) {
  if (const Timestamp present = now(); present <= time) offset_ms_ += (time - present).count() + 1;
}

}  // namespace st5800::mock
