// TLS, proxies, logs and counters, and the library as a guest in its process.

#include "tests/support/process.hpp"
#include "tests/support/rig.hpp"
#include "tests/support/test_server.hpp"

#include <gtest/gtest.h>
#include <openssl/ssl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

#include <sys/socket.h>
#include <sys/wait.h>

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

/// Ends TLS for a cell, with a new self-signed certificate for 127.0.0.1.
class Terminator {
 public:
  explicit Terminator(std::string cell) : cell_{std::move(cell)} {
    const Outcome made =
        run({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
             files_ / "key.pem", "-out", certificate()});
    EXPECT_EQ(made.exit_code, 0) << made.err;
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
    peer.receive = [&] {
      std::string bytes(16 << 10, '\0');
      bytes.resize(std::max(0, SSL_read(tls.get(), bytes.data(), static_cast<int>(bytes.size()))));
      return bytes;
    };
    peer.send = [&](std::string_view bytes) {
      return SSL_write(tls.get(), bytes.data(), static_cast<int>(bytes.size())) > 0;
    };
    relay(peer, cell_, requests_);
  }

  std::string cell_;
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

/// A cell in another process, so that this one has no threads and no signal settings of the mock's.
struct CellProcess {
  explicit CellProcess(const std::string& fault = "delay,delay=1ms")
      : process{{program("st5800-cell"), "--port", "0", "--fault", fault}},
        address{process.read_line().substr(std::string_view{"listening on "}.size())} {}
  CellProcess(const CellProcess&) = delete;
  CellProcess& operator=(const CellProcess&) = delete;
  ~CellProcess() {
    process.signal(SIGTERM);
    process.wait();
  }

  Process process;
  std::string address;
};

TEST(Guest, SurvivesBrokenPipesWithoutTouchingTheSignal) {
  std::signal(SIGPIPE, SIG_DFL);
  const CellProcess cell{"close_upload,offset=10,count=3"};
  const Client archive{cell.address};
  const Stored stored = archive.store(Source::memory(pattern(8 << 20)));
  EXPECT_EQ(archive.counters().retries, 3U);

  std::array<int, 2> pipe{};
  ASSERT_EQ(::pipe(pipe.data()), 0);
  Sink sink = Sink::file("/dev/fd/" + std::to_string(pipe[1]));
  for (const int end : pipe) ::close(end);
  EXPECT_ERROR(io, "Broken pipe", archive.retrieve(stored, std::move(sink)));
  EXPECT_EQ(std::signal(SIGPIPE, SIG_DFL), SIG_DFL);
}

int tcp_sockets() {
  int count = 0;
  for (int descriptor = 3; descriptor < 256; ++descriptor) {
    sockaddr_storage peer{};
    socklen_t size = sizeof peer;
    const bool connected =
        ::getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) == 0;
    count += connected && peer.ss_family == AF_INET ? 1 : 0;
  }
  return count;
}

TEST(Guest, SharesNoSocketWithAForkedChild) {
  const CellProcess cell;
  const int others = tcp_sockets();
  const Client archive{cell.address, {.retry_for = 0s}};
  EXPECT_EQ(round_trip(archive), "data");
  EXPECT_EQ(tcp_sockets(), others + 1);

  const pid_t child = ::fork();
  if (child == 0) ::_exit(tcp_sockets() == others && round_trip(archive) == "data" ? 0 : 1);
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(round_trip(archive), "data");
}

}  // namespace
}  // namespace st5800::test::operation_test
