#pragma once

#include <st5800/schema.hpp>
#include <st5800/sheet.hpp>

#include "sdk/bulk/sheet/csv.hpp"

#include <cstddef>
#include <optional>
#include <string_view>

namespace st5800::bulk::sheet {

/// The row that names a sheet's columns, and what it tells about the rest.
struct Header {
  char separator = ',';
  Line line{};
  std::optional<std::size_t> path_column{};
  std::optional<std::size_t> id_column{};  ///< Set if that is the key.
  /// It lists a query's rows: it has OIDs under `id`, and guards text against spreadsheets.
  bool from_query = false;
};

/// Removes Excel's `sep=;` line, which is no row, and returns the separator that it names.
std::optional<char> take_separator(std::string_view& text);

/// How many rows a title and notes above the header may take.
inline constexpr std::size_t max_header_row = 100;

/// The first row with a key's heading and a field's; failing that, with a key's heading.
/// Without a `separator`, it is the one of comma, semicolon, tab and bar that gives such a row.
std::optional<Header> find_header(std::string_view text, std::optional<char> separator,
                                  const Schema& schema, SheetKey key);

/// The field that a heading names, whatever its case, spaces and punctuation. Throws
/// invalid_argument if there is none, if there are two, or if it cannot be set.
const Field& field_for(std::string_view heading, const Schema& schema);

}  // namespace st5800::bulk::sheet
