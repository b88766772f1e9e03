#include "sdk/client/call.hpp"

#include "sdk/support/text/text.hpp"
#include "sdk/support/threads/interruption.hpp"

#include <algorithm>
#include <deque>
#include <thread>

namespace st5800::detail::client {
namespace {

constexpr int most_suspect_replies = 3;
constexpr std::chrono::seconds longest_wait_for_schema{1};

/// The start of the cell's words, on one line, for a message.
std::string excerpt(std::string_view cell_message) {
  constexpr std::size_t longest = 400;
  const std::u32string characters = decode_utf8(cell_message).value_or(U"");
  std::string text;
  for (const char32_t c : characters.substr(0, longest)) {
    append_utf8(text, c < 0x20 || (c >= 0x7f && c < 0xa0) ? U' ' : c);
  }
  return characters.size() > longest ? text + "..." : text;
}

std::string describe(const Failure& last, Clock::Duration tried_for) {
  std::string cause = last.cause;
  if (last.code != ErrorCode::not_found && !last.detail.cell_message.empty()) {
    cause += fmt::format(" ({})", excerpt(last.detail.cell_message));
  }
  if (last.outlook != Failure::Outlook::final && last.retry_after.count() > 0) {
    cause += fmt::format("; it asks for {} s before the next try", last.retry_after.count());
  }
  if (last.code != ErrorCode::unavailable) return cause;
  return fmt::format("the cell is unavailable after {} attempt{} in {:.0f} s; last cause: {}",
                     last.detail.attempts, last.detail.attempts == 1 ? "" : "s",
                     std::chrono::duration<double>{tried_for}.count(), cause);
}

}  // namespace

void Call::retry(const std::function<void()>& attempt,
                 const std::function<void(Failure&)>& explain) {
  const Clock& clock = *session_.options.clock;
  schedule_.emplace(session_.options.retry_for, session_.random);
  const Clock::TimePoint start = clock.now();
  int suspect_replies = 0;
  for (int attempts = 1;; ++attempts) {
    const Clock::TimePoint began = attempts == 1 ? start : clock.now();
    try {
      check(context_);
      attempt();
      return;
    } catch (Failure& failure) {
      if (failure.outlook == Failure::Outlook::suspect) ++suspect_replies;
      const bool may_pass =
          failure.outlook != Failure::Outlook::final && suspect_replies < most_suspect_replies;
      const auto wait = may_pass ? schedule_->after_failure(began, clock.now(), failure.retry_after)
                                 : std::nullopt;
      if (!wait) {
        failure.detail.attempts = attempts;
        const std::string cause = describe(failure, clock.now() - start);
        if (explain) explain(failure);
        fail(failure.code, cause + failure.note, std::move(failure.detail));
      }
      note_retry(attempts, failure.cause);
      pause(*wait);
    }
  }
}

std::unique_ptr<Task> Call::part(std::function<void(Call&)> work) const {
  return std::make_unique<Task>(context_, [this, work = std::move(work)](const Context& context) {
    Call call{session_, action_, context};
    work(call);
  });
}

bool Call::is_worth_repeating(const std::exception_ptr& failure) const {
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    return error.code() == ErrorCode::unavailable && session_.options.retry_for.count() > 0;
  }
}

void Call::at_once(std::size_t count, std::size_t most,
                   const std::function<void(Call&, std::size_t)>& work) const {
  std::deque<std::unique_ptr<Task>> parts;
  for (std::size_t next = 0; next < count || !parts.empty(); parts.pop_front()) {
    for (; next < count && parts.size() < most; ++next) {
      parts.push_back(part([&work, next](Call& call) { work(call, next); }));
      if (parts.size() > 1) start(*parts.back());  // This thread does the first.
    }
    parts.front()->wait();
  }
}

void Call::note_retry(int attempts, std::string_view cause) {
  ++session_.retries;
  session_.log(LogLevel::warning,
               fmt::format("attempt {} to {} failed, retrying: {}", attempts, action_, cause));
  retry_state_.new_connection = true;
}

void Call::pause(Clock::Duration duration) const {
  if (context_.deadline) {
    duration = std::min(duration, *context_.deadline - std::chrono::steady_clock::now());
  }
  if (duration > Clock::Duration{}) session_.options.clock->sleep_for(duration, context_.stop);
}

bool Call::is_listed(CellId cell) {
  // A cell that comes back need not change the descriptor's version.
  if (session_.hive.view()->find(cell) != nullptr) return true;
  fetch_descriptor();
  return session_.hive.view()->find(cell) != nullptr;
}

void Call::send(const Exchange& exchange) {
  if (exchange.cell) is_listed(*exchange.cell);  // If it is not, perform() says so.
  try {
    perform(session_, exchange, context_, retry_state_);
  } catch (const Failure& failure) {
    const bool unreachable = failure.code == ErrorCode::unavailable && !failure.maybe_done &&
                             failure.detail.transport_error != 0;
    if (unreachable && exchange.cell) look_for_moved_cell(*exchange.cell);
    throw;
  }
}

/// A cell that has changed its address cannot tell us so itself.
void Call::look_for_moved_cell(CellId cell) {
  const auto view = session_.hive.view();
  const HiveView::Cell* known = view->find(cell);
  if (known != nullptr && known->route->url == session_.hive.entry().url) return;
  try {
    fetch_descriptor();
  } catch (const Failure&) {
    return;  // The failure to report is the one that led here.
  }
}

Schema Call::fetch_schema() {
  Schema schema;
  send({.request = wire::schema_request(),
        .wants_descriptor = true,
        .decode = [&](std::string_view data) { schema = wire::read_schema(data); }});
  require_hive();
  session_.cache_schema(schema);
  schema_is_fresh_ = true;
  return schema;
}

void Call::fetch_descriptor() try {
  send({.request = wire::date_request(), .wants_descriptor = true});
  require_hive();
} catch (Failure& failure) {
  failure.maybe_done = false;  // The store or delete that it came before was not sent.
  throw;
}

/// A node that cannot get the descriptor sends none. Going on without it would make the objects of
/// other cells seem not to exist.
void Call::require_hive() const {
  if (session_.hive.view()->cells.empty()) {
    throw Failure::passing(session_.hive.entry().url + " does not say which cells its hive has");
  }
}

Schema Call::schema() {
  std::optional<Schema> schema = session_.cached_schema();
  if (schema) return *schema;
  // Hundreds of a new client's calls may begin together, and one reply will do for them all. The
  // others poll, since a condition would not survive a fork, and they wait out no outage this way.
  const auto give_up = std::chrono::steady_clock::now() + longest_wait_for_schema;
  while (session_.is_fetching_schema.exchange(true) && std::chrono::steady_clock::now() < give_up &&
         !has_ended(context_) && !session_.cached_schema()) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  const auto lower = [](std::atomic<bool>* flag) { *flag = false; };
  const std::unique_ptr<std::atomic<bool>, decltype(lower)> fetching{&session_.is_fetching_schema};
  schema = session_.cached_schema();
  if (!schema) retry([&] { schema = fetch_schema(); });
  return *schema;
}

bool Call::has_cell(CellId cell) {
  if (session_.hive.view()->find(cell) != nullptr) return true;
  schema();
  if (!schema_is_fresh_) retry([&] { fetch_descriptor(); });
  return session_.hive.view()->find(cell) != nullptr;
}

void Call::check_record(const ObjectId& id) {
  // Deleting bare data would pull it from under the records that share it.
  if (!id.is_record()) {
    fail(ErrorCode::invalid_argument,
         "it is not the OID of a record, as stores and queries return");
  }
  // Not missing(), since another thread may have found the cell again by now.
  if (!has_cell(id.cell()) && !session_.hive.known().contains(id.cell())) {
    fail(ErrorCode::not_found,
         fmt::format("there is no such object here: it is from cell {}, which this hive does not "
                     "list, being disabled, gone, or part of another",
                     id.cell()));
  }
}

void Call::fail(ErrorCode code, std::string_view cause, ErrorDetail detail) const {
  throw Error{code, fmt::format("cannot {}: {}", action_, cause), std::move(detail)};
}

}  // namespace st5800::detail::client
