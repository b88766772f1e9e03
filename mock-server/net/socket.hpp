#pragma once

#include "sdk/support/files/file.hpp"

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace st5800::mock {

struct Endpoint {
  std::string host;  ///< Numeric, and without brackets.
  int port = 0;

  bool is_loopback() const {
    return host.starts_with("127.") || host.starts_with("::ffff:127.") || host == "::1";
  }
  bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }
};

/// `HOST:PORT`, with an IPv6 host in brackets.
std::string to_string(const Endpoint& endpoint);

/// The numeric address at which a Listener for `host` would listen.
Endpoint resolve_host(const std::string& host);

/// Ends the work on a connection that has nothing more to say. It is no std::exception, so that
/// nothing mistakes it for a failure to report.
struct Disconnect {};

/// An accepted connection. One thread uses it; any thread may abort it, or ask about its end.
/// It waits with poll(), so it costs nothing while idle and takes any descriptor.
class Socket {
 public:
  enum class Input { open, closed, broken };
  enum class Timeout { idle, none };

  Socket(int descriptor, Endpoint peer);

  const Endpoint& peer() const noexcept { return peer_; }

  /// What has arrived and is not yet consumed.
  std::string_view buffered() const noexcept { return std::string_view{buffer_}.substr(consumed_); }
  void consume(std::size_t count) noexcept { consumed_ += count; }
  /// Waits for more. False if there will be none; input() then says why.
  bool fill(Timeout timeout = Timeout::idle);
  Input input() const noexcept { return input_; }

  /// Throws Disconnect if the connection is gone.
  void write(std::string_view data);

  /// Bytes that have been consumed, and written, so far.
  std::uint64_t received() const noexcept { return arrived_ - buffered().size(); }
  std::uint64_t sent() const noexcept { return sent_; }

  /// Lets time pass. Throws Disconnect as soon as the peer hangs up. Unset: waits for that.
  void pause(std::optional<std::chrono::milliseconds> duration);

  /// Resets the connection, once the peer has received all that was written.
  [[noreturn]] void reset();
  /// Ends the connection in the ordinary way. Unread input would turn that into a reset, so it is
  /// discarded for a while first.
  [[noreturn]] void close();

  /// Makes the connection's thread find the end of its input, after what has arrived.
  void stop_reading() noexcept;
  /// Wakes the connection's thread, and makes the close that follows a reset.
  void abort() noexcept;
  bool aborted() const noexcept { return aborted_; }
  /// How many the peer has not closed and nobody has aborted, whatever their threads have noticed.
  static int count_open(std::span<const Socket* const> sockets);

 private:
  int wait_for(int events, int timeout_ms) const noexcept;

  detail::File file_;
  Endpoint peer_;
  std::string buffer_;
  std::size_t consumed_ = 0;
  std::uint64_t arrived_ = 0;
  std::uint64_t sent_ = 0;
  Input input_ = Input::open;
  std::atomic<bool> aborted_ = false;
};

/// A port that can stop listening without being given up.
class Listener {
 public:
  /// Listens at once. Port 0 picks a free one.
  Listener(const std::string& host, int port);

  const Endpoint& endpoint() const noexcept { return endpoint_; }
  int descriptor() const noexcept { return file_.descriptor(); }

  /// False, with errno set, if it cannot.
  bool listen() noexcept;
  void stop_listening() noexcept;

  struct Accepted {
    int descriptor = -1;
    Endpoint peer;
  };
  /// Nothing, with errno set, if no connection could be taken. It never blocks.
  std::optional<Accepted> accept() const;

 private:
  detail::File file_;
  Endpoint endpoint_;
};

}  // namespace st5800::mock
