#include "mock-server/net/origin.hpp"

#include "sdk/support/text/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

namespace st5800::mock {
namespace {

// No top-level domain is a number, so nobody can own such a name.
bool is_ipv4(std::string_view host) {
  return host.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace

bool sent_by_web_page(const Request& request) {
  return request.header("Origin") || request.header("Sec-Fetch-Site").value_or("none") != "none";
}

bool follows_link(const Request& request) {
  return request.header("Sec-Fetch-Site") == "same-origin" ||
         request.header("Sec-Fetch-Dest") == "document";
}

std::string requested_host(const Request& request) {
  std::string host = request.header("Host").value_or("");
  if (!host.ends_with(']')) host.resize(std::min(host.rfind(':'), host.size()));
  if (host.ends_with('.')) host.pop_back();
  return host;
}

bool is_host_name(std::string_view text) {
  constexpr std::string_view characters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_";
  return !text.empty() && text.size() < 256 && text.find_first_not_of(characters) == text.npos;
}

std::string machine_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

bool names_loopback(std::string_view host) {
  return host == "[::1]" || detail::equal_ignoring_case(host, "localhost") ||
         (host.starts_with("127.") && is_ipv4(host));
}

bool is_local_name(std::string_view host, const Endpoint& endpoint) {
  if (is_ipv4(host) || (host.starts_with('[') && host.ends_with(']'))) return true;
  const std::size_t dot = host.rfind('.');
  const std::string_view last_label = host.substr(dot + 1);
  if (detail::equal_ignoring_case(last_label, "localhost")) return true;
  // Whoever could answer for such a name is on the network, and can reach the port anyway.
  if (dot == std::string_view::npos && !endpoint.is_loopback()) return true;
  return detail::equal_ignoring_case(host, machine_name());
}

}  // namespace st5800::mock
