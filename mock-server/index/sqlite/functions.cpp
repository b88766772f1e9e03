#include <unicode/locid.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <variant>

#include "mock-server/index/sqlite/sqlite_session.hpp"
#include "sdk/query/signatures.hpp"

// The query language's functions, for SQLite. Its own would differ: they change the case of ASCII
// only, and turn an overflow into a double and a division by zero into NULL.
namespace st5800::mock {
namespace {

namespace chrono = std::chrono;
using std::int64_t;

/// None is NULL, and each has the type that its signature asks for.
struct Arguments {
  std::span<sqlite3_value*> values;

  std::size_t size() const { return values.size(); }
  int64_t integer(std::size_t i) const { return sqlite3_value_int64(values[i]); }
  double real(std::size_t i) const { return sqlite3_value_double(values[i]); }
  std::string_view text(std::size_t i) const {
    const auto* const data = reinterpret_cast<const char*>(sqlite3_value_text(values[i]));
    return {data, static_cast<std::size_t>(sqlite3_value_bytes(values[i]))};
  }
  icu::UnicodeString units(std::size_t i) const { return icu::UnicodeString::fromUTF8(text(i)); }
  Timestamp instant(std::size_t i) const { return Timestamp{chrono::milliseconds{integer(i)}}; }
  bool any(int type) const {
    return std::ranges::any_of(values, [type](auto* v) { return sqlite3_value_type(v) == type; });
  }
};

using Result = std::variant<int64_t, double, std::string>;

void check_range(bool in_range) {
  if (!in_range) throw std::range_error{"a value is out of range, or was divided by zero"};
}

int64_t add(int64_t a, int64_t b) {
  check_range(!__builtin_add_overflow(a, b, &a));
  return a;
}
int64_t subtract(int64_t a, int64_t b) {
  check_range(!__builtin_sub_overflow(a, b, &a));
  return a;
}
int64_t multiply(int64_t a, int64_t b) {
  check_range(!__builtin_mul_overflow(a, b, &a));
  return a;
}
int64_t divide(int64_t a, int64_t b) {
  check_range(b != 0);
  return b == -1 ? subtract(0, a) : a / b;
}

/// With one argument, the left side is 0.
template <int64_t (*Whole)(int64_t, int64_t), typename Real>
Result arithmetic(Arguments a) {
  const std::size_t last = a.size() - 1;
  if (!a.any(SQLITE_FLOAT)) return Whole(last == 0 ? 0 : a.integer(0), a.integer(last));
  const double result = Real{}(last == 0 ? 0.0 : a.real(0), a.real(last));
  check_range(std::isfinite(result));
  return result;
}

Result magnitude(Arguments a) {
  if (a.any(SQLITE_FLOAT)) return std::abs(a.real(0));
  return a.integer(0) < 0 ? subtract(0, a.integer(0)) : a.integer(0);
}

Result truncate(Arguments a) {
  check_range(!a.any(SQLITE_FLOAT) || std::abs(a.real(0)) < 0x1p63);
  return a.integer(0);
}

std::string utf8(const icu::UnicodeString& units) {
  std::string text;
  units.toUTF8String(text);
  return text;
}

std::string_view without_trailing_blanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

Result trim_left(Arguments a) {
  const std::string_view text = a.text(0);
  return std::string{text.substr(std::min(text.find_first_not_of(' '), text.size()))};
}

Result length(Arguments a) {
  return int64_t{icu::UnicodeString::fromUTF8(without_trailing_blanks(a.text(0))).length()};
}

Result concatenate(Arguments a) { return std::string{a.text(0)}.append(a.text(1)); }

Result substring(Arguments a) {
  check_range(a.integer(1) >= 1 && a.integer(2) >= 0);
  const icu::UnicodeString text = a.units(0);
  const auto within = [&](int64_t n) {
    return static_cast<int>(std::min<int64_t>(n, text.length()));
  };
  return utf8(text.tempSubString(within(a.integer(1) - 1), within(a.integer(2))));
}

Result locate(Arguments a) {
  const int64_t start = a.size() == 3 ? a.integer(2) : 1;
  check_range(start >= 1);
  const icu::UnicodeString text = a.units(1);
  if (start - 1 > text.length()) return int64_t{0};
  if (a.text(0).empty()) return start;
  return int64_t{text.indexOf(a.units(0), static_cast<int>(start - 1)) + 1};
}

/// A LIKE pattern as one for GLOB, which unlike SQLite's LIKE tells upper case from lower.
Result glob_pattern(Arguments a) {
  std::string pattern;
  for (const char c : a.text(0)) {
    if (c == '*' || c == '?' || c == '[') {
      pattern += {'[', c, ']'};
    } else {
      pattern += c == '%' ? '*' : c == '_' ? '?' : c;
    }
  }
  return pattern;
}

/// The length of an interval. Both are 0 for the fraction, which is a nanosecond.
struct Interval {
  int64_t milliseconds = 0;
  int64_t months = 0;
};
constexpr int64_t nanoseconds_in_millisecond = 1'000'000;

Interval interval(std::string_view word) {
  constexpr std::array<Interval, detail::query::whole_intervals.size()> lengths{{{1000, 0},
                                                                                 {60'000, 0},
                                                                                 {3'600'000, 0},
                                                                                 {86'400'000, 0},
                                                                                 {604'800'000, 0},
                                                                                 {0, 1},
                                                                                 {0, 3},
                                                                                 {0, 12}}};
  const std::size_t i = std::ranges::find(detail::query::whole_intervals, word) -
                        detail::query::whole_intervals.begin();
  return i < lengths.size() ? lengths.at(i) : Interval{};
}

Date date_of(Timestamp instant) { return chrono::floor<chrono::days>(instant); }
chrono::milliseconds since_midnight(Timestamp instant) {
  return instant - chrono::floor<chrono::days>(instant);
}
chrono::hh_mm_ss<chrono::milliseconds> clock_of(Timestamp instant) {
  return chrono::hh_mm_ss{since_midnight(instant)};
}

/// A day that the new month lacks becomes its last.
Timestamp add_months(Timestamp instant, int64_t count) {
  constexpr int64_t all_months = int64_t{12} * 10'000;
  check_range(count > -all_months && count < all_months);
  Date date = date_of(instant) + chrono::months{count};
  if (!date.ok()) date = date.year() / date.month() / chrono::last;
  return chrono::sys_days{date} + since_midnight(instant);
}

Result timestamp_add(Arguments a) {
  const auto [milliseconds, months] = interval(a.text(0));
  const int64_t count = a.integer(1);
  const int64_t step =
      milliseconds != 0 ? multiply(count, milliseconds) : count / nanoseconds_in_millisecond;
  const Timestamp moved = months != 0 ? add_months(a.instant(2), multiply(count, months))
                                      : Timestamp{chrono::milliseconds{add(a.integer(2), step)}};
  check_range(moved >= chrono::sys_days{chrono::year{1} / 1 / 1} &&
              moved < chrono::sys_days{chrono::year{10'000} / 1 / 1});
  return int64_t{moved.time_since_epoch().count()};
}

Result timestamp_diff(Arguments a) {
  const auto [milliseconds, months] = interval(a.text(0));
  const int64_t elapsed = subtract(a.integer(2), a.integer(1));
  if (milliseconds != 0) return elapsed / milliseconds;
  if (months == 0) return multiply(elapsed, nanoseconds_in_millisecond);
  const Timestamp early = std::min(a.instant(1), a.instant(2));
  const Timestamp late = std::max(a.instant(1), a.instant(2));
  const auto month_of = [](Timestamp t) { return date_of(t).year() / date_of(t).month(); };
  int64_t count = (month_of(late) - month_of(early)).count();
  if (add_months(early, count) > late) --count;
  return (elapsed < 0 ? -count : count) / months;
}

struct Function {
  std::string_view name;
  Result (*run)(Arguments);
};

// clang-format off
const auto functions = std::to_array<Function>({
    {"UCASE", [](Arguments a) -> Result { return utf8(a.units(0).toUpper(icu::Locale::getRoot())); }},
    {"LCASE", [](Arguments a) -> Result { return utf8(a.units(0).toLower(icu::Locale::getRoot())); }},
    {"LTRIM", trim_left},
    {"RTRIM", [](Arguments a) -> Result { return std::string{without_trailing_blanks(a.text(0))}; }},
    {"LENGTH", length},
    {"SUBSTRING", substring},
    {"LOCATE", locate},
    {"CONCAT", concatenate},
    {"||", concatenate},
    {"LIKE", glob_pattern},
    {"ABS", magnitude},
    {"+", arithmetic<add, std::plus<>>},
    {"-", arithmetic<subtract, std::minus<>>},
    {"*", arithmetic<multiply, std::multiplies<>>},
    {"/", arithmetic<divide, std::divides<>>},
    {"CAST AS BIGINT", truncate},
    {"CAST AS DOUBLE", [](Arguments a) -> Result { return a.real(0); }},
    {"TIMESTAMPADD", timestamp_add},
    {"TIMESTAMPDIFF", timestamp_diff},
    {"HOUR", [](Arguments a) -> Result { return clock_of(a.instant(0)).hours().count(); }},
    {"MINUTE", [](Arguments a) -> Result { return clock_of(a.instant(0)).minutes().count(); }},
    {"SECOND", [](Arguments a) -> Result { return clock_of(a.instant(0)).seconds().count(); }},
    {"YEAR", [](Arguments a) -> Result { return int64_t{int{date_of(a.instant(0)).year()}}; }},
    {"MONTH", [](Arguments a) -> Result { return int64_t{unsigned{date_of(a.instant(0)).month()}}; }},
    {"DAY", [](Arguments a) -> Result { return int64_t{unsigned{date_of(a.instant(0)).day()}}; }},
});
// clang-format on

void invoke(sqlite3_context* context, int count, sqlite3_value** values) noexcept {
  const Arguments arguments{{values, static_cast<std::size_t>(count)}};
  if (arguments.any(SQLITE_NULL)) return sqlite3_result_null(context);
  try {
    const Result result = static_cast<const Function*>(sqlite3_user_data(context))->run(arguments);
    if (const auto* const text = std::get_if<std::string>(&result)) {
      sqlite3_result_text64(context, text->c_str(), text->size(), SQLITE_TRANSIENT, SQLITE_UTF8);
    } else if (const auto* const real = std::get_if<double>(&result)) {
      sqlite3_result_double(context, *real);
    } else {
      sqlite3_result_int64(context, std::get<int64_t>(result));
    }
  } catch (const std::exception& error) {
    sqlite3_result_error(context, error.what(), -1);
  }
}

}  // namespace

void register_functions(const sqlite::Database& database) {
  for (const Function& function : functions) {
    const int result = sqlite3_create_function(
        database.handle(), sql_name(function.name).c_str(), -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
        const_cast<Function*>(&function), invoke, nullptr, nullptr);
    if (result != SQLITE_OK) sqlite::throw_error(database.handle());
  }
}

}  // namespace st5800::mock
