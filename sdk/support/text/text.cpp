#include "sdk/support/text/text.hpp"

#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <utility>

namespace st5800::detail {
namespace {

/// Whether a character beyond the controls shows as nothing, or as a plain blank would.
bool cannot_be_seen(char32_t character) {
  static constexpr auto ranges = std::to_array<std::pair<char32_t, char32_t>>({{0xa0, 0xa0},
                                                                               {0xad, 0xad},
                                                                               {0x61c, 0x61c},
                                                                               {0x180e, 0x180e},
                                                                               {0x2000, 0x200f},
                                                                               {0x2028, 0x202f},
                                                                               {0x205f, 0x206f},
                                                                               {0x3000, 0x3000},
                                                                               {0xfeff, 0xfeff}});
  return std::ranges::any_of(
      ranges, [&](auto range) { return character >= range.first && character <= range.second; });
}

}  // namespace

std::optional<std::u32string> decode_utf8(std::string_view text) {
  if (!utf8::is_valid(text)) return std::nullopt;
  return utf8::utf8to32(text);
}

void append_utf8(std::string& text, char32_t code_point) {
  const bool is_surrogate = code_point >= 0xd800 && code_point < 0xe000;  // It has no UTF-8 form.
  utf8::append(is_surrogate ? U'\ufffd' : code_point, text);
}

std::size_t utf16_length(std::string_view text) {
  std::size_t units = 0;
  for (const std::uint8_t byte : as_bytes(text)) {
    if ((byte & 0xc0) != 0x80) units += byte >= 0xf0 ? 2 : 1;
  }
  return units;
}

std::string quote(std::string_view text) {
  constexpr int most_characters = 72;
  std::string shown = "'";
  for (int count = 0; count < most_characters && !text.empty(); ++count) {
    const std::string_view front = text.substr(0, 4);
    const bool stray = utf8::find_invalid(front) == 0;
    const char* end = front.data();
    const char32_t character = stray ? as_bytes(front)[0] : utf8::unchecked::next(end);
    if (stray || character < 0x20 || (character >= 0x7f && character < 0xa0)) {
      shown += fmt::format("\\x{:02x}", static_cast<std::uint32_t>(character));
    } else if (cannot_be_seen(character)) {
      shown += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(character));
    } else {
      shown.append(front.data(), end);
    }
    text.remove_prefix(stray ? 1 : end - front.data());
  }
  return shown + (text.empty() ? "'" : "...'");
}

bool is_curly_quote(char32_t character) { return character >= 0x2018 && character <= 0x201f; }

std::optional<std::string> typeset_fault(char32_t character) {
  const auto fault = [&](std::string_view what, std::string_view advice) {
    return fmt::format("there is {} (U+{:04X}); {}", what, static_cast<std::uint32_t>(character),
                       advice);
  };
  if (is_curly_quote(character)) return fault("a curly quote", "type a straight one");
  if (character == 0xa0 || character == 0x2007 || character == 0x202f) {
    return fault("a no-break space", "type a plain one");
  }
  if (character == 0xfeff) return fault("a byte order mark", "remove it");
  if (cannot_be_seen(character)) return fault("an invisible character", "remove it");
  if ((character >= 0x2010 && character <= 0x2015) || character == 0x2212) {
    return fault("a typeset dash", "type a hyphen");
  }
  return std::nullopt;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, to_lower, to_lower);
}

}  // namespace st5800::detail
