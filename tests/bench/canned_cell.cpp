#include "tests/bench/canned_cell.hpp"

#include "sdk/support/files/file.hpp"
#include "sdk/wire/documents.hpp"
#include "sdk/wire/pages.hpp"
#include "tests/bench/workload.hpp"

#include <fmt/format.h>

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <cstdio>
#include <cstring>
#include <map>

namespace st5800::bench {
namespace {

constexpr std::string_view whole_trailer = "0\r\ntrailer-status: 200\r\n\r\n";

/// A live cell's head, since reading it is part of a client's work.
std::string head(std::string_view more = "") {
  return fmt::format(
      "HTTP/1.1 200 OK\r\nDate: Tue, 10 Jun 2008 17:26:59 GMT\r\nServer: Jetty/4.2.20\r\n"
      "Honeycomb-Version: 1\r\nHoneycomb-Minor-Version: 1\r\nHoneycomb-Node: hcb101 127.0.0.1\r\n"
      "{}Content-Type: application/x-octet-stream\r\nTransfer-Encoding: chunked\r\n\r\n",
      more);
}

std::string chunk(std::string_view data) {
  return fmt::format("{:x}\r\n{}\r\n", data.size(), data);
}

std::string reply(std::string_view body) { return head() + chunk(body) + "0\r\n\r\n"; }

struct Replies {
  explicit Replies(int port) {
    const std::string descriptor = detail::wire::write_descriptor(
        {{1, 0}, {{.id = 0, .address = fmt::format("127.0.0.1:{}", port)}}});
    configuration = head(fmt::format("Expect-Multicell-Config: {}\r\n", descriptor.size())) +
                    chunk(descriptor + detail::wire::write_schema(schema())) + "0\r\n\r\n";
    for (int number = 0; number < page_count; ++number) {
      detail::wire::Page page{{}, {}, number + 1 < page_count ? cookie_of(number + 1) : "", 1};
      for (int row = number * page_rows; row < (number + 1) * page_rows; ++row) {
        page.ids.push_back(numbered_id(row));
        for (const auto& [name, value] : five_fields(row)) page.values.push_back(value);
      }
      binary_pages[cookie_of(number)] = reply(detail::wire::write_binary_page(page, five_names()));
      xml_pages[cookie_of(number)] = reply(detail::wire::write_xml_page(page, five_names()));
    }
  }

  SystemRecord small = record_of(small_size);
  SystemRecord large = record_of(large_size);
  std::string small_id = to_string(small.id);
  std::string small_receipt = reply(detail::wire::write_receipt({small, small.id, true}));
  std::string large_receipt = reply(detail::wire::write_receipt({large, large.id, true}));
  std::string small_data =
      head() + chunk(block().substr(0, small_size)) + std::string{whole_trailer};
  std::string block_chunk = chunk(block());
  std::string configuration;
  std::map<std::string, std::string> binary_pages;
  std::map<std::string, std::string> xml_pages;
};

/// One client. Once a request has begun it is read to its end, which a benchmark's always is.
class Caller {
 public:
  explicit Caller(int socket) : socket_{socket, "a client"} {}

  /// Throws once the client has gone.
  void serve(const Replies& replies) {
    const std::string request = take_through("\r\n\r\n");
    const auto has = [&](const char* text) { return ::strcasestr(request.c_str(), text); };
    body_.clear();
    std::uint64_t size = 0;
    if (has("100-continue")) socket_.write("HTTP/1.1 100 Continue\r\n\r\n");
    if (const char* length = has("\ncontent-length:")) {
      size = std::strtoull(length + 16, nullptr, 10);
      take_body(size);
    } else if (request.starts_with("POST")) {
      while (const std::uint64_t part = std::stoull(take_through("\r\n"), nullptr, 16)) {
        take_body(part);
        take_through("\r\n");
        size += part;
      }
      take_through("\r\n");
    }

    const std::string_view target = std::string_view{request}.substr(request.find('/'));
    if (target.starts_with("/store")) {
      socket_.write(size < large_size ? replies.small_receipt : replies.large_receipt);
    } else if (target.starts_with("/query")) {
      const auto& pages = has("binary=true") ? replies.binary_pages : replies.xml_pages;
      socket_.write(pages.at(has("cookie-in-body") ? body_ : cookie_of(0)));
    } else if (target.starts_with("/retrieve-metadata")) {
      const bool small = target.find(replies.small_id) != std::string_view::npos;
      socket_.write(
          reply(detail::wire::write_metadata({}) +
                detail::wire::write_system_record(small ? replies.small : replies.large)));
    } else if (!target.starts_with("/retrieve")) {
      socket_.write(replies.configuration);
    } else if (target.find(replies.small_id) != std::string_view::npos) {
      socket_.write(replies.small_data);
    } else {
      // The SDK's ranges are whole blocks.
      std::uint64_t first = 0;
      std::uint64_t end = large_size;
      if (const char* range = has("\nrange: bytes=")) {
        char* dash = nullptr;
        first = std::strtoull(range + 14, &dash, 10);
        end = std::min<std::uint64_t>(end, std::strtoull(dash + 1, nullptr, 10) + 1);
      }
      socket_.write(head());
      for (std::uint64_t sent = first; sent < end; sent += block().size()) {
        socket_.write(replies.block_chunk);
      }
      socket_.write(whole_trailer);
    }
  }

 private:
  std::string_view receive(std::uint64_t most) const {
    static std::string buffer(1 << 20, '\0');
    const std::size_t count = socket_.read({buffer.data(), std::min(buffer.size(), most)});
    if (count == 0) throw Error{ErrorCode::io, "the client has gone"};
    return {buffer.data(), count};
  }

  std::string take_through(std::string_view end) {
    while (unread_.find(end) == std::string::npos) unread_ += receive(8 << 10);
    std::string taken = unread_.substr(0, unread_.find(end) + end.size());
    unread_.erase(0, taken.size());
    return taken;
  }

  /// Keeps only a body as short as a cookie.
  void take_body(std::uint64_t size) {
    const bool keep = size < 64;
    const std::size_t held = std::min(unread_.size(), size);
    if (keep) body_.append(unread_, 0, held);
    unread_.erase(0, held);
    for (size -= held; size != 0;) {
      const std::string_view part = receive(size);
      if (keep) body_ += part;
      size -= part.size();
    }
  }

  detail::File socket_;
  std::string unread_;
  std::string body_;
};

}  // namespace

void serve_canned_replies() {
  const int listener = ::socket(AF_INET, SOCK_STREAM, 0);
  const int on = 1;
  ::setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  sockaddr_in local{};
  local.sin_family = AF_INET;
  local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof local;
  auto* const generic = reinterpret_cast<sockaddr*>(&local);
  if (::bind(listener, generic, size) != 0 || ::listen(listener, 1024) != 0 ||
      ::getsockname(listener, generic, &size) != 0) {
    detail::throw_errno("start", "the canned cell");
  }
  const Replies replies{ntohs(local.sin_port)};
  fmt::print("{}\n", ntohs(local.sin_port));
  std::fflush(stdout);

  const int poller = ::epoll_create1(0);
  const auto watch = [&](int socket) {
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
    ::epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event);
  };
  watch(listener);
  std::map<int, Caller> callers;
  for (std::array<epoll_event, 64> ready{};;) {
    const int count = ::epoll_wait(poller, ready.data(), static_cast<int>(ready.size()), -1);
    for (const epoll_event& event : std::span{ready}.first(std::max(count, 0))) {
      if (const int socket = event.data.fd; socket != listener) {
        try {
          callers.at(socket).serve(replies);
        } catch (const Error&) {
          callers.erase(socket);
        }
      } else if (const int accepted = ::accept(listener, nullptr, nullptr); accepted >= 0) {
        callers.try_emplace(accepted, accepted);
        watch(accepted);
      }
    }
  }
}

}  // namespace st5800::bench
