#pragma once

#include <st5800/value.hpp>

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace st5800::detail::query {

/// What an argument may be.
enum class Takes {
  nothing,
  text,
  integer,
  number,     ///< A long or a double.
  timestamp,  ///< Only a timestamp.
  clock,      ///< A time or a timestamp.
  calendar,   ///< A date or a timestamp.
  interval,
};

/// A function or an operator.
struct Signature {
  std::string_view name;
  std::array<Takes, 3> takes;
  std::size_t required;        ///< The later arguments are optional.
  std::optional<Type> result;  ///< Unset: a double if any argument is one, and otherwise a long.
  bool portable = true;        ///< False for what only the mock runs.
};

/// `name` is in upper case. Null for a function that a live cell lacks, and for the two forms
/// below.
const Signature* find_signature(std::string_view name);

/// Calls that only a verbatim query can hold, and whose arguments follow no fixed pattern.
namespace forms {
inline constexpr std::string_view coalesce = "COALESCE";
/// Its children are pairs of a condition and a term, and then the term after ELSE.
inline constexpr std::string_view choice = "CASE";
}  // namespace forms

/// In the order of st5800::fn::Interval.
inline constexpr std::array<std::string_view, 8> whole_intervals = {
    "SQL_TSI_SECOND", "SQL_TSI_MINUTE", "SQL_TSI_HOUR",    "SQL_TSI_DAY",
    "SQL_TSI_WEEK",   "SQL_TSI_MONTH",  "SQL_TSI_QUARTER", "SQL_TSI_YEAR"};
inline constexpr std::string_view fraction_interval = "SQL_TSI_FRAC_SECOND";

}  // namespace st5800::detail::query
