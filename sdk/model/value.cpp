#include <st5800/value.hpp>

#include "sdk/support/errors.hpp"

#include <algorithm>
#include <array>

namespace st5800 {
namespace {

// In the order of Type.
constexpr std::array<std::string_view, 9> type_words{
    "long", "double", "string", "char", "binary", "date", "time", "timestamp", "objectid"};

/// Types of one kind compare by value.
Type kind_of(Type type) {
  if (type == Type::real) return Type::integer;
  return type == Type::timestamp ? Type::date : type;
}

std::partial_ordering reversed(std::partial_ordering order) {
  if (std::is_lt(order)) return std::partial_ordering::greater;
  return std::is_gt(order) ? std::partial_ordering::less : order;
}

std::partial_ordering compare_exactly(std::int64_t whole, double real) {
  const auto rounded = static_cast<double>(whole) <=> real;
  if (std::is_neq(rounded)) return rounded;
  // Past 2^53, several longs round to one double.
  return real >= 0x1p63 ? std::partial_ordering::less : whole <=> static_cast<std::int64_t>(real);
}

}  // namespace

std::string_view to_string(Type type) { return type_words.at(static_cast<std::size_t>(type)); }

std::optional<Type> parse_type(std::string_view word) {
  const auto* const found = std::ranges::find(type_words, word);
  if (found == type_words.end()) return std::nullopt;
  return static_cast<Type>(found - type_words.begin());
}

Type Value::type() const noexcept {
  // In the order of Variant.
  constexpr std::array types{Type::integer, Type::real, Type::string,    Type::binary,
                             Type::date,    Type::time, Type::timestamp, Type::object_id};
  return types[variant_.index()];
}

bool Value::operator==(const Value& other) const { return std::is_eq(*this <=> other); }

std::partial_ordering Value::operator<=>(const Value& other) const {
  if (variant_.index() == other.variant_.index()) return variant_ <=> other.variant_;
  if (kind_of(type()) != kind_of(other.type())) return kind_of(type()) <=> kind_of(other.type());
  if (type() == Type::integer) return compare_exactly(as<std::int64_t>(), other.as<double>());
  if (type() == Type::date) return std::chrono::sys_days{as<Date>()} <=> other.as<Timestamp>();
  return reversed(other <=> *this);
}

void Value::throw_too_large(std::uint64_t number) {
  detail::refuse("{} is too large for a long, which has 64 bits and a sign", number);
}

void Value::throw_wrong_type(Type wanted) const {
  detail::refuse("a value of type {} was read as {}", to_string(type()), to_string(wanted));
}

}  // namespace st5800
