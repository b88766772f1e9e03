#pragma once

#include <st5800/mock.hpp>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>

namespace st5800::mock {

struct SimulatedClock::Impl {
  std::atomic<Duration::rep> ticks = std::chrono::steady_clock::now().time_since_epoch().count();

  /// Each is called whenever time has moved, before the sleeper goes on. The keys are their owners.
  std::map<const void*, std::function<void()>> watchers;
  std::mutex mutex;  ///< Guards the watchers, and is held while they are called.
};

}  // namespace st5800::mock
