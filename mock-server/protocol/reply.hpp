#pragma once

#include "mock-server/protocol/call.hpp"
#include "mock-server/protocol/failure.hpp"

#include <string_view>

/// Replies as a cell writes them. Each function first skips what is unread of the request.
namespace st5800::mock {

/// Applies the faults that act on a reply's body.
void send_answer(Call& call, const Answer& answer);
/// `headers` are whole lines.
void send_failure(Call& call, const Failure& failure, std::string_view headers = {});
/// For a failure that comes before the handler, which the web server turns into its own 404.
void send_unhandled(Call& call, std::string_view message, std::string_view headers = {});
/// What a proxy in front of the cell might answer, for Effect::foreign_reply.
void send_foreign(Call& call, const Fault& fault);

/// The failure and the headers that a fault asks for.
Failure failure_of(const Fault& fault, Operation operation);
std::string headers_of(const Fault& fault);

std::string http_date(Timestamp time);
/// The status line, and the headers that every reply has.
std::string begin_head(const Hive& hive, Request& request, std::string_view status,
                       std::string_view server = "st5800-cell");

/// An ordinary HTTP reply, for what is not part of the protocol.
struct PlainReply {
  std::string status;  ///< The code and the reason.
  std::string_view content_type;
  std::string body;
  std::string_view headers{};  ///< Whole lines.
};
void send_plain(const Hive& hive, Request& request, Socket& socket, const PlainReply& reply);

/// The web server's page for a path that nothing serves.
PlainReply no_such_path(const Request& request);
/// A 403 that a browser shows, and that a client takes for the cell's own and reports.
PlainReply forbidden(std::string_view message);

}  // namespace st5800::mock
