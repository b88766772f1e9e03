#include "sdk/bulk/sheet/workbook/cells.hpp"

#include "sdk/bulk/sheet/text.hpp"
#include "sdk/support/text/bytes.hpp"

#include <unicode/uchar.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>

namespace st5800::bulk::sheet {
namespace {

/// `text` without the blanks and punctuation that any date may have.
std::string bare(std::string_view text) {
  std::string word;
  detail::for_each_character(text, [&](UChar32 each, std::string_view bytes) {
    const bool is_dropped =
        u_isUWhiteSpace(each) || u_charType(each) == U_FORMAT_CHAR ||
        std::u32string_view{U".,()（）"}.find(each) != std::u32string_view::npos;
    if (!is_dropped) word += bytes;
  });
  return word;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, bare(text)) != 0;
}

/// For the places where languages put too many plain words to list.
bool casts_doubt(std::string_view text) {
  return text.find_first_of("?[]~") != std::string_view::npos ||
         is_one_of(text, {"c", "ca", "circa", "or"});
}

/// Whether the text around a date is more than a language's way to write any date.
bool is_qualified(const Shown& shown) {
  // Before a year alone, `d.` says that someone died.
  const bool is_plain_before =
      bare(shown.before).empty() ||
      (shown.day && is_one_of(shown.before, {"d", "den", "el", "le", "ngày", "วันที่"}));
  const bool is_plain_after =
      shown.time ? !casts_doubt(shown.after)
                 : is_one_of(shown.after, {"",     "d",      "g",  "godine", "r",    "roku", "г",
                                           "года", "године", "ж",  "р",      "року", "թ",    "号",
                                           "年",   "日",     "月", "년",     "월",   "일"});
  return !is_plain_before || !is_plain_after;
}

}  // namespace

void Shown::add_part() {
  doubts_a_part |= !after.empty() && casts_doubt(after);
  after.clear();
  has_part = true;
}

std::string general_number(double value) { return fmt::format("{:.15G}", value); }

Cell number_cell(double value, std::string shown) {
  if (!std::isfinite(value)) return damaged_cell(general_number(value));
  // These stand for digits that the column had no room for.
  const bool is_cut = shown.starts_with("##") || shown.find("E+") != std::string::npos;
  if (is_cut || is_blank(shown)) shown = general_number(value);
  return {Cell::Kind::number, std::move(shown), fmt::format("{}", value)};
}

Cell date_cell(std::chrono::local_time<std::chrono::milliseconds> moment, const Shown& shown) {
  const auto midnight = floor<std::chrono::days>(moment);
  const std::string time = time_cell(moment - midnight).text;
  if (!shown.date()) return {Cell::Kind::moment, time, time};
  if (!shown.year || (shown.day && !shown.month)) {
    return {Cell::Kind::fault,
            "it is a date whose format may hide its year or month, which a spreadsheet makes up if "
            "they are not typed; format it as YYYY-MM-DD, or type it as text"};
  }
  if (shown.doubts_a_part) {
    return {Cell::Kind::fault, "its format qualifies a part of the date; type it as text"};
  }
  const std::chrono::year_month_day date{midnight};
  std::string text = fmt::format("{:04}", int{date.year()});
  if (shown.month) text += fmt::format("-{:02}", unsigned{date.month()});
  if (shown.day) text += fmt::format("-{:02}", unsigned{date.day()});
  const std::string whole = shown.day ? text + ' ' + time : text;
  const auto qualified = [&, has_words = is_qualified(shown)](const std::string& parts) {
    return has_words ? std::string{detail::trim(shown.before + parts + shown.after)} : parts;
  };
  return {Cell::Kind::moment, qualified(shown.time ? whole : text),
          qualified(moment == midnight ? text : whole)};
}

Cell date_cell(std::string_view iso, const Shown* shown) {
  using namespace std::chrono;
  std::string_view rest = iso;
  const auto take = [&](char mark) {
    return detail::parse_number<std::uint8_t>(detail::take_until(rest, mark));
  };
  const auto y = detail::parse_number<std::int16_t>(detail::take_until(rest, '-'));
  const year_month date = year{y.value_or(0)} / take('-').value_or(0);
  const auto d = take('T');
  if (rest.empty()) rest = "0:0:0";
  const auto h = take(':');
  const auto m = take(':');
  const auto s = detail::parse_number<double>(rest);
  const year_month_day day = date / d.value_or(0);
  if (!y || !day.ok() || !h || !m || !s || !(*s >= 0 && *s <= 60)) {
    return {Cell::Kind::text, std::string{iso}};
  }
  const milliseconds time = hours{*h} + minutes{*m} + round<milliseconds>(duration<double>{*s});
  return date_cell(local_days{day} + time,
                   shown != nullptr ? *shown : Shown{true, true, true, time != 0ms});
}

Cell time_cell(std::chrono::milliseconds time) {
  const std::chrono::hh_mm_ss parts{time};
  std::string text =
      fmt::format("{}{:02}:{:02}:{:02}", parts.is_negative() ? "-" : "", parts.hours().count(),
                  parts.minutes().count(), parts.seconds().count());
  if (parts.subseconds().count() != 0) text += fmt::format(".{:03}", parts.subseconds().count());
  return {Cell::Kind::moment, text, text};
}

Cell truth_cell(bool value) { return {Cell::Kind::text, value ? "TRUE" : "FALSE"}; }

Cell error_cell(std::string_view code) {
  return {Cell::Kind::fault,
          fmt::format("it shows the error {}; correct it, or clear the cell", quote(code))};
}

Cell uncalculated_cell() {
  return {Cell::Kind::fault,
          "its formula was never calculated; open the workbook in a spreadsheet, recalculate it "
          "and save it"};
}

Cell damaged_cell(std::string_view value) {
  return {Cell::Kind::fault,
          fmt::format("{} is no value of the cell's type; type it again", quote(value))};
}

}  // namespace st5800::bulk::sheet
