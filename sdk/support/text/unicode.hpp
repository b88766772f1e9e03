#pragma once

// Link ICU::uc.

#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"

#include <unicode/ucnv.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace st5800::detail {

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

inline constexpr std::size_t max_decoded_bytes = std::size_t{512} << 20;

struct DecodedText {
  std::string text;      ///< In UTF-8, without a byte order mark.
  std::string encoding;  ///< What the bytes were read as.
  bool stopped = false;  ///< `text` ends where the first bytes that are not in `encoding` begin.
};

/// The one way from bytes to text, which replaces nothing. Refuses an unknown encoding, and more
/// than `max_decoded_bytes`.
inline DecodedText decode_as(std::string_view bytes, std::string encoding) {
  if (bytes.size() > max_decoded_bytes) refuse("the text is over the limit of 512 MiB");
  if (bytes.empty()) bytes = "";  // ICU takes no null pointer.
  UErrorCode status = U_ZERO_ERROR;
  DecodedText decoded{{}, std::move(encoding)};
  const auto stop = [](const void* stopped, UConverterToUnicodeArgs* input, const char* /*bytes*/,
                       std::int32_t /*length*/, UConverterCallbackReason why, UErrorCode* result) {
    if (why > UCNV_IRREGULAR) return;  // The converter is being reset or closed.
    *static_cast<bool*>(const_cast<void*>(stopped)) = true;
    input->source = input->sourceLimit;  // An error would lose the text that is still buffered.
    *result = U_ZERO_ERROR;
  };
  const icu::LocalUConverterPointer from{ucnv_open(decoded.encoding.c_str(), &status)};
  ucnv_setToUCallBack(from.getAlias(), stop, &decoded.stopped, nullptr, nullptr, &status);
  if (U_FAILURE(status) != 0) refuse("'{}' names no encoding", decoded.encoding);

  const auto convert = [&] {
    status = U_ZERO_ERROR;
    return ucnv_toAlgorithmic(UCNV_UTF8, from.getAlias(), decoded.text.data(),
                              static_cast<std::int32_t>(decoded.text.size()), bytes.data(),
                              static_cast<std::int32_t>(bytes.size()), &status);
  };
  decoded.text.resize(convert());  // With no room, it only measures.
  convert();
  if (U_FAILURE(status) != 0) refuse("cannot read {}: {}", decoded.encoding, u_errorName(status));
  return decoded;
}

/// The same for a file, whose byte order mark overrules `encoding`.
inline DecodedText decode_until_fault(std::string_view bytes, const std::string& encoding) {
  const std::string head{bytes.substr(0, 5)};
  UErrorCode status = U_ZERO_ERROR;
  std::int32_t mark = 0;
  const char* const marked = ucnv_detectUnicodeSignature(
      head.data(), static_cast<std::int32_t>(head.size()), &mark, &status);
  return decode_as(bytes.substr(mark), marked != nullptr ? marked : encoding);
}

/// All of a file's text, which is UTF-8 unless it is marked, or a refusal that names `origin` and
/// the line.
inline std::string decode_text(std::string_view bytes, std::string_view origin) {
  DecodedText decoded = decode_until_fault(bytes, "UTF-8");
  if (decoded.stopped) {
    refuse("{} is not {} text: line {} has bytes that are no character; save it as UTF-8", origin,
           decoded.encoding, std::ranges::count(decoded.text, '\n') + 1);
  }
  return std::move(decoded.text);
}

}  // namespace st5800::detail
