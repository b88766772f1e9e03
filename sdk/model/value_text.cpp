// Values as the cell's canonical text, in both directions.

#include <st5800/value.hpp>

#include "sdk/model/calendar.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <fmt/compile.h>

#include <cmath>
#include <ostream>

namespace st5800 {
namespace {

using namespace std::chrono;

std::string text_of(std::int64_t number) { return std::to_string(number); }
std::string text_of(const std::string& text) { return text; }
std::string text_of(const Bytes& bytes) { return detail::to_hex(bytes); }
std::string text_of(const ObjectId& id) { return to_string(id); }

/// The shortest digits that read back exactly, laid out as Java does.
std::string text_of(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  const bool plain = number == 0 || (std::abs(number) >= 1e-3 && std::abs(number) < 1e7);
  std::array<char, 32> buffer{};
  char* const end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), number,
                                  plain ? std::chars_format::fixed : std::chars_format::scientific)
                        .ptr;
  const std::string text{buffer.data(), end};
  const std::size_t exponent_at = text.find('e');
  std::string digits = text.substr(0, exponent_at);
  if (digits.find('.') == std::string::npos) digits += ".0";
  return plain ? digits : fmt::format("{}E{}", digits, std::stoi(text.substr(exponent_at + 1)));
}

std::string text_of(Date date) {
  return fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}"), static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::string text_of(TimeOfDay time) {
  const auto total = time.count();
  return fmt::format("{}{:02}:{:02}:{:02}", total < 0 ? "-" : "", std::abs(total / 3600),
                     std::abs(total / 60 % 60), std::abs(total % 60));
}

std::string text_of(Timestamp instant) {
  const auto day = floor<days>(instant);
  const auto time = (instant.time_since_epoch() % days{1} + days{1}) % days{1};
  return fmt::format("{}T{}.{:03}Z", text_of(Date{day}), text_of(floor<seconds>(time)),
                     time.count() % 1000);
}

template <typename Number>
Value parse_signed(std::string_view text, std::string_view what) {
  const bool plus = text.starts_with('+') && !text.starts_with("+-");
  const auto number = detail::parse_number<Number>(text.substr(plus ? 1 : 0));
  if (!number) detail::refuse("{} is not {}", detail::quote(text), what);
  return *number;
}

}  // namespace

Value Value::parse(Type type, std::string_view text) {
  switch (type) {
    case Type::integer:
      return parse_signed<std::int64_t>(text, "a long: write a whole number that fits 64 bits");
    case Type::real:
      return parse_signed<double>(text, "a double: write a number like -1.5 or 2.5E10");
    case Type::binary:
      if (auto bytes = detail::from_hex(text)) return std::move(*bytes);
      detail::refuse("{} is not binary: write two hex digits for each byte", detail::quote(text));
    case Type::date:
      return detail::parse_date(text);
    case Type::time:
      return detail::parse_time(text);
    case Type::timestamp:
      return detail::parse_timestamp(text);
    case Type::object_id:
      return ObjectId::parse(text);
    case Type::string:
    case Type::latin1:
      break;
  }
  return text;
}

std::string to_string(const Value& value) {
  return std::visit([](const auto& held) { return text_of(held); }, value.variant());
}

std::ostream& operator<<(std::ostream& out, const Value& value) { return out << to_string(value); }

}  // namespace st5800
