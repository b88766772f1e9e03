#include "mock-server/webdav/exchange.hpp"

#include "mock-server/protocol/reply.hpp"

namespace st5800::mock {

void Exchange::read_body(const Request::Receiver& receive) const {
  const BodyEnd end = request.read_body([&](std::string_view data) {
    cell.balancer.pace(connection, data.size());
    receive(data);
  });
  if (end != BodyEnd::whole) throw Refusal{"400 Bad Request", "the request's body was cut off"};
}

void Exchange::answer(std::string_view status, std::string_view headers,
                      std::optional<std::uint64_t> size,
                      const std::function<void(const Write&)>& produce) {
  constexpr std::size_t most_held = std::size_t{64} << 10;
  Socket& socket = connection.socket();
  // HTTP/1.0 has no chunks, and there the close ends the body.
  const bool is_chunked = !size && request.version() == "HTTP/1.1";
  std::string ready = fmt::format(
      "{}{}{}Cache-Control: no-cache\r\nX-Content-Type-Options: nosniff\r\n"
      "Cross-Origin-Resource-Policy: same-origin\r\n{}{}\r\n",
      begin_head(hive, request, status), request.finish() ? "" : "Connection: close\r\n", headers,
      size ? fmt::format("Content-Length: {}\r\n", *size) : "",
      is_chunked ? "Transfer-Encoding: chunked\r\n" : "");

  std::string body;
  const auto send = [&](std::string_view ending) {
    cell.balancer.pace(connection, body.size());
    ready += is_chunked && !body.empty() ? fmt::format("{:x}\r\n{}\r\n", body.size(), body) : body;
    has_answered = true;
    socket.write(ready.append(ending));
    ready.clear();
    body.clear();
  };
  const bool has_body = produce && request.method() != "HEAD";
  if (has_body) {
    produce([&](std::string_view data) {
      if (body.append(data).size() >= most_held) send("");
    });
  }
  send(is_chunked && has_body ? "0\r\n\r\n" : "");
}

}  // namespace st5800::mock
