#pragma once

/// Calls that return at once, and run on the library's threads. See docs/concurrency.md.

#include <st5800/client.hpp>
#include <st5800/export.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

namespace st5800 {

namespace detail::client {
class Dispatcher;
class Job;
}  // namespace detail::client

/// What every Future has, whatever its result.
class ST5800_API PendingCall {
 public:
  // A move is a copy, so that none is ever empty.
  PendingCall(const PendingCall&) = default;
  PendingCall& operator=(const PendingCall&) = default;

  /// Whether the call has ended. Its source or sink has been destroyed by then.
  bool ready() const;
  /// These throw `busy` inside a source, sink or progress callback, unless the call is ready().
  void wait() const;
  bool wait_for(std::chrono::nanoseconds longest) const;

  /// Ends the call soon with `cancelled`, unless it ends otherwise first. Its result tells which.
  /// If it has not begun, its source or sink is destroyed here and now.
  void cancel() const;

 protected:
  explicit PendingCall(std::shared_ptr<detail::client::Job> job) : job_{std::move(job)} {}
  ~PendingCall() = default;

  /// Waits, and throws what the call threw.
  void check() const;
  void when_ready(std::function<void(const PendingCall&)> callback) const;

 private:
  friend class AsyncClient;
  friend class detail::client::Job;

  std::shared_ptr<detail::client::Job> job_;
};

/// The result of a call that may not have ended yet. It is thread-safe, and its copies share the
/// call. Destroying them neither cancels the call nor waits for it.
template <typename Result>
class [[nodiscard]] Future : public PendingCall {
 public:
  /// Waits, and then returns or throws what the same call on a Client would.
  Result get() const {
    check();
    if constexpr (!std::is_void_v<Result>) return result_->value();
  }

  /// Has `callback` called once with this future when it is ready, on a thread of the library.
  /// What it throws comes out of AsyncClient::wait(). Once the AsyncClient is gone, it is called
  /// here and now instead. If the call has ended, this waits for room in the queue.
  void then(std::function<void(const Future&)> callback) const {
    when_ready([result = result_, callback = std::move(callback)](const PendingCall& call) {
      callback(Future{call, result});
    });
  }

 private:
  friend class AsyncClient;
  using Slot = std::optional<std::conditional_t<std::is_void_v<Result>, std::monostate, Result>>;

  Future(const PendingCall& call, std::shared_ptr<Slot> result)
      : PendingCall{call}, result_{std::move(result)} {}

  std::shared_ptr<Slot> result_;
};

struct AsyncOptions {
  /// Calls that run at once, from 1 to 6400. Each takes a thread, and the governor may let fewer
  /// through to a cell. Unset: 400, or an eighth of the process's limit on open files if less.
  std::optional<int> at_once{};
  /// Calls that may wait for their turn. Unset: as many as run at once.
  std::optional<int> queue{};
};

/// Makes a Client's calls without waiting for them. They start in order, and end in any.
///
/// Sources, sinks and callbacks run on the library's threads, so what they borrow must outlive the
/// call. A call waits for room if the queue is full, unless it is made from one of those threads.
/// Thread-safe. A forked child must make its own.
class ST5800_API AsyncClient {
 public:
  /// Throws invalid_argument for a bad option. No thread is started yet.
  explicit AsyncClient(const Client& client, const AsyncOptions& options = {});
  /// Waits for every call and callback. To end sooner, cancel() first. Inside a source, sink or
  /// progress callback, it cancels the calls before it waits. Inside one of its own calls or
  /// callbacks, it leaves the others to go on.
  ~AsyncClient();
  AsyncClient(const AsyncClient&) = delete;
  AsyncClient& operator=(const AsyncClient&) = delete;

  /// See Client for each of these.
  Future<Stored> store(Source source, Metadata metadata = {}, StoreOptions options = {});
  Future<SystemRecord> retrieve(const ObjectId& id, Sink sink, RetrieveOptions options = {});
  Future<void> retrieve(const SystemRecord& record, Sink sink, RetrieveOptions options = {});
  Future<Record> retrieve_metadata(const ObjectId& id, const Context& context = {});
  Future<void> remove(const ObjectId& id, const Context& context = {});

  /// Any other call, or several in a row: `work(client, context)`. It should pass that context on,
  /// which ends with the given one, or when the call is cancelled.
  template <typename Work,
            typename Result = std::invoke_result_t<Work&, const Client&, const Context&>>
  Future<Result> submit(Work work, const Context& context = {}) {
    auto result = std::make_shared<typename Future<Result>::Slot>();
    auto run = [result, kept = std::make_shared<Work>(std::move(work))](const Client& client,
                                                                        const Context& own) {
      if constexpr (std::is_void_v<Result>) {
        (*kept)(client, own);
      } else {
        result->emplace((*kept)(client, own));
      }
    };
    return {PendingCall{add(std::move(run), context)}, std::move(result)};
  }

  /// Waits until no call or callback is left. Then throws the first exception that a callback has
  /// let out since the last wait(). Throws invalid_argument from its own calls and callbacks.
  void wait();
  /// Cancels every call so far.
  void cancel();

 private:
  std::shared_ptr<detail::client::Job> add(std::function<void(const Client&, const Context&)> work,
                                           const Context& context);

  std::shared_ptr<detail::client::Dispatcher> dispatcher_;
};

}  // namespace st5800
