#pragma once

#include "sdk/client/exchange.hpp"
#include "sdk/model/schema_miss.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/threads/task.hpp"

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace st5800::detail::client {

/// One call of the public API: its context, its name for errors, and the retry loop that all its
/// requests pass through. The functions marked "in an attempt" throw Failure, and belong inside
/// retry(). The others throw Error.
class Call {
 public:
  /// `action` completes "cannot ...". The other arguments must outlive the call.
  Call(Session& session, std::string action, const Context& context)
      : session_{session}, action_{std::move(action)}, context_{context} {}

  Session& session() const noexcept { return session_; }
  const Context& context() const noexcept { return context_; }

  /// Runs `attempt` until it ends without a Failure, or the failure is final, or time is up.
  /// The attempt itself must see to it that a repeat is safe. `explain` may amend the last failure.
  void retry(const std::function<void()>& attempt,
             const std::function<void(Failure& last)>& explain = {});

  /// Throws if the context has ended.
  void check_context() {
    retry([] {});
  }

  /// `work` as a part of this call, with a retry loop of its own. It is not started.
  std::unique_ptr<Task> part(std::function<void(Call&)> work) const;
  /// False inside a source or sink, where the thread holds a slot that others may be waiting for.
  static bool may_wait() noexcept { return !transport::Lease::is_held(); }
  /// Starts a part, unless this thread could not wait for it.
  static bool start(Task& part) { return may_wait() && part.start(); }
  /// Whether a part that failed before it was needed is to be done again. It has spent its time to
  /// retry while nobody was waiting, and the outage may be over.
  bool is_worth_repeating(const std::exception_ptr& failure) const;
  /// Runs `count` parts, `most` at once. Throws the error of the first in order that fails.
  void at_once(std::size_t count, std::size_t most,
               const std::function<void(Call&, std::size_t index)>& work) const;

  /// Counts and logs that the call is trying again, and moves it to a new connection.
  void note_retry(int attempts, std::string_view cause);

  /// Sleeps, though not past the deadline or a stop.
  void pause(Clock::Duration duration) const;

  /// In an attempt: makes one request.
  void send(const Exchange& exchange);
  /// In an attempt: notes how far it got. Getting further than before renews the time to retry.
  void reached(std::uint64_t progress) { schedule_->reached(progress); }
  /// In an attempt: fetch and keep the schema, or the hive's descriptor.
  Schema fetch_schema();
  void fetch_descriptor();
  /// In an attempt: whether the hive lists this cell, asking again before it says no.
  bool is_listed(CellId cell);

  /// The schema, fetched on a client's first call. That also makes the hive known.
  Schema schema();

  /// Returns `use(schema)`, trying again with a fresh schema if the kept one lacks a field.
  template <typename Use>
  auto with_schema(Use use) {
    while (true) {
      const Schema current = schema();
      try {
        return use(current);
      } catch (const Error& error) {
        const bool miss = dynamic_cast<const SchemaMiss*>(&error) != nullptr;
        if (!miss || schema_is_fresh_) fail(error.code(), error.what(), error.detail());
      }
      retry([&] { fetch_schema(); });
    }
  }

  /// Whether the hive has this cell, asking again before it says no.
  bool has_cell(CellId cell);
  /// Throws unless `id` can name a record in this hive.
  void check_record(const ObjectId& id);

  /// Throws "cannot ACTION: CAUSE".
  [[noreturn]] void fail(ErrorCode code, std::string_view cause, ErrorDetail detail = {}) const;

 private:
  void look_for_moved_cell(CellId cell);
  void require_hive() const;

  Session& session_;
  std::string action_;
  const Context& context_;
  std::optional<policy::RetrySchedule> schedule_;
  RetryState retry_state_;
  bool schema_is_fresh_ = false;
};

}  // namespace st5800::detail::client
