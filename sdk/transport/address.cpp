#include "sdk/transport/address.hpp"

#include "sdk/support/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/text.hpp"

#include <curl/curl.h>

#include <memory>
#include <optional>

namespace st5800::detail::transport {
namespace {

std::optional<std::string> part_of(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, 0) != CURLUE_OK) return std::nullopt;
  const std::unique_ptr<char, decltype(&curl_free)> owner{text, curl_free};
  return text;
}

}  // namespace

Address Address::parse(std::string_view text, bool tls) {
  const auto reject = [&](std::string_view cause) {
    // What precedes an "@" may be a password.
    refuse("{} is not a cell's address: {}; write HOST, HOST:PORT or https://HOST:PORT",
           quote(text.substr(text.rfind('@') + 1)), cause);
  };
  if (text.find('\0') != std::string_view::npos) reject("it holds a null character");

  const bool has_scheme = text.find("://") != std::string_view::npos;
  const std::string full = fmt::format("{}{}", has_scheme ? "" : "http://", text);
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url{curl_url(), curl_url_cleanup};
  const CURLUcode result = curl_url_set(url.get(), CURLUPART_URL, full.c_str(), 0);
  if (result != CURLUE_OK) reject(curl_url_strerror(result));

  const auto part = [&](CURLUPart name) { return part_of(url.get(), name); };
  const auto scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") reject("its scheme is not http or https");
  if (part(CURLUPART_USER)) reject("a cell takes no login");
  if (part(CURLUPART_PATH) != "/" || part(CURLUPART_QUERY) || part(CURLUPART_FRAGMENT)) {
    reject("something follows the port");
  }
  if (part(CURLUPART_PORT) == "0") reject("its port is 0");

  const std::string host = lower_case(part(CURLUPART_HOST).value_or(""));
  if (has_scheme) tls = scheme == "https";
  return {tls, host + ':' + part(CURLUPART_PORT).value_or(tls ? "443" : "8080")};
}

}  // namespace st5800::detail::transport
