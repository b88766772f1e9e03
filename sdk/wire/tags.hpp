#pragma once

#include "sdk/model/calendar.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/wire/values.hpp"

#include <st5800/error.hpp>

#include <bit>

namespace st5800::detail::wire {

/// The payload of text or of binary, left for its user to decode into memory of its own.
template <typename Held>
struct Base64 {
  std::string_view text;
};

/// Throws Malformed: "TEXT is not WHAT".
[[noreturn]] void is_not(std::string_view text, std::string_view what);

/// Returns `use(value)`, where `value` is a Base64, or else has the type that the tag names.
/// Throws Malformed.
template <typename Use>
auto decode_tagged(std::string_view text, Use use) try {
  if (text.empty()) throw Malformed{"a value has no tag"};
  const std::string_view payload = text.substr(1);
  switch (text.front()) {
    case 'S':
    case 'C':
      return use(Base64<std::string>{payload});
    case 'B':
      return use(Base64<Bytes>{payload});
    case 'L':
      if (const auto number = parse_number<std::int64_t>(payload)) return use(*number);
      break;
    case 'd':
      return use(parse_date(payload));
    case 't':
      return use(parse_time(payload));
    case 'T':
      return use(parse_timestamp(payload));
    case 'D':
      if (const auto bits = parse_number<std::uint64_t>(payload, 16)) {
        return use(std::bit_cast<double>(*bits));
      }
      break;
    case 'X':
      return use(decode_id(text));
    default:
      break;
  }
  is_not(text, "a tagged value");
} catch (const Error& error) {
  throw Malformed{error.what()};
}

}  // namespace st5800::detail::wire
