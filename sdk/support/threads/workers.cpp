#include "sdk/support/threads/workers.hpp"

#include "sdk/support/threads/fork_guard.hpp"

#include <openssl/crypto.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <list>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace st5800 {
namespace {

constexpr std::chrono::seconds longest_idle{2};
constexpr std::chrono::seconds longest_exit{1};
constexpr std::size_t most_early_exits = 1024;

thread_local bool on_worker = false;
std::atomic<std::uint64_t> forks = 0;

class WorkerPool {
 public:
  using Work = std::function<void()>;

  /// Never destroyed, since a thread may be stuck in the application's code at exit.
  static WorkerPool& get() {
    const detail::ForkGuard first_use;
    [[maybe_unused]] static const int registered = [] {
      // OpenSSL frees its state at exit too, and must do so after the threads have left it.
      // Asked for nothing, it would not register its handler yet.
      OPENSSL_init_crypto(OPENSSL_INIT_ADD_ALL_DIGESTS, nullptr);
      current_ = new WorkerPool{nullptr};
      ::pthread_atfork(nullptr, nullptr, [] {
        current_ = new WorkerPool{current_};
        on_worker = false;
        ++forks;
      });
      return std::atexit([] { current_->end(); });
    }();
    return *current_;
  }

  std::stop_token exit_token() const { return exit_.get_token(); }

  std::stop_token early_exit_token() {
    const std::lock_guard lock{mutex_};
    if (early_exits_.size() < most_early_exits &&
        std::atexit([] { current_->fire_last_early_exit(); }) == 0) {
      early_exits_.emplace_back();
    }
    return early_exits_.empty() ? exit_token() : early_exits_.back().get_token();
  }

  bool try_start(Work work) {
    {
      const std::lock_guard lock{mutex_};
      if (exit_.stop_requested()) return false;
      if (!idle_.empty()) {
        // The last to arrive, so that the threads which are not needed stay idle and end.
        idle_.back()->work = std::move(work);
        idle_.back()->wake.notify_one();
        idle_.pop_back();
        return true;
      }
      ++threads_;
    }
    if (start_thread(std::move(work))) return true;
    const std::lock_guard lock{mutex_};
    --threads_;
    return false;
  }

 private:
  struct Worker {
    WorkerPool& pool;
    Work work;
    std::condition_variable_any wake{};
  };

  explicit WorkerPool(const WorkerPool* parents) : parents_{parents} {}

  bool start_thread(Work work) {
    auto* const worker = new Worker{*this, std::move(work)};
    const auto run = [](void* given) noexcept -> void* {
      const std::unique_ptr<Worker> self{static_cast<Worker*>(given)};
      self->pool.serve(*self);
      return nullptr;
    };
    sigset_t blocked{};
    sigset_t before{};
    ::sigfillset(&blocked);
    // The application's crash handler must still run.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) ::sigdelset(&blocked, fault);
    ::pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread{};
    const bool started = ::pthread_create(&thread, nullptr, run, worker) == 0;
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (!started) delete worker;
    return started;
  }

  void serve(Worker& self) {
    on_worker = true;
    ::pthread_setname_np(::pthread_self(), "st5800-worker");
    std::unique_lock lock{mutex_, std::defer_lock};
    while (true) {
      std::exchange(self.work, nullptr)();
      if (this != current_) return;  // The work has forked, and this is the child.
      lock.lock();
      const auto place = idle_.insert(idle_.end(), &self);
      self.wake.wait_for(lock, longest_idle, [&] { return self.work || exit_.stop_requested(); });
      if (!self.work) {
        idle_.erase(place);
        break;
      }
      lock.unlock();
    }
    const std::optional<pthread_t> previous = std::exchange(last_ended_, ::pthread_self());
    --threads_;
    ended_.notify_all();
    lock.unlock();
    if (previous) ::pthread_join(*previous, nullptr);
  }

  void fire_last_early_exit() {
    std::unique_lock lock{mutex_};
    if (early_exits_.empty()) return;  // The handler is a parent's.
    const std::stop_source last = std::move(early_exits_.back());
    early_exits_.pop_back();
    lock.unlock();
    last.request_stop();
  }

  /// Also runs when the library is unloaded.
  void end() {
    exit_.request_stop();
    std::unique_lock lock{mutex_};
    for (Worker* worker : idle_) worker->wake.notify_one();
    ended_.wait_for(lock, longest_exit, [&] { return threads_ == (on_worker ? 1 : 0); });
    const std::optional<pthread_t> last = std::exchange(last_ended_, std::nullopt);
    lock.unlock();
    if (last) ::pthread_join(*last, nullptr);
  }

  static inline WorkerPool* current_ = nullptr;

  [[maybe_unused]] const WorkerPool* parents_;  // Left as it is, and not a leak.
  std::stop_source exit_;
  detail::ForkSafeMutex mutex_;
  std::vector<std::stop_source> early_exits_;  // One for each handler, in the same order.
  std::list<Worker*> idle_;
  int threads_ = 0;
  std::condition_variable_any ended_;
  std::optional<pthread_t> last_ended_;  // Each thread that ends joins the one before it.
};

}  // namespace

bool detail::workers::try_start(std::function<void()> work) {
  return WorkerPool::get().try_start(std::move(work));
}

std::stop_token detail::workers::exit_token() { return WorkerPool::get().exit_token(); }

std::stop_token detail::workers::early_exit_token() { return WorkerPool::get().early_exit_token(); }

std::uint64_t detail::workers::generation() noexcept { return forks; }

std::size_t detail::workers::descriptor_limit() noexcept {
  rlimit limit{.rlim_cur = 1024, .rlim_max = 1024};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<rlim_t>(limit.rlim_cur, 1 << 20);
}

}  // namespace st5800
