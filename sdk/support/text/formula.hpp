#pragma once

#include "sdk/support/text/bytes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

namespace st5800::detail {

/// Whether a cell needs an apostrophe in front, so that no spreadsheet runs it as a formula. Text
/// that looks guarded already gets one too, so that the guard can always be taken off again.
inline bool needs_formula_guard(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const auto number = parse_number<double>(text);
  if (number && std::isfinite(*number)) return false;
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  // Spreadsheets for East Asia take the full-width signs too.
  constexpr std::array signs{"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
  return std::ranges::any_of(signs, [&](const char* sign) { return text.starts_with(sign); });
}

inline std::string_view without_formula_guard(std::string_view text) {
  return text.starts_with('\'') && needs_formula_guard(text) ? text.substr(1) : text;
}

}  // namespace st5800::detail
