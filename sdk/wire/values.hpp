#pragma once

#include <st5800/value.hpp>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace st5800::detail::wire {

/// What every reader in this folder throws for bytes that break the protocol.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The bytes were right as far as they went, but ended early.
class Truncated : public Malformed {
 public:
  using Malformed::Malformed;
};

/// Field names travel as Base64, and so do the payloads of text and binary values.
std::string encode_base64(std::string_view bytes);
std::string decode_base64(std::string_view text);
/// The same into `bytes`, which has base64_room() of them. Returns how many are data.
std::size_t decode_base64_into(std::string_view text, char* bytes);
constexpr std::size_t base64_room(std::string_view text) { return text.size() / 4 * 3; }

/// A tag letter and a payload. An ObjectId gets the tag `X`, which a cell takes only in queries.
std::string encode_value(const Value& value);
Value decode_value(std::string_view text);
/// The same for a value that must have the tag `X`.
ObjectId decode_id(std::string_view text);

/// Big-endian. The readers remove what they read from `bytes`.
void append_i32(std::string& bytes, std::int32_t number);
void append_i64(std::string& bytes, std::int64_t number);
std::int32_t take_i32(std::string_view& bytes);
std::int64_t take_i64(std::string_view& bytes);

/// Throws Truncated.
[[noreturn]] void ends_early();

inline std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
  if (bytes.size() < count) ends_early();
  const std::string_view taken{bytes.data(), count};
  bytes.remove_prefix(count);
  return taken;
}

}  // namespace st5800::detail::wire
