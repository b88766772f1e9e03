#include "mock-server/protocol/lenient.hpp"

#include <st5800/error.hpp>

#include "sdk/model/calendar.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>
#include <array>

namespace st5800::mock {
namespace {

namespace chrono = std::chrono;

/// The numbers in `text`, each of which is followed by its separator, if there is one for it.
template <std::size_t Count>
std::optional<std::array<int, Count>> split_numbers(std::string_view text,
                                                    std::string_view separators) {
  std::array<int, Count> numbers{};
  for (std::size_t i = 0; i < Count; ++i) {
    const std::size_t end = i < separators.size() ? text.find(separators[i]) : text.size();
    const auto number = detail::parse_number<std::uint16_t>(text.substr(0, end));
    if (!number || *number > 9999 || end == std::string_view::npos) return std::nullopt;
    numbers[i] = *number;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return text.empty() ? std::optional{numbers} : std::nullopt;
}

// Java's calendar carries whatever is too large into the next unit.
chrono::sys_days carried_day(int year, int month, int day) {
  const auto first = chrono::year{year} / 1 / 1 + chrono::months{month - 1};
  return chrono::sys_days{first} + chrono::days{day - 1};
}

chrono::seconds carried_time(int hour, int minute, int second) {
  return chrono::hours{hour} + chrono::minutes{minute} + chrono::seconds{second};
}

/// `text` with the cell's liberties taken out, for Value::parse(). Nothing if a cell refuses it.
std::optional<std::string> canonical(Type type, std::string_view text) {
  switch (type) {
    case Type::date:
      if (const auto n = split_numbers<3>(text, "--"); n && text.find('-') == 4) {
        // A Julian leap day exists for a cell, and must not be carried into March.
        const bool leap_day = (*n)[1] == 2 && (*n)[2] == 29;
        const Date given = chrono::year{(*n)[0]} / 2 / 29;
        if (leap_day && detail::is_cell_date(given)) return to_string(Value{given});
        return to_string(Value{Date{carried_day((*n)[0], (*n)[1], (*n)[2])}});
      }
      return std::nullopt;
    case Type::time:
      if (const auto n = split_numbers<3>(text, "::")) {
        return to_string(Value{carried_time((*n)[0], (*n)[1], (*n)[2]) % chrono::days{1}});
      }
      return std::nullopt;
    case Type::timestamp:
      if (const auto n = split_numbers<7>(text, "--T::.Z")) {
        const auto [year, month, day, hour, minute, second, fraction] = *n;
        return to_string(Value{carried_day(year, month, day) + carried_time(hour, minute, second) +
                               chrono::milliseconds{fraction}});
      }
      return std::nullopt;
    case Type::binary:
      return std::string{text} + (text.size() % 2 == 0 ? "" : "0");
    default:
      return std::string{text};
  }
}

}  // namespace

std::optional<Value> parse_leniently(Type type, std::string_view text) {
  try {
    const auto strict = canonical(type, text);
    return strict ? std::optional{Value::parse(type, *strict)} : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Type> calendar_type(std::string_view tagged) {
  if (tagged.starts_with('d')) return Type::date;
  if (tagged.starts_with('t')) return Type::time;
  if (tagged.starts_with('T')) return Type::timestamp;
  return std::nullopt;
}

Value decode_leniently(std::string_view tagged) {
  const std::optional<Type> type = calendar_type(tagged);
  if (!type) return wire::decode_value(tagged);
  if (auto value = parse_leniently(*type, tagged.substr(1))) return *std::move(value);
  throw wire::Malformed{"it is no date or time"};
}

}  // namespace st5800::mock
