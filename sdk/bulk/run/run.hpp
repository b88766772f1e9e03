#pragma once

#include <st5800/bulk.hpp>

#include "sdk/bulk/run/concurrency.hpp"
#include "sdk/support/threads/interruption.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <set>
#include <vector>

namespace st5800::bulk {

inline Timestamp now() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

/// Works through items on the worker pool, and keeps the tally.
///
/// Only an item's Work runs on another thread. What it returns runs on the owner's, inside submit()
/// or wait(), so journals and callbacks need no locks. Declare a Run after all that its work uses:
/// its destructor is what waits for that work.
///
/// Concurrency decides how many items run at once. Its ceiling is the lowest of the caller's jobs,
/// the governors' limits, and what there are descriptors and threads for. With no thread, work runs
/// on the owner's. Work that still finds no descriptor is called again later.
///
/// While it lives, the caller's context is the Interruption of all these threads.
class Run {
 public:
  using Finish = std::function<void()>;
  using Work = std::function<Finish(const Progress&)>;

  struct Item {
    std::string name{};  ///< Goes before its error. Empty where errors name it themselves.
    std::uint64_t bytes = 0;
    std::optional<CellId> cell{};  ///< The one that it is read from.
    Work work{};
    /// Takes a failure instead of fail().
    std::function<void(const Error&)> on_failure{};
  };

  /// The run stops when one of `clients` no longer answers.
  Run(const RunOptions& options, std::vector<Client> clients, Summary& summary);
  ~Run();
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// For every call that work makes.
  const Context& context() const noexcept { return context_; }
  Summary& summary() const noexcept { return summary_; }
  bool stopped() const noexcept { return summary_.stopped.has_value(); }

  void begin(std::string_view stage, std::uint64_t items, std::uint64_t bytes);
  /// Waits while enough is queued.
  void submit(Item item);
  /// Waits for all that was submitted, and counts nothing as left.
  void drain() { collect(0); }

  /// Ends the stage. Items of it that were not submitted or not tried count as left, but for so
  /// many as the caller has chosen to leave.
  void wait(std::uint64_t deferred = 0);

  void fail(const Error& error);
  void notice(const std::string& message, std::optional<Remedy> remedy = {}) const;

 private:
  struct Outcome {
    Item item{};
    Finish finish{};
    std::exception_ptr thrown{};
    bool cell_is_down = false;
  };

  using Lock = std::unique_lock<std::mutex>;

  void limit_jobs(std::size_t jobs, std::string_view what);
  void follow_governors();
  std::size_t jobs_now();
  std::optional<Item> take_next();
  void start_work();
  void serve(Item item, Lock& lock);
  Outcome attempt(Item item);
  Finish work_with_retries(const Work& work, const Progress& progress) const;
  bool all_answer() const;
  void collect(std::size_t most_outstanding);
  void settle(const Outcome& outcome);
  void settle_failure(const Outcome& outcome, const Error& error);
  void stop(const Error& cause);

  const RunOptions& options_;
  std::vector<Client> clients_;
  Summary& summary_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_stop_;
  Context context_;
  detail::Interruption interruption_{options_.context};
  detail::Interruption::Scope owner_scope_{interruption_};
  std::size_t most_jobs_;
  std::chrono::steady_clock::time_point governors_seen_;

  Status status_;
  std::atomic<std::uint64_t> bytes_done_ = 0;
  std::atomic<std::uint64_t> items_ended_ = 0;
  std::size_t outstanding_ = 0;
  std::map<std::optional<CellId>, std::size_t> failures_in_a_row_;
  std::set<std::optional<CellId>> cells_left_;

  std::mutex mutex_;
  std::condition_variable has_outcome_;
  Concurrency concurrency_;
  std::deque<Item> queue_;
  std::vector<Outcome> outcomes_;
  std::size_t threads_ = 0;
  std::optional<std::size_t> threads_allowed_;  // Set when the system has refused one more.
};

}  // namespace st5800::bulk
