#include "mock-server/protocol/reply.hpp"

#include "mock-server/net/origin.hpp"
#include "mock-server/net/page.hpp"
#include "sdk/support/text/bytes.hpp"

#include <fmt/chrono.h>

#include <algorithm>

namespace st5800::mock {
namespace {

constexpr std::size_t piece_size = std::size_t{128} << 10;
/// How much of a reply gets out before the close of a node that has no thread to spare resets it.
constexpr std::size_t sent_before_reset = std::size_t{20} << 10;

// A client counts the nodes by these.
std::string node_label(const Call& call) {
  if (call.hive.service().is_one_node) {
    static const std::string& machine = *new std::string{machine_name()};
    return fmt::format("{} {}", machine, to_string(call.cell.balancer.endpoint()));
  }
  return fmt::format("{} 10.123.45.{}", node_name(call.connection.node()),
                     101 + call.connection.node());
}

std::string begin_handler_head(const Call& call, std::string_view status) {
  const Endpoint& peer = call.connection.socket().peer();
  return fmt::format(
      "{}Honeycomb-Version: 1\r\nHoneycomb-Minor-Version: 1\r\nHoneycomb-Node: {}\r\n"
      "ProtocolService dispatched to : com.sun.honeycomb.protocol.server.{}\r\n"
      "Client: Socket[addr=/{},port={},localport={}]\r\n",
      begin_head(call.hive, call.request, java::to_latin1(status)), node_label(call), call.handler,
      peer.host, peer.port, call.cell.balancer.endpoint().port);
}

/// The web server's reason phrase for a 404, which it URL-encodes in its own way.
std::string not_found_reason(std::string_view path) {
  std::string reason = "404 ";
  for (const std::uint8_t byte : detail::as_bytes(path)) {
    const int lower = byte | 0x20;
    const bool plain = (byte >= '0' && byte <= '9') || (lower >= 'a' && lower <= 'z');
    reason += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return reason + "+Not+Found";
}

std::string not_found_page(std::string_view path) {
  return fmt::format("<html>\n<body>\n<h2>HTTP ERROR: {}</h2>\n</body>\n</html>\n",
                     not_found_reason(path));
}

// Bound to every interface, a cell has no address of its own but the one that the client used.
void use_requested_host(const Call& call, wire::Descriptor& descriptor) {
  const std::string asked = call.request.header("Host").value_or("");
  const std::string host = requested_host(call.request);
  for (auto& cell : descriptor.cells) {
    cell.address =
        descriptor.cells.size() == 1 ? asked : host + cell.address.substr(cell.address.rfind(':'));
  }
}

/// The descriptor, if the client's is out of date.
std::string prefix_for(const Call& call) {
  const auto header = call.request.header("Honeycomb-Multicell-Config-Version");
  if (!header) return "";
  const std::string_view text = *header;
  const std::size_t dot = text.find('.');
  const auto major = detail::parse_number<std::int64_t>(text.substr(0, dot));
  const auto minor = detail::parse_number<std::int64_t>(text.substr(dot + 1));
  auto descriptor = call.hive.descriptor_after({major.value_or(-1), minor.value_or(0)});
  if (!descriptor) return "";
  if (call.cell.balancer.endpoint().is_wildcard() && !call.hive.service().advertised) {
    use_requested_host(call, *descriptor);
  }
  return wire::write_descriptor(*descriptor);
}

/// A chunked reply. One that is small goes out in a single write.
class Writer {
 public:
  Writer(Call& call, std::string status, std::string_view headers, std::string_view prefix)
      : call_{call},
        status_{std::move(status)},
        reusable_{call.request.finish()},
        out_of_threads_{call.cell.balancer.out_of_threads(call.connection)},
        pending_{begin_handler_head(call, status_)} {
    if (!prefix.empty()) pending_ += fmt::format("Expect-Multicell-Config: {}\r\n", prefix.size());
    if (closes()) pending_ += "Connection: close\r\n";
    pending_ += headers;
    pending_ += "Transfer-Encoding: chunked\r\n\r\n";
    add(prefix);
  }

  bool out_of_threads() const noexcept { return out_of_threads_; }

  /// From now on, each byte takes this long.
  void trickle(std::chrono::milliseconds delay) noexcept { delay_ = delay; }
  bool trickles() const noexcept { return delay_.count() > 0; }

  void add(std::string_view data) {
    if (!trickles()) return add_chunk(data);
    for (const char& byte : data) {
      flush();
      call_.connection.socket().pause(delay_);
      add_chunk({&byte, 1});
    }
  }

  void flush() {
    call_.record(status_);
    call_.connection.socket().write(pending_);
    pending_.clear();
  }

  void end(std::string_view trailers = {}) {
    // A client that is slow to take a long reply is still being served.
    if (pending_.size() > sent_before_reset) flush();
    pending_ += fmt::format("0\r\n{}\r\n", trailers);
    call_.depart();
    flush();
    if (closes()) call_.connection.socket().close();
  }

  [[noreturn]] void cut() {
    flush();
    call_.reset();
  }

 private:
  bool closes() const noexcept { return !reusable_ || out_of_threads_; }

  void add_chunk(std::string_view data) {
    if (data.empty()) return;
    pending_ += fmt::format("{:x}\r\n", data.size());
    pending_ += data;
    pending_ += "\r\n";
  }

  Call& call_;
  const std::string status_;
  const bool reusable_;
  const bool out_of_threads_;
  std::string pending_;
  std::chrono::milliseconds delay_{};
};

std::string_view success_trailer(const Call& call) {
  const bool retrieves =
      call.operation() == Operation::retrieve || call.operation() == Operation::retrieve_metadata;
  return retrieves ? "trailer-status: 200\r\n" : "";
}

bool reads_trailers(const Request& request) {
  const auto agent = request.header("User-Agent");
  return request.header("Honeycomb-Version") && agent &&
         agent->find("Honeycomb C API Client") == std::string::npos;
}

/// Ends the body where it stands, in the way that `fault` asks for.
void end_early(Call& call, Writer& writer, const Fault& fault) {
  if (fault.effect == Effect::short_reply) return writer.end(success_trailer(call));
  if (fault.effect == Effect::fail_in_trailer && reads_trailers(call.request)) {
    const Failure failure = failure_of(fault, call.operation());
    return writer.end(fmt::format("trailer-status: {}\r\ntrailer-reason: {} {}\r\n",
                                  failure.status(), node_label(call),
                                  java::to_latin1(failure.what())));
  }
  if (fault.effect == Effect::stall_reply) {
    writer.flush();
    call.connection.socket().pause(std::nullopt);
  }
  writer.cut();
}

/// The bytes of a reply's content that are about to be sent.
struct Piece {
  std::uint64_t first;
  std::uint64_t end;
  bool is_last;
};

bool reaches(const Piece& piece, const Fault& fault, Operation operation, std::uint64_t size) {
  if (fault.effect == Effect::trickle_reply) return std::max(fault.offset, piece.first) < piece.end;
  if (fault.offset < piece.end) return fault.offset >= piece.first;
  // Past the last byte there is none to change or leave out, but the end can still be lost.
  if (!piece.is_last || fault.effect == Effect::flip_reply || fault.effect == Effect::short_reply) {
    return false;
  }
  return operation != Operation::retrieve || (fault.offset == size && piece.end == size);
}

}  // namespace

std::string http_date(Timestamp time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch();
  return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(seconds.count()));
}

std::string begin_head(const Hive& hive, Request& request, std::string_view status,
                       std::string_view server) {
  request.note.status = detail::parse_number<int>(status.substr(0, 3)).value_or(0);
  return fmt::format("HTTP/1.1 {}\r\nDate: {}\r\nServer: {}\r\n", status,
                     http_date(hive.wall_clock().now()), server);
}

void send_answer(Call& call, const Answer& answer) {
  std::string headers = answer.headers;
  if (!answer.content_type.empty())
    headers += fmt::format("Content-Type: {}\r\n", answer.content_type);
  Writer writer{call, "200 OK", headers, prefix_for(call)};

  const std::uint64_t size = answer.content.size();
  const std::uint64_t end = std::min(answer.end, size);
  std::uint64_t position = std::min(answer.first, end);
  if (writer.out_of_threads() && call.hive.options().quirks && end - position > sent_before_reset) {
    writer.add(answer.content.read(position, sent_before_reset));
    writer.cut();
  }
  while (true) {
    std::string data =
        answer.content.read(position, std::min<std::uint64_t>(piece_size, end - position));
    const Piece piece{position, position + data.size(), position + data.size() == end};
    const auto within = [&](const Fault& fault) {
      if (fault.effect == Effect::trickle_reply && writer.trickles()) return false;
      return reaches(piece, fault, call.operation(), size);
    };
    call.cell.balancer.pace(call.connection, data.size());
    std::size_t added = 0;
    for (const Fault& fault : call.fire(Stage::reply, within)) {
      const std::size_t at = std::clamp(fault.offset, piece.first, piece.end) - piece.first;
      if (fault.effect == Effect::flip_reply) {
        data[at] ^= 1;
        continue;
      }
      writer.add(std::string_view{data}.substr(added, at - added));
      added = at;
      if (fault.effect != Effect::trickle_reply) return end_early(call, writer, fault);
      writer.trickle(fault.delay);
    }
    writer.add(std::string_view{data}.substr(added));
    if (piece.is_last) return writer.end(success_trailer(call));
    writer.flush();
    position = piece.end;
  }
}

// The message goes into the status line as it is, line breaks and all, as on a live cell.
void send_failure(Call& call, const Failure& failure, std::string_view headers) {
  Writer writer{call, fmt::format("{} {}", failure.status(), failure.what()),
                fmt::format("error-string-in-body: true\r\n{}", headers), prefix_for(call)};
  writer.add(java::escape(failure.what()) + '\n');
  writer.end();
}

void send_unhandled(Call& call, std::string_view message, std::string_view headers) {
  const std::string status = not_found_reason(call.request.path());
  const std::string page = not_found_page(call.request.path());
  const std::string body = fmt::format("{}\n{}", message, page);
  const std::string all_headers =
      fmt::format("error-string-in-body: true\r\nContent-Type: text/html\r\n{}", headers);
  call.record(fmt::format("404 {}", message));
  if (call.request.version() != "HTTP/1.1") {
    call.depart();
    call.connection.socket().write(
        fmt::format("{}{}Connection: close\r\nContent-Length: {}\r\n\r\n{}",
                    begin_handler_head(call, status), all_headers, body.size(), body));
    call.connection.socket().close();
  }
  // The length is of the page alone, and stands beside the chunking: both as on a live cell.
  Writer writer{call, status, fmt::format("{}Content-Length: {}\r\n", all_headers, page.size()),
                ""};
  writer.add(body);
  writer.end();
}

void send_foreign(Call& call, const Fault& fault) {
  const int status = fault.status.value_or(200);
  std::string_view page = fault.message;
  if (page.empty()) page = "<html><body><h1>Down for maintenance</h1></body></html>\n";
  if (status == 204 || status == 304) page = {};  // HTTP gives these no body.
  const bool reusable = call.request.finish();
  call.record(fmt::format("{} from a proxy", status));
  call.depart();
  call.connection.socket().write(fmt::format(
      "{}{}{}Content-Type: text/html\r\nContent-Length: {}\r\n\r\n{}",
      begin_head(call.hive, call.request,
                 fmt::format("{} {}", status, status == 200 ? "OK" : "Maintenance"), "proxy"),
      reusable ? "" : "Connection: close\r\n", headers_of(fault), page.size(), page));
}

std::string headers_of(const Fault& fault) {
  return fault.retry_after ? fmt::format("Retry-After: {}\r\n", fault.retry_after->count()) : "";
}

Failure failure_of(const Fault& fault, Operation operation) {
  const int status = fault.status.value_or(500);
  if (!fault.message.empty()) return {status, "{}", fault.message};
  if (status == 404 || status == 503) return {status, "server request handling disabled"};
  if (status != 400) return {status, "{}: a service of this node is not running", java::internal};
  switch (operation) {
    case Operation::store:
    case Operation::store_metadata:
      return {status, "{}: Failed to create the fragments", java::archive};
    case Operation::retrieve:
    case Operation::retrieve_metadata:
      return {status, "{}: Error opening fragments", java::archive};
    case Operation::remove:
      return {status, "Failed to get protocol proxies"};
    case Operation::query:
      return {status,
              "com.sun.honeycomb.hadb.NoConnectionException: The JDBC URL is not ready yet."};
    default:
      return {status, "Couldn't get MasterService proxy!"};
  }
}

void send_plain(const Hive& hive, Request& request, Socket& socket, const PlainReply& reply) {
  socket.write(fmt::format(
      "{}{}{}Content-Type: {}\r\nContent-Length: {}\r\nCache-Control: no-store\r\n"
      "X-Content-Type-Options: nosniff\r\n{}\r\n{}",
      begin_head(hive, request, reply.status), request.finish() ? "" : "Connection: close\r\n",
      reply.headers, reply.content_type, reply.body.size(), page_policy,
      request.method() == "HEAD" ? "" : reply.body));
}

PlainReply no_such_path(const Request& request) {
  return {not_found_reason(request.path()), "text/html", not_found_page(request.path())};
}

PlainReply forbidden(std::string_view message) {
  return {fmt::format("403 {}", message), "text/plain", fmt::format("{}\n", message),
          "Honeycomb-Version: 1\r\nHoneycomb-Minor-Version: 1\r\nerror-string-in-body: true\r\n"};
}

}  // namespace st5800::mock
