#include "sdk/bulk/sheet/text.hpp"

#include "sdk/support/file.hpp"
#include "sdk/support/unicode.hpp"

#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>
#include <unicode/utf8.h>

#include <array>

namespace st5800::bulk::sheet {
namespace {

using detail::all_characters;

constexpr std::size_t max_file_bytes = std::size_t{256} << 20;
constexpr std::string_view byte_order_mark = "\ufeff";

void mark_undecodable(const void* /*context*/, UConverterToUnicodeArgs* arguments,
                      const char* /*bytes*/, int32_t /*length*/, UConverterCallbackReason reason,
                      UErrorCode* status) {
  if (reason > UCNV_IRREGULAR) return;  // The converter is being reset or closed.
  const UChar mark = undecodable;
  *status = U_ZERO_ERROR;
  ucnv_cbToUWriteUChars(arguments, &mark, 1, 0, status);
}

bool is_invisible(UChar32 character) { return u_charType(character) == U_FORMAT_CHAR; }

}  // namespace

std::string read_text(const std::filesystem::path& file, const std::string& encoding) {
  const std::string bytes = detail::read_file(file, max_file_bytes);
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xd0\xcf\x11\xe0")) {
    refuse("{} is a workbook (.xlsx, .xls or .ods), not text; save it as \"CSV UTF-8\"",
           file.string());
  }
  const auto size = static_cast<int32_t>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  const char* name = detail::byte_order_mark(bytes).encoding;
  if (name == nullptr) name = encoding.empty() ? "UTF-8" : encoding.c_str();
  const icu::LocalUConverterPointer converter{ucnv_open(name, &status)};
  ucnv_setToUCallBack(converter.getAlias(), mark_undecodable, nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status)) {
    refuse(Remedy::encoding, "{} names no encoding; give one such as windows-1252", shown(name));
  }

  std::string text;
  const auto convert = [&] {
    status = U_ZERO_ERROR;
    return ucnv_toAlgorithmic(UCNV_UTF8, converter.getAlias(), text.data(),
                              static_cast<int32_t>(text.size()), bytes.data(), size, &status);
  };
  text.resize(convert());  // With no room, it only measures.
  convert();
  if (U_FAILURE(status))
    refuse("cannot read {} as {}: {}", file.string(), name, u_errorName(status));
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return text;
}

std::string plain(std::string_view text) {
  std::string result;
  bool space_owed = false;
  all_characters(text, [&](UChar32 character, std::string_view bytes) {
    if (u_isUWhiteSpace(character)) {
      space_owed = !result.empty();
    } else if (!is_invisible(character)) {
      if (std::exchange(space_owed, false)) result += ' ';
      result += u_hasBinaryProperty(character, UCHAR_DASH) ? "-" : bytes;
    }
    return true;
  });
  return result;
}

bool is_blank(std::string_view text) {
  return all_characters(text, [](UChar32 character, std::string_view /*bytes*/) {
    return u_isUWhiteSpace(character) || is_invisible(character);
  });
}

std::string folded(std::string_view text) {
  std::string result;
  all_characters(text, [&](UChar32 character, std::string_view /*bytes*/) {
    if (!u_isalnum(character)) return true;
    std::array<std::uint8_t, U8_MAX_LENGTH> bytes{};
    std::size_t length = 0;
    const UChar32 lower = u_foldCase(character, U_FOLD_CASE_DEFAULT);
    U8_APPEND_UNSAFE(bytes, length, lower);
    result.append(bytes.begin(), bytes.begin() + length);
    return true;
  });
  return result;
}

std::string shown(std::string_view text) {
  constexpr std::size_t most_bytes = 64;
  std::string result = "'";
  const bool whole = all_characters(text, [&](UChar32 character, std::string_view bytes) {
    if (result.size() > most_bytes) return false;
    result += u_iscntrl(character) ? fmt::format("\\u{:04x}", character) : std::string{bytes};
    return true;
  });
  return result + (whole ? "'" : "...'");
}

}  // namespace st5800::bulk::sheet
