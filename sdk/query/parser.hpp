#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "sdk/query/tokens.hpp"
#include "sdk/query/tree.hpp"

namespace st5800::detail::query {

enum class Dialect {
  portable,  ///< What the SDK checks and sends.
  /// What the mock runs: also CASE, CAST, COALESCE, YEAR, MONTH and DAY, and room for the brackets
  /// that the SDK adds.
  cell,
};

/// The condition that portable `text` spells, with `parameters` in place of its `?` marks. Throws
/// TooDeep, or invalid_argument with a position. Text that is past a limit is refused before its
/// tree is built.
NodePtr parse(std::string_view text, std::span<const std::optional<Value>> parameters);

/// The same, with no value for any `?`.
NodePtr parse_unbound(std::string_view text);

/// The condition that `tokens` spell, for one who has split the text as a cell does.
NodePtr parse(std::span<const Token> tokens, std::span<const std::optional<Value>> parameters,
              Dialect dialect);

std::size_t count_marks(std::span<const Token> tokens);

/// Throws invalid_argument unless there is a parameter for each `?`, and no more.
void check_marks(std::size_t marks, std::size_t parameters);

}  // namespace st5800::detail::query
