#pragma once

#include <st5800/error.hpp>
#include <st5800/query.hpp>
#include <st5800/value.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

/// The one syntax tree, which the builder and the parser both make.
namespace st5800::detail::query {

enum class Op {
  // Terms.
  field,
  value,
  interval,  ///< A word such as SQL_TSI_DAY.
  call,      ///< A function or an operator: see signatures.hpp.
  // Predicates. Their children are terms, and the first is the subject.
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  like,
  between,
  in,
  not_null,
  // Conditions made of conditions.
  negation,
  conjunction,  ///< True if it has no children.
  disjunction,  ///< False if it has none.
  /// A whole query that is not parsed. Its name is the text, and its children are the parameters.
  verbatim,
};

constexpr bool is_term(Op op) { return op <= Op::call; }
constexpr bool is_comparison(Op op) { return op >= Op::equal && op <= Op::greater_equal; }
/// The comparison that says the same with its sides exchanged.
constexpr Op mirrored(Op op) {
  if (op == Op::less || op == Op::greater) return op == Op::less ? Op::greater : Op::less;
  if (op == Op::less_equal) return Op::greater_equal;
  return op == Op::greater_equal ? Op::less_equal : op;
}
constexpr bool is_chain(Op op) { return op == Op::conjunction || op == Op::disjunction; }

struct Node;
using NodePtr = std::shared_ptr<const Node>;
using Nodes = std::vector<NodePtr>;

/// Immutable once made, so trees share their parts.
///
/// `a || b` holds its two sides without copying them, so a long chain is as deep in memory as it is
/// long. Walk a chain with operands(), never by recursing on `children`. Every other recursion is
/// bounded by `depth`.
struct Node {
  Op op = Op::field;
  std::string name{};
  /// Unset for a `?` that has no value: NULL to a cell, and any value to worst_case_budget().
  std::optional<Value> value{};
  Nodes children{};
  std::size_t line = 0;  ///< Where a predicate or a literal begins, in text that has line breaks.

  std::size_t depth = 0;  ///< Levels of nesting. A chain is one level, however it was built.
  std::size_t size = 1;   ///< Nodes in the tree. One that is shared counts for each use.

  Type type = Type::string;  ///< Of a term. Set by bind().
  std::size_t bytes = 0;     ///< What a value costs. Set by bind().
};

/// The depth that `child` gives to a parent of this sort.
inline std::size_t depth_over(Op parent, const Node& child) {
  return child.depth + (is_chain(parent) && child.op == parent ? 0 : 1);
}

/// Sets `depth` and `size`.
NodePtr make(Node node);
inline NodePtr make(Op op, Nodes children) {
  return make({.op = op, .children = std::move(children)});
}
inline NodePtr make_field(std::string name) {
  return make({.op = Op::field, .name = std::move(name)});
}
inline NodePtr make_value(std::optional<Value> value) {
  return make({.op = Op::value, .value = std::move(value)});
}
inline NodePtr make_call(std::string name, Nodes arguments) {
  return make({.op = Op::call, .name = std::move(name), .children = std::move(arguments)});
}

class TooDeep : public Error {
 public:
  explicit TooDeep(std::size_t limit);
};

/// Throws the invalid_argument that is being handled, with `line` in front unless that is 0 or the
/// message has one.
[[noreturn]] void rethrow_at(std::size_t line);

/// Throws if a tree of this depth and size is deeper than `max_depth` or has too many parts.
void check_limits(std::size_t depth, std::size_t size, std::size_t max_depth);

inline NodePtr within_limits(NodePtr node) {
  check_limits(node->depth, node->size, max_condition_depth);
  return node;
}

/// The children of `node`. For a chain they are all its links, in order.
Nodes operands(const Node& node);

using Names = std::set<std::string, std::less<>>;
/// Every field that the tree mentions.
Names fields_of(const Node& node);

/// Whether an object must have a value in the table of every field that the condition mentions.
enum class Join { none, cell };

/// How this folder reaches the trees inside the public types.
struct Access {
  static const NodePtr& node(const Condition& condition) { return condition.node_; }
  static const NodePtr& node(const Query& query) { return query.condition_.node_; }
  static Join join(const Query& query) { return query.keeps_join_ ? Join::cell : Join::none; }
  /// The same matches, with no columns but those that are required.
  static Query without_columns(Query query) {
    query.columns_ = query.required_;
    return query;
  }
  /// Only the matches that also meet `more`.
  static Query narrowed(Query query, const Condition& more) {
    query.condition_ = query.condition_ && more;
    return query;
  }
  static NodePtr take(Term&& term) { return std::move(term.node_); }
  static NodePtr take(Condition&& condition) { return std::move(condition.node_); }
  static Term term(NodePtr node) { return Term{within_limits(std::move(node))}; }
  static Condition condition(NodePtr node) { return Condition{within_limits(std::move(node))}; }
};

}  // namespace st5800::detail::query
