#include "sdk/wire/values.hpp"

#include "sdk/model/text.hpp"
#include "support/bytes.hpp"

#include <st5800/error.hpp>

#include <fmt/format.h>
#include <openssl/evp.h>

#include <bit>

namespace st5800::wire {
namespace {

// Out of line, so that their callers stay small enough to be inlined into the loop over rows.
[[noreturn, gnu::noinline]] void ends_early() { throw Truncated{"it ends early"}; }
[[noreturn, gnu::noinline]] void is_not(std::string_view text, std::string_view what) {
  throw Malformed{fmt::format("{} is not {}", model::quoted(text), what)};
}

/// `bytes` has room for three for every four characters. Returns how many are data.
std::size_t decode_base64_into(std::string_view text, std::uint8_t* bytes) {
  const std::size_t padding = text.ends_with("==") ? 2 : static_cast<int>(text.ends_with('='));
  const std::size_t room = text.size() / 4 * 3;
  // OpenSSL reads "=" as zero wherever it stands, and counts the padding as data.
  if (text.size() % 4 != 0 || text.find('=') < text.size() - padding ||
      EVP_DecodeBlock(bytes, support::as_bytes(text).data(), static_cast<int>(text.size())) !=
          static_cast<int>(room)) {
    is_not(text, "Base64");
  }
  return room - padding;
}

template <typename Container>
Container decode_base64_as(std::string_view text) {
  Container bytes(text.size() / 4 * 3, 0);
  if (!text.empty())
    bytes.resize(decode_base64_into(text, reinterpret_cast<std::uint8_t*>(bytes.data())));
  return bytes;
}

Value decode_canonical(Type type, std::string_view text) {
  try {
    return Value::parse(type, text);
  } catch (const Error& error) {
    throw Malformed{error.what()};
  }
}

template <typename Number>
void append_big_endian(std::string& bytes, Number number) {
  for (int shift = 8 * (sizeof number - 1); shift >= 0; shift -= 8) {
    bytes += static_cast<char>(number >> shift);
  }
}

template <typename Number>
Number take_big_endian(std::string_view& bytes) {
  std::uint64_t bits = 0;
  for (const std::uint8_t byte : support::as_bytes(take_bytes(bytes, sizeof(Number)))) {
    bits = bits << 8 | byte;
  }
  return static_cast<Number>(bits);
}

}  // namespace

std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), support::as_bytes(bytes).data(),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string decode_base64(std::string_view text) { return decode_base64_as<std::string>(text); }

std::string encode_value(const Value& value) {
  switch (value.type()) {
    case Type::integer:
      return 'L' + to_string(value);
    case Type::real:
      return fmt::format("D{:016x}", std::bit_cast<std::uint64_t>(value.as<double>()));
    case Type::binary:
      return 'B' + encode_base64(support::as_chars(value.as<Bytes>()));
    case Type::date:
      return 'd' + to_string(value);
    case Type::time:
      return 't' + to_string(value);
    case Type::timestamp:
      return 'T' + to_string(value);
    case Type::object_id:
      return 'X' + encode_base64(support::as_chars(value.as<ObjectId>().bytes()));
    case Type::string:
    case Type::latin1:
      break;
  }
  return 'S' + encode_base64(value.as<std::string>());
}

Value decode_value(std::string_view text) {
  if (text.empty()) throw Malformed{"a value has no tag"};
  const std::string_view payload = text.substr(1);
  switch (text.front()) {
    case 'S':
    case 'C':
      return decode_base64(payload);
    case 'B':
      return decode_base64_as<Bytes>(payload);
    case 'L':
      if (const auto number = support::parse_number<std::int64_t>(payload)) return *number;
      break;
    case 'd':
      return decode_canonical(Type::date, payload);
    case 't':
      return decode_canonical(Type::time, payload);
    case 'T':
      return decode_canonical(Type::timestamp, payload);
    case 'D':
      if (const auto bits = support::parse_number<std::uint64_t>(payload, 16)) {
        return std::bit_cast<double>(*bits);
      }
      break;
    case 'X':
      return decode_id(text);
    default:
      break;
  }
  is_not(text, "a tagged value");
}

ObjectId decode_id(std::string_view text) {
  std::array<std::uint8_t, ObjectId::size> bytes{};
  if (text.starts_with('X') && text.size() == 1 + bytes.size() / 3 * 4 &&
      decode_base64_into(text.substr(1), bytes.data()) == bytes.size()) {
    if (const auto id = ObjectId::from_bytes(bytes)) return *id;
  }
  is_not(text, "an OID");
}

void append_i32(std::string& bytes, std::int32_t number) { append_big_endian(bytes, number); }
void append_i64(std::string& bytes, std::int64_t number) { append_big_endian(bytes, number); }
std::int32_t take_i32(std::string_view& bytes) { return take_big_endian<std::int32_t>(bytes); }
std::int64_t take_i64(std::string_view& bytes) { return take_big_endian<std::int64_t>(bytes); }

std::string_view take_bytes(std::string_view& bytes, std::size_t count) {
  if (bytes.size() < count) ends_early();
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

}  // namespace st5800::wire
