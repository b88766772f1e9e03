#pragma once

#include "mock-server/hive/hive.hpp"
#include "mock-server/net/http.hpp"

namespace st5800::mock {

/// Where the control endpoint's paths start.
inline constexpr std::string_view control_prefix = "/mock/";

/// True for a request that a web page made a browser send. An address that the user typed is not.
bool sent_by_web_page(const Request& request);

/// Faults, counters, nodes and capacity over HTTP, for programs on this machine only.
void serve_control(Hive& hive, Request& request, Socket& socket);

}  // namespace st5800::mock
