#include "sdk/support/threads/task.hpp"

#include "sdk/support/threads/fork_guard.hpp"
#include "sdk/support/threads/heartbeat.hpp"
#include "sdk/support/threads/workers.hpp"

#include <st5800/error.hpp>

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

namespace st5800 {
namespace {

std::atomic<std::size_t> tasks_on_threads = 0;

[[maybe_unused]] const int none_in_child =
    ::pthread_atfork(nullptr, nullptr, [] { tasks_on_threads = 0; });

}  // namespace

/// In a forked child, the thread that is gone keeps its share of this, so it is never destroyed.
struct detail::Task::State {
  bool is_parents() const noexcept { return started_in && *started_in != workers::generation(); }

  /// The stop callbacks of a thread that is gone must not run.
  void cancel() const {
    if (!is_parents()) stop.request_stop();
  }

  void run() {
    current = this;
    try {
      work(context);
    } catch (...) {
      thrown = std::current_exception();
    }
    current = nullptr;
    --tasks_on_threads;
    const std::lock_guard lock{mutex};
    ended = true;
    changed.notify_one();
  }

  /// Runs steps until the work has ended.
  void serve() {
    std::unique_lock lock{mutex};
    while (true) {
      Heartbeat::wait(lock, Heartbeat::Time::max(), [&](Heartbeat::Time time) {
        return changed.wait_until(lock, time, [&] { return ended || !steps.empty(); });
      });
      if (steps.empty()) return;
      std::function<void()> step = std::move(steps.front());
      steps.pop_front();
      lock.unlock();
      on_owner(std::move(step));
      if (is_parents()) return;
      lock.lock();
    }
  }

  [[gnu::visibility("hidden")]] static inline thread_local State* current = nullptr;

  Work work;
  Context context;
  std::stop_source stop{std::nostopstate};
  std::optional<std::uint64_t> started_in;  // The generation, once it is on a thread.
  std::optional<std::stop_callback<std::function<void()>>> on_stop;
  std::stop_token exit;
  std::optional<std::stop_callback<std::function<void()>>> on_exit;

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> steps;
  std::atomic<bool> ended = false;
  std::exception_ptr thrown;
};

detail::Task::Task(const Context& context, Work work) : state_{std::make_shared<State>()} {
  state_->work = std::move(work);
  state_->context = context;
}

detail::Task::~Task() {
  if (!state_->started_in || state_->is_parents()) return;
  state_->cancel();
  for (bool served = false; !served;) {
    try {
      state_->serve();
      served = true;
    } catch (...) {
      continue;  // The owner has what it came for, or an exception of its own.
    }
  }
  // The thread may still hold the state, and must not be the one to destroy these.
  state_->work = nullptr;
  state_->thrown = nullptr;
  const ForkGuard guard;
  state_->on_exit.reset();
}

std::size_t detail::Task::most_at_once() noexcept {
  return std::min<std::size_t>(1024, workers::descriptor_limit() / 4 / 3);
}

bool detail::Task::start() {
  if (++tasks_on_threads > most_at_once()) {
    --tasks_on_threads;
    return false;
  }
  State& state = *state_;
  state.stop = {};
  state.started_in = workers::generation();
  const std::stop_token owners = std::exchange(state.context.stop, state.stop.get_token());
  state.on_stop.emplace(owners, [&state] { state.cancel(); });
  if (workers::try_start([shared = state_] { shared->run(); })) return true;

  --tasks_on_threads;
  state.on_stop.reset();
  state.started_in.reset();
  state.context.stop = owners;
  return false;
}

void detail::Task::give_up_at_exit() {
  State& state = *state_;
  state.exit = workers::exit_token();
  const ForkGuard guard;  // All threads share the token's lock.
  state.on_exit.emplace(state.exit, [&state] { state.cancel(); });
}

bool detail::Task::has_ended() const noexcept { return state_->ended || is_lost(); }

bool detail::Task::is_lost() const noexcept {
  return state_->is_parents() || state_->exit.stop_requested();
}

void detail::Task::wait() {
  if (!state_->started_in) return state_->work(state_->context);
  if (!is_lost()) state_->serve();
  if (is_lost()) {
    throw Error{ErrorCode::cancelled, "the call was cut off by a fork, or by the process's exit"};
  }
  if (state_->thrown) std::rethrow_exception(state_->thrown);
}

void detail::Task::on_owner(std::function<void()> step) {
  State* const state = State::current;
  if (state == nullptr) return step();
  const std::lock_guard lock{state->mutex};
  state->steps.push_back(std::move(step));
  state->changed.notify_one();
}

}  // namespace st5800
