#include "tests/support/raw_http.hpp"

#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace st5800::test {
namespace {

constexpr auto npos = std::string_view::npos;

std::optional<std::string> find_field(const HttpFields& fields, std::string_view name) {
  for (const auto& [key, value] : fields) {
    if (detail::equal_ignoring_case(key, name)) return value;
  }
  return std::nullopt;
}

std::optional<std::string_view> take_line(std::string_view& bytes) {
  const std::size_t end = bytes.find("\r\n");
  if (end == npos) return std::nullopt;
  const std::string_view line = bytes.substr(0, end);
  bytes.remove_prefix(end + 2);
  return line;
}

/// False if the blank line is missing.
bool take_fields(std::string_view& bytes, HttpFields& fields) {
  while (const auto line = take_line(bytes)) {
    if (line->empty()) return true;
    const std::size_t colon = std::min(line->find(':'), line->size());
    fields.emplace_back(line->substr(0, colon),
                        line->substr(std::min(line->find_first_not_of(": ", colon), line->size())));
  }
  return false;
}

bool take_body(std::string_view& bytes, std::size_t size, std::string& body) {
  const std::string_view part = bytes.substr(0, size);
  body += part;
  bytes.remove_prefix(part.size());
  return part.size() == size;
}

bool take_chunks(std::string_view& bytes, HttpMessage& message) {
  while (const auto line = take_line(bytes)) {
    const std::size_t size = detail::parse_number<std::size_t>(*line, 16).value();
    if (size == 0) return take_fields(bytes, message.trailers);
    if (!take_body(bytes, size, message.body) || !take_line(bytes)) break;
  }
  return false;
}

std::size_t end_of_start_line(std::string_view bytes) {
  if (!bytes.starts_with("HTTP/1.1 4") && !bytes.starts_with("HTTP/1.1 5"))
    return bytes.find("\r\n");
  return std::min(bytes.find("\r\nDate:"), bytes.find("\r\nConnection:"));
}

std::size_t descriptor_size(const HttpMessage& reply) {
  return std::min<std::size_t>(std::stoul(reply.header("Expect-Multicell-Config").value_or("0")),
                               reply.body.size());
}

void set_option(int descriptor, int level, int option, const auto& value) {
  if (::setsockopt(descriptor, level, option, &value, sizeof value) != 0) {
    detail::throw_errno("set an option of", "a socket");
  }
}

}  // namespace

int HttpMessage::status() const { return start.size() < 12 ? 0 : std::stoi(start.substr(9, 3)); }

std::string HttpMessage::reason() const { return start.size() < 13 ? "" : start.substr(13); }

std::optional<std::string> HttpMessage::header(std::string_view name) const {
  return find_field(headers, name);
}

std::optional<std::string> HttpMessage::trailer(std::string_view name) const {
  return find_field(trailers, name);
}

std::string HttpMessage::descriptor() const { return body.substr(0, descriptor_size(*this)); }

std::string HttpMessage::content() const { return body.substr(descriptor_size(*this)); }

HttpMessage take_http(std::string_view& bytes) {
  HttpMessage message;
  const std::size_t end = end_of_start_line(bytes);
  if (end == npos) return message;
  message.start = bytes.substr(0, end);
  bytes.remove_prefix(end + 2);
  if (!take_fields(bytes, message.headers)) return message;
  if (message.header("Transfer-Encoding") == "chunked") {
    message.complete = take_chunks(bytes, message);
  } else {
    message.complete =
        take_body(bytes, std::stoul(message.header("Content-Length").value_or("0")), message.body);
  }
  return message;
}

HttpMessage parse_http(std::string_view bytes) { return take_http(bytes); }

std::string http_request(std::string_view target, std::optional<std::string_view> body,
                         std::string_view headers) {
  std::string request = (body ? "POST " : "GET ") + std::string{target} +
                        " HTTP/1.1\r\nHost: localhost\r\nUser-Agent: st5800 tests\r\n"
                        "Honeycomb-Version: 1\r\nHoneycomb-Minor-Version: 1\r\n" +
                        std::string{headers};
  if (body) request += "Content-Length: " + std::to_string(body->size()) + "\r\n";
  return request + "\r\n" + std::string{body.value_or("")};
}

RawConnection::RawConnection(const std::string& address)
    : socket_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), address} {
  const std::size_t colon = address.find(':');
  sockaddr_in peer{};
  peer.sin_family = AF_INET;
  peer.sin_port = htons(detail::parse_number<std::uint16_t>(address.substr(colon + 1)).value());
  if (::inet_pton(AF_INET, address.substr(0, colon).c_str(), &peer.sin_addr) != 1) {
    throw std::invalid_argument{address + " is not IPV4:PORT"};
  }
  set_option(descriptor(), IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(descriptor(), SOL_SOCKET, SO_RCVTIMEO, timeval{.tv_sec = 60, .tv_usec = 0});
  if (::connect(descriptor(), reinterpret_cast<const sockaddr*>(&peer), sizeof peer) != 0) {
    detail::throw_errno("connect to", address);
  }
}

bool RawConnection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0) {
      reset_ = reset_ || errno == ECONNRESET;
      return false;
    }
    bytes.remove_prefix(count);
  }
  return true;
}

void RawConnection::finish_sending() { ::shutdown(descriptor(), SHUT_WR); }

void RawConnection::reset_on_close() {
  set_option(descriptor(), SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
}

std::string RawConnection::read_some() {
  if (!unread_.empty()) return std::exchange(unread_, {});
  std::array<char, std::size_t{64} << 10> piece;
  ssize_t count = 0;
  do {
    count = ::recv(descriptor(), piece.data(), piece.size(), 0);
  } while (count < 0 && errno == EINTR);
  if (count >= 0) return {piece.data(), static_cast<std::size_t>(count)};
  if (errno != ECONNRESET) detail::throw_errno("read from", socket_.path());
  reset_ = true;
  return {};
}

HttpMessage RawConnection::read_reply() {
  std::string bytes;
  while (true) {
    const std::string more = read_some();
    bytes += more;
    std::string_view rest = bytes;
    HttpMessage reply = take_http(rest);
    if (reply.complete) unread_ = rest;
    if (reply.complete || more.empty()) return reply;
  }
}

HttpMessage RawConnection::exchange(std::string_view request) {
  send(request);
  return read_reply();
}

HttpMessage ask(const std::string& address, std::string_view request) {
  return RawConnection{address}.exchange(request);
}

}  // namespace st5800::test
