#include "sdk/client/async/dispatcher.hpp"

#include "sdk/client/call.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/threads/fork_guard.hpp"
#include "sdk/support/threads/interruption.hpp"
#include "sdk/support/threads/workers.hpp"

#include <algorithm>
#include <utility>

namespace st5800::detail::client {
namespace {

constexpr int usual_at_once = 400;
constexpr int most_calls_at_once = 6400;
constexpr std::chrono::seconds patience_at_exit{2};
constexpr std::chrono::seconds time_to_cancel{1};

/// The dispatchers whose jobs this thread is in, innermost first.
struct Serving {
  explicit Serving(const Dispatcher* served) : dispatcher{served} { innermost = this; }
  ~Serving() { innermost = outer; }
  Serving(const Serving&) = delete;
  Serving& operator=(const Serving&) = delete;

  static inline thread_local const Serving* innermost = nullptr;

  const Dispatcher* dispatcher;
  const Serving* outer = innermost;
};

std::size_t calls_at_once(const AsyncOptions& options) {
  // A call takes three descriptors and perhaps a file, and one in the queue may have a file too.
  if (!options.at_once) {
    return std::clamp<std::size_t>(workers::descriptor_limit() / 8, 1, usual_at_once);
  }
  if (*options.at_once >= 1 && *options.at_once <= most_calls_at_once) return *options.at_once;
  refuse("at_once is {}, and must be from 1 to {}", *options.at_once, most_calls_at_once);
}

std::size_t queue_size(const AsyncOptions& options) {
  if (options.queue.value_or(0) < 0) refuse("queue is {}, and must be 0 or more", *options.queue);
  return options.queue ? *options.queue : calls_at_once(options);
}

void refuse_to_wait_in_a_stream() {
  if (Call::may_wait()) return;
  throw Error{ErrorCode::busy,
              "a source, sink or progress callback cannot wait for an asynchronous call, which may "
              "need its connection"};
}

}  // namespace

Job::Job(std::shared_ptr<Dispatcher> dispatcher, Work work, const Context& context)
    : dispatcher_{std::move(dispatcher)},
      work_{std::move(work)},
      context_{stop_.get_token(), context.deadline} {}

bool Job::is_ready() const {
  const auto lock = dispatcher_->lock();
  return state_ == State::ready;
}

bool Job::wait(std::optional<std::chrono::steady_clock::time_point> until) {
  auto lock = dispatcher_->lock();
  const auto is_ready = [&] { return state_ == State::ready; };
  if (is_ready()) return true;
  refuse_to_wait_in_a_stream();
  // Every running job may be waiting like this one, so the queue might never move.
  if (state_ == State::queued && Serving::innermost != nullptr &&
      !dispatcher_->start(shared_from_this())) {
    dispatcher_->mark_running(*this);
    dispatcher_->run(lock, *this);
    dispatcher_->start_queued(lock);
  }
  if (const auto deadline = context_.deadline; deadline && (!until || *deadline < *until)) {
    became_ready_.wait_until(lock, *deadline, is_ready);
    dispatcher_->end_if_queued(lock, shared_from_this());
  }
  if (until) return became_ready_.wait_until(lock, *until, is_ready);
  became_ready_.wait(lock, is_ready);
  return true;
}

void Job::cancel() {
  if (dispatcher_->is_parents()) return;
  stop_.request_stop();
  std::unique_lock lock{dispatcher_->mutex_};
  dispatcher_->end_if_queued(lock, shared_from_this());
}

void Job::when_ready(Callback callback) {
  auto lock = dispatcher_->lock();
  if (state_ != State::ready) return callbacks_.push_back(std::move(callback));
  if (Call::may_wait()) dispatcher_->wait_for_room(lock, {});
  if (!dispatcher_->client_) {
    lock.unlock();
    return call(callback);
  }
  dispatcher_->enqueue(lock, late_call({std::move(callback)}));
}

std::shared_ptr<Job> Job::late_call(std::vector<Callback> callbacks) {
  auto late = std::make_shared<Job>(dispatcher_, nullptr, Context{});
  for (Callback& callback : callbacks) {
    late->callbacks_.emplace_back([self = shared_from_this(), callback = std::move(callback)](
                                      const PendingCall& /*late*/) { self->call(callback); });
  }
  return late;
}

void Job::perform(const Client& client) noexcept {
  try {
    const Work work = std::exchange(work_, nullptr);
    if (!work) return;
    if (has_ended(context_)) {
      throw Error{
          context_.stop.stop_requested() ? ErrorCode::cancelled : ErrorCode::deadline_exceeded,
          "the call was ended before it began"};
    }
    work(client, context_);
  } catch (...) {
    thrown_ = std::current_exception();
  }
}

void Job::rethrow() const {
  if (thrown_) std::rethrow_exception(thrown_);
}

Dispatcher::Dispatcher(const Client& client, const AsyncOptions& options)
    : client_{std::make_unique<Client>(client)},
      at_once_{calls_at_once(options)},
      queue_size_{queue_size(options)},
      generation_{workers::generation()} {
  const auto finish = [this] { finish_at_exit(); };
  const std::stop_token early = workers::early_exit_token();
  const ForkGuard guard;  // All threads share the tokens' locks.
  on_early_exit_.emplace(early, finish);
  on_exit_.emplace(workers::exit_token(), finish);
}

Dispatcher::~Dispatcher() {
  const ForkGuard guard;
  on_exit_.reset();
  on_early_exit_.reset();
}

bool Dispatcher::is_parents() const noexcept { return generation_ != workers::generation(); }

bool Dispatcher::is_serving() const noexcept {
  for (const Serving* each = Serving::innermost; each != nullptr; each = each->outer) {
    if (each->dispatcher == this) return true;
  }
  return false;
}

Dispatcher::Lock Dispatcher::lock() const {
  if (is_parents()) {
    refuse("an AsyncClient and its calls stay with the parent of a fork; make a new one here");
  }
  return Lock{mutex_};
}

std::shared_ptr<Job> Dispatcher::add(Job::Work work, const Context& context) {
  auto job = std::make_shared<Job>(shared_from_this(), std::move(work), context);
  {
    Lock held = lock();
    wait_for_room(held, context);
    // A callback that keeps making calls must not hold up the exit, or close().
    if (context.stop.stop_requested() || (Serving::innermost != nullptr && is_given_up_)) {
      job->stop_.request_stop();
    }
    enqueue(held, job);
  }
  // Weak, since the callback may run while the job is being destroyed.
  job->on_stop_.emplace(context.stop, [weak = std::weak_ptr{job}] {
    if (const auto alive = weak.lock()) alive->cancel();
  });
  return job;
}

void Dispatcher::wait_for_room(Lock& lock, const Context& context) {
  const auto has_room = [&] { return queued_.size() + running_.size() < at_once_ + queue_size_; };
  // The room that a job waits for may be its own.
  if (has_room() || Serving::innermost != nullptr) return;
  refuse_to_wait_in_a_stream();
  if (context.deadline) {
    has_room_.wait_until(lock, context.stop, *context.deadline, has_room);
  } else {
    has_room_.wait(lock, context.stop, has_room);
  }
}

void Dispatcher::enqueue(Lock& lock, const std::shared_ptr<Job>& job) {
  job->place_ = queued_.insert(queued_.end(), job);
  end_if_queued(lock, job);
  start_queued(lock);
}

void Dispatcher::start_queued(Lock& lock) {
  while (!queued_.empty() && running_.size() < at_once_) {
    const std::shared_ptr<Job> first = queued_.front();
    if (start(first)) continue;
    if (!running_.empty()) return;
    // With no thread to be had, the caller's must do.
    mark_running(*first);
    serve(lock, first);
  }
}

/// A call whose context has ended need not wait its turn, though its callbacks do.
void Dispatcher::end_if_queued(Lock& lock, const std::shared_ptr<Job>& job) {
  if (job->state_ != Job::State::queued || !job->work_ || !has_ended(job->context_)) return;
  mark_running(*job);
  std::vector<Job::Callback> callbacks;
  {
    const Serving here{this};  // The work may own the AsyncClient.
    callbacks = perform(lock, *job);
  }
  if (!callbacks.empty()) {
    const auto late = job->late_call(std::move(callbacks));
    late->place_ = queued_.insert(queued_.end(), late);
  }
  retire(*job);
  start_queued(lock);
}

void Dispatcher::mark_running(Job& job) {
  job.state_ = Job::State::running;
  running_.splice(running_.end(), queued_, job.place_);
}

bool Dispatcher::start(const std::shared_ptr<Job>& job) {
  const bool started = workers::try_start([self = shared_from_this(), job] {
    Lock lock{self->mutex_};
    self->serve(lock, job);
  });
  if (started) mark_running(*job);
  return started;
}

/// Runs a job, and then others while there is room for them.
void Dispatcher::serve(Lock& lock, std::shared_ptr<Job> job) {
  while (true) {
    run(lock, *job);
    if (queued_.empty() || running_.size() >= at_once_) return;
    job = queued_.front();
    mark_running(*job);
  }
}

/// Returns the callbacks. Whatever is the application's is called and destroyed without the lock.
std::vector<Job::Callback> Dispatcher::perform(Lock& lock, Job& job) {
  lock.unlock();
  job.perform(*client_);
  lock.lock();
  job.state_ = Job::State::ready;
  job.became_ready_.notify_all();
  return std::move(job.callbacks_);
}

void Dispatcher::run(Lock& lock, Job& job) {
  const Serving here{this};
  std::vector<Job::Callback> callbacks = perform(lock, job);
  lock.unlock();
  std::exception_ptr thrown;
  for (const Job::Callback& callback : callbacks) {
    try {
      job.call(callback);
    } catch (...) {
      if (!thrown) thrown = std::current_exception();
    }
  }
  callbacks.clear();

  lock.lock();
  if (!thrown_) thrown_ = std::move(thrown);
  retire(job);
}

void Dispatcher::retire(Job& job) {
  running_.erase(job.place_);
  ++retired_;
  has_room_.notify_one();
  if (is_idle()) became_idle_.notify_all();
}

/// The AsyncClient may be a global, whose destructor would come too late to use OpenSSL, or a
/// local, whose destructor will never come. So the calls so far get their time, for as long as they
/// get on, and before the static objects that they may borrow are destroyed. Those objects'
/// destructors may make more calls, so this runs again when the pool ends.
void Dispatcher::finish_at_exit() {
  if (is_parents()) return;
  std::shared_ptr<Dispatcher> self;  // Or the last job could take it along.
  Lock held{mutex_};
  if (is_idle()) return;
  self = shared_from_this();
  const std::uint64_t all = is_given_up_ ? 0 : retired_ + running_.size() + queued_.size();
  for (std::optional<std::uint64_t> before; retired_ < all && before != retired_;) {
    before = retired_;
    became_idle_.wait_for(held, patience_at_exit, [this] { return is_idle(); });
  }
  held.unlock();
  give_up();
  held.lock();
  is_given_up_ = !became_idle_.wait_for(held, time_to_cancel, [this] { return is_idle(); });
}

/// Cancels the calls so far, and those that their callbacks make.
void Dispatcher::give_up() {
  {
    const Lock held{mutex_};
    is_given_up_ = true;
  }
  cancel();
}

void Dispatcher::wait() {
  Lock held = lock();
  if (is_serving()) refuse("a call or callback cannot wait for all those of its own AsyncClient");
  if (!is_idle()) refuse_to_wait_in_a_stream();
  became_idle_.wait(held, [this] { return is_idle(); });
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

void Dispatcher::cancel() {
  if (is_parents()) return;
  std::vector<std::shared_ptr<Job>> jobs;
  {
    const Lock held{mutex_};
    // The queued first, or they would start in place of the running.
    jobs.assign(queued_.begin(), queued_.end());
    jobs.insert(jobs.end(), running_.begin(), running_.end());
  }
  for (const auto& job : jobs) job->stop_.request_stop();
  for (const auto& job : jobs) job->cancel();
}

void Dispatcher::close() noexcept {
  if (is_parents() || is_serving()) return;
  // The calls may be waiting for the slot that this thread holds.
  if (!Call::may_wait()) give_up();
  std::unique_ptr<const Client> last;
  Lock held{mutex_};
  became_idle_.wait(held, [this] { return is_idle(); });
  last.swap(client_);
  has_room_.notify_all();  // No job will retire to wake those that wait in then().
}

}  // namespace st5800::detail::client
