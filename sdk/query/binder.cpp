#include "sdk/query/binder.hpp"
#include "sdk/model/schema_miss.hpp"

#include <st5800/record.hpp>

#include <algorithm>
#include <span>
#include <utility>

#include "sdk/query/creation_time.hpp"
#include "sdk/query/signatures.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/text.hpp"

namespace st5800::detail::query {
namespace {

bool is_value(const NodePtr& node) { return node->op == Op::value; }
bool is_bytes(Type type) { return type == Type::binary || type == Type::object_id; }

bool is_dated(const Field& field) {
  return field.type == Type::date || field.type == Type::timestamp ||
         field.name == fields::object_ctime;
}

bool comparable(Type left, Type right) {
  return left == right || (is_text(left) && is_text(right)) ||
         (is_number(left) && is_number(right)) || (is_bytes(left) && is_bytes(right));
}

/// The types that an argument may have. A value of neither is converted to the first.
std::pair<Type, Type> types_of(Takes takes) {
  switch (takes) {
    case Takes::text:
      return {Type::string, Type::latin1};
    case Takes::integer:
      return {Type::integer, Type::integer};
    case Takes::number:
      return {Type::integer, Type::real};
    case Takes::clock:
      return {Type::time, Type::timestamp};
    case Takes::calendar:
      return {Type::date, Type::timestamp};
    default:
      return {Type::timestamp, Type::timestamp};
  }
}

std::string describe(const Node& term) {
  return term.op == Op::field ? term.name : "the result of " + term.name;
}

class Binder {
 public:
  /// Gives a condition to bind in a predicate's place, or null.
  using Rewrite = NodePtr (*)(const Node& predicate);

  Binder(const Schema& schema, const Fit& fit, Rewrite rewrite = nullptr)
      : schema_{schema}, fit_{fit}, rewrite_{rewrite} {}

  NodePtr condition(const Node& node) const {
    if (!is_chain(node.op) && node.op != Op::negation) {
      try {
        const NodePtr other = rewrite_ != nullptr ? rewrite_(node) : nullptr;
        return other ? condition(*other) : predicate(node);
      } catch (const Error&) {
        rethrow_at(node.line);
      }
    }
    Nodes children = operands(node);
    for (NodePtr& child : children) child = condition(*child);
    return make(node.op, std::move(children));
  }

 private:
  NodePtr predicate(const Node& node) const {
    Nodes sides = node.children;
    if (std::ranges::all_of(sides, is_value)) {
      refuse(
          "a comparison in the query has only values, which a cell refuses; to match "
          "every object, use system.object_id IS NOT NULL");
    }
    const Field target = unify(sides, node.op == Op::like);
    if (node.op == Op::like && !is_text(target.type)) {
      refuse("LIKE needs text, but {} has type {}", target.name, to_string(target.type));
    }
    return make({.op = node.op, .children = std::move(sides), .line = node.line});
  }

  /// Binds terms that must be comparable. As in the cell's database, the first that is not a value
  /// decides the type of the values, and is returned.
  Field unify(std::span<NodePtr> terms, bool pattern = false) const {
    std::optional<Field> target;
    for (NodePtr& side : terms) {
      if (is_value(side)) continue;
      if (target && is_text(target->type)) refuse_unquoted(*side, "text");
      if (target && is_dated(*target)) refuse_unquoted(*side, "a date");
      side = term(*side);
      if (!target) target = as_field(*side);
      if (!comparable(target->type, side->type)) {
        const bool unquoted = is_dated(*target) && (side->name == "-" || side->name == "/");
        refuse("cannot compare {}, of type {}, with {}, of type {}{}", target->name,
               to_string(target->type), describe(*side), to_string(side->type),
               unquoted ? "; put a date in single quotes, like '2008-06-10'" : "");
      }
    }
    if (!target) refuse("the type of a value cannot be told from other values alone");
    if (pattern && !is_text(target->type)) return *target;
    for (NodePtr& side : terms) {
      if (is_value(side)) side = value(*side, *target);
    }
    return *target;
  }

  /// An unknown name that is compared with text or a date is most often a value without its quotes.
  void refuse_unquoted(const Node& term, std::string_view what) const {
    if (term.op != Op::field) return;
    try {
      schema_.at(term.name);
    } catch (const SchemaMiss& miss) {
      throw SchemaMiss{fmt::format("{} ({} goes in single quotes)", miss.what(), what)};
    }
  }

  Field as_field(const Node& term) const {
    if (term.op == Op::field) return schema_.at(term.name);
    return {.name = describe(term), .type = term.type, .length = length_of(term)};
  }

  /// The longest text that a term's fields can give, which only a worst case needs.
  std::size_t length_of(const Node& term) const {
    std::size_t length = 0;
    for (const std::string& name : fields_of(term)) {
      length += queryable_field(schema_, name).length;
    }
    return length;
  }

  NodePtr value(const Node& node, const Field& target) const {
    if (!node.value) {
      return make(
          {.op = Op::value, .name = target.name, .type = target.type, .bytes = target.max_bytes()});
    }
    Value fitted = fit(node, target);
    const Type type = is_number(target.type) ? fitted.type() : target.type;
    const std::size_t bytes = cost(fitted, type);
    return make({.op = Op::value, .value = std::move(fitted), .type = type, .bytes = bytes});
  }

  Value fit(const Node& value, const Field& target) const {
    try {
      return fit_(*value.value, target);
    } catch (const Error&) {
      rethrow_at(value.line);
    }
  }

  NodePtr term(const Node& node) const {
    if (node.op == Op::interval) {
      refuse("{} can only be the first argument of TIMESTAMPADD or TIMESTAMPDIFF", node.name);
    }
    Node bound{.op = node.op, .name = node.name, .children = node.children};
    if (node.op == Op::field) {
      bound.type = queryable_field(schema_, node.name).type;
    } else if (const Signature* const signature = find_signature(node.name)) {
      bind_call(bound, *signature);
    } else {
      bind_form(bound);
    }
    return make(std::move(bound));
  }

  void bind_call(Node& call, const Signature& signature) const {
    Nodes& arguments = call.children;
    const std::size_t length = length_of(call);
    std::optional<Type> number;  // Of the first argument that is not a value.
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Takes takes = signature.takes.at(i);
      if (takes == Takes::interval) {
        check_interval(call);
      } else if (!is_value(arguments[i])) {
        arguments[i] = term(*arguments[i]);
        check_argument(call, *arguments[i], takes);
        if (takes == Takes::number && !number) number = arguments[i]->type;
      }
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!is_value(arguments[i])) continue;
      const auto [first, second] = types_of(signature.takes.at(i));
      const std::optional<Value>& given = arguments[i]->value;
      const Type type = number.value_or(given && given->type() == second ? second : first);
      arguments[i] =
          value(*arguments[i], {.name = fmt::format("argument {} of {}", i + 1, call.name),
                                .type = type,
                                .length = is_text(type) ? length : 0});
    }
    call.type = signature.result.value_or(any_real(arguments) ? Type::real : Type::integer);
  }

  void bind_form(Node& call) const {
    Nodes& parts = call.children;
    const auto is_test = [&](std::size_t i) {
      return call.name == forms::choice && i % 2 == 0 && i + 1 < parts.size();
    };
    Nodes results;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (!is_test(i)) results.push_back(parts[i]);
    }
    call.type = unify(results).type;
    if (any_real(results)) call.type = Type::real;
    for (std::size_t i = 0, next = 0; i < parts.size(); ++i) {
      parts[i] = is_test(i) ? condition(*parts[i]) : results[next++];
    }
  }

  static bool any_real(const Nodes& terms) {
    return std::ranges::any_of(terms, [](const NodePtr& term) { return term->type == Type::real; });
  }

  static void check_interval(const Node& call) {
    if (call.children.front()->op == Op::interval) return;
    refuse("the first argument of {} must be an interval, such as SQL_TSI_DAY", call.name);
  }

  static void check_argument(const Node& call, const Node& argument, Takes takes) {
    const auto [first, second] = types_of(takes);
    if (argument.type == first || argument.type == second) return;
    refuse("{} needs a {}{}{}, but {} has type {}", call.name, to_string(first),
           first == second ? "" : " or ", first == second ? "" : to_string(second),
           describe(argument), to_string(argument.type));
  }

  const Schema& schema_;
  const Fit& fit_;
  Rewrite rewrite_;
};

}  // namespace

NodePtr bind(const Node& tree, const Schema& schema, const Fit& fit) {
  return Binder{schema, fit}.condition(tree);
}

NodePtr bind_exactly(const Node& tree, const Schema& schema) {
  return Binder{schema, fit_exactly, in_milliseconds}.condition(tree);
}

const Field& queryable_field(const Schema& schema, std::string_view name) {
  const Field& field = schema.at(name);
  if (field.queryable) return field;
  throw SchemaMiss{fmt::format(
      "field {} is not queryable, so a query can neither test nor select it; read it from each "
      "object's metadata instead",
      quote(name))};
}

std::size_t cost(const Value& value, Type type) {
  Field shape{.type = value.type()};
  if (const auto* const text = value.get_if<std::string>()) {
    shape.type = type == Type::latin1 ? Type::latin1 : Type::string;
    shape.length = utf16_length(*text);
  } else if (const auto* const bytes = value.get_if<Bytes>()) {
    shape.length = bytes->size();
  }
  return shape.max_bytes();
}

std::size_t cost(const Node& tree) {
  std::size_t bytes = tree.bytes;
  for (const NodePtr& operand : operands(tree)) bytes += cost(*operand);
  return bytes;
}

bool is_object_id(const Node& node) {
  return node.op == Op::field && node.name == fields::object_id;
}

}  // namespace st5800::detail::query
