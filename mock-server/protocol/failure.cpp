#include "mock-server/protocol/failure.hpp"

#include "sdk/support/text/unicode.hpp"

#include <unicode/utf16.h>

namespace st5800::mock {

std::string printable(std::string_view bytes, std::size_t most) {
  std::string text;
  detail::all_characters(bytes, [&](UChar32 code_point, std::string_view character) {
    text += code_point >= 0
                ? std::string{character}
                : fmt::format("\\x{:02x}", fmt::join(detail::as_bytes(character), "\\x"));
    return text.size() < most;
  });
  return text;
}

std::string java::escape(std::string_view text, bool controls) {
  std::string escaped;
  detail::for_each_character(text, [&](UChar32 code_point, std::string_view character) {
    if (code_point > 0xffff) {
      escaped +=
          fmt::format("\\u{:04x}\\u{:04x}", int{U16_LEAD(code_point)}, int{U16_TRAIL(code_point)});
    } else if (code_point > 0x7e || (controls && code_point < 0x20)) {
      escaped += fmt::format("\\u{:04x}", code_point);
    } else {
      escaped += character;
    }
  });
  return escaped;
}

std::string java::to_latin1(std::string_view text) {
  std::string bytes;
  detail::for_each_character(text, [&](UChar32 code_point, std::string_view /*character*/) {
    bytes += code_point > 0xff ? '?' : static_cast<char>(code_point);
  });
  return bytes;
}

}  // namespace st5800::mock
