#pragma once

#include "sdk/support/files/file.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace st5800::test {

using HttpFields = std::vector<std::pair<std::string, std::string>>;

/// A request or reply, read as leniently as a cell's replies need.
struct HttpMessage {
  /// The request line or status line. A cell's error message in it can span several lines.
  std::string start;
  HttpFields headers;
  std::string body;  ///< Without chunk framing. As much as arrived.
  HttpFields trailers;
  bool complete = false;  ///< Its framing reached its end.

  /// Of a reply. 0 and empty if no head arrived.
  int status() const;
  std::string reason() const;
  /// Names ignore case.
  std::optional<std::string> header(std::string_view name) const;
  std::optional<std::string> trailer(std::string_view name) const;
  /// The two parts of a reply's body: the hive's descriptor, if there is one, and the rest.
  std::string descriptor() const;
  std::string content() const;
};

/// Reads the message at the front of `bytes`, which may be cut anywhere, and removes it.
HttpMessage take_http(std::string_view& bytes);
HttpMessage parse_http(std::string_view bytes);

/// A request of protocol 1.1, from a client that reads trailers. It is a POST if it has a body.
/// `headers` are whole lines.
std::string http_request(std::string_view target, std::optional<std::string_view> body = {},
                         std::string_view headers = {});

/// A TCP connection that sends bytes as they are. A read that waits a minute throws.
class RawConnection {
 public:
  /// `address` is `IPV4:PORT`. Throws an Error, with the errno value, if it cannot connect.
  explicit RawConnection(const std::string& address);

  /// False if the peer has gone.
  bool send(std::string_view bytes);
  /// Ends this side in the ordinary way. Replies can still be read.
  void finish_sending();
  /// Makes the close of this connection a reset.
  void reset_on_close();

  /// The next reply, or as much of it as came before the connection ended.
  HttpMessage read_reply();
  HttpMessage exchange(std::string_view request);
  /// What arrives next, or what read_reply() left. Empty at the end.
  std::string read_some();
  /// True once a read has met a reset.
  bool was_reset() const noexcept { return reset_; }

  int descriptor() const noexcept { return socket_.descriptor(); }

 private:
  detail::File socket_;
  std::string unread_;
  bool reset_ = false;
};

/// One exchange, on a connection of its own.
HttpMessage ask(const std::string& address, std::string_view request);

}  // namespace st5800::test
