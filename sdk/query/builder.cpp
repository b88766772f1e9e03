#include <st5800/condition.hpp>
#include <st5800/functions.hpp>

#include <iterator>
#include <utility>

#include "sdk/query/parser.hpp"
#include "sdk/query/signatures.hpp"
#include "sdk/query/tree.hpp"

namespace st5800 {
namespace {

using detail::query::Access;
using detail::query::Op;

template <typename... Parts>
Condition condition(Op op, Parts... parts) {
  return Access::condition(detail::query::make(op, {Access::take(std::move(parts))...}));
}

template <typename... Terms>
Term call(const char* name, Terms... arguments) {
  return Access::term(detail::query::make_call(name, {Access::take(std::move(arguments))...}));
}

Term word_for(fn::Interval unit) {
  const std::string_view word = detail::query::whole_intervals.at(static_cast<std::size_t>(unit));
  return Access::term(detail::query::make({.op = Op::interval, .name = std::string{word}}));
}

bool has_wildcard(std::string_view text) { return text.find_first_of("%_") != text.npos; }

}  // namespace

Condition Condition::parse(std::string_view where, std::vector<Value> parameters) {
  const std::vector<std::optional<Value>> values(std::make_move_iterator(parameters.begin()),
                                                 std::make_move_iterator(parameters.end()));
  return Access::condition(detail::query::parse(where, values));
}

Condition operator&&(Condition left, Condition right) {
  return condition(Op::conjunction, std::move(left), std::move(right));
}
Condition operator||(Condition left, Condition right) {
  return condition(Op::disjunction, std::move(left), std::move(right));
}
Condition operator!(Condition condition) {
  return st5800::condition(Op::negation, std::move(condition));
}

Term::Term(Value value) : node_{detail::query::make_value(std::move(value))} {}

Term field(std::string_view name) {
  return Access::term(detail::query::make_field(std::string{name}));
}

Condition Term::like(Term pattern) const { return condition(Op::like, *this, std::move(pattern)); }

// LIKE can use an index, so LOCATE is kept for the text that needs it.
Condition Term::starts_with(std::string prefix) const {
  if (has_wildcard(prefix)) return fn::locate(std::move(prefix), *this) == 1;
  return like(std::move(prefix) + '%');
}

Condition Term::contains(std::string part) const {
  if (has_wildcard(part)) return fn::locate(std::move(part), *this) > 0;
  return like('%' + std::move(part) + '%');
}

Condition Term::between(Term low, Term high) const {
  return condition(Op::between, *this, std::move(low), std::move(high));
}

Condition Term::is_not_null() const { return condition(Op::not_null, *this); }

Condition Term::in(std::vector<Value> values) const {
  detail::query::Nodes sides{node_};
  sides.reserve(1 + values.size());
  for (Value& value : values) sides.push_back(detail::query::make_value(std::move(value)));
  return Access::condition(detail::query::make(Op::in, std::move(sides)));
}

Condition operator==(Term left, Term right) {
  return condition(Op::equal, std::move(left), std::move(right));
}
Condition operator!=(Term left, Term right) {
  return condition(Op::not_equal, std::move(left), std::move(right));
}
Condition operator<(Term left, Term right) {
  return condition(Op::less, std::move(left), std::move(right));
}
Condition operator<=(Term left, Term right) {
  return condition(Op::less_equal, std::move(left), std::move(right));
}
Condition operator>(Term left, Term right) {
  return condition(Op::greater, std::move(left), std::move(right));
}
Condition operator>=(Term left, Term right) {
  return condition(Op::greater_equal, std::move(left), std::move(right));
}

namespace fn {

Term upper(Term text) { return call("UCASE", std::move(text)); }
Term lower(Term text) { return call("LCASE", std::move(text)); }
Term ltrim(Term text) { return call("LTRIM", std::move(text)); }
Term rtrim(Term text) { return call("RTRIM", std::move(text)); }
Term length(Term text) { return call("LENGTH", std::move(text)); }
Term concat(Term left, Term right) { return call("||", std::move(left), std::move(right)); }
Term substring(Term text, Term start, Term count) {
  return call("SUBSTRING", std::move(text), std::move(start), std::move(count));
}
Term locate(Term part, Term text) { return call("LOCATE", std::move(part), std::move(text)); }
Term locate(Term part, Term text, Term start) {
  return call("LOCATE", std::move(part), std::move(text), std::move(start));
}

Term abs(Term number) { return call("ABS", std::move(number)); }

Term timestamp_add(Interval unit, Term count, Term instant) {
  return call("TIMESTAMPADD", word_for(unit), std::move(count), std::move(instant));
}
Term timestamp_diff(Interval unit, Term from, Term to) {
  return call("TIMESTAMPDIFF", word_for(unit), std::move(from), std::move(to));
}
Term hour(Term time) { return call("HOUR", std::move(time)); }
Term minute(Term time) { return call("MINUTE", std::move(time)); }
Term second(Term time) { return call("SECOND", std::move(time)); }

Term current_date() { return call("CURRENT_DATE"); }
Term current_time() { return call("CURRENT_TIME"); }
Term current_timestamp() { return call("CURRENT_TIMESTAMP"); }

}  // namespace fn
}  // namespace st5800
