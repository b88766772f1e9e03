#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

namespace st5800::bulk {

/// How many items to work on at once. It raises the number while items take no longer for it, and
/// lowers it when they do, whatever they wait for: the cell, the network, a disk or a processor.
///
/// It counts in small items, and an item counts once more for each 64 KiB. So those beyond the
/// usual number have 400 MiB of data between them at most.
class Concurrency {
 public:
  using Duration = std::chrono::steady_clock::duration;

  /// So many items run however long they take, unless the ceiling is lower.
  static constexpr std::size_t usual = 16;

  void set_ceiling(std::size_t items) noexcept { ceiling_ = std::max<std::size_t>(1, items); }
  /// How many small items may run at once now.
  std::size_t limit() const noexcept { return std::min(ceiling_, window_); }

  /// Forgets what it has learnt, for items of another kind.
  void restart() noexcept {
    window_ = usual;
    is_climbing_ = true;
    best_.reset();
    round_ = {};
  }

  /// Whether an item may start now. If so, follow it with end() or withdraw().
  bool begin(std::uint64_t bytes) noexcept {
    if (running_ >= ceiling_) return false;
    if (running_ >= usual && load_ + load_of(bytes) > window_) {
      round_.held_back = true;
      return false;
    }
    ++running_;
    load_ += load_of(bytes);
    return true;
  }

  /// For an item that did not run after all.
  void withdraw(std::uint64_t bytes) noexcept {
    --running_;
    load_ -= load_of(bytes);
  }

  void end(std::uint64_t bytes, Duration took) noexcept {
    withdraw(bytes);
    if (stale_ > 0) {
      --stale_;
      return;
    }
    if (took < shortest_wait) return;
    round_.time += took;
    round_.work += 1 + (bytes >> 20);  // A MiB takes about as long as a request does.
    if (++round_.items >= std::max(usual, std::min(window_, running_)) / 2) end_round();
  }

 private:
  // An item that is quicker has not waited for anything that more items at once could overlap.
  static constexpr std::chrono::milliseconds shortest_wait{2};
  static constexpr std::size_t widest = 6400;

  struct Round {
    std::size_t items = 0;
    std::uint64_t work = 0;
    Duration time{};
    bool held_back = false;  // The window kept an item waiting.
  };

  static std::uint64_t load_of(std::uint64_t bytes) noexcept { return 1 + (bytes >> 16); }

  void end_round() noexcept {
    const double pace =
        std::chrono::duration<double>{round_.time}.count() / static_cast<double>(round_.work);
    // At the usual number, however slow an item is, it is not for the run's own doing.
    best_ = window_ == usual ? pace : std::min(pace, best_.value_or(pace));
    if (pace > 2.5 * *best_) {
      window_ = std::max(usual, std::min(window_, ceiling_) / 2);
      is_climbing_ = false;
      stale_ = running_;
    } else if (pace < 1.5 * *best_ && round_.held_back) {
      window_ = std::min(widest, is_climbing_ ? 4 * window_ : window_ + window_ / 4);
    }
    round_ = {};
  }

  std::size_t ceiling_ = usual;
  std::size_t window_ = usual;
  std::size_t running_ = 0;
  std::uint64_t load_ = 0;
  std::size_t stale_ = 0;  // Items from before the window last fell, which say nothing of it now.
  bool is_climbing_ = true;
  std::optional<double> best_;  // Seconds for each unit of work.
  Round round_;
};

}  // namespace st5800::bulk
