#include "sdk/support/text.hpp"

#include "sdk/support/ascii.hpp"
#include "sdk/support/bytes.hpp"

#include <fmt/format.h>
#include <openssl/asn1.h>

#include <algorithm>
#include <array>

namespace st5800::model {
namespace {

/// Removes one character from the front of `text`, which has one, unless it is not well-formed.
std::optional<char32_t> take_character(std::string_view& text) {
  const auto front = support::as_bytes(text.substr(0, 4));
  unsigned long code_point = front[0];
  const int length =
      code_point < 0x80 ? 1 : UTF8_getc(front.data(), static_cast<int>(front.size()), &code_point);
  if (length <= 0 || code_point > 0x10ffff) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(length));
  return static_cast<char32_t>(code_point);
}

}  // namespace

std::optional<std::u32string> decode_utf8(std::string_view text) {
  std::u32string decoded;
  decoded.reserve(text.size());
  while (!text.empty()) {
    const auto character = take_character(text);
    if (!character) return std::nullopt;
    decoded += *character;
  }
  return decoded;
}

void append_utf8(std::string& text, char32_t code_point) {
  std::array<std::uint8_t, 4> bytes{};
  const int length = UTF8_putc(bytes.data(), static_cast<int>(bytes.size()), code_point);
  // A lone surrogate has no UTF-8 form.
  text += length > 0 ? support::as_chars(std::span{bytes}.first(length)) : "\uFFFD";
}

std::size_t utf16_length(std::string_view text) {
  std::size_t units = 0;
  for (const std::uint8_t byte : support::as_bytes(text)) {
    if ((byte & 0xc0) != 0x80) units += byte >= 0xf0 ? 2 : 1;
  }
  return units;
}

std::string quoted(std::string_view text) {
  constexpr int most_characters = 72;
  std::string shown = "'";
  for (int count = 0; count < most_characters && !text.empty(); ++count) {
    if (const auto character = take_character(text); !character) {
      shown += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text.front()));
      text.remove_prefix(1);
    } else if (*character < 0x20 || (*character >= 0x7f && *character < 0xa0)) {
      shown += fmt::format("\\x{:02x}", static_cast<std::uint32_t>(*character));
    } else {
      append_utf8(shown, *character);
    }
  }
  return shown + (text.empty() ? "'" : "...'");
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, support::to_lower, support::to_lower);
}

}  // namespace st5800::model
