#include "sdk/query/planning/normal_form.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "sdk/model/errors.hpp"
#include "sdk/query/binder.hpp"
#include "sdk/query/printer.hpp"

namespace st5800::query {
namespace {

// In the order of `comparisons`: = <> < <= > >=.
constexpr std::array opposites = {Op::not_equal, Op::equal,      Op::greater_equal,
                                  Op::greater,   Op::less_equal, Op::less};
constexpr std::array mirrors = {Op::equal,         Op::not_equal, Op::greater,
                                Op::greater_equal, Op::less,      Op::less_equal};
std::size_t index_of(Op op) { return std::ranges::find(comparisons, op) - comparisons.begin(); }

NodePtr constant(bool truth) { return make(truth ? Op::conjunction : Op::disjunction, {}); }

bool has_value(const NodePtr& node) { return node->value.has_value(); }

NodePtr combine(Op op, const Nodes& conditions);

// Every portable function of a null is null.
NodePtr present(const Node& term) {
  Nodes tests;
  for (const std::string& name : fields_of(term)) {
    tests.push_back(make(Op::not_null, {make_field(name)}));
  }
  return combine(Op::conjunction, tests);
}

NodePtr membership(const NodePtr& subject, Nodes items, bool negated) {
  if (std::ranges::all_of(items, has_value)) {
    const auto value = [](const NodePtr& item) -> const Value& { return *item->value; };
    std::ranges::sort(items, std::less{}, value);
    items.erase(std::ranges::unique(items, std::equal_to{}, value).begin(), items.end());
  }
  if (items.empty()) return negated ? present(*subject) : constant(false);
  if (items.size() == 1) return make(negated ? Op::not_equal : Op::equal, {subject, items.front()});
  items.insert(items.begin(), subject);
  NodePtr list = make(Op::in, std::move(items));
  return negated ? make(Op::negation, {list}) : list;
}

/// The field and the values of a link that may join others of its chain in one list: = or IN in a
/// disjunction, <> or NOT IN in a conjunction. Empty for any other link.
std::span<const NodePtr> as_list(const Node& link, Op chain) {
  const bool negated = chain == Op::conjunction;
  const Node* test = nullptr;
  if (link.op == (negated ? Op::not_equal : Op::equal) || (!negated && link.op == Op::in)) {
    test = &link;
  } else if (negated && link.op == Op::negation && link.children.front()->op == Op::in) {
    test = link.children.front().get();
  }
  if (test == nullptr || test->children.front()->op != Op::field) return {};
  const std::span sides{test->children};
  const auto is_value = [](const NodePtr& side) { return side->op == Op::value; };
  return std::ranges::all_of(sides.subspan(1), is_value) ? sides : std::span<const NodePtr>{};
}

Nodes merge_lists(const Nodes& links, Op chain) {
  struct List {
    std::size_t place;
    Nodes items;
  };
  std::map<std::string_view, List> lists;
  Nodes merged;
  for (const NodePtr& link : links) {
    const auto sides = as_list(*link, chain);
    if (sides.empty()) {
      merged.push_back(link);
      continue;
    }
    const auto [list, added] = lists.try_emplace(sides.front()->name, List{merged.size(), {}});
    if (added) merged.push_back(sides.front());
    list->second.items.insert(list->second.items.end(), sides.begin() + 1, sides.end());
  }
  for (auto& [name, list] : lists) {
    NodePtr& subject = merged[list.place];
    subject = membership(subject, std::move(list.items), chain == Op::conjunction);
  }
  return merged;
}

NodePtr combine(Op op, const Nodes& conditions) {
  Nodes links;
  for (const NodePtr& condition : conditions) {
    if (condition->op == op) {
      links.insert(links.end(), condition->children.begin(), condition->children.end());
    } else if (condition->children.empty()) {
      return condition;  // The constant that decides this chain.
    } else {
      links.push_back(condition);
    }
  }
  Nodes merged = merge_lists(links, op);
  return merged.size() == 1 ? merged.front() : make(op, std::move(merged));
}

class Normaliser {
 public:
  explicit Normaliser(std::optional<CellId> cell) : cell_{cell} {}

  NodePtr rewrite(const NodePtr& node, bool negated) const {
    const Nodes& sides = node->children;
    if (node->op == Op::negation) return rewrite(sides.front(), !negated);
    if (is_chain(node->op)) {
      Nodes links = operands(*node);
      for (NodePtr& link : links) link = rewrite(link, negated);
      const bool all = (node->op == Op::conjunction) != negated;
      return combine(all ? Op::conjunction : Op::disjunction, links);
    }
    check_use_of_object_id(*node);
    if (is_comparison(node->op)) {
      return comparison(negated ? opposites.at(index_of(node->op)) : node->op, sides[0], sides[1]);
    }
    if (node->op == Op::in) {
      Nodes items{sides.begin() + 1, sides.end()};
      std::erase_if(items, [this](const NodePtr& item) { return other_cell(*item).has_value(); });
      return membership(sides.front(), std::move(items), negated);
    }
    if (node->op == Op::not_null) {
      if (!negated) return present(*sides.front());
      model::refuse(
          "cannot test that {} IS NULL: a live cell does not support it, and would miss "
          "objects; select the field and look for rows that lack it",
          print(*sides.front()).where);
    }
    if (node->op == Op::between && is_object_id(*sides.front())) {
      return rewrite(make(Op::conjunction, {make(Op::greater_equal, {sides[0], sides[1]}),
                                            make(Op::less_equal, {sides[0], sides[2]})}),
                     negated);
    }
    return negated ? make(Op::negation, {node}) : node;
  }

 private:
  // The cell keeps system.object_id in an internal form, and converts nothing but OID values to it.
  static void check_use_of_object_id(const Node& predicate) {
    const Nodes& sides = predicate.children;
    if (std::ranges::none_of(sides, [](const NodePtr& side) { return is_object_id(*side); }))
      return;
    const auto others =
        std::ranges::count_if(sides, [](const NodePtr& side) { return side->op != Op::value; });
    if (others == 1 && (is_comparison(predicate.op) || is_object_id(*sides.front()))) return;
    model::refuse(
        "system.object_id can only be compared with OID values, and must come before "
        "BETWEEN or IN: a cell keeps it in another form than it keeps fields");
  }

  /// Only system.object_id has OIDs as operands, since other objectid fields take bytes.
  std::optional<CellId> other_cell(const Node& term) const {
    const ObjectId* const id = term.value ? term.value->get_if<ObjectId>() : nullptr;
    if (!cell_ || id == nullptr || id->cell() == *cell_) return std::nullopt;
    return id->cell();
  }

  NodePtr comparison(Op op, const NodePtr& left, const NodePtr& right) const {
    if (left->op == Op::value) return comparison(mirrors.at(index_of(op)), right, left);
    const std::optional<CellId> other = other_cell(*right);
    if (!other) return make(op, {left, right});
    // OIDs of two cells first differ in the cell's number.
    if (op == Op::equal || op == Op::not_equal) return constant(op == Op::not_equal);
    return constant((op == Op::less || op == Op::less_equal) == (*cell_ < *other));
  }

  std::optional<CellId> cell_;
};

}  // namespace

NodePtr normalise(const NodePtr& tree, std::optional<CellId> cell) {
  return Normaliser{cell}.rewrite(tree, false);
}

Names fields_needed(const Node& tree) {
  if (tree.op == Op::negation) return fields_needed(*tree.children.front());
  // `a IN (b, c)` and `NOT a BETWEEN b AND c` can hold although c is missing.
  if (tree.op == Op::in || tree.op == Op::between) return fields_of(*tree.children.front());
  if (!is_chain(tree.op)) return fields_of(tree);
  Names needed;
  for (const NodePtr& link : tree.children) {
    Names more = fields_needed(*link);
    if (tree.op == Op::conjunction || &link == tree.children.data()) {
      needed.merge(more);
    } else {
      std::erase_if(needed, [&](const std::string& name) { return !more.contains(name); });
    }
  }
  return needed;
}

}  // namespace st5800::query
