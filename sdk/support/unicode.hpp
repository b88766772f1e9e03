#pragma once

// Link ICU::uc.

#include "sdk/support/bytes.hpp"

#include <unicode/ucnv.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace st5800::support {

/// Calls `visit(code_point, bytes)` for each character of UTF-8 `text`, until it returns false.
/// The code point of stray bytes is negative.
template <typename Visit>
bool all_characters(std::string_view text, Visit visit) {
  const std::uint8_t* const bytes = as_bytes(text).data();
  for (std::size_t next = 0; next < text.size();) {
    const std::size_t start = next;
    UChar32 code_point = 0;
    U8_NEXT(bytes, next, text.size(), code_point);
    if (!visit(code_point, text.substr(start, next - start))) return false;
  }
  return true;
}

/// The same, to the end.
template <typename Visit>
void for_each_character(std::string_view text, Visit visit) {
  all_characters(text, [&](UChar32 code_point, std::string_view bytes) {
    visit(code_point, bytes);
    return true;
  });
}

inline bool is_utf8(std::string_view text) {
  return all_characters(text, [](UChar32 code_point, std::string_view) { return code_point >= 0; });
}

struct ByteOrderMark {
  const char* encoding = nullptr;  ///< By ICU's name. Null if there is no mark.
  std::int32_t length = 0;
};

/// The mark that `bytes` start with.
inline ByteOrderMark byte_order_mark(std::string_view bytes) {
  constexpr std::size_t longest = 5;
  const auto head = static_cast<std::int32_t>(std::min(bytes.size(), longest));
  ByteOrderMark mark;
  UErrorCode status = U_ZERO_ERROR;
  mark.encoding = ucnv_detectUnicodeSignature(bytes.data(), head, &mark.length, &status);
  return mark;
}

}  // namespace st5800::support
