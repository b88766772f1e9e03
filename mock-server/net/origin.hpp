#pragma once

#include "mock-server/net/http.hpp"

#include <string>
#include <string_view>

/// Who is behind a request. The mock has no login, so it must keep out the web pages that the user
/// of this machine visits. A page that has pointed a name of its own at this machine (DNS
/// rebinding) shows no sign of its origin but that name.
namespace st5800::mock {

/// True for a request that a web page made a browser send. An address that the user typed is not.
bool sent_by_web_page(const Request& request);

/// Whether it is for a page that is to fill the browser's window, or is from one of the mock's own.
bool follows_link(const Request& request);

/// The `Host` header without its port or a final dot. An IPv6 address keeps its brackets.
std::string requested_host(const Request& request);

/// Whether `text` has only the characters of a host name, and so is safe to repeat in a reply.
bool is_host_name(std::string_view text);

std::string machine_name();

/// `localhost`, or a loopback address.
bool names_loopback(std::string_view host);

/// Whether `host` is one that no stranger can point at a cell which listens on `endpoint`: an IP
/// address, a name of this machine, or one that only the local network resolves.
bool is_local_name(std::string_view host, const Endpoint& endpoint);

}  // namespace st5800::mock
