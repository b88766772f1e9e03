#pragma once

#include "mock-server/net/socket.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace st5800::mock {

enum class BodyEnd {
  whole,
  closed,  ///< The client closed its side in the ordinary way before the end.
  broken,  ///< By a reset, a stall or bad framing.
};

/// A request whose head has been read. Its handler writes the reply to the socket itself, since a
/// cell's replies are not valid HTTP.
class Request {
 public:
  using Receiver = std::function<void(std::string_view)>;

  virtual ~Request() = default;

  virtual const std::string& method() const = 0;
  /// Decoded.
  virtual const std::string& path() const = 0;
  /// The path and any query, as they were sent.
  virtual const std::string& target() const = 0;
  virtual const std::string& version() const = 0;
  /// Of the URL, decoded.
  virtual std::optional<std::string> parameter(const std::string& name) const = 0;
  virtual std::optional<std::string> header(const std::string& name) const = 0;
  virtual bool chunked() const = 0;

  /// Passes the body to `receive`, piece by piece. Call it at most once. If `receive` throws, the
  /// rest is skipped and the exception then passes on.
  virtual BodyEnd read_body(const Receiver& receive) = 0;
  /// Skips the body if it is unread. False if another request cannot follow: the client said so,
  /// or the body was broken or too long to skip.
  virtual bool finish() = 0;
  /// Makes finish() false.
  virtual void be_last() = 0;

  /// What its handler tells the request log and the metrics.
  struct Note {
    std::string_view operation = "other";  ///< A literal.
    std::string object{};                  ///< An OID, or a path in a view.
    int status = 0;                        ///< 0 until there is a reply.
  };
  Note note;
};

/// Passes each request on `socket` to `handle`, until the connection ends. A malformed or endless
/// head is refused here. Disconnect may come from here or pass through from `handle`.
void serve_requests(Socket& socket, const std::function<void(Request&)>& handle);

}  // namespace st5800::mock
