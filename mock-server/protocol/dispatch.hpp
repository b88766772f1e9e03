#pragma once

#include "mock-server/hive/hive.hpp"
#include "mock-server/net/http.hpp"

namespace st5800::mock {

/// Answers a request as a cell would, with whatever faults apply to it.
void dispatch(Hive& hive, Member& cell, Connection& connection, Request& request);

}  // namespace st5800::mock
