#pragma once

#include "sdk/support/files/file.hpp"
#include "tests/support/raw_http.hpp"

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace st5800::test {

/// A loopback server for what the mock will not do: replay recorded bytes, talk nonsense, or stand
/// between the client and the mock. Each connection has a thread.
class TestServer {
 public:
  /// One connection. A handler may replace these functions to put TLS in between.
  struct Peer {
    int socket;
    std::function<std::string()> receive;        ///< Empty at the end.
    std::function<bool(std::string_view)> send;  ///< False if the client has gone.

    /// Nothing once the client has gone.
    std::optional<HttpMessage> read_request() const;
  };

  /// The connection closes when `serve` returns.
  explicit TestServer(std::function<void(Peer&)> serve);
  ~TestServer();
  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;

  int port() const noexcept { return port_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

 private:
  struct Connection {
    detail::File socket;
    std::jthread thread{};
  };

  void accept_all();

  std::function<void(Peer&)> serve_;
  detail::File listener_;
  int port_ = 0;
  std::list<Connection> connections_;
  std::thread acceptor_;
};

/// Answers the first request for the schema as the recorded cell did, and the others through
/// `answer`, which returns false to close the connection.
std::function<void(TestServer::Peer&)> after_schema(
    std::function<bool(const HttpMessage& request, TestServer::Peer& peer)> answer);

/// A successful reply with this body.
std::string ok_reply(std::string_view body);

}  // namespace st5800::test
