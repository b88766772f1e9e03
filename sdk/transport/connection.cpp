#include "sdk/transport/connection.hpp"

#include "sdk/transport/sockets.hpp"

#include <st5800/error.hpp>

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>
#include <new>
#include <system_error>
#include <utility>
#include <vector>

namespace st5800::transport {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr long receive_buffer_bytes = 120L << 10;
constexpr long send_buffer_bytes = 120L << 10;

/// Sets an option, which can only fail for want of memory or of a feature in libcurl.
template <typename Argument>
void set(CURL* easy, CURLoption option, Argument argument) {
  if (const CURLcode code = curl_easy_setopt(easy, option, argument); code != CURLE_OK) {
    throw Error{ErrorCode::invalid_argument,
                fmt::format("libcurl refuses option {}: {}", static_cast<int>(option),
                            curl_easy_strerror(code)),
                {.transport_error = code}};
  }
}

/// One request and its reply, as libcurl's callbacks see them.
class Transfer {
 public:
  Transfer(const Request& request, Handler& handler, Sent& sent)
      : request_{request}, handler_{handler}, sent_{sent} {}

  static std::size_t on_read(char* buffer, std::size_t size, std::size_t count, void* self) {
    return guard(self, CURL_READFUNC_ABORT, [&](Transfer& transfer) {
      const std::uint64_t left = transfer.request_.streamed_size.value_or(0) - transfer.sent_.bytes;
      if (left == 0) return std::size_t{0};
      const std::size_t read = transfer.handler_.read({buffer, std::min(size * count, left)});
      transfer.sent_ = {transfer.sent_.bytes + read, read == left};
      return read;
    });
  }

  template <bool (Handler::*Take)(std::string_view)>
  static std::size_t on_received(char* bytes, std::size_t size, std::size_t count, void* self) {
    return guard(self, 0, [&](Transfer& transfer) {
      transfer.receiving_ = true;
      return (transfer.handler_.*Take)({bytes, size * count}) ? size * count : 0;
    });
  }

  /// When a kept connection dies before any reply, libcurl sends the request again by itself,
  /// which would store an object twice. That shows here as a second call.
  static int on_connected(void* self, char* /*peer*/, char* /*local*/, int /*peer_port*/,
                          int /*local_port*/) {
    auto& transfer = *static_cast<Transfer*>(self);
    if (transfer.connected_) return CURL_PREREQFUNC_ABORT;
    transfer.connected_ = true;
    transfer.active_ = true;
    if (!transfer.request_.streamed_size) {
      transfer.sent_ = {transfer.request_.body.value_or("").size(), true};
    }
    return CURL_PREREQFUNC_OK;
  }

  static curl_socket_t on_open_socket(void* self, curlsocktype /*purpose*/,
                                      curl_sockaddr* address) {
    const int socket = open_private_socket(address->family, address->socktype, address->protocol);
    if (socket < 0) static_cast<Transfer*>(self)->socket_error_ = errno;
    return socket;
  }

  /// Call it after the callbacks have run, so that a slow source or sink does not count as a stall.
  void note_time(steady_clock::time_point now) {
    if (std::exchange(active_, false)) last_activity_ = now;
  }

  /// When the present wait runs out. libcurl's own limit cannot tell a stall from a slow answer.
  steady_clock::time_point timeout_at() const { return last_activity_ + patience(); }

  Result timed_out() const {
    const double seconds = std::chrono::duration<double>{patience()}.count();
    const std::string_view what = !connected_        ? "no connection"
                                  : awaiting_reply() ? "no reply"
                                                     : "no byte moved";
    return {.ending = awaiting_reply() ? Ending::no_reply : Ending::broken,
            .cause = fmt::format("{} in {:g} s", what, seconds),
            .curl_code = CURLE_OPERATION_TIMEDOUT};
  }

  Result ended(CURL* easy, CURLcode code) const {
    if (exception_) std::rethrow_exception(exception_);
    if (code == CURLE_OK) return {};
    long os_error = 0;
    curl_easy_getinfo(easy, CURLINFO_OS_ERRNO, &os_error);
    Result result{.ending = ending_of(code),
                  .cause = curl_easy_strerror(code),
                  .curl_code = code,
                  .os_error = socket_error_ != 0 ? socket_error_ : static_cast<int>(os_error)};
    if (code == CURLE_ABORTED_BY_CALLBACK || code == CURLE_SEND_FAIL_REWIND) {
      // Both come from the resend that on_connected() stops.
      result.curl_code = CURLE_GOT_NOTHING;
      result.cause = "the connection closed with no reply";
    } else if (result.os_error != 0) {
      result.cause = std::generic_category().message(result.os_error);
    }
    return result;
  }

 private:
  /// No exception may pass through libcurl.
  template <typename Step>
  static std::size_t guard(void* self, std::size_t abort, Step step) noexcept {
    auto& transfer = *static_cast<Transfer*>(self);
    transfer.active_ = true;
    try {
      return step(transfer);
    } catch (...) {
      transfer.exception_ = std::current_exception();
      return abort;
    }
  }

  bool awaiting_reply() const { return sent_.whole && !receiving_; }

  milliseconds patience() const {
    if (!connected_) return request_.connect_timeout;
    return awaiting_reply() ? request_.reply_timeout : request_.stall_timeout;
  }

  Ending ending_of(CURLcode code) const {
    if (socket_error_ == EMFILE || socket_error_ == ENFILE) return Ending::no_descriptors;
    switch (code) {
      case CURLE_COULDNT_RESOLVE_HOST:
      case CURLE_COULDNT_RESOLVE_PROXY:
        return Ending::unresolved;
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE:
        return Ending::untrusted;
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_WEIRD_SERVER_REPLY:
      case CURLE_OUT_OF_MEMORY:  // A line that does not end.
#if CURL_AT_LEAST_VERSION(8, 6, 0)
      case CURLE_TOO_LARGE:
#endif
        return Ending::not_http;
      default:
        return Ending::broken;
    }
  }

  const Request& request_;
  Handler& handler_;
  Sent& sent_;
  steady_clock::time_point last_activity_;
  bool active_ = true;  // Since note_time().
  bool connected_ = false;
  bool receiving_ = false;
  int socket_error_ = 0;
  std::exception_ptr exception_;
};

/// libcurl only reads a header list, so this one borrows its text.
std::vector<curl_slist> header_list(const Request& request) {
  // The default content type is a form, which the cell consumes, and then stores an empty object.
  constexpr std::array for_post{"Content-Type: application/octet-stream", "Expect:"};
  std::vector<curl_slist> list;
  list.reserve(request.headers.size() + for_post.size() + 1);
  const auto add = [&](const char* line) {
    curl_slist& added = list.emplace_back(curl_slist{const_cast<char*>(line), nullptr});
    if (list.size() > 1) list[list.size() - 2].next = &added;
  };
  add("Accept:");
  std::ranges::for_each(request.headers, add);
  if (request.body || request.streamed_size) std::ranges::for_each(for_post, add);
  return list;
}

}  // namespace

/// Each connection has a multi handle of its own, because only that lets a stop token wake it.
struct Connection::Impl {
  explicit Impl(Settings given) : settings{std::move(given)} {
    // Never cleaned up: the application may use libcurl too.
    [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    multi.reset(curl_multi_init());
    easy.reset(curl_easy_init());
    if (!multi || !easy) throw std::bad_alloc{};
    curl_multi_setopt(multi.get(), CURLMOPT_MAX_TOTAL_CONNECTIONS, 1L);

    CURL* const handle = easy.get();
    set(handle, CURLOPT_NOSIGNAL, 1L);
    set(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(handle, CURLOPT_PROXY, settings.proxy.c_str());
    set(handle, CURLOPT_NOPROXY, "");
    set(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (!settings.ca_file.empty()) {
      set(handle, CURLOPT_CAINFO, settings.ca_file.c_str());
      curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);  // Not every TLS library has the option.
    }
    set(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    set(handle, CURLOPT_TCP_KEEPIDLE, 10L);
    set(handle, CURLOPT_TCP_KEEPINTVL, 2L);
    set(handle, CURLOPT_BUFFERSIZE, receive_buffer_bytes);
    set(handle, CURLOPT_UPLOAD_BUFFERSIZE, send_buffer_bytes);
    set(handle, CURLOPT_READFUNCTION, &Transfer::on_read);
    set(handle, CURLOPT_HEADERFUNCTION, &Transfer::on_received<&Handler::on_line>);
    set(handle, CURLOPT_WRITEFUNCTION, &Transfer::on_received<&Handler::on_body>);
    set(handle, CURLOPT_PREREQFUNCTION, &Transfer::on_connected);
    set(handle, CURLOPT_OPENSOCKETFUNCTION, &Transfer::on_open_socket);
    set(
        handle, CURLOPT_CLOSESOCKETFUNCTION,
        +[](void* /*unused*/, curl_socket_t socket) { return close_private_socket(socket); });
  }

  void prepare(const Request& request, const curl_slist* headers, Transfer& transfer) const {
    CURL* const handle = easy.get();
    if (settings.proxy.empty()) {
      // libcurl takes a URL apart and prints it again, several times over.
      set(handle, CURLOPT_URL, request.origin.c_str());
      set(handle, CURLOPT_REQUEST_TARGET, request.target.c_str());
    } else {
      set(handle, CURLOPT_URL, (request.origin + request.target).c_str());
    }
    set(handle, CURLOPT_HTTPHEADER, headers);
    for (const CURLoption data : {CURLOPT_READDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA,
                                  CURLOPT_PREREQDATA, CURLOPT_OPENSOCKETDATA}) {
      set(handle, data, &transfer);
    }
    if (request.body || request.streamed_size) {
      const std::uint64_t size = request.body ? request.body->size() : *request.streamed_size;
      set(handle, CURLOPT_POSTFIELDS, request.body ? request.body->data() : nullptr);
      set(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(size));
    } else {
      set(handle, CURLOPT_HTTPGET, 1L);
    }
  }

  Result run(Transfer& transfer, const Context& context) const {
    const std::stop_callback wake{context.stop, [&] { curl_multi_wakeup(multi.get()); }};
    while (true) {
      int running = 0;
      check(curl_multi_perform(multi.get(), &running));
      if (running == 0) break;
      const auto now = steady_clock::now();
      transfer.note_time(now);
      const auto deadline = context.deadline.value_or(steady_clock::time_point::max());
      if (context.stop.stop_requested() || now >= deadline) return {.ending = Ending::interrupted};
      if (now >= transfer.timeout_at()) return transfer.timed_out();
      const auto wait = std::chrono::ceil<milliseconds>(
          std::min({deadline, transfer.timeout_at(), now + std::chrono::minutes{1}}) - now);
      check(curl_multi_poll(multi.get(), nullptr, 0, static_cast<int>(wait.count()), nullptr));
    }
    int more = 0;
    const CURLMsg* const message = curl_multi_info_read(multi.get(), &more);
    return transfer.ended(easy.get(), message ? message->data.result : CURLE_FAILED_INIT);
  }

  static void check(CURLMcode code) {
    if (code != CURLM_OK) {
      throw Error{ErrorCode::io, fmt::format("libcurl failed: {}", curl_multi_strerror(code))};
    }
  }

  Settings settings;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{nullptr, curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{nullptr, curl_easy_cleanup};
};

Connection::Connection(Settings settings) : impl_{std::make_unique<Impl>(std::move(settings))} {}

Connection::~Connection() = default;

const Settings& Connection::settings() const noexcept { return impl_->settings; }

Result Connection::perform(const Request& request, Handler& handler, const Context& context,
                           Sent& sent) {
  Transfer transfer{request, handler, sent};
  const std::vector<curl_slist> headers = header_list(request);
  impl_->prepare(request, headers.data(), transfer);

  Impl::check(curl_multi_add_handle(impl_->multi.get(), impl_->easy.get()));
  const auto remove = [](Impl* impl) {
    curl_multi_remove_handle(impl->multi.get(), impl->easy.get());
  };
  const std::unique_ptr<Impl, decltype(remove)> added{impl_.get(), remove};
  return impl_->run(transfer, context);
}

}  // namespace st5800::transport
