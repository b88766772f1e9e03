#include "sdk/query/planning/planner.hpp"

#include <algorithm>
#include <utility>

#include "sdk/query/binder.hpp"
#include "sdk/query/planning/branches.hpp"
#include "sdk/query/planning/normal_form.hpp"
#include "sdk/query/printer.hpp"
#include "sdk/support/errors.hpp"

namespace st5800::detail::query {
namespace {

// Sun's emulator overflows its stack at 1400 values, and fails on 200 OR terms of two parts.
constexpr std::size_t max_values = 1000;
constexpr std::size_t max_or_terms = 100;

// A result row is a row of the cell's database.
constexpr std::size_t row_key_bytes = 78;
constexpr std::size_t max_row_columns = 254;

// Never true, and free, but it brings the field's table into the join.
std::string join_guard(const std::string& name) {
  return fmt::format(" OR {0} <> {0}", print_name(name));
}

std::string null_guard(const std::string& name) {
  return fmt::format(" AND {} IS NOT NULL", print_name(name));
}

/// A tree's text for people to read. Each of a test's values repeats it, so it must be short.
std::string abridged(const Node& node) {
  constexpr std::size_t longest = 200;
  std::string text = print(node).where;
  if (text.size() <= longest) return text;
  std::size_t end = longest;
  while ((text[end] & 0xC0) == 0x80) --end;  // Inside a UTF-8 character.
  return text.substr(0, end) + "...";
}

std::string too_many_branches() {
  return fmt::format(
      "query has too many branches: each set of fields that its ORs can choose needs a request of "
      "its own, and the limit is {} requests, worked out in {} steps; require() the fields that "
      "every match has, or run it as several queries",
      max_query_requests, max_branching_steps);
}

template <typename Visit>
void for_each_value(const Node& node, const Visit& visit) {
  if (node.op == Op::value) visit(node);
  for (const NodePtr& child : node.children) for_each_value(*child, visit);
}

void add_items(const Node& node, std::vector<Budget::Item>& items) {
  const Node& test = node.op == Op::negation ? *node.children.front() : node;
  if (is_chain(test.op) || test.op == Op::negation) {
    for (const NodePtr& child : node.children) add_items(*child, items);
    return;
  }
  const bool list = test.op == Op::in;
  const std::string text = abridged(list ? *test.children.front() : node);
  for (std::size_t i = 0; i < test.children.size(); ++i) {
    const std::string use =
        !list || i == 0 ? text
                        : fmt::format("{}{} IN, value {} of {}", text, &test == &node ? "" : " NOT",
                                      i, test.children.size() - 1);
    for_each_value(*test.children[i], [&](const Node& value) {
      items.push_back({.use = use, .type = value.type, .bytes = value.bytes});
    });
  }
}

std::string name_largest(std::vector<Budget::Item> items) {
  constexpr std::size_t shown = 3;
  std::ranges::stable_sort(items, std::greater{}, &Budget::Item::bytes);
  std::string text;
  for (std::size_t i = 0; i < std::min(shown, items.size()); ++i) {
    text += fmt::format("{}{} ({})", i == 0 ? "; largest: " : "; ", items[i].use, items[i].bytes);
  }
  return text;
}

}  // namespace

Planner::Planner(const Query& query, const Schema& schema, std::size_t byte_limit)
    : schema_{schema},
      byte_limit_{byte_limit},
      join_{Access::join(query)},
      tree_{Access::node(query)} {
  if (!tree_) refuse("a query or its condition was used after it was moved from");
  if (tree_->op == Op::verbatim) {
    survey_ = survey(*tree_, schema);
  } else {
    tree_ = bind_exactly(*tree_, schema);
    if (join_ == Join::cell) joined_ = fields_of(*tree_);
    // Every object has a row in the system table.
    std::erase_if(joined_, fields::is_system);
  }
  choose_columns(query);
}

void Planner::choose_columns(const Query& query) {
  if (!survey_) needed_ = fields_needed(*normalise(tree_, schema_, join_, std::nullopt));
  for (const std::string& name : query.required()) {
    if (!fields::is_system(name) && needed_.insert(name).second) null_guards_ += null_guard(name);
  }
  std::size_t row_bytes = row_key_bytes;
  for (const std::string& name : query.columns()) {
    const std::size_t bytes = queryable_field(schema_, name).max_bytes();
    if (name == fields::object_id) continue;
    const bool fits = row_bytes + bytes <= max_row_bytes && direct_.size() < max_row_columns;
    if (fits && (fields::is_system(name) || needed_.contains(name))) {
      direct_.push_back(name);
      row_bytes += bytes;
    } else {
      separate_.push_back(name);
    }
  }
}

Plan Planner::plan(CellId cell) const {
  Outcome outcome = arrange(cell);
  if (!outcome.refusal.empty()) refuse("{}", outcome.refusal);
  return {std::move(outcome.pieces), direct_, separate_};
}

std::set<CellId> Planner::cells_named() const {
  std::set<CellId> cells = survey_ ? survey_->cells : std::set<CellId>{};
  for_each_value(*tree_, [&](const Node& node) {
    if (node.value && node.value->type() == Type::object_id) {
      cells.insert(node.value->as<ObjectId>().cell());
    }
  });
  return cells;
}

Budget Planner::budget() const {
  Budget budget{.bytes = whole().bytes,
                .limit = byte_limit_,
                .reserved = reserved(),
                .requests = 1,
                .items = items()};
  std::set<CellId> cells = cells_named();
  if (cells.empty()) cells.insert(0);
  for (const CellId cell : cells) {
    Outcome outcome = arrange(cell);
    budget.refusal = std::move(outcome.refusal);
    if (!budget.refusal.empty() || outcome.pieces.size() >= budget.requests) {
      budget.requests = outcome.pieces.size();
      budget.branches = std::move(outcome.branches);
    }
    if (budget.requests == 0) break;
  }
  return budget;
}

Planner::Outcome Planner::arrange(CellId cell) const {
  if (survey_) return arrange_verbatim(cell);
  NodePtr tree = normalise(tree_, schema_, join_, cell);
  if (tree->children.empty()) {
    if (tree->op == Op::disjunction) return {};
    tree = Access::node(Query{});
  }
  const std::optional<Nodes> branches =
      join_ == Join::cell ? Nodes{tree} : branches_of(tree, needed_);
  if (!branches) return {.refusal = too_many_branches()};

  Outcome outcome;
  for (const NodePtr& branch : *branches) {
    const Division division = fit(branch);
    const std::size_t count = division.pieces.size();
    if (count == 0 || outcome.pieces.size() + count > max_query_requests) {
      return {.refusal = explain(division.least, room())};
    }
    for (const NodePtr& piece : division.pieces) outcome.pieces.push_back(finish(piece));
    outcome.branches.push_back({abridged(*branch), count});
  }
  return outcome;
}

/// Divides a branch if it must, leaving each piece room for its join guards.
Division Planner::fit(const NodePtr& branch) const {
  const Names mentioned = fields_of(*branch);
  Load all_guards;
  Load whole = load_of(*branch);
  for (const std::string& name : joined_) {
    const Load guard{.text = join_guard(name).size(), .ors = 1};
    all_guards = all_guards + guard;
    if (!mentioned.contains(name)) whole = whole + guard;
  }
  if (whole.within(room())) return {{branch}, whole};

  Division division = divide(branch, room() - all_guards);
  division.least = division.least + all_guards;
  if (!division.least.within(room())) division.pieces.clear();
  return division;
}

Planner::Outcome Planner::arrange_verbatim(CellId cell) const {
  for (const CellId other : survey_->cells) {
    if (other == cell) continue;
    return {.refusal = fmt::format("a verbatim query with an OID of cell {} cannot run on cell {}, "
                                   "which would answer wrongly; use a query that is not verbatim",
                                   other, cell)};
  }
  if (!whole().within(room())) return {.refusal = explain(whole(), room())};
  return {.pieces = {finish(tree_)}, .branches = {{abridged(*tree_), 1}}};
}

Piece Planner::finish(const NodePtr& condition) const {
  Piece piece{.condition = condition, .null_guards = null_guards_};
  if (joined_.empty()) return piece;
  const Names mentioned = fields_of(*condition);
  for (const std::string& name : joined_) {
    if (!mentioned.contains(name)) piece.join_guards += join_guard(name);
  }
  return piece;
}

std::size_t Planner::reserved() const { return object_id_cost * (separate_.empty() ? 1 : 2); }

Load Planner::room() const {
  Narrowing widest{.after = ObjectId{}};
  for (const std::string& name : separate_) {
    widest.through = ObjectId{};
    if (!widest.having || print_name(name).size() > print_name(*widest.having).size()) {
      widest.having = name;
    }
  }
  const Request overhead = narrow({null_guards_.empty() ? "" : "()" + null_guards_, {}}, widest);
  return Load{byte_limit_, max_text_bytes, max_values, max_or_terms - 1} -
         Load{reserved(), overhead.where.size(), overhead.parameters.size(), 0};
}

Load Planner::whole() const { return survey_ ? survey_->load : load_of(*tree_); }

std::vector<Budget::Item> Planner::items() const {
  if (survey_) return survey_->items;
  std::vector<Budget::Item> found;
  add_items(*tree_, found);
  return found;
}

std::string Planner::explain(const Load& least, const Load& room) const {
  const std::string_view way_out =
      survey_ ? "a verbatim query is never split, so make it smaller"
              : "only OR chains and IN lists can be split, so shorten the rest or test it on the "
                "rows";
  if (least.bytes > room.bytes) {
    return fmt::format("query needs {} bytes and the limit is {} ({} are kept for paging){}; {}",
                       whole().bytes, byte_limit_, reserved(), name_largest(items()), way_out);
  }
  if (least.values > room.values) {
    return fmt::format("query needs {} values in one request and there is room for {}; {}",
                       least.values, room.values, way_out);
  }
  if (least.text > room.text) {
    return fmt::format(
        "query needs {} bytes of text in one request and the limit is {} ({} are "
        "kept for paging and required fields); {}",
        least.text, max_text_bytes, max_text_bytes - room.text, way_out);
  }
  if (least.ors > room.ors) {
    return fmt::format("query needs {} OR terms in one request and the limit is {}; {}",
                       least.ors + 1, max_or_terms, way_out);
  }
  return fmt::format(
      "query needs {} bytes and would be split into more than {} requests{}; run it "
      "as several queries",
      whole().bytes, max_query_requests, name_largest(items()));
}

Request Piece::request() const {
  Request request = print(*condition);
  request.where += join_guards;
  if (!null_guards.empty()) request.where = '(' + request.where + ')' + null_guards;
  return request;
}

Request narrow(const Request& piece, const Narrowing& narrowing) {
  Request request{'(' + piece.where + ')', piece.parameters};
  const auto bound = [&](std::string_view relation, const std::optional<ObjectId>& id) {
    if (!id) return;
    request.where += fmt::format(" AND {} {} ?", fields::object_id, relation);
    request.parameters.emplace_back(*id);
  };
  bound(">", narrowing.after);
  bound("<=", narrowing.through);
  if (narrowing.having) request.where += null_guard(*narrowing.having);
  return request;
}

std::map<CellId, std::shared_ptr<const Plan>> make_plans(const Query& query, const Schema& schema,
                                                         std::size_t byte_limit,
                                                         const std::set<CellId>& cells) {
  const Planner planner{query, schema, byte_limit};
  const bool differ = !planner.cells_named().empty();
  std::map<CellId, std::shared_ptr<const Plan>> plans;
  std::shared_ptr<const Plan> plan;
  for (const CellId cell : cells) {
    if (!plan || differ) plan = std::make_shared<const Plan>(planner.plan(cell));
    plans.emplace(cell, plan);
  }
  return plans;
}

std::string identity(const Query& query) {
  std::string text;
  const auto add = [&](std::string_view kind, std::string_view part) {
    text += fmt::format("{} {} {}\n", kind, part.size(), part);
  };
  const Node& tree = *Access::node(query);
  const Request request = print(tree, EmptyList::brackets);
  add(tree.op == Op::verbatim ? "verbatim" : "where", request.where);
  for (const Value& value : request.parameters) add(to_string(value.type()), to_string(value));
  for (const std::string& name : Names{query.required().begin(), query.required().end()}) {
    add("require", name);
  }
  return text;
}

}  // namespace st5800::detail::query
