#include "examples/cli/output/progress.hpp"

#include "examples/cli/output/console.hpp"
#include "examples/cli/output/text.hpp"

#include <fmt/core.h>

#include <utility>

namespace st5800::cli {
namespace {

constexpr std::size_t bar_columns = 16;
constexpr std::chrono::milliseconds redraw_interval{100};

std::string format_duration(std::uint64_t seconds) {
  if (seconds < 3600) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string format_bar(std::uint64_t done, std::uint64_t total) {
  const double share = done >= total ? 1 : static_cast<double>(done) / static_cast<double>(total);
  std::string bar(static_cast<std::size_t>(share * bar_columns), '#');
  bar.resize(bar_columns, '-');
  return fmt::format("[{}] {:3}%", bar, static_cast<int>(share * 100));
}

}  // namespace

ProgressBar::ProgressBar(std::string verb, Unit unit) : verb_{std::move(verb)}, unit_{unit} {}

ProgressBar::~ProgressBar() { show_status(""); }

std::string ProgressBar::format_amount(std::uint64_t amount) const {
  return unit_ == Unit::bytes ? format_bytes(amount) : std::to_string(amount);
}

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
  const TimePoint now = std::chrono::steady_clock::now();
  // The rate is that of the present attempt.
  if (started_ == TimePoint{} || done < last_done_) {
    started_ = now;
    first_done_ = done;
  }
  last_done_ = done;
  if (now < next_draw_ && done != total) return;
  next_draw_ = now + redraw_interval;

  std::string line = verb_ + ' ' + format_bar(done, total) + " of " + format_amount(total);
  if (now - started_ >= redraw_interval) {
    const std::chrono::duration<double> elapsed = now - started_;
    const auto rate =
        static_cast<std::uint64_t>(static_cast<double>(done - first_done_) / elapsed.count());
    line += fmt::format(", {}/s", format_amount(rate));
    if (rate > 0 && done < total) line += ", " + format_duration((total - done) / rate) + " left";
  }
  show_status(line);
}

}  // namespace st5800::cli
