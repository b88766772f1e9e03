#pragma once

#include <st5800/context.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace st5800::detail::transport {

/// What two requests must agree on to share a connection.
struct Settings {
  std::string ca_file;
  std::string proxy;

  friend bool operator==(const Settings&, const Settings&) = default;
};

struct Request {
  const std::string& origin;  ///< `SCHEME://HOST:PORT`.
  const std::string& target;  ///< The path and query, which need no escaping.
  std::span<const char* const> headers{};
  /// A POST has one of these: its whole body, or the size of what Handler::read() supplies.
  /// Either way it is sent with a Content-Length, since the cell commits a cut chunked upload.
  std::optional<std::string_view> body{};
  std::optional<std::uint64_t> streamed_size{};

  std::chrono::milliseconds connect_timeout{};
  std::chrono::milliseconds stall_timeout{};
  std::chrono::milliseconds reply_timeout{};  ///< From the peer's taking the last byte.
};

/// The other end of a transfer's bytes. An exception from here ends the transfer, and is rethrown.
class Handler {
 public:
  /// Supplies at least one byte of a streamed body.
  virtual std::size_t read(std::span<char> buffer) = 0;
  /// These return false to hang up. Lines are those of the head and the trailer.
  virtual bool on_line(std::string_view line) = 0;
  virtual bool on_body(std::string_view bytes) = 0;

 protected:
  ~Handler() = default;
};

enum class Ending {
  finished,        ///< libcurl saw nothing wrong, which does not prove the reply whole.
  interrupted,     ///< The context ended.
  unresolved,      ///< The host's name is unknown.
  no_ca_file,      ///< The authorities to trust could not be loaded.
  untrusted,       ///< The peer's certificate was refused.
  no_descriptors,  ///< The process may open no more sockets.
  no_reply,        ///< The reply timeout passed.
  not_http,
  broken,  ///< Refused, reset, cut, stalled, or hung up by the handler.
};

struct Result {
  Ending ending = Ending::finished;
  std::string cause{};
  int curl_code = 0;
  int os_error = 0;
  std::chrono::seconds retry_after{};  ///< What the reply's `Retry-After` asks for.
};

/// How much of a request may have reached the cell. It is kept up to date during a transfer, so it
/// is right even if the handler throws.
struct Sent {
  std::uint64_t bytes = 0;
  bool whole = false;
};

/// At most one socket, opened on first use and kept between requests. For one thread at a time.
/// It never repeats a request by itself.
class Connection {
 public:
  explicit Connection(Settings settings);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  const Settings& settings() const noexcept;

  Result perform(const Request& request, Handler& handler, const Context& context, Sent& sent);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace st5800::detail::transport
