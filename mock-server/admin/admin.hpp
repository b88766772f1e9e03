#pragma once

#include "mock-server/hive/hive.hpp"
#include "mock-server/net/http.hpp"
#include "mock-server/protocol/reply.hpp"

namespace st5800::mock {

/// Where the control endpoint's paths start.
inline constexpr std::string_view control_prefix = "/mock/";

/// Faults, counters, nodes, capacity and damage over HTTP, for programs on this machine only.
PlainReply control(Hive& hive, Request& request, const Endpoint& peer);

/// Views, cells, nodes, load, recent requests and the schema, as HTML with no script or outside
/// asset.
std::string status_page(Hive& hive);

}  // namespace st5800::mock
