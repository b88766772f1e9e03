#include "mock-server/index/sql.hpp"

#include <fmt/format.h>
#include <st5800/record.hpp>

#include <algorithm>
#include <chrono>
#include <utility>

#include "sdk/query/printer.hpp"
#include "sdk/query/signatures.hpp"

namespace st5800::mock {
namespace {

using query::Node;
using query::NodePtr;
using query::Op;

Value part_of(Timestamp instant, Type type) {
  using namespace std::chrono;
  if (type == Type::date) return Date{floor<days>(instant)};
  if (type == Type::time) return floor<seconds>(instant - floor<days>(instant));
  return instant;
}

bool is_oid(const NodePtr& term) {
  if (term->op == Op::call) return !term->children.empty() && is_oid(term->children.back());
  if (term->op == Op::field) return term->name == fields::object_id;
  return term->value && term->value->type() == Type::object_id;
}

}  // namespace

void Sql::write_column(std::string_view field) {
  if (field == fields::object_id) return write(plan_.key_table + ".oid");
  const Column& column = layout_.columns.find(field)->second;
  write(column.table + '.' + column.name);
}

void Sql::write_column(std::string_view field, bool usable) {
  if (usable) return write_column(field);
  const auto [before, after] = dialect_.unindexed(
      field == fields::object_id ? Type::object_id : layout_.columns.find(field)->second.type);
  write(before);
  write_column(field);
  write(after);
}

void Sql::write_all(query::Nodes conditions) { chain(Op::conjunction, std::move(conditions)); }

// SQLite's parser has a stack of 100, and a bracket takes one entry if it comes first but three if
// it comes later.
void Sql::chain(Op op, query::Nodes all) {
  std::ranges::stable_sort(all, std::greater{}, &Node::depth);
  links(op, all);
}

// SQLite counts each link of a chain as a level of nesting, so a long one is written in groups.
void Sql::links(Op op, std::span<const NodePtr> all) {
  constexpr std::size_t most_groups = 16;
  const std::size_t each = (all.size() + most_groups - 1) / most_groups;
  for (std::size_t first = 0; first < all.size(); first += each) {
    if (first != 0) write(fmt::format(" {} ", query::spelling(op)));
    const auto group = all.subspan(first, std::min(each, all.size() - first));
    write("(");
    if (group.size() == 1) {
      condition(*group.front());
    } else {
      links(op, group);
    }
    write(")");
  }
}

void Sql::condition(const Node& node) {
  if (query::is_chain(node.op)) return chain(node.op, node.children);
  if (node.op != Op::negation) return predicate(node);
  write("(");
  condition(*node.children.front());
  write(") = FALSE");
}

void Sql::predicate(const Node& node) {
  const query::Nodes& sides = node.children;
  // SQL compares a long with a double as two doubles, where SQLite would compare them exactly.
  const bool real = std::ranges::any_of(
      sides, [](const NodePtr& side) { return side->op != Op::value && side->type == Type::real; });
  const auto wrapped = [&](std::size_t i, const Around& around) {
    write(around.before);
    term(*sides[i]);
    if (real && sides[i]->type == Type::integer) write(" * 1.0");
    write(around.after);
  };
  if (node.op == Op::not_null) return wrapped(0, {.after = " IS NOT NULL"});
  if (node.op == Op::like) {
    const auto [subject, pattern] = dialect_.like();
    wrapped(0, subject);
    return wrapped(1, pattern);
  }

  const bool mixed = std::ranges::any_of(sides, is_oid) && !std::ranges::all_of(sides, is_oid);
  const auto side = [&](std::size_t i, std::string_view before) {
    write(before);
    wrapped(i, dialect_.compared({.type = sides[i]->type,
                                  .is_first = i == 0,
                                  .is_column = sides[i]->op == Op::field,
                                  .is_oid = is_oid(sides[i]),
                                  .meets_other = mixed}));
  };
  side(0, "");
  if (node.op == Op::in) {
    for (std::size_t i = 1; i < sides.size(); ++i) side(i, i == 1 ? " IN (" : ", ");
    write(")");
  } else if (node.op == Op::between) {
    side(1, " BETWEEN ");
    side(2, " AND ");
  } else {
    side(1, fmt::format(" {} ", query::spelling(node.op)));
  }
}

void Sql::term(const Node& node) {
  if (node.op == Op::field) {
    if (node.name == fields::object_id) return write_column(node.name, plan_.by_key);
    const std::string& index = layout_.columns.at(node.name).index;
    return write_column(node.name, index.empty() || index == plan_.index);
  }
  if (node.op == Op::value) return value(node.value, node.value ? node.value->type() : node.type);
  if (node.op == Op::interval) return value(node.name, Type::string);
  if (node.children.empty()) return value(part_of(plan_.now, node.type), node.type);
  if (node.name == query::forms::choice) return choice(node);
  call(node);
}

void Sql::call(const Node& node) {
  const bool coalesce = node.name == query::forms::coalesce;
  if (!coalesce && node.children.front()->type == Type::date) {
    write("(");
    term(*node.children.front());
    return write(node.name == "YEAR"    ? " / 10000)"
                 : node.name == "MONTH" ? " / 100 % 100)"
                                        : " % 100)");
  }
  write(coalesce ? "coalesce" : '"' + sql_name(node.name) + '"');
  for (const NodePtr& argument : node.children) {
    write(&argument == node.children.data() ? "(" : ", ");
    term(*argument);
    // Functions take a time, like a timestamp, in milliseconds.
    if (!coalesce && argument->type == Type::time) write(" * 1000");
  }
  write(")");
}

void Sql::choice(const Node& node) {
  const query::Nodes& parts = node.children;
  write("CASE");
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2) {
    write(" WHEN ");
    condition(*parts[i]);
    write(" THEN ");
    term(*parts[i + 1]);
  }
  write(" ELSE ");
  term(*parts.back());
  write(" END");
}

void Sql::value(std::optional<Value> value, Type type) {
  values_.push_back(std::move(value));
  write(dialect_.placeholder(values_.size(), type));
}

}  // namespace st5800::mock
