#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::bulk::sheet {

/// One cell. Nothing if it was left empty, and empty text if it was written `""`.
using Entry = std::optional<std::string>;

struct Line {
  std::size_t row = 0;  ///< From 1. Blank rows count, and line breaks in quotes do not.
  std::vector<Entry> entries{};
};

struct Position {
  std::size_t row = 0;
  std::size_t column = 0;  ///< From 0.
};

/// Calls `visit` for each row that is not blank, until it returns false. Spaces and tabs outside
/// quotes, at either end of a cell, are no part of it. Returns any quoted cell that does not end
/// properly, after which nothing can be trusted.
std::optional<Position> read_lines(std::string_view text, char separator,
                                   const std::function<bool(Line&)>& visit);

/// A column's name in a spreadsheet: A for 0, AA for 26.
std::string column_letters(std::size_t column);

}  // namespace st5800::bulk::sheet
