#include "sdk/bulk/bagit/lines.hpp"

#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/text/ascii.hpp"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>

namespace st5800::bulk {
namespace {

struct ByteOrderMark {
  const char* encoding = nullptr;
  std::int32_t size = 0;
};

ByteOrderMark mark_of(const detail::File& file) {
  std::array<char, 4> head{};
  const auto size = static_cast<std::int32_t>(file.read_at(0, head));
  ByteOrderMark mark;
  UErrorCode status = U_ZERO_ERROR;
  mark.encoding = ucnv_detectUnicodeSignature(head.data(), size, &mark.size, &status);
  return mark;
}

bool is_same_encoding(const std::string& one, const char* other) {
  return ucnv_compareNames(one.c_str(), other) == 0;
}

/// Gives `take` all of `file` as UTF-8, in small pieces, since a manifest may have gigabytes. UTF-8
/// itself passes unchecked: tools like sha256sum write a name's bytes whatever they are.
void read_text(const detail::File& file, const std::string& declared,
               const std::function<void(std::string_view)>& take) {
  const ByteOrderMark mark = mark_of(file);
  const std::string encoding = mark.size > 0 ? mark.encoding : declared;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter{ucnv_open(encoding.c_str(), &status)};
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &status);
  if (U_FAILURE(status) != 0) refuse("'{}' names no encoding", encoding);

  std::string bytes(std::size_t{16} << 10, '\0');
  std::u16string units(4 * bytes.size(), u'\0');
  std::uint64_t offset = mark.size;
  for (bool at_end = false; !at_end;) {
    const std::size_t size = file.read_at(offset, bytes);
    offset += size;
    at_end = size == 0;
    if (is_same_encoding(encoding, "UTF-8")) {
      take({bytes.data(), size});
      continue;
    }
    const char* source = bytes.data();
    char16_t* end = units.data();
    ucnv_toUnicode(converter.getAlias(), &end, end + units.size(), &source, source + size, nullptr,
                   static_cast<UBool>(at_end), &status);
    std::string text;
    take(icu::UnicodeString{units.data(), static_cast<std::int32_t>(end - units.data())}
             .toUTF8String(text));
    if (U_FAILURE(status) != 0) refuse("it has bytes that are not {}", encoding);
  }
}

}  // namespace

void for_each_line(const detail::File& file, const std::string& encoding, const TakeLine& take) {
  std::string line;
  std::size_t number = 1;
  const auto end_line = [&] {
    if (!detail::trim(line).empty()) take(line);
    line.clear();
    ++number;
  };
  char previous = 0;
  try {
    read_text(file, encoding, [&](std::string_view piece) {
      Interruption::check();
      for (const char c : piece) {
        if (c != '\r' && c != '\n') {
          line += c;
        } else if (c == '\r' || previous != '\r') {
          end_line();
        }
        previous = c;
      }
      if (line.size() > longest_line) refuse("it is over the limit of {} bytes", longest_line);
    });
    end_line();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    throw prefixed(fmt::format("{}, line {}", file.path().string(), number), error);
  }
}

bool has_needless_mark(const detail::File& file, const std::string& encoding) {
  return mark_of(file).size > 0 && !is_same_encoding(encoding, "UTF-16") &&
         !is_same_encoding(encoding, "UTF-32");
}

}  // namespace st5800::bulk
