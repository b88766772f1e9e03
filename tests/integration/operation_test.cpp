// TLS, proxies, logs and counters.

#include "tests/support/process.hpp"
#include "tests/support/rig.hpp"
#include "tests/support/test_server.hpp"
#include "tests/support/tool.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <openssl/ssl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

#include <netinet/in.h>
#include <sys/socket.h>

#include <atomic>
#include <csignal>
#include <sstream>

namespace st5800::test::operation_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

/// Passes the requests of a connection on to `address`, and counts them.
void relay(const TestServer::Peer& peer, const std::string& address, std::atomic<int>& count) {
  RawConnection cell{address};
  while (const auto request = peer.read_request()) {
    ++count;
    // A request to a proxy names the whole URL.
    std::string bytes = request->start + "\r\n";
    if (const auto url = bytes.find("http://"); url != std::string::npos) {
      bytes.erase(url, bytes.find('/', url + 7) - url);
    }
    for (const auto& [name, value] : request->headers)
      bytes.append(name).append(": " + value + "\r\n");
    cell.send(bytes + "\r\n" + request->body);
    std::string reply;
    while (!parse_http(reply).complete) reply += cell.read_some();
    peer.send(reply);
  }
}

/// Ends the stream and then resets it, after which the other side's writes meet a broken pipe.
void hang_up(int socket) {
  ::shutdown(socket, SHUT_WR);
  const sockaddr nowhere{.sa_family = AF_UNSPEC, .sa_data = {}};
  EXPECT_EQ(::connect(socket, &nowhere, sizeof nowhere), 0);
}

/// Writes a new self-signed `certificate.pem` for 127.0.0.1, and its `key.pem`.
void make_certificate(const TempDir& files) {
  const Outcome made =
      run({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
           "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
           files / "key.pem", "-out", files / "certificate.pem"});
  EXPECT_EQ(made.exit_code, 0) << made.err;
}

/// Ends TLS for a cell. It hangs up on a connection that has sent `most_bytes`.
class Terminator {
 public:
  explicit Terminator(std::string cell, std::size_t most_bytes = SIZE_MAX)
      : cell_{std::move(cell)}, most_bytes_{most_bytes} {
    make_certificate(files_);
    SSL_CTX_use_certificate_file(context_.get(), certificate().c_str(), SSL_FILETYPE_PEM);
    SSL_CTX_use_PrivateKey_file(context_.get(), (files_ / "key.pem").c_str(), SSL_FILETYPE_PEM);
  }

  std::filesystem::path certificate() const { return files_ / "certificate.pem"; }
  int port() const { return server_.port(); }
  std::string address() const { return server_.address(); }
  int requests() const { return requests_; }

 private:
  void serve(TestServer::Peer& peer) {
    sigset_t pipe{};
    sigaddset(&pipe, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &pipe, nullptr);
    const std::unique_ptr<SSL, decltype(&SSL_free)> tls{SSL_new(context_.get()), SSL_free};
    SSL_set_fd(tls.get(), peer.socket);
    if (SSL_accept(tls.get()) != 1) return;
    std::size_t received = 0;
    peer.receive = [&] {
      std::string bytes(16 << 10, '\0');
      bytes.resize(std::max(0, SSL_read(tls.get(), bytes.data(), static_cast<int>(bytes.size()))));
      received += bytes.size();
      if (received > most_bytes_) hang_up(peer.socket);
      return received > most_bytes_ ? "" : bytes;
    };
    peer.send = [&](std::string_view bytes) {
      return SSL_write(tls.get(), bytes.data(), static_cast<int>(bytes.size())) > 0;
    };
    relay(peer, cell_, requests_);
  }

  std::string cell_;
  std::size_t most_bytes_;
  TempDir files_;
  std::atomic<int> requests_ = 0;
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_{SSL_CTX_new(TLS_server_method()),
                                                             SSL_CTX_free};
  TestServer server_{[this](TestServer::Peer& peer) { serve(peer); }};
};

std::string round_trip(const Client& archive, const StoreOptions& options = {}) {
  std::string data;
  archive.retrieve(archive.store(Source::memory("data"), {}, options).id, Sink::memory(data));
  return data;
}

TEST(Operation, VerifiesATlsTerminatorByDefaultAndKeepsUsingIt) {
  const mock::Cell cell;
  const Terminator tls{cell.address()};
  const std::string url = "https://" + tls.address();
  const Error untrusted = expect_error(ErrorCode::rejected, "CA", [&] { Client{url}.date(); });
  EXPECT_EQ(untrusted.detail().attempts, 1);
  const ClientOptions trusting{.ca_file = tls.certificate()};
  EXPECT_ERROR(rejected, "host name",
               Client{"https://localhost:" + std::to_string(tls.port()), trusting}.date());
  EXPECT_EQ(tls.requests(), 0);

  const Client archive{url, trusting};
  EXPECT_EQ(round_trip(archive), "data");
  EXPECT_EQ(tls.requests(), 4);
  // A client that does not trust the terminator must not borrow this one's connection.
  EXPECT_ERROR(rejected, "CA", Client{url}.date());
}

TEST(Operation, KeepsTheSchemeForTheMappedCellsOfAHive) {
  const mock::Cell hive{{.cells = 2}};
  const Terminator tls{hive.address(1)};
  const Client archive{
      "https://" + tls.address(),
      {.ca_file = tls.certificate(), .address_map = {{hive.address(1), tls.address()}}}};
  EXPECT_EQ(round_trip(archive, {.cell = 1}), "data");
  EXPECT_EQ(archive.cells().at(0).address, "https://" + tls.address());
  EXPECT_EQ(archive.cells().at(1).address, "https://" + hive.address(2));
}

/// The real program with the example's configuration. It is handed a socket that already listens.
class Haproxy {
 public:
  Haproxy(const std::string& cell, const std::filesystem::path& pem) {
    sockaddr_in local{
        .sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
    socklen_t size = sizeof local;
    auto* const generic = reinterpret_cast<sockaddr*>(&local);
    const File listener{::socket(AF_INET, SOCK_STREAM, 0), "HAProxy's socket"};
    const int socket = listener.descriptor();
    EXPECT_EQ(::bind(socket, generic, size) | ::listen(socket, 16) |
                  ::getsockname(socket, generic, &size),
              0);
    address_ = "127.0.0.1:" + std::to_string(ntohs(local.sin_port));
    // Debian keeps it where an ordinary user's PATH does not reach.
    process_.emplace(
        std::vector<std::string>{"sh", "-c", "PATH=$PATH:/usr/sbin exec haproxy -n 64 -f \"$0\"",
                                 source_file("examples/haproxy.cfg")},
        ProcessOptions{.environment = {{"LISTEN", "fd@" + std::to_string(socket)},
                                       {"CELL", cell},
                                       {"PEM", pem}}});
  }

  const std::string& address() const { return address_; }

 private:
  std::string address_;
  std::optional<Process> process_;
};

TEST(Operation, TheToolReachesAHiveThroughHaproxyWithTls) {
  const TempDir files;
  make_certificate(files);
  write_file(files / "both.pem",
             read_file(files / "certificate.pem") + read_file(files / "key.pem"));
  mock::Cell hive{{.cells = 2}};
  const Haproxy first{hive.address(1), files / "both.pem"};
  const Haproxy second{hive.address(2), files / "both.pem"};
  const auto tool = [&](std::vector<std::string> words, std::string input = "") {
    words.insert(words.begin(), {program("st5800"), "--cell", "https://" + first.address(),
                                 "--ca-file", files / "certificate.pem", "--address-map",
                                 hive.address(1) + '=' + first.address(), "--address-map",
                                 hive.address(2) + '=' + second.address()});
    return run(words,
               {.input = std::move(input), .environment = {{"XDG_STATE_HOME", files / "state"}}});
  };

  const Outcome put = tool({"put", "-"}, pattern(3'000'000));
  ASSERT_EQ(put.exit_code, 0) << put.err;
  const std::string id = put.out.substr(0, 60);
  const std::string other =
      to_string(Client{hive.address()}
                    .store(Source::memory("x"), {}, {.cell = 3 - ObjectId::parse(id).cell()})
                    .id);
  EXPECT_EQ(tool({"query", "system.object_size > 0"}).out,
            std::min(id, other) + '\n' + std::max(id, other) + '\n');
  hive.inject(
      {.effect = Effect::fail_in_trailer, .operation = Operation::retrieve, .offset = 50'000});
  EXPECT_TRUE(tool({"get", id}).out == pattern(3'000'000));
  EXPECT_EQ(tool({"rm", other}).exit_code, 0);
  EXPECT_EQ(tool({"get", other}).exit_code, 3);
  EXPECT_TRUE(ended(tool({"--address-map", "nowhere", "status"}), 2, "FROM=TO"));
}

TEST(Operation, ATlsPeerThatHangsUpInMidUploadRaisesNoSignal) {
  std::signal(SIGPIPE, SIG_DFL);
  const mock::Cell cell;
  const Terminator tls{cell.address(), 100'000};
  const Client archive{
      "https://" + tls.address(),
      {.ca_file = tls.certificate(), .clock = std::make_shared<mock::SimulatedClock>()}};
  EXPECT_ERROR(unavailable, "", archive.store(Source::memory(pattern(32 << 20))));

  // The application's own code runs with its own signals.
  const auto sink = [](std::string_view /*data*/) {
    sigset_t blocked{};
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    EXPECT_EQ(sigismember(&blocked, SIGPIPE), 0);
  };
  archive.retrieve(archive.store(Source::memory(pattern(50'000))), Sink::callback(sink));
}

TEST(Operation, WaitsForAReplyOnlyOnceTheRequestHasLeftTheSocket) {
  mock::Cell cell;
  std::atomic<int> requests = 0;
  // The kernel takes most of the object at once. This link needs twice the commit timeout for it.
  const TestServer link{[&](TestServer::Peer& peer) {
    const int small = 16 << 10;
    ::setsockopt(peer.socket, SOL_SOCKET, SO_RCVBUF, &small, sizeof small);
    peer.receive = [fast = peer.receive] {
      std::string bytes = fast();
      std::this_thread::sleep_for(std::chrono::microseconds{bytes.size() * 2});
      return bytes;
    };
    relay(peer, cell.address(), requests);
  }};
  const Client archive{link.address(), {.retry_for = 0s, .timeouts = {.commit = 2s}}};
  archive.store(Source::memory(pattern(2'000'000)));
  EXPECT_EQ(cell.records().size(), 1U);
}

TEST(Operation, UsesAProxyOnlyWhenAskedTo) {
  const mock::Cell cell;
  std::atomic<int> proxied = 0;
  const TestServer proxy{[&](TestServer::Peer& peer) { relay(peer, cell.address(), proxied); }};
  const std::string url = "http://" + proxy.address();
  const std::vector<std::string> status{program("st5800"), "--cell", cell.address(), "status"};
  EXPECT_EQ(run(status, {.environment = {{"http_proxy", url}, {"all_proxy", url}}}).exit_code, 0);
  EXPECT_EQ(proxied, 0);

  EXPECT_EQ(round_trip(Client{cell.address(), {.proxy = url}}), "data");
  EXPECT_EQ(proxied, 4);
}

TEST(Operation, LogsRetriesWithoutValuesAndCountsThem) {
  std::ostringstream log;
  const auto logger = std::make_shared<spdlog::logger>(
      "test", std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
  Rig rig{{}, {.logger = logger}};
  const Counters before = rig.archive.counters();
  rig.cell.inject({.operation = Operation::query,
                   .count = 2,
                   .status = 400,
                   .message = "SQL query failed [s]:[HADB-E-00224]:[S'secret']"});
  const ObjectId id = rig.put(pattern(5000), {{"dc.title", "secret"}}).id;
  EXPECT_EQ(rig.find(field("dc.title") == "secret"), std::vector{id});

  EXPECT_NE(log.str().find("attempt 2 to run the query failed"), std::string::npos) << log.str();
  EXPECT_EQ(log.str().find("secret"), std::string::npos) << log.str();
  const Counters after = rig.archive.counters();
  EXPECT_EQ(after.attempts - before.attempts, rig.cell.counters().requests);
  EXPECT_EQ(after.retries, 2U);
  EXPECT_GT(after.bytes_sent, 5000U);
  EXPECT_GT(after.bytes_received, before.bytes_received);
}

TEST(Operation, LogsToACallbackAtItsLevelAndOutlivesItsFailure) {
  for (const LogLevel least : {LogLevel::warning, LogLevel::debug}) {
    std::map<LogLevel, std::string> lines;
    const auto log = [&](LogLevel level, std::string_view line) {
      lines[level] += line;
      throw std::runtime_error{"the log's disk is full"};
    };
    Rig rig{{}, {.log = log, .log_level = least}};
    rig.cell.inject({.effect = mock::Effect::not_ready, .operation = Operation::store});
    const ObjectId id = rig.put("data").id;
    EXPECT_EQ(rig.find(), std::vector{id});
    EXPECT_THAT(lines[LogLevel::warning], testing::HasSubstr("attempt 1 to store"));
    EXPECT_EQ(lines.contains(LogLevel::debug), least == LogLevel::debug);
  }
}

}  // namespace
}  // namespace st5800::test::operation_test
