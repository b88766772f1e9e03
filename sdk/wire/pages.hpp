#pragma once

#include "sdk/wire/value_list.hpp"

#include <st5800/object_id.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::detail::wire {

/// One reply to a query.
struct Page {
  std::vector<ObjectId> ids;
  /// Row by row, a value for each selected field.
  ValueList values;
  /// Hex text that asks for the next page. Empty on the last.
  std::string cookie;
  /// Milliseconds since 1970, or 0 if the index is being rebuilt.
  std::int64_t integrity_time = 0;
};

/// Text after its length in two bytes, as Java writes it. Throws Malformed if it is too long.
void append_utf(std::string& bytes, std::string_view text);

/// With no `select` these are the reply to /query, and otherwise to /query-select.
std::string write_binary_page(const Page& page, std::span<const std::string> select);
std::string write_xml_page(const Page& page, std::span<const std::string> select);

/// The columns of a reply to /query-select: those selected, and then the OID unless it is one.
struct Columns {
  explicit Columns(std::span<const std::string> select);

  std::size_t size() const noexcept { return encoded_names.size(); }

  std::size_t selected;
  std::size_t id;
  std::vector<std::string> encoded_names;
};

/// In a binary page, it stands for the size of a row after the last, and of an absent cookie.
inline constexpr std::int32_t no_more = -1;

}  // namespace st5800::detail::wire
