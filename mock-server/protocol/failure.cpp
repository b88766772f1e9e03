#include "mock-server/protocol/failure.hpp"

#include "sdk/support/bytes.hpp"
#include "sdk/support/text.hpp"

namespace st5800::mock::java {
namespace {

// A message can echo bytes from a URL, which need not be UTF-8.
std::u32string code_points(std::string_view text) {
  if (auto decoded = detail::decode_utf8(text)) return *std::move(decoded);
  const auto bytes = detail::as_bytes(text);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

std::string escape(std::string_view text, bool controls) {
  std::string escaped;
  for (const std::uint32_t point : code_points(text)) {
    if (point > 0xffff) {
      escaped +=
          fmt::format("\\u{:04x}\\u{:04x}", 0xd7c0 + (point >> 10), 0xdc00 + (point & 0x3ff));
    } else if (point > 0x7e || (controls && point < 0x20)) {
      escaped += fmt::format("\\u{:04x}", point);
    } else {
      escaped += static_cast<char>(point);
    }
  }
  return escaped;
}

std::string to_latin1(std::string_view text) {
  std::string bytes;
  for (const char32_t point : code_points(text)) {
    bytes += point > 0xff ? '?' : static_cast<char>(point);
  }
  return bytes;
}

std::string from_latin1(std::string_view bytes) {
  std::string text;
  for (const std::uint8_t byte : detail::as_bytes(bytes)) detail::append_utf8(text, byte);
  return text;
}

}  // namespace st5800::mock::java
