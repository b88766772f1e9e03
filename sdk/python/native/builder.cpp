// Conditions and queries. st5800/_builder.py gives them their operators.

#include "sdk/python/native/convert.hpp"
#include "sdk/python/native/module.hpp"

#include <st5800/functions.hpp>

namespace st5800::python {

std::vector<std::string_view> words(fn::Interval /*tag*/, Here /*tag*/) {
  return {"second", "minute", "hour", "day", "week", "month", "quarter", "year"};
}

namespace {

void define_terms(py::module_& module) {
  using Unary = Term (*)(Term);
  for (const auto& [name, function] :
       std::initializer_list<std::pair<const char*, Unary>>{{"upper", fn::upper},
                                                            {"lower", fn::lower},
                                                            {"ltrim", fn::ltrim},
                                                            {"rtrim", fn::rtrim},
                                                            {"length", fn::length},
                                                            {"abs", fn::abs},
                                                            {"hour", fn::hour},
                                                            {"minute", fn::minute},
                                                            {"second", fn::second}}) {
    define(module, name, function);
  }
  for (const auto& [name, function] : {std::pair{"timestamp_add", &fn::timestamp_add},
                                       std::pair{"timestamp_diff", &fn::timestamp_diff}}) {
    define(module, name, [function = function](py::handle unit, const Term& a, const Term& b) {
      return function(from_python<fn::Interval>(unit, "unit"), a, b);
    });
  }
  define(module, "concat", fn::concat);
  define(module, "substring", fn::substring);
  define(module, "locate", static_cast<Term (*)(Term, Term, Term)>(fn::locate));
  define(module, "current_date", fn::current_date);
  define(module, "current_time", fn::current_time);
  define(module, "current_timestamp", fn::current_timestamp);
  define(module, "field", [](py::handle name) { return field(read_text(name, "a field's name")); });
  define(module, "value", [](py::handle value) { return Term{read_value(value, "a value")}; });
}

void define_tests(py::class_<Term>& term) {
  define(term, "equal", [](const Term& left, const Term& right) { return left == right; });
  define(term, "not_equal", [](const Term& left, const Term& right) { return left != right; });
  define(term, "less", [](const Term& left, const Term& right) { return left < right; });
  define(term, "less_equal", [](const Term& left, const Term& right) { return left <= right; });
  define(term, "greater", [](const Term& left, const Term& right) { return left > right; });
  define(term, "greater_equal", [](const Term& left, const Term& right) { return left >= right; });
  define(term, "like", &Term::like);
  define(term, "between", &Term::between);
  define(term, "is_not_null", &Term::is_not_null);
  define(term, "starts_with", [](const Term& text, py::handle prefix) {
    return text.starts_with(read_text(prefix, "prefix"));
  });
  define(term, "contains",
         [](const Term& text, py::handle part) { return text.contains(read_text(part, "part")); });
  define(term, "is_in", [](const Term& left, py::handle values) {
    return left.in(from_python<std::vector<Value>>(values, "values"));
  });
}

}  // namespace

void define_builder(py::module_& module) {
  py::class_<Term> term{module, "Term"};
  py::class_<Condition> condition{module, "Condition"};
  py::class_<Query> query{module, "Query"};
  define_terms(module);
  define_tests(term);

  define(condition, "both", [](const Condition& a, const Condition& b) { return a && b; });
  define(condition, "either", [](const Condition& a, const Condition& b) { return a || b; });
  define(condition, "opposite", [](const Condition& a) { return !a; });
  define(condition, "query", [](const Condition& a) { return Query{a}; });
  define(condition, "clause", [](const Condition& a) {
    const WhereClause clause = Query{a}.where();
    return to_python(std::pair{clause.text, clause.parameters});
  });
  define(module, "parse", [](py::handle where, py::handle parameters) {
    return Condition::parse(read_text(where, "where"),
                            from_python<std::vector<Value>>(parameters, "parameters"));
  });
  define(module, "verbatim", [](py::handle where, py::handle parameters) {
    return Query::verbatim(read_text(where, "where"),
                           from_python<std::vector<Value>>(parameters, "parameters"));
  });
  define(module, "everything", [] { return Query{}; });
  define(query, "with_columns", [](const Query& a, py::handle select, py::handle require) {
    return a.select(from_python<std::vector<std::string>>(select, "select"))
        .require(from_python<std::vector<std::string>>(require, "require"));
  });
}

}  // namespace st5800::python
