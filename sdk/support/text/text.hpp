#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace st5800::detail {

/// The code points of `text`, or nothing if it is not well-formed UTF-8.
std::optional<std::u32string> decode_utf8(std::string_view text);

void append_utf8(std::string& text, char32_t code_point);

/// How many UTF-16 units well-formed `text` takes, which is how the cell measures it.
std::size_t utf16_length(std::string_view text);

/// `text` in single quotes for a message, cut short if it is long, with stray bytes and the
/// characters that cannot be seen escaped.
std::string quote(std::string_view text);

bool is_curly_quote(char32_t character);

/// What is wrong with a character that word processors put in the place of plain syntax, and what
/// to type instead. Nothing for any other.
std::optional<std::string> typeset_fault(char32_t character);

bool equal_ignoring_case(std::string_view left, std::string_view right);

}  // namespace st5800::detail
