#include "sdk/client/exchange.hpp"

#include "sdk/support/threads/interruption.hpp"
#include "sdk/wire/reply.hpp"
#include "sdk/wire/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace st5800::detail::client {
namespace {

using namespace std::chrono_literals;
using transport::Ending;
using wire::Meaning;

constexpr int most_patience = 4;

std::optional<Failure> interruption(const Context& context) {
  if (!has_ended(context)) return std::nullopt;
  return context.stop.stop_requested()
             ? Failure::final(ErrorCode::cancelled, "the call was cancelled")
             : Failure::final(ErrorCode::deadline_exceeded, "the call's deadline passed");
}

Failure failure_of(const wire::Malformed& error) {
  if (dynamic_cast<const wire::Truncated*>(&error) == nullptr)
    return Failure::suspect(error.what());
  return Failure::passing(fmt::format("the reply was cut: {}", error.what()));
}

/// Where a cell has answered before, something else that answers is standing in for it. A page with
/// status 200 may be doing that from the start.
Failure not_a_cell(int status, std::string_view url, bool cell_known) {
  if (cell_known) {
    return Failure::passing(
        fmt::format("something other than the cell answered {} at {}", status, url));
  }
  return {status == 200 ? Failure::Outlook::may_pass : Failure::Outlook::final, ErrorCode::protocol,
          fmt::format("{} answered {} and does not seem to be a 5800; check the address and port",
                      url, status)};
}

Failure failure_of(Meaning meaning, int status, std::string_view url, bool cell_known) {
  switch (meaning) {
    case Meaning::not_ready:
      return Failure::passing(fmt::format("{} is not ready", url));
    case Meaning::no_such_object:
      return Failure::final(ErrorCode::not_found, "there is no such object");
    case Meaning::full:
      return Failure::final(ErrorCode::full, "the cell is full");
    case Meaning::corrupt:
      return Failure::final(ErrorCode::integrity, "the cell found its copy damaged");
    case Meaning::refused:
      return Failure::final(ErrorCode::rejected, "the cell refused it");
    case Meaning::not_a_cell:
      return not_a_cell(status, url, cell_known);
    case Meaning::turned_away:
      return Failure::final(
          ErrorCode::rejected,
          fmt::format("a proxy or web server at {} refused it with status {}", url, status));
    case Meaning::passing:
      break;
  }
  return Failure::passing(fmt::format("{} failed with status {}", url, status));
}

/// One attempt at an exchange.
class Attempt final : transport::Handler {
 public:
  Attempt(Session& session, const Exchange& exchange, const Context& context)
      : session_{session},
        exchange_{exchange},
        context_{context},
        view_{session.hive.view()},
        route_{route()} {}

  /// False if nothing was sent for want of descriptors, and fewer requests at once may cure that.
  bool run(RetryState& retry_state) {
    try {
      const bool was_sent = exchange(retry_state);
      report(was_sent ? std::nullopt : std::optional{ErrorCode::unavailable});
      return was_sent;
    } catch (const Failure& failure) {
      report(failure.code);
      throw;
    } catch (const std::exception&) {
      report(ErrorCode::io);
      throw;
    }
  }

 private:
  bool exchange(RetryState& retry_state) {
    if (!transfer(retry_state)) return false;
    try {
      if (!failure_) learn_descriptor();
      if (!failure_ && exchange_.decode) exchange_.decode(data_);
    } catch (const wire::Malformed& error) {
      failure_ = failure_of(error);
      failure_->maybe_done = true;
    }
    if (session_.logs(LogLevel::debug)) {
      session_.log(
          LogLevel::debug,
          fmt::format("{}{}: {} {}", route_.url, exchange_.request.target, reply_.status(),
                      failure_ ? failure_->cause + ' ' + failure_->detail.cell_message : ""));
    }
    if (failure_) fail();
    return true;
  }

  void report(std::optional<ErrorCode> error) {
    const auto began = std::exchange(began_, std::nullopt);
    if (!began) return;
    session_.report({.operation = exchange_.request.operation,
                     .address = route_.url,
                     .node = is_trusted() ? reply_.node() : "",
                     .bytes_sent = sent_.bytes,
                     .bytes_received = bytes_received_,
                     .time_queued = time_queued_,
                     .latency = std::chrono::steady_clock::now() - *began,
                     .error = error,
                     .http_status = reply_.status()});
  }

  /// The head of most errors quotes the caller's data unescaped, so nothing in it is trusted.
  bool is_trusted() const {
    return reply_.from_cell() && (reply_.status() == 200 || reply_.status() == 404);
  }

  const Route& route() const {
    if (!exchange_.cell) return session_.hive.entry();
    if (const HiveView::Cell* cell = view_->find(*exchange_.cell)) return *cell->route;
    throw Failure{Failure::Outlook::may_pass,
                  ErrorCode::unavailable,
                  describe_missing({*exchange_.cell}),
                  {.remedies = {Remedy::gone_cells}}};
  }

  /// The slot is held for this long only.
  bool transfer(RetryState& retry_state) {
    transport::Lease lease{route_.pool, context_};
    time_queued_ = lease.time_queued();
    session_.nanoseconds_queued += time_queued_.count();
    check(context_);
    if (!lease) {
      throw Failure::final(ErrorCode::busy,
                           "every connection to the cell is in use, and a call from inside a "
                           "source, sink or progress callback cannot wait for one");
    }
    ++session_.attempts;
    if (session_.options.on_attempt) began_ = std::chrono::steady_clock::now();
    // A busy node closes a connection after 2 s of idleness.
    const std::chrono::milliseconds reusable = exchange_.stores ? 1s : 1min;
    const bool fresh = std::exchange(retry_state.new_connection, false);
    send(lease.connect(session_.settings, fresh ? 0s : reusable), retry_state);

    if (result_.ending == Ending::no_descriptors && sent_.bytes == 0 && !sent_.whole) {
      lease.starved();
      if (!lease.alone()) return false;
    }
    if (result_.ending == Ending::no_reply && exchange_.reply_timeout) {
      retry_state.patience = std::min(2 * retry_state.patience, most_patience);
    }
    if (!failure_) failure_ = judge();
    const bool trusted = is_trusted();
    if (trusted) lease.answered_by(reply_.node());
    if (trusted && reply_.closes_connection() && !reply_.node().empty()) {
      lease.overloaded();
    } else if (!failure_ || (trusted && failure_->code == ErrorCode::not_found)) {
      lease.keep();
    }
    return true;
  }

  void send(transport::Connection& connection, const RetryState& retry_state) {
    const std::string no_version = exchange_.wants_descriptor ? wire::version_header({}) : "";
    const wire::Request& wanted = exchange_.request;
    const auto& [major, minor, agent] = wire::common_headers;
    const std::array headers{
        major, minor, agent,
        (exchange_.wants_descriptor ? no_version : view_->version_header).c_str(),
        wanted.header.c_str()};
    const Timeouts& timeouts = session_.options.timeouts;
    transport::Request request{
        .origin = route_.url,
        .target = wanted.target,
        .headers = std::span{headers}.first(headers.size() - (wanted.header.empty() ? 1 : 0)),
        .connect_timeout = timeouts.connect,
        .stall_timeout = timeouts.stall,
        .reply_timeout = exchange_.reply_timeout ? *exchange_.reply_timeout * retry_state.patience
                                                 : timeouts.stall};
    if (exchange_.upload) {
      unsent_body_ = *wanted.body;
      request.streamed_size = unsent_body_.size() + exchange_.upload_size;
    } else if (wanted.body) {
      request.body = *wanted.body;
    }
    result_ = connection.perform(request, *this, context_, sent_);
    session_.bytes_sent += sent_.bytes;
  }

  std::size_t read(std::span<char> buffer) override {
    if (unsent_body_.empty()) return exchange_.upload(buffer);
    const std::size_t count = unsent_body_.copy(buffer.data(), buffer.size());
    unsent_body_.remove_prefix(count);
    return count;
  }

  bool on_line(std::string_view line) override {
    // libcurl 8 also hands over a line that was cut. A lone CR would pass for the end of the head.
    if (line == "\r") return true;
    try {
      reply_.take_line(line);
    } catch (const wire::Malformed& error) {
      if (!reply_.complaint()) reject(error.what());
      return false;
    }
    return !reply_.hopeless();
  }

  bool on_body(std::string_view bytes) override {
    session_.bytes_received += bytes.size();
    bytes_received_ += bytes.size();
    const std::string_view data = reply_.take_body(bytes);
    data_bytes_ += data.size();
    if (data_bytes_ > exchange_.most_bytes) {
      reject(fmt::format("it is longer than {} bytes", exchange_.most_bytes));
    } else if (!exchange_.download) {
      data_ += data;
    } else if (!data.empty()) {
      exchange_.download(data);
    }
    return !failure_ && !reply_.hopeless();
  }

  void reject(const std::string& cause) {
    failure_ = Failure::suspect(cause);
    failure_->maybe_done = sent_.whole;
  }

  /// Nothing if the reply is a whole and successful one.
  std::optional<Failure> judge() const {
    const bool whole = result_.ending == Ending::finished && reply_.framed();
    // An error stands even if its reply is broken, since its own message may have broken it.
    // A 404 does not: only the rest of the reply tells a missing object from a starting node.
    const auto complaint = reply_.complaint();
    if (complaint && (complaint->status != 404 || whole || reply_.hopeless())) {
      auto [meaning, message] = wire::diagnose(*complaint, exchange_.request.bare_errors);
      Failure failure = failure_of(meaning, complaint->status, route_.url, !view_->cells.empty());
      if (complaint->status != 200) failure.detail.cell_message = std::move(message);
      failure.detail.http_status = complaint->status;
      if (complaint->status == 502 && view_->cells.empty()) {
        failure.note = "; a proxy must pass TCP through, since a cell's headers are not valid HTTP";
      }
      failure.retry_after = result_.retry_after;
      // A proxy may show its own page after it has passed the request on.
      const bool unsure = meaning == Meaning::passing || meaning == Meaning::not_a_cell;
      const bool crashed = complaint->status >= 500 && meaning == Meaning::refused;
      failure.maybe_done = sent_.whole && (unsure || crashed);
      return failure;
    }
    if (whole) return std::nullopt;
    Failure failure = transport_failure();
    failure.maybe_done = sent_.whole;
    return failure;
  }

  Failure transport_failure() const {
    const std::string cause =
        fmt::format("{}: {}", route_.url,
                    result_.ending == Ending::finished ? "the reply was cut" : result_.cause);
    switch (result_.ending) {
      case Ending::interrupted:
        return *interruption(context_);
      case Ending::no_descriptors: {
        Failure failure = Failure::passing(cause);
        failure.note = "; the fault is on this machine, so raise its limit with `ulimit -n`";
        return failure;
      }
      case Ending::no_ca_file:
        // One that has been read before has most likely met a shortage of descriptors.
        if (!view_->cells.empty()) return Failure::passing(cause);
        [[fallthrough]];
      case Ending::untrusted:
        return Failure::final(ErrorCode::rejected,
                              cause + "; check the host name, or give the file of the CA to trust");
      case Ending::not_http:
        return Failure::suspect(route_.url + " does not speak HTTP; check the address and port");
      case Ending::unresolved:
        // A name that has never worked is far more often misspelt than unlucky.
        if (view_->cells.empty()) return Failure::final(ErrorCode::unavailable, cause);
        [[fallthrough]];
      default: {
        Failure failure = Failure::passing(cause);
        if (view_->cells.empty()) {
          failure.note = "; check the address and port";
        } else if (route_.url != session_.hive.entry().url && sent_.bytes == 0 && !sent_.whole) {
          failure.note =
              "; behind a tunnel or proxy, map the address that each cell gives for itself";
          failure.detail.remedies = {Remedy::address_map};
        }
        return failure;
      }
    }
  }

  void learn_descriptor() const {
    if (!reply_.descriptor().empty()) {
      session_.hive.update(wire::read_descriptor(reply_.descriptor()), number_,
                           exchange_.wants_descriptor);
    }
  }

  /// Whether a "no such object" came from where the object's cell no longer is.
  bool misrouted() const {
    if (reply_.status() != 404 || !exchange_.cell) return false;
    try {
      learn_descriptor();
    } catch (const wire::Malformed&) {
      return true;
    }
    const auto view = session_.hive.view();
    const HiveView::Cell* cell = view->find(*exchange_.cell);
    return cell == nullptr || cell->route->url != route_.url;
  }

  [[noreturn]] void fail() {
    if (failure_->code == ErrorCode::not_found && misrouted()) {
      failure_ = Failure::passing("the object's cell has moved");
    }
    ErrorDetail& detail = failure_->detail;
    detail.node = reply_.node();
    if (detail.http_status == 0) {
      detail.http_status = reply_.status();
      detail.transport_error = result_.curl_code;
      detail.os_error = result_.os_error;
    }
    throw Failure{std::move(*failure_)};
  }

  Session& session_;
  const Exchange& exchange_;
  const Context& context_;
  std::shared_ptr<const HiveView> view_;  // Keeps the route alive.
  const Route& route_;
  std::uint64_t number_ = session_.hive.number_request();

  std::chrono::nanoseconds time_queued_{};
  std::optional<std::chrono::steady_clock::time_point> began_;  // Set if it is to be reported.
  std::uint64_t bytes_received_ = 0;
  std::string_view unsent_body_;
  transport::Sent sent_;
  transport::Result result_;
  wire::Reply reply_;
  std::uint64_t data_bytes_ = 0;
  std::string data_;
  std::optional<Failure> failure_;
};

}  // namespace

void perform(Session& session, const Exchange& exchange, const Context& context,
             RetryState& retry_state) {
  while (!Attempt{session, exchange, context}.run(retry_state)) check(context);
}

void check(const Context& context) {
  if (auto failure = interruption(context)) throw Failure{std::move(*failure)};
}

}  // namespace st5800::detail::client
