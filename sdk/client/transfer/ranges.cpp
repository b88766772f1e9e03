#include "sdk/client/transfer/ranges.hpp"

#include "sdk/transport/watchdog.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace st5800::detail::client {
namespace {

// A download holds `most_ranges` of `range_bytes` at most, and a client has `most_downloads` such.
constexpr std::uint64_t range_bytes = std::uint64_t{4} << 20;
constexpr std::size_t most_ranges = 16;
constexpr int most_downloads = 2;
// With fewer, the wait for each range to begin costs more than the others gain.
constexpr std::size_t fewest_ranges = 4;
// One connection that brings a range in less is as fast as the digest and most sinks. It is then
// left to bring a long stretch, which needs no copying, and is timed again.
constexpr std::chrono::milliseconds quick_range{16};
constexpr std::uint64_t stretch_bytes = std::uint64_t{256} << 20;
// While a sink is slow, the socket's buffers fill and hide the connection's pace.
constexpr std::uint64_t doubtful_stretch_bytes = std::uint64_t{16} << 20;
// What a range hands to the caller's thread at a time.
constexpr std::size_t handed_bytes = std::size_t{64} << 10;

/// Thrown to end a transfer that may be endless.
struct Overrun : std::exception {};

/// Fetches bytes over one connection at a time. Data never changes, so after any failure it can ask
/// for the rest. Throws Overrun.
void stream_range(Call& call, const SystemRecord& record, std::uint64_t first, std::uint64_t end,
                  const TakeData& take) {
  std::uint64_t next = first;
  const auto receive = [&](std::string_view data) {
    if (data.size() > end - next) throw Overrun{};
    next += data.size();
    // A few bytes for each attempt would renew the time to retry for ever.
    call.reached((next - first) / transport::Watchdog::least_bytes);
    take(data);
    check(call.context());
  };
  call.retry([&] {
    // Even with nothing left to fetch, the cell is asked: the object may be gone.
    const std::uint64_t last = end == record.size ? end : end - 1;
    const wire::Request request = next == 0 && end == record.size
                                      ? wire::retrieve_request(record.id)
                                      : wire::range_request(record.id, next, last);
    try {
      call.send({.request = request,
                 .cell = record.id.cell(),
                 .download = receive,
                 .most_bytes = std::numeric_limits<std::uint64_t>::max()});
    } catch (Failure& failure) {
      // The damage may have been in the node that read it, and the next attempt goes to another.
      if (failure.code == ErrorCode::integrity) failure.outlook = Failure::Outlook::suspect;
      // A failure after the last byte takes nothing away.
      if (next == end && next != first && failure.code == ErrorCode::unavailable) return;
      throw;
    }
    // The cell's storage layer can come up short, and still end its reply as a whole one.
    if (next != end) {
      throw Failure::passing(
          fmt::format("the data ended after {} of {} bytes", next - first, end - first));
    }
  });
}

/// The same. Returns how long it took, without the time in `take`.
std::chrono::steady_clock::duration time_range(Call& call, const SystemRecord& record,
                                               std::uint64_t first, std::uint64_t end,
                                               const TakeData& take) {
  auto began = std::chrono::steady_clock::now();
  stream_range(call, record, first, end, [&](std::string_view data) {
    const auto before = std::chrono::steady_clock::now();
    take(data);
    began += std::chrono::steady_clock::now() - before;
  });
  return std::chrono::steady_clock::now() - began;
}

/// How many ranges a download may have at once.
std::size_t window_width(const Call& call, CellId id) {
  const auto view = call.session().hive.view();
  const HiveView::Cell* const cell = view->find(id);
  const std::size_t slots = cell != nullptr ? cell->route->pool.limit() : 1;
  return std::min({slots, most_ranges, std::max<std::size_t>(1, Task::most_at_once())});
}

/// Memory that goes round between the ranges. Each thread's heap would keep what it had once had.
class Blocks {
 public:
  std::string take() {
    std::string block;
    if (const std::lock_guard lock{mutex_}; !free_.empty()) {
      block = std::move(free_.back());
      free_.pop_back();
    }
    block.clear();
    block.reserve(handed_bytes);
    return block;
  }

  void give_back(std::string block) {
    const std::lock_guard lock{mutex_};
    free_.push_back(std::move(block));
  }

 private:
  ForkSafeMutex mutex_;
  std::vector<std::string> free_;
};

/// A window of ranges that moves over the data. The first is taken as it arrives, and the others
/// wait in memory. So no range holds a connection while the sink is slow.
class RangeWindow {
 public:
  RangeWindow(Call& call, const SystemRecord& record, std::uint64_t first, std::uint64_t end,
              const TakeData& take)
      : call_{call},
        record_{record},
        take_{take},
        next_{first},
        asked_{first},
        end_{end},
        has_memory_{++call.session().ranged_downloads <= most_downloads} {
    if (!has_memory_) --call_.session().ranged_downloads;
  }
  ~RangeWindow() {
    is_abandoned_ = true;
    ranges_.clear();
    if (has_memory_) --call_.session().ranged_downloads;
  }
  RangeWindow(const RangeWindow&) = delete;
  RangeWindow& operator=(const RangeWindow&) = delete;

  /// False if memory or threads are short. Nothing has been taken then.
  bool start() { return has_memory_ && ask(); }

  void run() {
    for (; next_ != end_; ranges_.pop_front()) {
      const std::size_t width = window_width(call_, record_.id.cell());
      while (asked_ != end_ && ranges_.size() < width) ask();
      Part& range = ranges_.front();
      const bool ended_early = range.task->has_ended();
      range.task->wait();
      if (!range.failure) continue;
      if (!ended_early || !call_.is_worth_repeating(range.failure))
        std::rethrow_exception(range.failure);
      stream_range(call_, record_, next_, range.end, [&](std::string_view data) { give(data); });
    }
  }

 private:
  struct Part {
    std::uint64_t end;
    std::exception_ptr failure{};
    std::unique_ptr<Task> task{};
  };

  /// False if the range is left for this thread.
  bool ask() {
    const std::uint64_t first = asked_;
    asked_ += std::min(range_bytes, end_ - first);
    Part& range = ranges_.emplace_back(Part{asked_});
    range.task = call_.part([this, first, &range](Call& part) { fetch(part, first, range); });
    return Call::start(*range.task);
  }

  void fetch(Call& part, std::uint64_t first, Part& range) {
    std::string block;
    const auto hand_over = [&] {
      Task::on_owner([this, data = std::exchange(block, {})]() mutable {
        if (is_abandoned_) return;
        call_.check_context();
        give(data);
        blocks_.give_back(std::move(data));
      });
    };
    try {
      stream_range(part, record_, first, range.end, [&](std::string_view data) {
        while (!data.empty()) {
          if (block.size() == handed_bytes) hand_over();
          if (block.empty()) block = blocks_.take();
          const std::string_view fits = data.substr(0, handed_bytes - block.size());
          block += fits;
          data.remove_prefix(fits.size());
        }
      });
      hand_over();
    } catch (const Error&) {
      range.failure = std::current_exception();
    }
  }

  void give(std::string_view data) {
    next_ += data.size();
    take_(data);
  }

  Call& call_;
  const SystemRecord& record_;
  const TakeData& take_;
  std::uint64_t next_;
  std::uint64_t asked_;
  std::uint64_t end_;
  bool has_memory_;
  bool is_abandoned_ = false;
  Blocks blocks_;
  std::deque<Part> ranges_;
};

}  // namespace

bool fetch_data(Call& call, const SystemRecord& record, std::uint64_t first, std::uint64_t end,
                const TakeData& take) try {
  const auto may_use_ranges = [&] {
    return end - first >= fewest_ranges * range_bytes && Call::may_wait() &&
           call.session().ranged_downloads < most_downloads &&
           window_width(call, record.id.cell()) >= fewest_ranges;
  };
  for (std::uint64_t bytes = range_bytes; may_use_ranges() && end - first > bytes;) {
    const auto quick = quick_range * (bytes / range_bytes);
    const auto began = std::chrono::steady_clock::now();
    const auto waited = time_range(call, record, first, first + bytes, take);
    first += bytes;
    const bool sink_was_slow = waited < quick && std::chrono::steady_clock::now() - began >= quick;
    bytes = sink_was_slow ? doubtful_stretch_bytes : stretch_bytes;
    if (waited < quick) continue;
    if (RangeWindow window{call, record, first, end, take}; window.start()) {
      window.run();
      return true;
    }
  }
  stream_range(call, record, first, end, take);
  return true;
} catch (const Overrun&) {
  return false;
}

}  // namespace st5800::detail::client
