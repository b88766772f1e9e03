// The only file of the cell that knows libcurl.

#include "mock-server/cluster/s3/signed_http.hpp"

#include "sdk/support/digest.hpp"
#include "sdk/support/errors.hpp"

#include <curl/curl.h>

#include <cstdlib>

namespace st5800::mock {
namespace {

/// Above any record's file. A store that ignores ranges must not fill the node's memory.
constexpr std::size_t longest_reply = std::size_t{128} << 20;

std::string variable(const char* name, const std::string& otherwise = "") {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t size, void* target) noexcept
    try {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() + size > longest_reply) return 0;
  body.append(data, size);
  return size;
} catch (const std::bad_alloc&) {
  return 0;
}

std::string header_of(CURL* curl, const char* name) {
  curl_header* header = nullptr;
  return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                 : "";
}

}  // namespace

std::string escape_url(std::string_view text) {
  if (text.empty()) return "";
  const std::unique_ptr<char, decltype(&curl_free)> escaped{
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free};
  if (!escaped) throw std::bad_alloc{};
  return escaped.get();
}

SignedHttp::SignedHttp()
    : key_id_{variable("AWS_ACCESS_KEY_ID")},
      secret_{variable("AWS_SECRET_ACCESS_KEY")},
      token_{variable("AWS_SESSION_TOKEN")},
      scope_{fmt::format("aws:amz:{}:s3",
                         variable("AWS_REGION", variable("AWS_DEFAULT_REGION", "us-east-1")))},
      ca_file_{variable("AWS_CA_BUNDLE")} {
  if (key_id_.empty() || secret_.empty()) {
    detail::refuse("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to the bucket's keys");
  }
  for (const std::string* value : {&key_id_, &secret_, &token_, &scope_}) {
    if (value->find_first_of("\r\n") == std::string::npos) continue;
    detail::refuse("an AWS_ variable has a line break, perhaps from a file with Windows line ends");
  }
  curl_global_init(CURL_GLOBAL_DEFAULT);
}

SignedHttp::Handle SignedHttp::take_handle() {
  const std::scoped_lock lock{mutex_};
  if (idle_.empty()) idle_.emplace_back(curl_easy_init(), curl_easy_cleanup);
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  if (!handle) throw std::bad_alloc{};
  return handle;
}

SignedHttp::Reply SignedHttp::send(const Request& request) {
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{nullptr, curl_slist_free_all};
  const auto add_header = [&](const std::string& line) {
    curl_slist* const longer = curl_slist_append(headers.get(), line.c_str());
    if (longer == nullptr) throw std::bad_alloc{};
    if (!headers) headers.reset(longer);
  };
  // With the real digest, the store refuses a body that was damaged on the way.
  add_header("x-amz-content-sha256: " + detail::to_hex(detail::Sha256Hasher::of(request.body)));
  if (!token_.empty()) add_header("x-amz-security-token: " + token_);

  Handle handle = take_handle();
  const auto set = [curl = handle.get()](CURLoption option, auto value) {
    curl_easy_setopt(curl, option, value);
  };
  if (request.method == "PUT" || request.method == "POST") {
    add_header("Content-Type: application/octet-stream");
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }
  Reply reply;
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_CUSTOMREQUEST, std::string{request.method}.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  if (!request.range.empty()) set(CURLOPT_RANGE, request.range.c_str());
  set(CURLOPT_AWS_SIGV4, scope_.c_str());
  set(CURLOPT_USERNAME, key_id_.c_str());
  set(CURLOPT_PASSWORD, secret_.c_str());
  if (!ca_file_.empty()) set(CURLOPT_CAINFO, ca_file_.c_str());
  set(CURLOPT_PROXY, "");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 3L);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.patience.count()));
  set(CURLOPT_WRITEFUNCTION, take_body);
  set(CURLOPT_WRITEDATA, &reply.body);

  if (const CURLcode result = curl_easy_perform(handle.get()); result != CURLE_OK) {
    return {.failure = curl_easy_strerror(result), .timed_out = result == CURLE_OPERATION_TIMEDOUT};
  }
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &reply.status);
  reply.etag = header_of(handle.get(), "ETag");
  reply.content_range = header_of(handle.get(), "Content-Range");
  curl_easy_reset(handle.get());
  const std::scoped_lock lock{mutex_};
  idle_.push_back(std::move(handle));
  return reply;
}

}  // namespace st5800::mock
