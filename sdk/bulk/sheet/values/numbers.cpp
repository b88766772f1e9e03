#include "sdk/bulk/sheet/values/numbers.hpp"

#include "sdk/bulk/sheet/text.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace st5800::bulk::sheet {
namespace {

constexpr char none = 0;
/// A spreadsheet keeps no more, and neither does a double for certain.
constexpr std::size_t exact_digits = 15;

char mark_of(std::optional<DecimalMark> mark) {
  if (!mark) return none;
  return *mark == DecimalMark::point ? '.' : ',';
}

char other(char mark) { return mark == '.' ? ',' : '.'; }

/// A number taken apart: `-1,234.5E3` has the runs 1, 234 and 5, and the marks `,.` between them.
struct Numeral {
  std::string sign{};
  std::vector<std::string> runs{""};
  std::string marks{};
  std::string exponent{};

  /// Whether the first `count` marks are alike, and stand where thousands separators do.
  bool grouped(std::size_t count) const {
    if (count == 0) return true;
    if (runs[0].empty() || runs[0].size() > 3 || runs[0][0] == '0') return false;
    for (std::size_t i = 1; i <= count; ++i) {
      const bool lakh = i < count && runs[i].size() == 2 && marks[0] == ',';
      if (marks[i - 1] != marks[0] || (runs[i].size() != 3 && !lakh)) return false;
    }
    return true;
  }

  bool may_be_whole() const { return grouped(marks.size()) && (marks.empty() || exponent.empty()); }

  bool may_have_decimals() const {
    return (marks.ends_with('.') || marks.ends_with(',')) && grouped(marks.size() - 1) &&
           (marks.size() == 1 || marks.front() != marks.back());
  }
};

std::optional<Numeral> take_apart(std::string_view cell) {
  constexpr std::string_view curly_apostrophe = "\u2019";
  const std::string cleaned = plain(cell);
  std::string_view text = cleaned;
  Numeral numeral;
  if (text.starts_with('-')) numeral.sign = "-";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  while (!text.empty() && text[0] != 'e' && text[0] != 'E') {
    const bool curly = text.starts_with(curly_apostrophe);
    const char character = curly ? '\'' : text[0];
    text.remove_prefix(curly ? curly_apostrophe.size() : 1);
    if (is_digit(character)) {
      numeral.runs.back() += character;
    } else if (std::string_view{".,' "}.find(character) != std::string_view::npos) {
      numeral.marks += character;
      numeral.runs.emplace_back();
      if (numeral.marks.size() > exact_digits) return std::nullopt;
    } else {
      return std::nullopt;
    }
  }
  numeral.exponent = text;
  const bool has_digits = !numeral.runs.front().empty() || !numeral.runs.back().empty();
  if (!has_digits || !(numeral.may_be_whole() || numeral.may_have_decimals())) return std::nullopt;
  return numeral;
}

Value assemble(Type type, const Numeral& numeral, bool decimals, std::string_view text) {
  std::string whole;
  for (std::size_t i = 0; i < numeral.runs.size() - (decimals ? 1 : 0); ++i)
    whole += numeral.runs[i];
  const std::string fraction = decimals ? numeral.runs.back() : "";
  if (whole.empty()) whole = "0";
  if (type == Type::real) {
    return Value::parse(type,
                        numeral.sign + whole + (decimals ? "." : "") + fraction + numeral.exponent);
  }
  // 1.234E+03 shows every digit down to the units, and 1.2E+03 does not.
  std::string_view exponent = numeral.exponent;
  exponent.remove_prefix(std::min<std::size_t>(exponent.find('+') == 1 ? 2 : 1, exponent.size()));
  const auto shift = detail::parse_number<std::size_t>(numeral.exponent.empty() ? "0" : exponent);
  if (!shift || *shift > fraction.size() || (decimals && whole.size() + *shift > exact_digits)) {
    refuse(
        "{} may have lost digits to rounding; enter the whole number again, and in a spreadsheet "
        "format the column as text",
        quote(text));
  }
  if (fraction.find_first_not_of('0', *shift) != std::string::npos) {
    refuse("{} is not a whole number, which a long must be", quote(text));
  }
  return Value::parse(type, numeral.sign + whole + fraction.substr(0, *shift));
}

}  // namespace

NumberReader::NumberReader(std::optional<DecimalMark> given, std::optional<DecimalMark> customary)
    : in_column_{true}, given_{mark_of(given)}, customary_{mark_of(customary)} {}

void NumberReader::learn(std::string_view text) {
  const auto numeral = take_apart(text);
  if (!numeral || numeral->marks.empty()) return;
  if (!numeral->may_be_whole()) decimal_marks_.insert(numeral->marks.back());
  if (numeral->marks.size() > 1) thousands_marks_.insert(numeral->marks.front());
}

std::optional<bool> NumberReader::is_decimal(char mark, Type type, bool round_thousand) const {
  if (given_ != none) return mark == given_;
  const bool decimal = decimal_marks_.contains(mark);
  const bool thousands = thousands_marks_.contains(mark);
  if (decimal != thousands) return decimal;
  if (decimal) return std::nullopt;

  const bool against_custom = customary_ != none && (decimal_marks_.contains(other(customary_)) ||
                                                     thousands_marks_.contains(customary_));
  if (against_custom) return std::nullopt;
  if (type == Type::real) return mark == customary_ ? std::optional{true} : std::nullopt;
  // A long has no fraction, but a program may write 1 as 1.000.
  if (mark != customary_ && (!round_thousand || customary_ == '.')) return false;
  return std::nullopt;
}

Value NumberReader::read(Type type, std::string_view text) const {
  const auto numeral = take_apart(text);
  if (!numeral) return Value::parse(type, plain(text));  // NaN or an infinity, or else refused.

  bool decimals = numeral->may_have_decimals();
  if (decimals && numeral->may_be_whole()) {
    const auto& runs = numeral->runs;
    if (!in_column_) {
      refuse("{0} could be {1}{2}{3}, or {1}{2} with three decimals; write {1}{2}{3}{4}",
             quote(text), numeral->sign, runs[0], runs[1],
             type == Type::real ? fmt::format(" or {}{}.{}", numeral->sign, runs[0], runs[1]) : "");
    }
    const auto settled = is_decimal(numeral->marks[0], type, runs[1] == "000");
    if (!settled) {
      refuse(Remedy::decimal,
             "{0} could be {1}{2}{3}, or {1}{2} with three decimals; give the decimal mark",
             quote(text), numeral->sign, runs[0], runs[1]);
    }
    decimals = *settled;
  }
  if (given_ != none && !numeral->marks.empty() && decimals != (numeral->marks.back() == given_)) {
    refuse(Remedy::decimal, "{} does not agree with a decimal {}", quote(text),
           given_ == '.' ? "point" : "comma");
  }
  return assemble(type, *numeral, decimals, text);
}

}  // namespace st5800::bulk::sheet
