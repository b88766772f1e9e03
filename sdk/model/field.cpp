#include <st5800/schema.hpp>

#include "sdk/model/calendar.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/text.hpp"

#include <cmath>

namespace st5800 {
namespace {

using detail::refuse;

void check_length(const Field& field, std::size_t length, std::string_view unit) {
  if (field.length != 0 && length > field.length) {
    refuse("{} has {} {} and the schema allows {}", field.name, length, unit, field.length);
  }
}

void check_text(const Field& field, std::string_view text) {
  check_length(field, detail::utf16_length(text), "characters");
  const auto characters = detail::decode_utf8(text);
  if (!characters) refuse("{} is not UTF-8: {}", field.name, detail::quote(text));
  const std::uint32_t highest = field.type == Type::latin1 ? 0xff : 0xffff;
  for (const std::uint32_t character : *characters) {
    if (character == 0 || character > highest) {
      refuse("{} holds U+{:04X}, and a {} field takes only U+0001 to U+{:04X}", field.name,
             character, to_string(field.type), highest);
    }
  }
}

/// `value` in the field's own type, where that loses nothing.
Value convert(const Field& field, Value value) {
  if (value.type() == field.type) return value;
  if (const auto* text = value.get_if<std::string>()) {
    try {
      return Value::parse(field.type, *text);
    } catch (const Error& error) {
      throw Error{error.code(), fmt::format("{}: {}", field.name, error.what()), error.detail()};
    }
  }
  if (const auto* whole = value.get_if<std::int64_t>(); whole && field.type == Type::real) {
    const auto number = static_cast<double>(*whole);
    if (number < 0x1p63 && static_cast<std::int64_t>(number) == *whole) return number;
    refuse("{} is a double, which cannot hold {} exactly", field.name, *whole);
  }
  if (const auto* bytes = value.get_if<Bytes>(); bytes && field.type == Type::object_id) {
    if (const auto id = ObjectId::from_bytes(*bytes)) return *id;
  }
  refuse("{} has the type {}, and was given the {} {}", field.name, to_string(field.type),
         to_string(value.type()), detail::quote(to_string(value)));
}

}  // namespace

Value Field::fit(Value value) const {
  value = convert(*this, std::move(value));
  if (const auto* text = value.get_if<std::string>()) check_text(*this, *text);
  if (const auto* bytes = value.get_if<Bytes>()) check_length(*this, bytes->size(), "bytes");
  if (const auto* real = value.get_if<double>(); real && queryable && !std::isfinite(*real)) {
    refuse("{} cannot be {}: the cell could not index the record", name, to_string(value));
  }
  if (const auto* id = value.get_if<ObjectId>(); id && *id == ObjectId{}) {
    refuse("{} cannot be the null OID: leave the field out", name);
  }
  if (const auto fault = detail::calendar_fault(value)) {
    refuse("{} cannot be {}: {}", name, to_string(value), *fault);
  }
  return value;
}

std::size_t Field::max_bytes() const noexcept {
  constexpr std::size_t overhead = 2;
  switch (type) {
    case Type::string:
      return overhead + 2 * length;
    case Type::latin1:
    case Type::binary:
      return overhead + length;
    case Type::date:
    case Type::time:
      return overhead + 4;
    case Type::object_id:
      return overhead + ObjectId::size;
    case Type::integer:
    case Type::real:
    case Type::timestamp:
      break;
  }
  return overhead + 8;
}

}  // namespace st5800
