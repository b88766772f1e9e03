#pragma once

#include <st5800/export.hpp>
#include <st5800/value.hpp>

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace st5800 {

namespace detail::query {
struct Node;
struct Access;
}  // namespace detail::query

/// Building or parsing a condition throws invalid_argument past these limits. A chain of ANDs or of
/// ORs is one level, however long it is. Each field, value and operator is a part.
inline constexpr std::size_t max_condition_depth = 64;
inline constexpr std::size_t max_condition_parts = 5'000'000;

/// A test of an object's fields. Build one from field(), or parse one from text.
/// Nothing is checked against a schema until the query is run or costed. Conditions and
/// terms are immutable and cheap to copy.
class ST5800_API Condition {
 public:
  /// Reads an SQL where clause, binding `parameters` to its `?` marks in order.
  /// `--` and `/*` start comments. A backslash in a text literal is an ordinary character.
  /// Throws invalid_argument with the position of a syntax error.
  static Condition parse(std::string_view where, std::vector<Value> parameters = {});

 private:
  friend struct detail::query::Access;
  explicit Condition(std::shared_ptr<const detail::query::Node> node) : node_{std::move(node)} {}
  std::shared_ptr<const detail::query::Node> node_;
};

ST5800_API Condition operator&&(Condition left, Condition right);
ST5800_API Condition operator||(Condition left, Condition right);
/// As in SQL, an object that lacks a field meets neither a test of it nor the opposite.
ST5800_API Condition operator!(Condition condition);

/// One side of a comparison: a field, a value, or a function of those.
/// Values are always sent as bound parameters, so no text needs quoting.
class ST5800_API Term {
 public:
  Term(Value value);
  template <typename T>
    requires(!std::same_as<T, Value> && std::convertible_to<T, Value>)
  Term(T value) : Term{Value{std::move(value)}} {}

  /// SQL's LIKE: `%` is any run of characters and `_` is one. A live cell cannot escape them.
  Condition like(Term pattern) const;
  /// Literal matches, which are right for text that holds `%` or `_`.
  Condition starts_with(std::string prefix) const;
  Condition contains(std::string part) const;
  /// Both ends are included.
  Condition between(Term low, Term high) const;
  Condition is_not_null() const;

  /// True for any of `values`, and so never if there are none. A list of any length works: one
  /// that is over the byte budget is run as several requests.
  Condition in(std::vector<Value> values) const;
  Condition in(std::initializer_list<Value> values) const { return in(std::vector<Value>{values}); }
  template <std::ranges::input_range Range>
    requires std::convertible_to<std::ranges::range_reference_t<Range>, Value>
  Condition in(Range&& values) const {
    std::vector<Value> list;
    if constexpr (std::ranges::sized_range<Range>) list.reserve(std::ranges::size(values));
    for (auto&& value : values) list.emplace_back(value);
    return in(std::move(list));
  }

  // As friends they are found only if one side is a Term, so `id == "abc"` does not compile.
  friend ST5800_API Condition operator==(Term left, Term right);
  friend ST5800_API Condition operator!=(Term left, Term right);
  friend ST5800_API Condition operator<(Term left, Term right);
  friend ST5800_API Condition operator<=(Term left, Term right);
  friend ST5800_API Condition operator>(Term left, Term right);
  friend ST5800_API Condition operator>=(Term left, Term right);

 private:
  friend struct detail::query::Access;
  explicit Term(std::shared_ptr<const detail::query::Node> node) : node_{std::move(node)} {}
  std::shared_ptr<const detail::query::Node> node_;
};

/// The field with this full name.
ST5800_API Term field(std::string_view name);

}  // namespace st5800
