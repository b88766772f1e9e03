#pragma once

#include <chrono>
#include <cstdint>

namespace st5800::detail::transport {

/// Tells when a transfer has waited too long. libcurl's own limits cannot tell a stall from a slow
/// answer, or either from a slow source or sink. This counts only time spent waiting for the peer.
class Watchdog {
 public:
  using Duration = std::chrono::steady_clock::duration;

  enum class Phase { connecting, sending, awaiting_reply, receiving };

  /// Fewer bytes than this within the stall timeout are a stall, so that a trickle ends.
  static constexpr std::uint64_t least_bytes = 1024;

  Watchdog(Duration connect, Duration stall, Duration reply)
      : connect_{connect}, stall_{stall}, reply_{reply} {}

  /// A new phase has its whole time.
  void enter(Phase phase) {
    if (phase == phase_) return;
    phase_ = phase;
    start_afresh();
  }

  void moved(std::uint64_t bytes) {
    moved_ += bytes;
    if (moved_ >= least_bytes) start_afresh();
  }

  void waited(Duration time) { waited_ += time; }

  Phase phase() const { return phase_; }
  Duration patience() const {
    if (phase_ == Phase::connecting) return connect_;
    return phase_ == Phase::awaiting_reply ? reply_ : stall_;
  }
  Duration time_left() const { return patience() - waited_; }

 private:
  void start_afresh() {
    moved_ = 0;
    waited_ = {};
  }

  Duration connect_;
  Duration stall_;
  Duration reply_;
  Phase phase_ = Phase::connecting;
  std::uint64_t moved_ = 0;
  Duration waited_{};
};

}  // namespace st5800::detail::transport
