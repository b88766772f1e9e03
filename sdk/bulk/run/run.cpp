#include "sdk/bulk/run/run.hpp"

#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/threads/heartbeat.hpp"
#include "sdk/support/threads/task.hpp"
#include "sdk/support/threads/workers.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <thread>

namespace st5800::bulk {
namespace {

using namespace std::chrono_literals;

constexpr auto progress_interval = 100ms;
constexpr auto governor_interval = 5ms;
constexpr auto probe_timeout = 5s;
constexpr auto descriptor_pause = 50ms;
constexpr auto descriptor_timeout = 30s;

/// How many of `wanted` jobs the process has descriptors for. It is never less than one.
std::size_t jobs_with_descriptors(std::size_t wanted) {
  // SQLite opens temporary files as it goes, and cannot go on if that fails. For each connection,
  // libcurl takes a socket and a pair to wake it with.
  const std::size_t kept_free =
      16 + 3 * (detail::Task::most_at_once() + detail::workers::most_idle_connections());
  constexpr std::size_t per_job = 4 + 3;  // A file, the directories on the way to it, a connection.
  const std::size_t needed = kept_free + wanted * per_job;
  const std::size_t limit = detail::workers::descriptor_limit();
  // Descriptors are given out from the lowest, so after a long gap there are hardly any more.
  constexpr std::size_t long_gap = 1024;
  std::size_t used = 0;
  for (std::size_t number = 0, gap = 0; number < limit && gap < long_gap; ++number) {
    const bool is_open = ::fcntl(static_cast<int>(number), F_GETFD) >= 0;
    used += is_open ? 1 : 0;
    gap = is_open ? 0 : gap + 1;
  }
  const std::size_t unused = std::min(needed, limit - used);
  return (std::max(unused, kept_free + per_job) - kept_free) / per_job;
}

/// Whether the next item is likely to fail too, whatever it is.
bool blames_the_cell(const Error& error) {
  return error.code() == ErrorCode::unavailable || error.code() == ErrorCode::outcome_unknown ||
         error.code() == ErrorCode::full;
}

bool ends_the_run(const Error& error) {
  return error.code() == ErrorCode::cancelled || error.code() == ErrorCode::deadline_exceeded ||
         error.detail().os_error == ENOSPC || error.detail().os_error == EDQUOT ||
         lacks_descriptors(error);
}

}  // namespace

Run::Run(const RunOptions& options, std::vector<Client> clients, Summary& summary)
    : options_{options},
      clients_{std::move(clients)},
      summary_{summary},
      forward_stop_{options.context.stop, [this] { stop_.request_stop(); }},
      context_{stop_.get_token(), options.context.deadline},
      most_jobs_{static_cast<std::size_t>(options.jobs)} {
  if (options.jobs < 1 || options.jobs > RunOptions::max_jobs) {
    refuse("jobs must be from 1 to {}, not {}", RunOptions::max_jobs, options.jobs);
  }
}

Run::~Run() {
  stop_.request_stop();
  Lock lock{mutex_};
  queue_.clear();
  has_outcome_.wait(lock, [&] { return threads_ == 0; });
}

void Run::begin(std::string_view stage, std::uint64_t items, std::uint64_t bytes) {
  if (status_.stage.empty()) limit_jobs(jobs_with_descriptors(most_jobs_), "open files");
  status_ = {.stage = stage, .items = items, .bytes = bytes};
  bytes_done_ = 0;
  follow_governors();
  const std::lock_guard lock{mutex_};
  concurrency_.restart();
}

void Run::limit_jobs(std::size_t jobs, std::string_view what) {
  // With no ceiling from the caller, only fewer than the usual number are worth a word.
  const std::size_t wanted =
      options_.jobs == RunOptions::max_jobs ? Concurrency::usual : options_.jobs;
  if (jobs < std::min(wanted, most_jobs_)) {
    notice(fmt::format("the limit on {} allows only {} of {} jobs", what, jobs, wanted));
  }
  most_jobs_ = std::min(most_jobs_, jobs);
  governors_seen_ = {};
}

/// A governor's limit rises as nodes answer, and falls when one runs out of threads.
void Run::follow_governors() {
  const auto time = std::chrono::steady_clock::now();
  if (time < governors_seen_ + governor_interval) return;
  governors_seen_ = time;
  std::size_t ceiling = most_jobs_;
  for (const Client& client : clients_) {
    std::size_t requests = 0;
    for (const CellStatus& cell : client.last_known(context_).cells) requests += cell.request_limit;
    // An item also has work of its own, during which another can use the slot.
    ceiling = std::min(ceiling, std::max(requests, Concurrency::usual));
  }
  const std::lock_guard lock{mutex_};
  concurrency_.set_ceiling(ceiling);
  start_work();
}

std::size_t Run::jobs_now() {
  const std::lock_guard lock{mutex_};
  return concurrency_.limit();
}

void Run::submit(Item item) {
  const std::size_t jobs = jobs_now();
  collect(2 * (jobs + std::min(jobs, Concurrency::usual)));
  if (stopped() || cells_left_.contains(item.cell)) return;
  ++outstanding_;
  Lock lock{mutex_};
  queue_.push_back(std::move(item));
  start_work();
  if (threads_ != 0) return;
  if (auto next = take_next()) serve(std::move(*next), lock);
}

void Run::wait(std::uint64_t deferred) {
  collect(0);
  summary_.left += status_.items - status_.items_done - deferred;
}

void Run::fail(const Error& error) {
  ++summary_.failed;
  if (options_.on_failure) options_.on_failure(error);
}

void Run::notice(const std::string& message, std::optional<Remedy> remedy) const {
  if (remedy) summary_.remedies.insert(*remedy);
  if (options_.on_notice) options_.on_notice(message);
}

/// These three need the lock.
std::optional<Run::Item> Run::take_next() {
  if (queue_.empty() || !concurrency_.begin(queue_.front().bytes)) return std::nullopt;
  Item item = std::move(queue_.front());
  queue_.pop_front();
  return item;
}

void Run::start_work() {
  while (threads_ < threads_allowed_.value_or(threads_ + 1)) {
    auto next = take_next();
    if (!next) return;
    const auto item = std::make_shared<Item>(std::move(*next));
    const bool started = detail::workers::try_start([this, item] {
      const Interruption::Scope scope{interruption_};
      Lock lock{mutex_};
      serve(std::move(*item), lock);
      if (--threads_ == 0) has_outcome_.notify_one();
    });
    if (started) {
      ++threads_;
      continue;
    }
    concurrency_.withdraw(item->bytes);
    queue_.push_front(std::move(*item));
    // The work needs memory, and threads of its own for digests and host names.
    threads_allowed_ = threads_ / 2;
  }
}

/// Works on an item, and then on others for as long as there is room for them.
void Run::serve(Item item, Lock& lock) {
  for (std::optional<Item> next = std::move(item); next; next = take_next()) {
    start_work();
    lock.unlock();
    const auto began = std::chrono::steady_clock::now();
    Outcome outcome = attempt(std::move(*next));
    const auto took = std::chrono::steady_clock::now() - began;
    lock.lock();
    concurrency_.end(outcome.item.bytes, took);
    outcomes_.push_back(std::move(outcome));
    has_outcome_.notify_one();
  }
}

Run::Outcome Run::attempt(Item item) {
  Outcome outcome{.item = std::move(item)};
  std::uint64_t counted = 0;
  const Progress progress = [&](std::uint64_t done, std::uint64_t /*total*/) {
    done = std::clamp(done, counted, outcome.item.bytes);
    bytes_done_ += done - counted;
    counted = done;
  };
  try {
    outcome.finish = work_with_retries(outcome.item.work, progress);
  } catch (const Error& error) {
    outcome.thrown = std::current_exception();
    outcome.cell_is_down = blames_the_cell(error) && !all_answer();
  } catch (...) {
    outcome.thrown = std::current_exception();
  }
  progress(outcome.item.bytes, outcome.item.bytes);
  ++items_ended_;
  return outcome;
}

/// The rest of the program may take the descriptors that were counted on. It waits for them for as
/// long as other items get on, and a while longer.
Run::Finish Run::work_with_retries(const Work& work, const Progress& progress) const {
  std::optional<std::uint64_t> last_progress;
  std::chrono::steady_clock::time_point give_up;
  while (true) {
    throw_if_ended(context_);
    try {
      return work(progress);
    } catch (const Error& error) {
      if (!lacks_descriptors(error) || error.detail().may_have_stored) throw;
      const auto time = std::chrono::steady_clock::now();
      if (const std::uint64_t so_far = items_ended_ + bytes_done_; last_progress != so_far) {
        last_progress = so_far;
        give_up = time + descriptor_timeout;
      }
      if (time > give_up) throw;
    }
    std::this_thread::sleep_for(descriptor_pause);
  }
}

/// Tells an object that cannot be read from a cell that is gone.
bool Run::all_answer() const {
  try {
    for (const Client& client : clients_) {
      client.date({context_.stop, std::chrono::steady_clock::now() + probe_timeout});
    }
    return true;
  } catch (const Error& error) {
    return error.code() == ErrorCode::cancelled;
  }
}

void Run::collect(std::size_t most_outstanding) {
  do {
    detail::Heartbeat::beat();
    follow_governors();
    std::vector<Outcome> outcomes;
    std::optional<std::size_t> threads_allowed;
    {
      std::unique_lock lock{mutex_};
      if (outstanding_ > most_outstanding) {
        has_outcome_.wait_for(lock, progress_interval, [&] { return !outcomes_.empty(); });
      }
      outcomes.swap(outcomes_);
      threads_allowed = threads_allowed_;
    }
    if (threads_allowed && std::max<std::size_t>(1, *threads_allowed) < most_jobs_) {
      limit_jobs(std::max<std::size_t>(1, *threads_allowed), "threads");
    }
    outstanding_ -= outcomes.size();
    for (const Outcome& outcome : outcomes) settle(outcome);
    status_.bytes_done = bytes_done_;
    if (options_.on_progress) options_.on_progress(status_);
  } while (outstanding_ > most_outstanding);
}

void Run::settle(const Outcome& outcome) {
  try {
    if (outcome.thrown) std::rethrow_exception(outcome.thrown);
  } catch (const Error& error) {
    return settle_failure(outcome, error);
  }
  failures_in_a_row_[outcome.item.cell] = 0;
  ++status_.items_done;
  outcome.finish();
}

void Run::settle_failure(const Outcome& outcome, const Error& error) {
  const Item& item = outcome.item;
  if (ends_the_run(error) || outcome.cell_is_down) return stop(error);

  ++status_.items_done;
  if (item.on_failure) {
    item.on_failure(error);
  } else {
    fail(prefixed(item.name, error));
  }
  // A cell can tell the time and yet do nothing else, and one cell of a hive can fail alone.
  std::size_t& in_a_row = failures_in_a_row_[item.cell];
  if (error.code() == ErrorCode::integrity || error.code() == ErrorCode::not_found) in_a_row = 0;
  if (!blames_the_cell(error) || ++in_a_row < std::max<std::size_t>(10, 2 * jobs_now())) return;
  if (!cells_left_.insert(item.cell).second) return;
  if (!item.cell) return stop(error);
  notice(fmt::format("{} objects of cell {} failed in a row, so the rest of them are left",
                     in_a_row, *item.cell));
  const std::lock_guard lock{mutex_};
  outstanding_ -= std::erase_if(queue_, [&](const Item& next) { return next.cell == item.cell; });
}

void Run::stop(const Error& cause) {
  if (!stopped()) summary_.stopped = cause;
  stop_.request_stop();
}

}  // namespace st5800::bulk
