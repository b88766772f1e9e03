#include "sdk/bulk/sheet/values/dates.hpp"

#include "sdk/bulk/sheet/text.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"

#include <unicode/basictz.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace st5800::bulk::sheet {
namespace {

using namespace std::chrono;
using namespace std::string_view_literals;

constexpr std::array month_names{"january"sv,   "february"sv, "march"sv,    "april"sv,
                                 "may"sv,       "june"sv,     "july"sv,     "august"sv,
                                 "september"sv, "october"sv,  "november"sv, "december"sv};
constexpr std::array weekday_names{"sunday"sv,   "monday"sv, "tuesday"sv, "wednesday"sv,
                                   "thursday"sv, "friday"sv, "saturday"sv};
constexpr std::array filler_words{"st"sv, "nd"sv, "rd"sv, "th"sv, "of"sv, "at"sv, "t"sv};

/// The index of the name that `word` spells, or abbreviates to three letters or more.
std::optional<unsigned> find_name(std::span<const std::string_view> names, std::string_view word) {
  for (unsigned i = 0; i < names.size(); ++i) {
    if (word.size() >= 3 && names[i].starts_with(word)) return i;
  }
  return std::nullopt;
}

/// -1 unless there are `fewest` to `most` digits.
int number(std::string_view digits, std::size_t fewest, std::size_t most) {
  if (digits.size() < fewest || digits.size() > most) return -1;
  return detail::parse_number<int>(digits).value_or(-1);
}

/// Takes a cell's text from left to right, in lower case.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_{text} {}

  bool done() const { return rest_.empty(); }
  std::string_view digits() { return take("0123456789"); }
  std::string_view letters() { return take("abcdefghijklmnopqrstuvwxyz"); }

  /// As many of `characters` as come next.
  std::string_view take(std::string_view characters) {
    const std::string_view run = rest_.substr(0, rest_.find_first_not_of(characters));
    rest_.remove_prefix(run.size());
    return run;
  }

  bool accept(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

 private:
  std::string_view rest_;
};

/// A cell's text, divided where the time of day begins.
struct Halves {
  std::string date;
  std::string time;
};

Halves divide(std::string_view text) {
  std::string lower = detail::lower_case(plain(text));
  std::size_t start = std::min(lower.find(':'), lower.size());
  if (start < lower.size()) {
    while (start > 0 && is_digit(lower[start - 1])) --start;
  }
  return {lower.substr(0, start), lower.substr(start)};
}

[[noreturn]] void refuse_date(std::string_view text) {
  throw NoWholeDate{detail::make_error(
      ErrorCode::invalid_argument, "{} is not a date: write a day, month and year, like 2008-06-10",
      quote(text))};
}

struct DateWords {
  std::vector<std::string_view> numbers{};
  std::optional<unsigned> month{};  ///< From 0, if it is named.
  std::optional<unsigned> weekday{};
  std::size_t before_month = 0;  ///< How many numbers precede its name.
  std::string marks{};           ///< What follows each number, or a blank.
};

DateWords read_words(std::string_view date, std::string_view text) {
  DateWords words;
  Scanner scanner{date};
  while (!scanner.done()) {
    const std::string_view digits = scanner.digits();
    if (!digits.empty()) {
      words.numbers.push_back(digits);
    } else {
      const std::string_view word = scanner.letters();
      const auto month = find_name(month_names, word);
      const auto weekday = find_name(weekday_names, word);
      if (month && !words.month) {
        words.month = month;
        words.before_month = words.numbers.size();
      } else if (weekday && !words.weekday) {
        words.weekday = weekday;
      } else if (std::ranges::find(filler_words, word) == filler_words.end()) {
        refuse_date(text);
      }
    }
    const std::string_view gap = detail::trim(scanner.take(" -/.,"));
    if (!digits.empty()) words.marks += gap.empty() ? ' ' : gap.front();
  }
  return words;
}

/// Whether the last number ends a span of time, and is no day: `April 1912-14` or `1912-04/05`.
bool is_span(const DateWords& words) {
  if (words.numbers.front().size() != 4) return false;
  return words.month ? words.before_month != 1 : words.marks[0] != words.marks[1];
}

/// The day and month of a date such as 03/04/2007.
std::pair<int, int> settle(int first, int second, std::optional<DateOrder> order, bool has_options,
                           std::string_view text) {
  if (!order && first != second && std::max(first, second) <= 12) {
    const std::string doubt = quote(text) + " could have the day or the month first";
    if (has_options) refuse(Remedy::date_order, "{}; give the date order", doubt);
    refuse("{}; write year, month and day, like 2008-06-10", doubt);
  }
  const bool day_first = order ? *order == DateOrder::day_first : first > second;
  const auto result = day_first ? std::pair{first, second} : std::pair{second, first};
  if (result.second > 12 && result.first <= 12) {
    refuse(Remedy::date_order, "{} does not agree with the date order, {} first", quote(text),
           day_first ? "day" : "month");
  }
  return result;
}

Date read_date(std::string_view date, std::optional<DateOrder> order, bool has_options,
               std::string_view text) {
  const DateWords words = read_words(date, text);
  const std::optional<unsigned> named_month = words.month;
  std::vector<std::string_view> numbers = words.numbers;
  const std::string_view advice = has_options ? "format the column as YYYY-MM-DD and save again"
                                              : "write a date like 2008-06-10";
  if (!named_month && (numbers.size() == 1 || numbers.size() == 2) && numbers[0].size() == 5) {
    refuse("{} looks like a spreadsheet's serial number for a date; {}", quote(text), advice);
  }
  // Eight digits that begin with a lower year could as well be a day, a month and a year.
  if (numbers.size() == 1 && numbers[0].size() == 8 && numbers[0] >= "1300") {
    numbers = {numbers[0].substr(0, 4), numbers[0].substr(4, 2), numbers[0].substr(6)};
  }
  if (numbers.size() != (named_month ? 2 : 3) || is_span(words)) refuse_date(text);
  if (std::ranges::all_of(numbers, [](std::string_view run) { return run.size() <= 2; })) {
    refuse("{} has no year of four digits, so its century is unknown; {}", quote(text), advice);
  }

  const bool year_first = numbers.front().size() == 4;
  const int y = number(year_first ? numbers.front() : numbers.back(), 4, 4);
  const std::span rest = std::span{numbers}.subspan(year_first ? 1 : 0, numbers.size() - 1);
  int d = number(rest.back(), 1, 2);
  int m = named_month ? static_cast<int>(*named_month) + 1 : number(rest.front(), 1, 2);
  if (y < 0 || m <= 0 || d <= 0) refuse_date(text);
  if (!year_first && !named_month) std::tie(d, m) = settle(m, d, order, has_options, text);

  const Date result = year{y} / m / d;
  if (!result.ok()) refuse("{} is not a day of the calendar", quote(text));
  if (words.weekday && weekday{result}.c_encoding() != *words.weekday) {
    refuse("{} names the wrong day of the week", quote(text));
  }
  return result;
}

/// `+01:00`, `-0530` or `+1`.
std::optional<minutes> read_offset(Scanner& scanner) {
  const bool west = scanner.accept("-");
  if (!west && !scanner.accept("+")) return std::nullopt;
  const std::string_view digits = scanner.digits();
  const bool joined = digits.size() == 4;
  const int h = number(joined ? digits.substr(0, 2) : digits, 1, 2);
  int m = joined ? number(digits.substr(2), 2, 2) : 0;
  if (!joined && scanner.accept(":")) m = number(scanner.digits(), 2, 2);
  if (h < 0 || h > 18 || m < 0 || m > 59) return std::nullopt;
  return (hours{h} + minutes{m}) * (west ? -1 : 1);
}

/// The offset that all the rest of the text gives: `z`, `utc`, `gmt+1` or `+01:00`.
std::optional<minutes> read_zone(Scanner& scanner) {
  const bool named = scanner.accept("z") || scanner.accept("utc") || scanner.accept("gmt");
  const auto offset = named && scanner.done() ? 0min : read_offset(scanner);
  return scanner.done() ? offset : std::nullopt;
}

struct Time {
  milliseconds since_midnight{};
  std::optional<minutes> offset{};
};

Time read_time(std::string_view time, std::string_view text) {
  Scanner scanner{time};
  int h = number(scanner.digits(), 1, 2);
  const int m = scanner.accept(":") ? number(scanner.digits(), 2, 2) : -1;
  int s = 0;
  std::string fraction;
  if (scanner.accept(":")) {
    s = number(scanner.digits(), 2, 2);
    if (scanner.accept(".") || scanner.accept(",")) fraction = scanner.digits();
  }
  const bool cut_short = scanner.accept(".");  // Excel shows some timestamps as 26:59.1.
  scanner.take(" ");
  const bool afternoon = scanner.accept("pm") || scanner.accept("p.m.");
  if (afternoon || scanner.accept("am") || scanner.accept("a.m.")) {
    h = h < 1 || h > 12 ? -1 : h % 12 + (afternoon ? 12 : 0);
  }
  if (cut_short || h < 0 || h > 23 || m < 0 || m > 59 || s < 0 || s > 59) {
    refuse("{} has no time of day: write one like 17:26:59", quote(text));
  }
  if (fraction.find_first_not_of('0', 3) != std::string::npos) {
    refuse("{} is finer than the milliseconds that the cell keeps; round it", quote(text));
  }
  fraction.resize(3, '0');
  Time result{hours{h} + minutes{m} + seconds{s} + milliseconds{number(fraction, 3, 3)}};

  scanner.take(" ");
  if (scanner.done()) return result;
  result.offset = read_zone(scanner);
  if (!result.offset) {
    refuse("{} does not end in a zone that is certain: write Z, UTC or an offset like +01:00",
           quote(text));
  }
  return result;
}

DateReader::Zone find_zone(const std::string& name) {
  if (name.empty()) return {};
  const std::string lower = detail::lower_case(plain(name));
  Scanner scanner{lower};
  if (const auto offset = read_zone(scanner)) {
    return [offset](DateReader::LocalTime /*local*/) { return *offset; };
  }
  const std::shared_ptr<const icu::BasicTimeZone> zone{static_cast<icu::BasicTimeZone*>(
      icu::TimeZone::createTimeZone(icu::UnicodeString::fromUTF8(name)))};
  // ICU also takes abbreviations such as CST, which mean different things in different lands.
  if (name.find('/') == std::string::npos || *zone == icu::TimeZone::getUnknown()) {
    refuse(Remedy::time_zone, "{} names no zone; give one like UTC, Europe/Oslo or +01:00",
           quote(name));
  }
  return [zone](DateReader::LocalTime local) -> std::optional<milliseconds> {
    const auto offset = [&](UTimeZoneLocalOption side) {
      int32_t standard = 0;
      int32_t summer = 0;
      UErrorCode status = U_ZERO_ERROR;
      zone->getOffsetFromLocal(static_cast<UDate>(local.time_since_epoch().count()), side, side,
                               standard, summer, status);
      return milliseconds{standard + summer};
    };
    const milliseconds former = offset(UCAL_TZ_LOCAL_FORMER);
    return former == offset(UCAL_TZ_LOCAL_LATTER) ? std::optional{former} : std::nullopt;
  };
}

}  // namespace

DateReader::DateReader(const SheetOptions& options)
    : has_options_{true}, order_{options.date_order}, zone_{find_zone(options.time_zone)} {}

Date DateReader::date(std::string_view text) const {
  const Halves halves = divide(text);
  const Date result = read_date(halves.date, order_, has_options_, text);
  if (!halves.time.empty() && read_time(halves.time, text).since_midnight != 0ms) {
    refuse("{} has a time of day, which a date cannot keep; remove it", quote(text));
  }
  return result;
}

TimeOfDay DateReader::time(std::string_view text) {
  const Halves halves = divide(text);
  const Time time = read_time(halves.time, text);
  if (!halves.date.empty() || time.offset || time.since_midnight % 1s != 0ms) {
    refuse("{} has a date, zone or fraction of a second, which a time cannot keep; remove it",
           quote(text));
  }
  return floor<seconds>(time.since_midnight);
}

Timestamp DateReader::timestamp(std::string_view text) const {
  const Halves halves = divide(text);
  const Date day = read_date(halves.date, order_, has_options_, text);
  const Time time = halves.time.empty() ? Time{} : read_time(halves.time, text);
  const LocalTime local = local_days{day} + time.since_midnight;
  if (!time.offset && !zone_) {
    const std::string doubt = quote(text) + " names no time zone";
    if (has_options_) refuse(Remedy::time_zone, "{}; give the sheet's zone", doubt);
    refuse("{}; write one like 2008-06-10T17:26:59Z or 2008-06-10 17:26 +02:00", doubt);
  }
  const std::optional<milliseconds> offset = time.offset ? *time.offset : zone_(local);
  if (!offset) {
    refuse("{} is skipped or comes twice when the clocks change; add an offset like +01:00",
           quote(text));
  }
  return Timestamp{local.time_since_epoch() - *offset};
}

}  // namespace st5800::bulk::sheet
