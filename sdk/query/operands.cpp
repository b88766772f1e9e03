#include <cmath>
#include <cstdint>
#include <utility>

#include "sdk/query/binder.hpp"
#include "sdk/query/tokens.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

// A cell converts each operand to the type of what it meets, silently and at any loss: 1.5 becomes
// 1. So every operand is converted here first, or refused.
namespace st5800::detail::query {
namespace {

std::int64_t whole_number(double number, const Field& target) {
  // From here on a double may already be the rounding of the number that was meant.
  constexpr double inexact = 0x1p53;
  if (std::trunc(number) == number && std::abs(number) < inexact) {
    return static_cast<std::int64_t>(number);
  }
  refuse(
      "{} has the type long, and a cell would change the double {} to fit it; give an "
      "integer",
      target.name, to_string(Value{number}));
}

Value from_text(const std::string& text, const Field& target) {
  // An integer is held to the same exactness whether or not it comes as text.
  const auto integer = parse_number<std::int64_t>(text);
  if (integer && is_number(target.type)) return *integer;
  try {
    return parse_operand(target.type, text);
  } catch (const Error& error) {
    throw Error{error.code(), fmt::format("{}: {}", target.name, error.what()), error.detail()};
  }
}

}  // namespace

Value fit_exactly(const Value& value, const Field& target) {
  // An operand may be longer than its field, as a pattern or a bound can be.
  const Field unlimited{.name = target.name, .type = target.type, .length = 0};
  Value operand = value;
  if (const auto* const text = value.get_if<std::string>()) {
    // No stored string has a character above U+FFFF, but one may be looked for.
    const bool sound = decode_utf8(*text) && text->find('\0') == std::string::npos;
    if (target.type == Type::string && sound) return operand;
    if (!is_text(target.type)) operand = from_text(*text, target);
  } else if (const auto* const real = value.get_if<double>()) {
    if (!std::isfinite(*real)) {
      refuse("cannot compare {} with {}: a cell takes only finite numbers", target.name,
             to_string(value));
    }
    if (target.type == Type::integer) return whole_number(*real, target);
  }
  operand = unlimited.fit(std::move(operand));
  // A cell turns an OID operand into its internal form, which only system.object_id is kept in.
  const auto* const id = operand.get_if<ObjectId>();
  if (id == nullptr || target.name == fields::object_id) return operand;
  return Bytes{id->bytes().begin(), id->bytes().end()};
}

}  // namespace st5800::detail::query
