// The only file that knows cpp-httplib, which parses heads, URLs and the framing of bodies. Its own
// listener and replies are not used: they cannot refuse, reset, or put a message in a status line.

#include "mock-server/net/http.hpp"

#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <fmt/format.h>
#include <httplib.h>

#include <csignal>
#include <limits>

namespace st5800::mock {
namespace {

constexpr std::size_t max_request_line = 4096;  // A live node's.
constexpr std::size_t max_head = std::size_t{128} << 10;
constexpr std::size_t longest_parsed_line = 8192;  // The library refuses a longer one.
constexpr std::size_t max_chunk_line = 4096;
constexpr std::size_t max_skipped = std::size_t{16} << 20;

// Kept from the library, which would refuse Sun's ranges, Java's Accept and a chunked body with a
// length, unpack forms and compressed bodies, and decode the `%` of a LIKE.
constexpr std::array<std::string_view, 6> verbatim_headers{
    "Range", "Accept", "Transfer-Encoding", "Content-Type", "Content-Encoding", "where-clause"};

[[noreturn]] void reject(Socket& socket, std::string_view status) {
  socket.write(
      fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", status));
  socket.close();
}

struct Head {
  std::string method;
  std::string text;
  httplib::Headers verbatim;

  /// The library knows none of WebDAV's methods, so it is told that each request is a POST.
  void add_request_line(std::string_view line) {
    method = line.substr(0, line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-"));
    text = method.empty() ? line : fmt::format("POST{}", line.substr(method.size()));
  }

  void add_line(std::string_view line) {
    const std::string_view name = line.substr(0, line.find(':'));
    const auto is_name = [&](std::string_view one) {
      return detail::equal_ignoring_case(one, name);
    };
    if (line.size() <= longest_parsed_line && std::ranges::none_of(verbatim_headers, is_name)) {
      text += line;
      return;
    }
    line.remove_prefix(std::min(name.size() + 1, line.size()));
    line = line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    verbatim.emplace(name, line);
  }
};

/// Nothing if the connection ends first.
std::optional<Head> read_head(Socket& socket) {
  Head head;
  for (std::size_t size = 0;;) {
    const std::size_t end = socket.buffered().find('\n');
    const std::size_t length = std::min(end, socket.buffered().size());
    if (head.text.empty() && length >= max_request_line)
      reject(socket, "414 Request URI Too Large");
    if (size + length > max_head) reject(socket, "431 Request Header Fields Too Large");
    if (end == std::string_view::npos) {
      if (!socket.fill()) return std::nullopt;
      continue;
    }
    const std::string_view line = socket.buffered().substr(0, end + 1);
    socket.consume(line.size());
    size += line.size();
    if (!line.ends_with("\r\n")) reject(socket, "400 Bad Request");
    // Before a request, these can be the late end of a chunked GET that was taken to have no body.
    if (head.text.empty() && (line == "\r\n" || line == "0\r\n")) continue;
    head.text.empty() ? head.add_request_line(line) : head.add_line(line);
    if (line == "\r\n") return head;
  }
}

/// Answers the library's questions about a connection. Releases differ in which they ask, so none
/// is marked as an override.
class StubStream : public httplib::Stream {
 public:
  // NOLINTBEGIN(modernize-use-override)
  bool is_readable() const { return true; }
  bool is_writable() const { return true; }
  bool wait_readable() const { return true; }
  bool wait_writable() const { return true; }
  time_t duration() const { return 0; }
  void get_remote_ip_and_port(std::string&, int&) const {}
  void get_local_ip_and_port(std::string&, int&) const {}
  // The library refuses real descriptors from 1024 up, which it could not pass to select().
  socket_t socket() const { return 0; }
  // NOLINTEND(modernize-use-override)
};

/// Feeds the library a head that has been checked, and then the socket. What it writes is dropped.
class RequestStream final : public StubStream {
 public:
  RequestStream(Socket& socket, std::string_view head) : socket_{socket}, head_{head} {}

  ssize_t read(char* buffer, std::size_t size) override {
    if (!head_.empty()) {
      const std::size_t count = head_.copy(buffer, size);
      head_.remove_prefix(count);
      return static_cast<ssize_t>(count);
    }
    if (ended_ || line_ > max_chunk_line) return -1;
    if (socket_.buffered().empty() && !socket_.fill()) {
      // Later releases withhold a chunk that is cut between its CR and LF. A cell has it by then.
      ended_ = true;
      if (line_ != 1 || previous_ != '\r') return -1;
      *buffer = '\n';
      return 1;
    }
    const std::size_t count = socket_.buffered().copy(buffer, size);
    socket_.consume(count);
    // The library reads lines a byte at a time, and without a limit.
    after_blank_line_ = size == 1 && *buffer == '\n' && line_ == 1 && previous_ == '\r';
    line_ = size == 1 && *buffer != '\n' ? line_ + 1 : 0;
    previous_ = *buffer;
    return static_cast<ssize_t>(count);
  }

  /// The library also takes a chunked body for whole if a chunk ends badly.
  bool after_blank_line() const { return after_blank_line_; }

  ssize_t write(const char*, std::size_t size) override { return static_cast<ssize_t>(size); }

  /// Later releases would read whatever a handler has left of the body.
  void end() { ended_ = true; }

 private:
  Socket& socket_;
  std::string_view head_;
  std::size_t line_ = 0;
  char previous_ = 0;
  bool after_blank_line_ = false;
  bool ended_ = false;
};

class ParsedRequest final : public Request {
 public:
  ParsedRequest(Socket& socket, Head head, const std::function<void(Request&)>& handle)
      : socket_{socket}, head_{std::move(head)}, stream_{socket, head_.text}, handle_{handle} {}

  /// False if the connection cannot take another request.
  bool serve();

  const std::string& method() const override { return head_.method; }
  const std::string& path() const override { return path_; }
  const std::string& target() const override { return parsed_->target; }
  const std::string& version() const override { return parsed_->version; }
  bool chunked() const override { return chunked_; }

  std::optional<std::string> parameter(const std::string& name) const override {
    if (!parsed_->has_param(name)) return std::nullopt;
    return parsed_->get_param_value(name);
  }

  std::optional<std::string> header(const std::string& name) const override {
    for (const httplib::Headers* headers : {&head_.verbatim, &parsed_->headers}) {
      if (const auto found = headers->find(name); found != headers->end()) return found->second;
    }
    return std::nullopt;
  }

  BodyEnd read_body(const Receiver& receive) override {
    std::exception_ptr thrown;
    std::size_t skipped = 0;
    const bool read = (*std::exchange(reader_, nullptr))([&](const char* data, std::size_t size) {
      if (thrown) return (skipped += size) <= max_skipped;
      try {
        receive({data, size});
      } catch (const std::exception&) {
        thrown = std::current_exception();
      } catch (const Disconnect&) {
        thrown = std::current_exception();
        return false;
      }
      return true;
    });
    const bool whole = read && (!chunked_ || stream_.after_blank_line());
    reusable_ = reusable_ && whole;
    if (thrown) std::rethrow_exception(thrown);
    if (whole) return BodyEnd::whole;
    return socket_.input() == Socket::Input::closed ? BodyEnd::closed : BodyEnd::broken;
  }

  void be_last() override { reusable_ = false; }

  bool finish() override {
    // Sun's C client announces a chunked body on a GET, and sends none.
    if (reader_ != nullptr && !(chunked_ && method() == "GET")) {
      try {
        read_body([](std::string_view) { throw Unwanted{}; });
      } catch (const Unwanted&) {
        return reusable_;
      }
    }
    return reusable_;
  }

 private:
  struct Unwanted : std::exception {};
  class Parser;

  /// Makes every request a plain POST to `/`, which the library then leaves to one handler.
  void rewrite(httplib::Request& request) {
    path_ = std::exchange(request.path, "/");
    const auto coding = head_.verbatim.find("Transfer-Encoding");
    chunked_ =
        coding != head_.verbatim.end() && detail::equal_ignoring_case(coding->second, "chunked");
    if (chunked_) {
      request.headers.erase("Content-Length");
      request.set_header("Transfer-Encoding", "chunked");
    } else if (!request.has_header("Content-Length")) {
      request.set_header("Content-Length", "0");
    }
  }

  void run(const httplib::Request& request, const httplib::ContentReader& reader) {
    parsed_ = &request;
    reader_ = &reader;
    const auto length = detail::parse_number<std::int64_t>(header("Content-Length").value_or(""));
    const bool framed = chunked_ || (!header("Transfer-Encoding") && length.value_or(-1) >= 0);
    if (!framed || (version() == "HTTP/1.1" && !header("Host"))) reject(socket_, "400 Bad Request");
    if (const auto expected = header("Expect")) {
      if (!detail::equal_ignoring_case(*expected, "100-continue")) {
        reject(socket_, "417 Expectation Failed");
      }
      socket_.write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    reusable_ = version() == "HTTP/1.1" &&
                !detail::equal_ignoring_case(header("Connection").value_or(""), "close");
    handle_(*this);
  }

  Socket& socket_;
  const Head head_;
  RequestStream stream_;
  const std::function<void(Request&)>& handle_;
  std::string path_;
  bool chunked_ = false;
  bool reusable_ = false;
  const httplib::Request* parsed_ = nullptr;
  const httplib::ContentReader* reader_ = nullptr;  // Null once the body has been read.
  std::exception_ptr escaped_;
};

/// One serves the whole process: it keeps nothing from one request to the next.
class ParsedRequest::Parser final : httplib::Server {
 public:
  static void parse(ParsedRequest& request) {
    // The library's constructor ignores SIGPIPE for the whole process, which is not ours to change.
    static Parser* const parser = [] {
      struct sigaction before {};
      ::sigaction(SIGPIPE, nullptr, &before);
      auto* const made = new Parser;  // Never destroyed, since a static Cell may outlive it.
      ::sigaction(SIGPIPE, &before, nullptr);
      return made;
    }();
    current = &request;
    process(*parser, request.stream_, [&](httplib::Request& parsed) { request.rewrite(parsed); });
  }

 private:
  /// Later releases also take the addresses of both ends.
  static void process(auto& parser, RequestStream& stream, const auto& prepare) {
    bool closed = false;
    if constexpr (requires { parser.process_request(stream, false, closed, prepare); }) {
      parser.process_request(stream, false, closed, prepare);
    } else {
      parser.process_request(stream, "", 0, "", 0, false, closed, prepare);
    }
  }

  Parser() {
    set_payload_max_length(std::numeric_limits<std::size_t>::max());
    Post("/", [](const httplib::Request& parsed, httplib::Response&,
                 const httplib::ContentReader& reader) {
      try {
        current->run(parsed, reader);
      } catch (...) {
        current->escaped_ = std::current_exception();
      }
      current->stream_.end();
    });
  }

  static inline thread_local ParsedRequest* current = nullptr;
};

bool ParsedRequest::serve() {
  Parser::parse(*this);
  if (escaped_) std::rethrow_exception(escaped_);
  if (parsed_ == nullptr) reject(socket_, "400 Bad Request");
  return reusable_;
}

}  // namespace

void serve_requests(Socket& socket, const std::function<void(Request&)>& handle) {
  while (auto head = read_head(socket)) {
    if (!ParsedRequest{socket, std::move(*head), handle}.serve()) socket.close();
  }
}

}  // namespace st5800::mock
