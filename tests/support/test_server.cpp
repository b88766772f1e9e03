#include "tests/support/test_server.hpp"

#include "tests/support/recordings.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>

namespace st5800::test {
namespace {

TestServer::Peer plain_peer(int socket) {
  const auto receive = [socket] {
    std::string bytes(64 << 10, '\0');
    bytes.resize(std::max<ssize_t>(0, ::recv(socket, bytes.data(), bytes.size(), 0)));
    return bytes;
  };
  const auto send = [socket](std::string_view bytes) {
    return ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  };
  return {socket, receive, send};
}

}  // namespace

std::optional<HttpMessage> TestServer::Peer::read_request() const {
  std::string bytes;
  for (std::string more = receive(); !more.empty(); more = receive()) {
    bytes += more;
    if (HttpMessage request = parse_http(bytes); request.complete) return request;
  }
  return std::nullopt;
}

TestServer::TestServer(std::function<void(Peer&)> serve)
    : serve_{std::move(serve)},
      listener_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "the test server"} {
  sockaddr_in local{};
  local.sin_family = AF_INET;
  local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof local;
  auto* const generic = reinterpret_cast<sockaddr*>(&local);
  const int socket = listener_.descriptor();
  if (::bind(socket, generic, size) != 0 || ::listen(socket, 128) != 0 ||
      ::getsockname(socket, generic, &size) != 0) {
    detail::throw_errno("start", listener_.path());
  }
  port_ = ntohs(local.sin_port);
  acceptor_ = std::thread{[this] { accept_all(); }};
}

TestServer::~TestServer() {
  ::shutdown(listener_.descriptor(), SHUT_RDWR);
  acceptor_.join();
  for (const Connection& connection : connections_) {
    ::shutdown(connection.socket.descriptor(), SHUT_RDWR);
  }
}

void TestServer::accept_all() {
  while (true) {
    const int socket = ::accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0) return;
    connections_.push_back({{socket, "a test connection"}});
    connections_.back().thread = std::jthread{[this, socket] {
      Peer peer = plain_peer(socket);
      serve_(peer);
      ::shutdown(socket, SHUT_RDWR);
    }};
  }
}

std::function<void(TestServer::Peer&)> after_schema(
    std::function<bool(const HttpMessage&, TestServer::Peer&)> answer) {
  static const std::string schema = load_recording("java.jsonl").front().exchanges.front().response;
  return [answer = std::move(answer),
          asked = std::make_shared<std::atomic<bool>>()](TestServer::Peer& peer) {
    while (const auto request = peer.read_request()) {
      const bool first =
          request->start.starts_with("GET /get-configuration") && !asked->exchange(true);
      if (!(first ? peer.send(schema) : answer(*request, peer))) return;
    }
  };
}

std::string ok_reply(std::string_view body) {
  return "HTTP/1.1 200 OK\r\nHoneycomb-Version: 1\r\nContent-Length: " +
         std::to_string(body.size()) + "\r\n\r\n" + std::string{body};
}

}  // namespace st5800::test
