#include "sdk/bulk/bagit/lines.hpp"

#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/unicode.hpp"

#include <unicode/ucnv.h>

#include <array>
#include <vector>

namespace st5800::bulk {
namespace {

constexpr std::size_t longest_line = std::size_t{32} << 20;
constexpr std::size_t chunk_size = std::size_t{64} << 10;

/// Gives `take` all of `file` as UTF-8, in pieces. UTF-8 itself passes unchecked, since tools like
/// sha256sum write a name's bytes whatever they are.
void decode(const detail::File& file, const std::string& encoding,
            const std::function<void(std::string_view)>& take) {
  std::vector<char> input(chunk_size);
  UErrorCode status = U_ZERO_ERROR;
  const std::size_t head = file.read_at(0, std::span{input}.first(4));
  const auto [marked, mark] = detail::byte_order_mark({input.data(), head});
  const icu::LocalUConverterPointer from{
      ucnv_open(marked != nullptr ? marked : encoding.c_str(), &status)};
  const icu::LocalUConverterPointer to{ucnv_open("UTF-8", &status)};
  if (U_FAILURE(status) != 0) {
    refuse("{} is said to be in '{}', which is no known encoding", file.path().string(), encoding);
  }

  std::vector<char> output(4 * chunk_size + 16);
  std::array<UChar, 1024> pivot{};
  UChar* pivot_read = pivot.data();
  UChar* pivot_write = pivot.data();
  std::uint64_t offset = mark;
  while (const std::size_t size = file.read_at(offset, input)) {
    offset += size;
    if (ucnv_getType(from.getAlias()) == UCNV_UTF8) {
      take({input.data(), size});
      continue;
    }
    const char* source = input.data();
    char* target = output.data();
    ucnv_convertEx(to.getAlias(), from.getAlias(), &target, target + output.size(), &source,
                   source + size, pivot.data(), &pivot_read, &pivot_write,
                   pivot.data() + pivot.size(), 0, 0, &status);
    if (U_FAILURE(status) != 0) refuse("{} is not in {}", file.path().string(), encoding);
    take({output.data(), target});
  }
}

}  // namespace

void for_each_line(const detail::File& file, const std::string& encoding,
                   const std::function<void(std::string_view)>& take) {
  std::string line;
  std::size_t number = 1;
  const auto end_line = [&] {
    try {
      if (!trimmed(line).empty()) take(line);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_argument) throw;
      throw prefixed(fmt::format("{}, line {}", file.path().string(), number), error);
    }
    line.clear();
    ++number;
  };
  char previous = 0;
  decode(file, encoding, [&](std::string_view piece) {
    for (const char c : piece) {
      if (c != '\r' && c != '\n') {
        line += c;
      } else if (c == '\r' || previous != '\r') {
        end_line();
      }
      previous = c;
    }
    if (line.size() > longest_line) {
      refuse("{}, line {}: it is over the limit of {} bytes", file.path().string(), number,
             longest_line);
    }
  });
  end_line();
}

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

}  // namespace st5800::bulk
