#include "examples/cli/output/text.hpp"

#include "sdk/support/text/unicode.hpp"

#include <fmt/core.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>

namespace st5800::cli {
namespace {

using detail::for_each_character;

/// Most text is, and can skip the look-ups.
bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; });
}

bool is_control(UChar32 code_point) {
  return (U_GET_GC_MASK(code_point) & (U_GC_CC_MASK | U_GC_ZL_MASK | U_GC_ZP_MASK)) != 0 ||
         u_hasBinaryProperty(code_point, UCHAR_BIDI_CONTROL) != 0;
}

std::string spell(UChar32 control) {
  if (control == '\n') return "\\n";
  if (control == '\r') return "\\r";
  if (control == '\t') return "\\t";
  return fmt::format("\\u{:04x}", control);
}

std::size_t width_of(UChar32 code_point) {
  if (code_point < 0x300) return 1;
  if ((U_GET_GC_MASK(code_point) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0) return 0;
  const std::int32_t width = u_getIntPropertyValue(code_point, UCHAR_EAST_ASIAN_WIDTH);
  return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

}  // namespace

std::string printable(std::string_view text, std::string_view keep) {
  if (is_plain_ascii(text)) return std::string{text};
  std::string shown;
  shown.reserve(text.size());
  for_each_character(text, [&](UChar32 code_point, std::string_view bytes) {
    if (code_point < 0) {
      for (const char byte : bytes) shown += fmt::format("\\x{:02x}", byte & 0xff);
    } else if (is_control(code_point) && keep.find(bytes) == std::string_view::npos) {
      shown += spell(code_point);
    } else {
      shown += bytes;
    }
  });
  return shown;
}

std::size_t display_width(std::string_view text) {
  if (is_plain_ascii(text)) return text.size();
  std::size_t width = 0;
  for_each_character(
      text, [&](UChar32 code_point, std::string_view /*bytes*/) { width += width_of(code_point); });
  return width;
}

std::size_t whole_characters(std::string_view text) {
  const std::uint8_t* const bytes = detail::as_bytes(text).data();
  auto length = static_cast<std::int32_t>(text.size());
  U8_TRUNCATE_IF_INCOMPLETE(bytes, 0, length);
  return static_cast<std::size_t>(length);
}

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

}  // namespace st5800::cli
