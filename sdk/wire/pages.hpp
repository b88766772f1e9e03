#pragma once

#include <st5800/object_id.hpp>
#include <st5800/value.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::wire {

/// One reply to a query.
struct Page {
  std::vector<ObjectId> ids;
  /// Row by row, a value for each selected field.
  std::vector<Value> values;
  /// Hex text that asks for the next page. Empty on the last.
  std::string cookie;
  /// Milliseconds since 1970, or 0 if the index is being rebuilt.
  std::int64_t integrity_time = 0;
};

/// With no `select` these are the reply to /query, and otherwise to /query-select.
std::string write_binary_page(const Page& page, std::span<const std::string> select);
std::string write_xml_page(const Page& page, std::span<const std::string> select);
/// Throws Truncated or Malformed.
Page read_binary_page(std::string_view bytes, std::span<const std::string> select);

}  // namespace st5800::wire
