#include <st5800/clock.hpp>

#include "sdk/support/threads/heartbeat.hpp"

#include <condition_variable>
#include <mutex>

namespace st5800 {
namespace {

class SteadyClock final : public Clock {
 public:
  TimePoint now() const override { return std::chrono::steady_clock::now(); }

  void sleep_for(Duration duration, const std::stop_token& stop) override {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    detail::Heartbeat::wait(lock, now() + duration, [&](TimePoint time) {
      return std::condition_variable_any{}.wait_until(lock, stop, time,
                                                      [&] { return stop.stop_requested(); });
    });
  }
};

}  // namespace

std::shared_ptr<Clock> Clock::steady() { return std::make_shared<SteadyClock>(); }

}  // namespace st5800
