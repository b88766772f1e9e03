#include "sdk/transport/connection.hpp"

#include "sdk/support/files/sigpipe_guard.hpp"
#include "sdk/support/threads/fork_guard.hpp"
#include "sdk/support/threads/interruption.hpp"
#include "sdk/transport/sockets.hpp"
#include "sdk/transport/watchdog.hpp"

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

namespace st5800::detail::transport {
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

void check(CURLMcode code) {
  if (code != CURLM_OK) {
    throw Error{ErrorCode::io, fmt::format("libcurl failed: {}", curl_multi_strerror(code))};
  }
}

/// What must be held while libcurl works, and not while it waits or calls the application.
class InLibcurl {
 public:
  /// Some builds let the TLS library write to the socket, without MSG_NOSIGNAL.
  explicit InLibcurl(bool tls) {
    if (tls) no_sigpipe_.emplace();
  }

 private:
  ForkGuard no_fork_;
  std::optional<SigpipeGuard> no_sigpipe_;
};

/// One request and its reply, as libcurl's callbacks see them.
class Transfer {
 public:
  using Phase = Watchdog::Phase;

  /// `sockets` are the connection's: two at most, while it tries both IPv6 and IPv4.
  Transfer(const Request& request, Handler& handler, Sent& sent, std::vector<int>& sockets,
           bool tls)
      : request_{request},
        handler_{handler},
        sent_{sent},
        sockets_{sockets},
        tls_{tls},
        watchdog_{request.connect_timeout, request.stall_timeout, request.reply_timeout} {}

  static std::size_t on_read(char* buffer, std::size_t size, std::size_t count, void* self) {
    return guard(self, CURL_READFUNC_ABORT, [&](Transfer& transfer) {
      const std::uint64_t left = transfer.request_.streamed_size.value_or(0) - transfer.sent_.bytes;
      if (left == 0) return std::size_t{0};
      const std::size_t read = transfer.handler_.read({buffer, std::min(size * count, left)});
      transfer.sent_ = {transfer.sent_.bytes + read, read == left};
      transfer.watchdog_.moved(read);
      return read;
    });
  }

  template <bool (Handler::*Take)(std::string_view)>
  static std::size_t on_received(char* bytes, std::size_t size, std::size_t count, void* self) {
    return guard(self, 0, [&](Transfer& transfer) {
      transfer.watchdog_.enter(Phase::receiving);
      transfer.watchdog_.moved(size * count);
      return (transfer.handler_.*Take)({bytes, size * count}) ? size * count : 0;
    });
  }

  /// When a kept connection dies before any reply, libcurl sends the request again by itself,
  /// which would store an object twice. That shows here as a second call.
  static int on_connected(void* self, char* /*peer*/, char* /*local*/, int /*peer_port*/,
                          int /*local_port*/) {
    auto& transfer = *static_cast<Transfer*>(self);
    if (transfer.watchdog_.phase() != Phase::connecting) return CURL_PREREQFUNC_ABORT;
    transfer.watchdog_.enter(Phase::sending);
    if (!transfer.request_.streamed_size) {
      transfer.sent_ = {transfer.request_.body.value_or("").size(), true};
    }
    return CURL_PREREQFUNC_OK;
  }

  static curl_socket_t on_open_socket(void* self, curlsocktype /*purpose*/,
                                      curl_sockaddr* address) {
    auto& transfer = *static_cast<Transfer*>(self);
    const int socket = open_private_socket(address->family, address->socktype, address->protocol);
    if (socket < 0) {
      transfer.socket_error_ = errno;
    } else {
      transfer.sockets_.push_back(socket);
    }
    return socket;
  }

  static int on_close_socket(void* sockets, curl_socket_t socket) {
    std::erase(*static_cast<std::vector<int>*>(sockets), socket);
    return close_private_socket(socket);
  }

  /// Does what needs no wait. False once the transfer has ended.
  bool work(CURLM* multi) {
    int running = 0;
    in_libcurl_.emplace(tls_);
    const CURLMcode code = curl_multi_perform(multi, &running);
    in_libcurl_.reset();
    check(code);
    return running != 0;
  }

  /// Waits for the peer, until `deadline` at most. False if it has been waited for too long.
  bool wait(CURLM* multi, steady_clock::time_point deadline) {
    // The kernel takes megabytes at once, so only its queue shows how far the request has come.
    const std::uint64_t queued = unacknowledged();
    if (watchdog_.phase() == Phase::sending && sent_.whole && queued == 0) {
      watchdog_.enter(Phase::awaiting_reply);
    }
    if (watchdog_.time_left() <= Watchdog::Duration{}) return false;

    // Nothing signals that the queue shrinks. Nor does a stop token wake a multi handle that was
    // made when descriptors were short.
    const Watchdog::Duration tick = std::min<Watchdog::Duration>(
        std::chrono::seconds{1}, queued == 0 ? watchdog_.patience() : watchdog_.patience() / 8);
    const auto start = steady_clock::now();
    const auto longest = std::chrono::ceil<milliseconds>(
        std::clamp(deadline - start, {}, std::min(tick, watchdog_.time_left())));
    check(curl_multi_poll(multi, nullptr, 0, static_cast<int>(longest.count()), nullptr));
    watchdog_.waited(steady_clock::now() - start);
    if (queued != 0) watchdog_.moved(queued - std::min(queued, unacknowledged()));
    return true;
  }

  Result timed_out() const {
    const Phase phase = watchdog_.phase();
    const std::string what = phase == Phase::connecting ? "no connection"
                             : phase == Phase::awaiting_reply
                                 ? "no reply"
                                 : fmt::format("fewer than {} bytes moved", Watchdog::least_bytes);
    return {.ending = phase == Phase::awaiting_reply ? Ending::no_reply : Ending::broken,
            .cause = fmt::format("{} in {:g} s", what,
                                 std::chrono::duration<double>{watchdog_.patience()}.count()),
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
    transfer.in_libcurl_.reset();
    std::size_t result = abort;
    try {
      result = step(transfer);
    } catch (...) {
      transfer.exception_ = std::current_exception();
    }
    transfer.in_libcurl_.emplace(transfer.tls_);
    return result;
  }

  std::uint64_t unacknowledged() const {
    std::uint64_t bytes = 0;
    // A request this small would pass for a stall even if all of it moved.
    if (watchdog_.phase() != Phase::sending || sent_.bytes < Watchdog::least_bytes) return bytes;
    for (const int socket : sockets_) bytes += bytes_in_flight(socket);
    return bytes;
  }

  Ending ending_of(CURLcode code) const {
    if (socket_error_ == EMFILE || socket_error_ == ENFILE) return Ending::no_descriptors;
    switch (code) {
      case CURLE_COULDNT_RESOLVE_HOST:
      case CURLE_COULDNT_RESOLVE_PROXY:
        return Ending::unresolved;
      case CURLE_SSL_CACERT_BADFILE:
        return Ending::no_ca_file;
      case CURLE_PEER_FAILED_VERIFICATION:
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
  std::vector<int>& sockets_;
  bool tls_;
  Watchdog watchdog_;
  std::optional<InLibcurl> in_libcurl_;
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
  explicit Impl(Settings given) : settings{std::move(given)} {}

  /// False if there is no multi handle to be had, since it takes descriptors of its own.
  bool open() {
    // Never cleaned up: the application may use libcurl too.
    [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    easy.reset(curl_easy_init());
    if (!easy) throw std::bad_alloc{};
    multi.reset(curl_multi_init());
    if (!multi) return false;
    curl_multi_setopt(multi.get(), CURLMOPT_MAX_TOTAL_CONNECTIONS, 1L);

    CURL* const handle = easy.get();
    set(handle, CURLOPT_NOSIGNAL, 1L);
    // QUICK_EXIT, or a call that is ended would wait for a slow name server. The look-up ends by
    // itself. They go by number, since the libcurl that is loaded may be newer than its headers.
    curl_easy_setopt(handle, static_cast<CURLoption>(322), 1L);
    curl_multi_setopt(multi.get(), static_cast<CURLMoption>(21), 1L);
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
    set(handle, CURLOPT_CLOSESOCKETFUNCTION, &Transfer::on_close_socket);
    set(handle, CURLOPT_CLOSESOCKETDATA, &sockets);
    return true;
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
    const auto deadline = context.deadline.value_or(steady_clock::time_point::max());
    while (transfer.work(multi.get())) {
      if (has_ended(context)) return {.ending = Ending::interrupted};
      if (!transfer.wait(multi.get(), std::min(deadline, Heartbeat::next()))) {
        return transfer.timed_out();
      }
    }
    int more = 0;
    const CURLMsg* const message = curl_multi_info_read(multi.get(), &more);
    return transfer.ended(easy.get(), message ? message->data.result : CURLE_FAILED_INIT);
  }

  Settings settings;
  bool tls = false;
  std::vector<int> sockets;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{nullptr, curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{nullptr, curl_easy_cleanup};
};

Connection::Connection(Settings settings) : impl_{std::make_unique<Impl>(std::move(settings))} {}

Connection::~Connection() {
  const InLibcurl closing{impl_->tls};
  impl_.reset();
}

const Settings& Connection::settings() const noexcept { return impl_->settings; }

Result Connection::perform(const Request& request, Handler& handler, const Context& context,
                           Sent& sent) {
  impl_->tls = request.origin.starts_with("https:") || !impl_->settings.proxy.empty();
  Transfer transfer{request, handler, sent, impl_->sockets, impl_->tls};
  const std::vector<curl_slist> headers = header_list(request);
  {
    const InLibcurl preparing{impl_->tls};
    if (!impl_->multi && !impl_->open()) {
      return {Ending::no_descriptors, std::generic_category().message(EMFILE), 0, EMFILE};
    }
    impl_->prepare(request, headers.data(), transfer);
    check(curl_multi_add_handle(impl_->multi.get(), impl_->easy.get()));
  }
  const auto remove = [](Impl* impl) {
    const InLibcurl removing{impl->tls};
    curl_multi_remove_handle(impl->multi.get(), impl->easy.get());
  };
  const std::unique_ptr<Impl, decltype(remove)> added{impl_.get(), remove};
  Result result = impl_->run(transfer, context);
  curl_off_t retry_after = 0;
  curl_easy_getinfo(impl_->easy.get(), CURLINFO_RETRY_AFTER, &retry_after);
  result.retry_after = std::chrono::seconds{std::max<curl_off_t>(0, retry_after)};
  return result;
}

}  // namespace st5800::detail::transport
