#include "sdk/wire/values.hpp"

#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"
#include "sdk/wire/tags.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <bit>

namespace st5800::detail::wire {
namespace {

template <typename Container>
Container decode_base64_as(std::string_view text) {
  Container bytes(base64_room(text), 0);
  if (!text.empty()) bytes.resize(decode_base64_into(text, reinterpret_cast<char*>(bytes.data())));
  return bytes;
}

template <typename Held>
Value make_value(Base64<Held> encoded) {
  return decode_base64_as<Held>(encoded.text);
}

Value make_value(Value value) { return value; }

template <typename Number>
void append_big_endian(std::string& bytes, Number number) {
  for (int shift = 8 * (sizeof number - 1); shift >= 0; shift -= 8) {
    bytes += static_cast<char>(number >> shift);
  }
}

template <typename Number>
Number take_big_endian(std::string_view& bytes) {
  std::uint64_t bits = 0;
  for (const std::uint8_t byte : as_bytes(take_bytes(bytes, sizeof(Number)))) {
    bits = bits << 8 | byte;
  }
  return static_cast<Number>(bits);
}

}  // namespace

std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), as_bytes(bytes).data(),
                  static_cast<int>(bytes.size()));
  return text;
}

std::size_t decode_base64_into(std::string_view text, char* bytes) {
  const std::size_t padding = text.ends_with("==") ? 2 : static_cast<int>(text.ends_with('='));
  // OpenSSL reads "=" as zero wherever it stands, and counts the padding as data.
  if (text.size() % 4 != 0 || text.find('=') < text.size() - padding ||
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes), as_bytes(text).data(),
                      static_cast<int>(text.size())) != static_cast<int>(base64_room(text))) {
    is_not(text, "Base64");
  }
  return base64_room(text) - padding;
}

std::string decode_base64(std::string_view text) { return decode_base64_as<std::string>(text); }

std::string encode_value(const Value& value) {
  switch (value.type()) {
    case Type::integer:
      return 'L' + to_string(value);
    case Type::real:
      return fmt::format("D{:016x}", std::bit_cast<std::uint64_t>(value.as<double>()));
    case Type::binary:
      return 'B' + encode_base64(as_chars(value.as<Bytes>()));
    case Type::date:
      return 'd' + to_string(value);
    case Type::time:
      return 't' + to_string(value);
    case Type::timestamp:
      return 'T' + to_string(value);
    case Type::object_id:
      return 'X' + encode_base64(as_chars(value.as<ObjectId>().bytes()));
    case Type::string:
    case Type::latin1:
      break;
  }
  return 'S' + encode_base64(value.as<std::string>());
}

Value decode_value(std::string_view text) {
  return decode_tagged(text, [](const auto& value) { return make_value(value); });
}

ObjectId decode_id(std::string_view text) {
  std::array<std::uint8_t, ObjectId::size> bytes{};
  if (text.starts_with('X') && text.size() == 1 + bytes.size() / 3 * 4 &&
      decode_base64_into(text.substr(1), reinterpret_cast<char*>(bytes.data())) == bytes.size()) {
    if (const auto id = ObjectId::from_bytes(bytes)) return *id;
  }
  is_not(text, "an OID");
}

void append_i32(std::string& bytes, std::int32_t number) { append_big_endian(bytes, number); }
void append_i64(std::string& bytes, std::int64_t number) { append_big_endian(bytes, number); }
std::int32_t take_i32(std::string_view& bytes) { return take_big_endian<std::int32_t>(bytes); }
std::int64_t take_i64(std::string_view& bytes) { return take_big_endian<std::int64_t>(bytes); }

void is_not(std::string_view text, std::string_view what) {
  throw Malformed{fmt::format("{} is not {}", quote(text), what)};
}

void ends_early() { throw Truncated{"it ends early"}; }

}  // namespace st5800::detail::wire
