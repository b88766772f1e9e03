#pragma once

#include <st5800/mock.hpp>

#include <atomic>
#include <memory>

namespace st5800::mock {

/// A hive's date and time: the system's, or else one that follows Options::clock. Thread-safe.
class WallClock {
 public:
  /// `options.clock` must be set.
  explicit WallClock(const Options& options);

  bool is_real() const noexcept { return clock_ == nullptr; }

  Timestamp now() const;
  /// The time for a new record. An injected clock may stand still, so the date then moves on by
  /// a millisecond; otherwise nothing could tell what came before a record from what came after.
  Timestamp stamp();
  /// Moves the date of an injected clock on, so that it is later than `time`.
  void advance_past(Timestamp time);

 private:
  Timestamp date_with(std::int64_t offset_ms) const;

  const std::shared_ptr<Clock> clock_;  // Null for the real one.
  const Clock::TimePoint origin_;
  std::atomic<std::int64_t> offset_ms_;  // From 1970 to the date at `origin_`.
};

}  // namespace st5800::mock
