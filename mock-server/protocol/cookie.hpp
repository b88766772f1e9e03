#pragma once

#include <st5800/object_id.hpp>

#include "sdk/wire/documents.hpp"

#include <string>
#include <string_view>

namespace st5800::mock {

namespace wire = detail::wire;

/// All that the next page of a query needs. It never expires, and works on any node and after a
/// restart.
struct Cookie {
  ObjectId after;
  wire::Statement statement;
};

/// Hex text.
std::string write_cookie(const Cookie& cookie);
/// Throws Failure.
Cookie read_cookie(std::string_view hex);

/// The same for the next page of a field's values.
struct ValuesCookie {
  std::string where;
  std::string key;
  std::optional<Value> last{};  ///< Unset before the first page.
};

/// Raw bytes, which come back as hex.
std::string write_values_cookie(const ValuesCookie& cookie);
ValuesCookie read_values_cookie(std::string_view hex);

}  // namespace st5800::mock
