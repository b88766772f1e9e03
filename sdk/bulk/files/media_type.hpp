#pragma once

#include <string_view>

namespace st5800::bulk {

/// By the name's extension, the same on every machine. Unknown: `application/octet-stream`.
std::string_view media_type(std::string_view name);

}  // namespace st5800::bulk
