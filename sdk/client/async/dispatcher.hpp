#pragma once

#include <st5800/async.hpp>

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <list>
#include <mutex>
#include <vector>

namespace st5800::detail::client {

/// One asynchronous call. Its dispatcher's mutex guards all that changes in it.
class Job : public std::enable_shared_from_this<Job> {
 public:
  using Work = std::function<void(const Client&, const Context&)>;
  using Callback = std::function<void(const PendingCall&)>;

  Job(std::shared_ptr<Dispatcher> dispatcher, Work work, const Context& context);

  bool is_ready() const;
  /// False if `until` came first.
  bool wait(std::optional<std::chrono::steady_clock::time_point> until);
  void cancel();
  void when_ready(Callback callback);
  /// Once it is ready.
  void rethrow() const;

 private:
  friend class Dispatcher;
  enum class State { queued, running, ready };

  void call(const Callback& callback) { callback(PendingCall{shared_from_this()}); }
  /// A job with no work, which calls these for this one.
  std::shared_ptr<Job> late_call(std::vector<Callback> callbacks);
  void perform(const Client& client) noexcept;

  const std::shared_ptr<Dispatcher> dispatcher_;
  Work work_;
  std::stop_source stop_;
  const Context context_;
  State state_ = State::queued;
  std::list<std::shared_ptr<Job>>::iterator place_;  // In the queue, or among the running.
  std::exception_ptr thrown_;
  std::vector<Callback> callbacks_;
  std::condition_variable became_ready_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

/// What stands behind an AsyncClient: its queue, and the threads that it has from the pool.
class Dispatcher : public std::enable_shared_from_this<Dispatcher> {
 public:
  Dispatcher(const Client& client, const AsyncOptions& options);
  ~Dispatcher();
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  std::shared_ptr<Job> add(Job::Work work, const Context& context);
  void wait();
  void cancel();
  /// Waits for all that it can, and lets go of the client.
  void close() noexcept;

 private:
  friend class Job;
  using Lock = std::unique_lock<std::mutex>;
  using Jobs = std::list<std::shared_ptr<Job>>;

  bool is_parents() const noexcept;
  /// Throws in a forked child.
  Lock lock() const;
  void wait_for_room(Lock& lock, const Context& context);
  void enqueue(Lock& lock, const std::shared_ptr<Job>& job);
  void start_queued(Lock& lock);
  void end_if_queued(Lock& lock, const std::shared_ptr<Job>& job);
  void mark_running(Job& job);
  bool start(const std::shared_ptr<Job>& job);
  void serve(Lock& lock, std::shared_ptr<Job> job);
  std::vector<Job::Callback> perform(Lock& lock, Job& job);
  void run(Lock& lock, Job& job);
  void retire(Job& job);
  void finish_at_exit();
  void give_up();
  bool is_serving() const noexcept;
  bool is_idle() const noexcept { return running_.empty() && queued_.empty(); }

  std::unique_ptr<const Client> client_;  // Until it is closed.
  const std::size_t at_once_;
  const std::size_t queue_size_;
  const std::uint64_t generation_;

  mutable std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::condition_variable became_idle_;
  Jobs queued_;
  Jobs running_;               // A job stays here during its callbacks.
  std::exception_ptr thrown_;  // By a callback.
  std::uint64_t retired_ = 0;
  bool is_given_up_ = false;
  std::optional<std::stop_callback<std::function<void()>>> on_early_exit_;
  std::optional<std::stop_callback<std::function<void()>>> on_exit_;
};

}  // namespace st5800::detail::client
