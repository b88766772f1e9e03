#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace st5800::detail {

/// Changes only A to Z. std::tolower would follow the locale.
constexpr char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

inline std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), to_lower);
  return text;
}

constexpr bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }

/// Without the spaces, tabs and line breaks around it.
inline std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Returns what precedes the first `mark`, and removes that and the mark from `text`.
constexpr std::string_view take_until(std::string_view& text, char mark) {
  const std::string_view before = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(before.size() + 1, text.size()));
  return before;
}

}  // namespace st5800::detail
