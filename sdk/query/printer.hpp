#pragma once

#include <array>
#include <string>
#include <string_view>

#include "sdk/query/plan.hpp"
#include "sdk/query/tree.hpp"

namespace st5800::detail::query {

inline constexpr std::array comparisons = {Op::equal,      Op::not_equal, Op::less,
                                           Op::less_equal, Op::greater,   Op::greater_equal};

/// The symbol of a comparison, or the word of a LIKE or a chain.
std::string_view spelling(Op op);

/// No text can have `x IN ()`. It is what a saved position knows its query by, but only `x <> x`,
/// which means the same, parses.
enum class EmptyList { brackets, inequality };

/// A tree of the portable dialect as text that parses back to it. Every value is a `?`.
Request print(const Node& node, EmptyList empty_list = EmptyList::inequality);

/// A field's name as a query must spell it. Throws invalid_argument if no query can.
std::string print_name(std::string_view name);

}  // namespace st5800::detail::query
