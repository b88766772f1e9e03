#pragma once

#include "mock-server/hive/hive.hpp"

#include <string>

namespace st5800::mock {

/// Cells, nodes, load, recent requests and the schema, as HTML with no script or outside asset.
std::string status_page(Hive& hive);

}  // namespace st5800::mock
