
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "mock-server/index/sql.hpp"
#include "sdk/query/binder.hpp"

// Pages are in OID order, so there are two ways to fill one: walk a table in that order until the
// page is full, or take every match from an index and sort them. The first is quick when many rows
// match and the second when few do. A database cannot tell which, so the matches are counted here,
// up to a few pages' worth. Either way the cost of a page does not grow with the table.
namespace st5800::mock {
namespace {

using query::Node;
using query::NodePtr;
using query::Nodes;
using query::Op;

NodePtr compare(Op op, std::string_view field, Value value) {
  const Type type = value.type();
  return query::make(op, {query::make({.op = Op::field, .name = std::string{field}, .type = type}),
                          query::make({.op = Op::value, .value = std::move(value), .type = type})});
}

/// `f <> f`, with which the SDK joins a table.
bool never_true(const NodePtr& node) {
  const Nodes& sides = node->children;
  return node->op == Op::not_equal && sides[0]->op == Op::field && sides[1]->op == Op::field &&
         sides[0]->name == sides[1]->name;
}

/// Adds the conditions that must all hold for `node` to.
void add_conjuncts(const NodePtr& node, Nodes& conjuncts) {
  Nodes links = node->children;
  if (node->op == Op::disjunction) std::erase_if(links, never_true);
  if (node->op == Op::conjunction || (node->op == Op::disjunction && links.size() == 1)) {
    for (const NodePtr& link : links) add_conjuncts(link, conjuncts);
  } else {
    conjuncts.push_back(node);
  }
}

/// True if `test` compares a field with values in a way that an index can answer.
bool is_range(const Node& test) {
  const bool ordering = query::is_comparison(test.op) && test.op != Op::not_equal;
  if (!ordering && test.op != Op::between && test.op != Op::in) return false;
  return test.children.front()->op == Op::field &&
         std::all_of(test.children.begin() + 1, test.children.end(),
                     [](const NodePtr& side) { return side->value.has_value(); });
}

bool is_key_range(const Node& test) { return is_range(test) && is_object_id(*test.children[0]); }

/// Adds the range that each LIKE with a fixed start implies.
void add_prefix_ranges(Nodes& conjuncts) {
  for (const NodePtr& test : Nodes{conjuncts}) {
    const Nodes& sides = test->children;
    if (test->op != Op::like || sides[0]->op != Op::field || !sides[1]->value) continue;
    const auto& pattern = sides[1]->value->as<std::string>();
    const std::string prefix = pattern.substr(0, pattern.find_first_of("%_"));
    if (prefix.empty()) continue;
    conjuncts.push_back(compare(Op::greater_equal, sides[0]->name, prefix));
    conjuncts.push_back(compare(Op::less, sides[0]->name, prefix + '\xff'));
  }
}

/// SQLite starts from any one lower bound on the OID, so all but the highest are dropped.
void keep_highest_start(Nodes& conjuncts) {
  const auto starts = std::ranges::stable_partition(conjuncts, [](const NodePtr& test) {
    return (test->op != Op::greater && test->op != Op::greater_equal) || !is_key_range(*test) ||
           test->children[1]->value->type() != Type::object_id;
  });
  if (starts.empty()) return;
  NodePtr highest = std::ranges::max(starts, {}, [](const NodePtr& test) {
    return std::pair{test->children[1]->value->as<ObjectId>(), test->op == Op::greater};
  });
  conjuncts.erase(starts.begin(), starts.end());
  conjuncts.push_back(std::move(highest));
}

/// A table, and the index through which it is read.
struct AccessPath {
  std::string table;
  std::string index{};  ///< Empty for its key.
  Nodes tests{};        ///< What the index answers.

  std::string sql(const SqlSession& session) const {
    return index.empty() ? table : table + session.dialect().through(index);
  }
  bool in_oid_order() const {
    return index.empty() ||
           std::ranges::any_of(tests, [](const NodePtr& test) { return test->op == Op::equal; });
  }
};

std::vector<AccessPath> index_paths(const Layout& layout, const Nodes& conjuncts) {
  std::vector<AccessPath> paths;
  for (const NodePtr& test : conjuncts) {
    if (!is_range(*test) || is_key_range(*test)) continue;
    const Column& column = layout.columns.at(test->children.front()->name);
    if (column.index.empty()) continue;
    auto path = std::ranges::find(paths, column.index, &AccessPath::index);
    if (path == paths.end()) path = paths.insert(path, {column.table, column.index});
    path->tests.push_back(test);
  }
  return paths;
}

/// The path with the fewest rows, if any has fewer than `many`.
const AccessPath* narrowest(SqlSession& session, const Layout& layout,
                            const std::vector<AccessPath>& paths, std::int64_t many) {
  const AccessPath* best = nullptr;
  for (const AccessPath& path : paths) {
    Sql sql{session, layout, {path.table, path.index}};  // Its tests hold nothing but values.
    sql.write("SELECT count(*) FROM (SELECT 1 FROM " + path.sql(session));
    if (!path.tests.empty()) sql.write(" WHERE ");
    sql.write_all(path.tests);
    sql.write(fmt::format(" LIMIT {}) AS found", many));
    std::int64_t count = 0;
    sql.evaluate([&](const SqlRow& row) { count = row.integer(0); });
    if (count >= many) continue;
    many = count;
    best = &path;
  }
  return best;
}

/// Where the join starts.
AccessPath choose_path(SqlSession& session, const Layout& layout,
                       const std::set<std::string>& tables, const Nodes& conjuncts,
                       std::size_t limit) {
  const bool by_oid = std::ranges::any_of(conjuncts, [](const NodePtr& test) {
    return (test->op == Op::equal || test->op == Op::in) && is_key_range(*test);
  });
  if (by_oid) return {*tables.begin()};

  constexpr std::size_t large_page = 50'000;
  const auto many = static_cast<std::int64_t>(4096 + 4 * std::min(limit, large_page));
  const std::vector<AccessPath> indexes = index_paths(layout, conjuncts);
  const auto ordered = std::ranges::find_if(indexes, &AccessPath::in_oid_order);
  if (ordered == indexes.end() || indexes.size() > 1) {
    if (const AccessPath* const path = narrowest(session, layout, indexes, many)) return *path;
  }
  if (ordered != indexes.end()) return *ordered;

  // No table has more rows than the system's.
  std::vector<AccessPath> walks;
  for (const std::string& table : tables) {
    if (table != layout.system_table || tables.size() == 1) walks.push_back({table});
  }
  const AccessPath* const smallest =
      walks.size() > 1 ? narrowest(session, layout, walks, many) : nullptr;
  return smallest != nullptr ? *smallest : walks.front();
}

std::set<std::string> joined_tables(const Layout& layout, const Search& search) {
  query::Names names = query::fields_of(*search.condition);
  names.insert(search.select.begin(), search.select.end());
  std::set<std::string> tables;
  for (const std::string& name : names) {
    if (name != fields::object_id) tables.insert(layout.columns.at(name).table);
  }
  if (tables.empty()) tables.insert(layout.system_table);
  return tables;
}

}  // namespace

Sql plan_scan(SqlSession& session, const Layout& layout, const Search& search, Timestamp now) {
  Nodes conjuncts;
  add_conjuncts(search.condition, conjuncts);
  add_prefix_ranges(conjuncts);
  if (search.after) conjuncts.push_back(compare(Op::greater, fields::object_id, *search.after));
  keep_highest_start(conjuncts);
  if (!search.quirks) {
    for (const std::string& name : search.select) {
      conjuncts.push_back(query::make(Op::not_null, {query::make_field(name)}));
    }
  }

  const std::set<std::string> tables = joined_tables(layout, search);
  const AccessPath start = choose_path(session, layout, tables, conjuncts, search.limit);
  Sql sql{session, layout, {start.table, start.index, start.in_oid_order(), now}};
  sql.write(fmt::format("SELECT {}.oid", start.table));
  for (const std::string& name : search.select) {
    sql.write(", ");
    sql.write_column(name);
  }
  sql.write(" FROM " + start.sql(session));
  for (const std::string& table : tables) {
    if (table == start.table) continue;
    sql.write(fmt::format(" {0} {1} ON {1}.oid = ", session.dialect().join(), table));
    sql.write_column(fields::object_id, false);
  }
  sql.write(" WHERE ");
  sql.write_all(std::move(conjuncts));
  sql.write(" ORDER BY ");
  sql.write_column(fields::object_id, start.in_oid_order());
  sql.write(fmt::format(" LIMIT {}", search.limit));
  return sql;
}

}  // namespace st5800::mock
