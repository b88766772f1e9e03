#include "sdk/bulk/bagit/lines.hpp"

#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/ascii.hpp"
#include "sdk/support/unicode.hpp"

namespace st5800::bulk {
namespace {

/// Gives `take` all of `file` as UTF-8, in pieces. UTF-8 itself passes unchecked, since tools like
/// sha256sum write a name's bytes whatever they are.
void read_text(const detail::File& file, const std::string& encoding,
               const std::function<void(std::string_view)>& take) {
  constexpr std::string_view utf8_mark = "\ufeff";
  std::string buffer(std::size_t{64} << 10, '\0');
  const std::string_view head{buffer.data(), file.read_at(0, std::span{buffer}.first(4))};
  const std::string actual = detail::decode_until_fault(head, encoding).encoding;
  const bool is_utf8 = ucnv_compareNames(actual.c_str(), "UTF-8") == 0;

  std::string bytes;
  std::uint64_t offset = head.starts_with(utf8_mark) ? utf8_mark.size() : 0;
  while (const std::size_t size = file.read_at(offset, buffer)) {
    offset += size;
    if (is_utf8) {
      take({buffer.data(), size});
    } else if (bytes.append(buffer, 0, size).size() > detail::max_decoded_bytes) {
      break;  // Decoding refuses it.
    }
  }
  const detail::DecodedText decoded = detail::decode_until_fault(bytes, actual);
  take(decoded.text);
  if (decoded.stopped) refuse("it has bytes that are not {}", actual);
}

}  // namespace

void for_each_line(const detail::File& file, const std::string& encoding,
                   const std::function<void(std::string_view)>& take) {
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

}  // namespace st5800::bulk
