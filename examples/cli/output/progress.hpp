#pragma once

#include <st5800/options.hpp>

#include <chrono>
#include <cstdint>
#include <string>

namespace st5800::cli {

/// A bar with the rate and the time left, shown while the object lives if standard error is a
/// terminal.
class ProgressBar {
 public:
  enum class Unit { bytes, items };

  /// `verb` is a word of the tool's own, such as "storing".
  explicit ProgressBar(std::string verb, Unit unit = Unit::bytes);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// It may be called as often as anything moves.
  void update(std::uint64_t done, std::uint64_t total);

  Progress callback() {
    return [this](std::uint64_t done, std::uint64_t total) { update(done, total); };
  }

 private:
  using TimePoint = std::chrono::steady_clock::time_point;

  std::string format_amount(std::uint64_t amount) const;

  std::string verb_;
  Unit unit_;
  TimePoint started_{};
  TimePoint next_draw_{};
  std::uint64_t first_done_ = 0;
  std::uint64_t last_done_ = 0;
};

}  // namespace st5800::cli
