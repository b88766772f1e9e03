#include "sdk/model/calendar.hpp"

#include "sdk/support/errors.hpp"
#include "sdk/support/text/text.hpp"

#include <algorithm>

namespace st5800::detail {
namespace {

using namespace std::chrono;

std::optional<std::string_view> fault_of(Date date) {
  if (date.year() < 1y || date.year() > 9999y) return "its year is not from 1 to 9999";
  if (!is_cell_date(date)) return "there is no such day in the cell's calendar";
  return std::nullopt;
}

std::optional<std::string_view> fault_of(TimeOfDay time) {
  if (time < 0s || time >= 24h) return "it is not from 00:00:00 to 23:59:59";
  return std::nullopt;
}

std::optional<std::string_view> fault_of(Timestamp instant) {
  // Compared first, since a year far out of range would wrap.
  if (instant < sys_days{1y / 1 / 1}) return fault_of(0y / 1 / 1);
  if (instant >= sys_days{10000y / 1 / 1}) return fault_of(10000y / 1 / 1);
  return fault_of(Date{floor<days>(instant)});
}

/// Reads the numbers and marks of a date or time from left to right, and remembers any mismatch.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_{text} {}

  bool matched_all() const { return matched_ && rest_.empty(); }

  Date date() {
    const int y = digits<4, 4>();
    expect('-');
    const int m = digits<1, 2>();
    expect('-');
    return year{y} / m / digits<1, 2>();
  }

  TimeOfDay time() {
    const hours h{digits<1, 2>()};
    expect(':');
    const minutes m{digits<1, 2>()};
    expect(':');
    const seconds s{digits<1, 2>()};
    matched_ &= h < 24h && m < 60min && s < 60s;
    return h + m + s;
  }

  Timestamp timestamp() {
    const Date day = date();
    matched_ &= day.ok();
    expect('T');
    const TimeOfDay time_of_day = time();
    // Exactly three digits, since the cell reads ".5" as 5 ms where ISO 8601 means 500.
    const milliseconds fraction{accept('.') ? digits<3, 3>() : 0};
    expect('Z');
    return matched_ ? sys_days{day} + time_of_day + fraction : Timestamp{};
  }

 private:
  template <std::size_t Fewest, std::size_t Most>
  int digits() {
    int number = 0;
    std::size_t count = 0;
    for (; count < std::min(Most, rest_.size()); ++count) {
      if (rest_[count] < '0' || rest_[count] > '9') break;
      number = number * 10 + (rest_[count] - '0');
    }
    rest_.remove_prefix(count);
    matched_ &= count >= Fewest;
    return number;
  }

  bool accept(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char mark) { matched_ &= accept(mark); }

  std::string_view rest_;
  bool matched_ = true;
};

template <auto Read>
auto parse_as(Type type, std::string_view text, std::string_view example) {
  Scanner scanner{text};
  const auto value = (scanner.*Read)();
  if (!scanner.matched_all()) {
    refuse("{} is not a {}: write one like {}", quote(text), to_string(type), example);
  }
  if (const auto fault = fault_of(value)) {
    refuse("{} is not a {}: {}", quote(text), to_string(type), *fault);
  }
  return value;
}

}  // namespace

bool is_cell_date(Date date) {
  if (date.year() > 1582y) return date.ok();
  if (date > 1582y / 10 / 4 && date < 1582y / 10 / 15) return false;
  const bool julian_leap_day = date.year() < 1582y && static_cast<int>(date.year()) % 4 == 0 &&
                               date.month() == February && date.day() == 29d;
  return date.ok() || julian_leap_day;
}

std::optional<std::string_view> calendar_fault(const Value& value) {
  if (const auto* date = value.get_if<Date>()) return fault_of(*date);
  if (const auto* time = value.get_if<TimeOfDay>()) return fault_of(*time);
  if (const auto* instant = value.get_if<Timestamp>()) return fault_of(*instant);
  return std::nullopt;
}

[[gnu::flatten]] Date parse_date(std::string_view text) {
  return parse_as<&Scanner::date>(Type::date, text, "2008-06-10");
}

TimeOfDay parse_time(std::string_view text) {
  return parse_as<&Scanner::time>(Type::time, text, "17:26:59");
}

Timestamp parse_timestamp(std::string_view text) {
  return parse_as<&Scanner::timestamp>(Type::timestamp, text, "2008-06-10T17:26:59.120Z");
}

}  // namespace st5800::detail
