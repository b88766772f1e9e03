#include "sdk/query/signatures.hpp"

#include <algorithm>

namespace st5800::detail::query {

const Signature* find_signature(std::string_view name) {
  using enum Takes;
  static constexpr auto signatures = std::to_array<Signature>({
      {"UCASE", {text}, 1, Type::string},
      {"LCASE", {text}, 1, Type::string},
      {"LTRIM", {text}, 1, Type::string},
      {"RTRIM", {text}, 1, Type::string},
      {"LENGTH", {text}, 1, Type::integer},
      {"SUBSTRING", {text, integer, integer}, 3, Type::string},
      {"LOCATE", {text, text, integer}, 2, Type::integer},
      {"CONCAT", {text, text}, 2, Type::string},
      {"ABS", {number}, 1, {}},
      {"TIMESTAMPADD", {interval, integer, timestamp}, 3, Type::timestamp},
      {"TIMESTAMPDIFF", {interval, timestamp, timestamp}, 3, Type::integer},
      {"HOUR", {clock}, 1, Type::integer},
      {"MINUTE", {clock}, 1, Type::integer},
      {"SECOND", {clock}, 1, Type::integer},
      {"CURRENT_DATE", {}, 0, Type::date},
      {"CURRENT_TIME", {}, 0, Type::time},
      {"CURRENT_TIMESTAMP", {}, 0, Type::timestamp},
      {"||", {text, text}, 2, Type::string},
      {"+", {number, number}, 2, {}},
      {"-", {number, number}, 1, {}},
      {"*", {number, number}, 2, {}},
      {"/", {number, number}, 2, {}},
      {"YEAR", {calendar}, 1, Type::integer, false},
      {"MONTH", {calendar}, 1, Type::integer, false},
      {"DAY", {calendar}, 1, Type::integer, false},
      {"CAST AS BIGINT", {number}, 1, Type::integer, false},
      {"CAST AS DOUBLE", {number}, 1, Type::real, false},
  });
  const auto* const found = std::ranges::find(signatures, name, &Signature::name);
  return found == signatures.end() ? nullptr : found;
}

}  // namespace st5800::detail::query
