#include "mock-server/net/socket.hpp"

#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

namespace st5800::mock {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr int idle_limit_ms = 30'000;  // A live node's, which also ends a stalled upload.
constexpr int hang_up = POLLRDHUP | POLLHUP | POLLERR;

struct Address {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  Endpoint endpoint() {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    ::getnameinfo(get(), size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), detail::parse_number<int>(port.data()).value_or(0)};
  }
};

void set_option(int descriptor, int level, int option, const auto& value) noexcept {
  ::setsockopt(descriptor, level, option, &value, sizeof value);
}

Address resolve(const std::string& host, int port) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int result = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
  if (result != 0) {
    detail::refuse("cannot listen on {}: {}", detail::quote(host), ::gai_strerror(result));
  }
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner{found, ::freeaddrinfo};
  Address address{.size = found->ai_addrlen};
  std::copy_n(reinterpret_cast<const char*>(found->ai_addr), address.size,
              reinterpret_cast<char*>(&address.storage));
  return address;
}

[[noreturn]] void throw_cannot_listen(const Endpoint& endpoint) {
  const int cause = errno;
  throw Error{ErrorCode::io,
              fmt::format("cannot listen on {}: {}{}", to_string(endpoint),
                          std::generic_category().message(cause),
                          cause == EADDRINUSE ? "; choose another port, or 0 for a free one" : ""),
              {.os_error = cause}};
}

detail::File bind_to(Address address) {
  const Endpoint endpoint = address.endpoint();
  detail::File file{
      ::socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"};
  if (file.descriptor() < 0) throw_cannot_listen(endpoint);
  set_option(file.descriptor(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (::bind(file.descriptor(), address.get(), address.size) != 0) throw_cannot_listen(endpoint);
  return file;
}

Address address_of(const detail::File& socket) {
  Address address;
  ::getsockname(socket.descriptor(), address.get(), &address.size);
  return address;
}

int milliseconds_until(steady_clock::time_point end) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(end - steady_clock::now());
  return static_cast<int>(std::clamp<std::chrono::milliseconds>(left, 0ms, 1h).count());
}

}  // namespace

std::string to_string(const Endpoint& endpoint) {
  return endpoint.host.find(':') == std::string::npos
             ? fmt::format("{}:{}", endpoint.host, endpoint.port)
             : fmt::format("[{}]:{}", endpoint.host, endpoint.port);
}

Endpoint resolve_host(const std::string& host) { return resolve(host, 0).endpoint(); }

Socket::Socket(int descriptor, Endpoint peer)
    : file_{descriptor, "socket"}, peer_{std::move(peer)} {
  set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, 1);
}

int Socket::wait_for(int events, int timeout_ms) const noexcept {
  pollfd watched{file_.descriptor(), static_cast<short>(events), 0};
  while (::poll(&watched, 1, timeout_ms) < 0) {
    if (errno != EINTR) return POLLERR;
  }
  return watched.revents;
}

bool Socket::fill(Timeout timeout) {
  buffer_.erase(0, std::exchange(consumed_, 0));
  std::array<char, std::size_t{64} << 10> piece;
  while (input_ == Input::open) {
    const bool ready = wait_for(POLLIN, timeout == Timeout::none ? -1 : idle_limit_ms) != 0;
    const ssize_t count = ::recv(file_.descriptor(), piece.data(), piece.size(), 0);
    if (aborted_ || !ready || (count < 0 && errno != EAGAIN)) {
      input_ = Input::broken;
    } else if (count == 0) {
      input_ = Input::closed;
    } else if (count > 0) {
      buffer_.append(piece.data(), count);
      arrived_ += count;
      return true;
    }
  }
  return false;
}

void Socket::write(std::string_view data) {
  while (!data.empty()) {
    if (aborted_) throw Disconnect{};
    const ssize_t count = ::send(file_.descriptor(), data.data(), data.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      data.remove_prefix(count);
      sent_ += count;
    } else if (errno != EAGAIN) {
      throw Disconnect{};
    } else if (wait_for(POLLOUT | POLLRDHUP, -1) == POLLRDHUP && !aborted_) {
      // A peer that has only finished sending still reads, but abort() can no longer wake us.
      wait_for(POLLOUT, 50);
    }
  }
}

void Socket::pause(std::optional<std::chrono::milliseconds> duration) {
  const auto end = duration ? steady_clock::now() + *duration : steady_clock::time_point::max();
  while (steady_clock::now() < end) {
    if (wait_for(hang_up, milliseconds_until(end)) != 0) throw Disconnect{};
  }
}

void Socket::reset() {
  // A reset discards whatever the peer has not yet acknowledged.
  const auto undelivered = [&] {
    int bytes = 0;
    return ::ioctl(file_.descriptor(), SIOCOUTQ, &bytes) == 0 && bytes > 0;
  };
  while (!aborted_ && undelivered() && wait_for(0, 2) == 0) {
  }
  abort();
  throw Disconnect{};
}

void Socket::close() {
  if (!aborted_) ::shutdown(file_.descriptor(), SHUT_WR);
  const auto end = steady_clock::now() + 2s;
  while (steady_clock::now() < end && wait_for(POLLIN, milliseconds_until(end)) != 0 && fill()) {
    consume(buffered().size());
  }
  throw Disconnect{};
}

// This sends nothing.
void Socket::stop_reading() noexcept { ::shutdown(file_.descriptor(), SHUT_RD); }

void Socket::abort() noexcept {
  set_option(file_.descriptor(), SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  aborted_ = true;
  stop_reading();
}

int Socket::count_open(std::span<const Socket* const> sockets) {
  std::vector<pollfd> watched;
  for (const Socket* socket : sockets) watched.push_back({socket->file_.descriptor(), hang_up, 0});
  while (::poll(watched.data(), watched.size(), 0) < 0 && errno == EINTR) {
  }
  return static_cast<int>(std::ranges::count(watched, 0, &pollfd::revents));
}

// A socket keeps its port after it stops listening only if it asked for that port by number. So a
// first socket finds a free one, and holds it until the second is bound.
Listener::Listener(const std::string& host, int port)
    : file_{bind_to(address_of(bind_to(resolve(host, port))))},
      endpoint_{address_of(file_).endpoint()} {
  if (!listen()) throw_cannot_listen(endpoint_);
}

bool Listener::listen() noexcept {
  set_option(descriptor(), SOL_SOCKET, SO_REUSEADDR, 1);
  return ::listen(descriptor(), SOMAXCONN) == 0;
}

void Listener::stop_listening() noexcept {
  // With the option set, another socket could bind the port while this one is not listening.
  set_option(descriptor(), SOL_SOCKET, SO_REUSEADDR, 0);
  ::shutdown(descriptor(), SHUT_RD);
}

std::optional<Listener::Accepted> Listener::accept() const {
  Address peer;
  const int accepted =
      ::accept4(descriptor(), peer.get(), &peer.size, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (accepted < 0) return std::nullopt;
  return Accepted{accepted, peer.endpoint()};
}

}  // namespace st5800::mock
