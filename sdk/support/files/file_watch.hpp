#pragma once

#include <st5800/value.hpp>

#include "sdk/support/files/file.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <thread>

namespace st5800::detail {

/// One that is too far off for a Timestamp becomes one that is still too far off for a cell.
inline Timestamp mtime_of(const struct stat& status) {
  constexpr std::int64_t farthest = std::int64_t{1} << 39;
  const auto seconds = std::clamp<std::int64_t>(status.st_mtim.tv_sec, -farthest, farthest);
  return Timestamp{std::chrono::seconds{seconds} +
                   std::chrono::milliseconds{status.st_mtim.tv_nsec / 1'000'000}};
}

/// Tells whether an open file changes while it is read. The file must outlive it.
class FileWatch {
 public:
  explicit FileWatch(const File& file) : file_{file}, before_{file.status()} {
    if (S_ISREG(before_.st_mode) && before_.st_size > read_at_once) await_next_tick();
  }

  /// As it was at the start.
  const struct stat& status() const noexcept { return before_; }

  bool unchanged() const {
    const struct stat now = file_.status();
    return !S_ISREG(now.st_mode) ||
           (now.st_size == before_.st_size && same(now.st_mtim, before_.st_mtim) &&
            same(now.st_ctim, before_.st_ctim));
  }

 private:
  static constexpr off_t read_at_once = 64 << 10;

  static bool same(const timespec& a, const timespec& b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
  }

  /// File times move in ticks of a few milliseconds, so a change in the same tick as the one
  /// before would not show.
  void await_next_tick() const {
    for (int waited = 0; waited < 10; ++waited) {
      timespec tick{};
      ::clock_gettime(CLOCK_REALTIME_COARSE, &tick);
      if (!same(tick, before_.st_ctim)) return;
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }

  const File& file_;
  struct stat before_;
};

}  // namespace st5800::detail
