#include "sdk/query/planning/split.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "sdk/query/printer.hpp"

namespace st5800::detail::query {
namespace {

template <typename Operation>
Load each(const Load& a, const Load& b, Operation operation) {
  return {operation(a.bytes, b.bytes), operation(a.text, b.text), operation(a.values, b.values),
          operation(a.ors, b.ors)};
}

Load larger(const Load& left, const Load& right) {
  return each(left, right, [](std::size_t a, std::size_t b) { return std::max(a, b); });
}

void add_values(const Node& node, Load& load) {
  load.bytes += node.bytes;
  if (node.op == Op::value) ++load.values;
  if (node.op == Op::disjunction) load.ors += node.children.size() - 1;
  for (const NodePtr& child : node.children) add_values(*child, load);
}

/// A tree with its loads, worked out once. Chains and IN lists have parts.
struct Measured {
  NodePtr node;
  Load whole{};
  Load least{};
  Load frame{};  ///< What it takes besides its parts and their joints.
  Load joint{};  ///< What stands between two parts.
  std::vector<Measured> parts{};
};

Measured measure(const NodePtr& node) {
  Measured measured{.node = node};
  std::span<const NodePtr> parts = node->children;
  if (node->op == Op::in) {
    measured.frame = load_of(*parts.front()) + Load{.text = std::string_view{" IN ()"}.size()};
    measured.joint.text = std::string_view{", "}.size();
    parts = parts.subspan(1);
  } else if (is_chain(node->op)) {
    measured.frame.text = std::string_view{"()"}.size();
    measured.joint = {.text = spelling(node->op).size() + 2,
                      .ors = node->op == Op::disjunction ? 1U : 0U};
  } else {
    measured.whole = measured.least = load_of(*node);
    return measured;
  }
  Load whole;
  Load least;
  measured.parts.reserve(parts.size());
  for (const NodePtr& child : parts) {
    const Load joint = measured.parts.empty() ? Load{} : measured.joint;
    const Measured& part = measured.parts.emplace_back(measure(child));
    whole = whole + joint + part.whole;
    // Each piece of a conjunction holds something of every part. Elsewhere one part is enough.
    least = node->op == Op::conjunction ? least + joint + part.least : larger(least, part.least);
  }
  measured.whole = measured.frame + whole;
  measured.least = measured.frame + least;
  return measured;
}

struct Cut {
  NodePtr node;
  Load load;
};
using Pieces = std::vector<Cut>;

struct TooManyPieces {};

/// `tree.least` must be within `room`.
Pieces cut(const Measured& tree, const Load& room);

/// An OR chain or an IN list, as runs of as many parts as fit.
Pieces cut_alternatives(const Measured& tree, const Load& room) {
  Pieces pieces;
  Nodes run;
  Load load;
  const auto finish_run = [&] {
    if (pieces.size() == max_query_requests) throw TooManyPieces{};
    if (tree.node->op == Op::in) run.insert(run.begin(), tree.node->children.front());
    pieces.push_back({run.size() == 1 ? run.front() : make(tree.node->op, run), load});
    run.clear();
  };
  for (const Measured& part : tree.parts) {
    for (Cut& piece : cut(part, room - tree.frame)) {
      if (!run.empty() && !(load + tree.joint + piece.load).within(room)) finish_run();
      load = (run.empty() ? tree.frame : load + tree.joint) + piece.load;
      run.push_back(std::move(piece.node));
    }
  }
  finish_run();
  return pieces;
}

/// The pieces of each part of a conjunction. The room beyond what the parts must have is shared
/// evenly, and what a small part leaves goes to the larger ones.
std::vector<Pieces> cut_factors(const Measured& tree, const Load& room) {
  std::vector<Pieces> factors(tree.parts.size());
  std::vector<std::size_t> divisible;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const Measured& part = tree.parts[i];
    factors[i] = {{part.node, part.whole}};
    if (part.whole != part.least) divisible.push_back(i);
  }
  std::ranges::stable_sort(divisible, {}, [&](std::size_t i) { return tree.parts[i].whole.bytes; });
  Load spare = room - tree.least;
  std::size_t waiting = divisible.size();
  std::size_t combinations = 1;
  for (const std::size_t i : divisible) {
    const Measured& part = tree.parts[i];
    const Load share = each(spare, {waiting, waiting, waiting, waiting}, std::divides{});
    factors[i] = cut(part, part.least + share);
    combinations *= factors[i].size();
    if (combinations > max_query_requests) throw TooManyPieces{};
    Load used;
    for (const Cut& piece : factors[i]) used = larger(used, piece.load);
    spare = spare - (used - part.least);
    --waiting;
  }
  return factors;
}

/// A conjunction, as every combination of the pieces of its parts.
Pieces cut_conjunction(const Measured& tree, const Load& room) {
  const std::vector<Pieces> factors = cut_factors(tree, room);
  std::size_t count = 1;
  for (const Pieces& factor : factors) count *= factor.size();
  Pieces pieces;
  for (std::size_t number = 0; number < count; ++number) {
    Nodes links;
    Load load = tree.frame;
    std::size_t digits = number;
    for (const Pieces& factor : factors) {
      const Cut& choice = factor[digits % factor.size()];
      digits /= factor.size();
      load = load + choice.load + (links.empty() ? Load{} : tree.joint);
      links.push_back(choice.node);
    }
    pieces.push_back({make(Op::conjunction, std::move(links)), load});
  }
  return pieces;
}

Pieces cut(const Measured& tree, const Load& room) {
  if (tree.whole.within(room)) return {{tree.node, tree.whole}};
  return tree.node->op == Op::conjunction ? cut_conjunction(tree, room)
                                          : cut_alternatives(tree, room);
}

}  // namespace

Load operator+(const Load& left, const Load& right) { return each(left, right, std::plus{}); }

Load operator-(const Load& left, const Load& right) {
  return each(left, right, [](std::size_t a, std::size_t b) { return a - std::min(a, b); });
}

Load load_of(const Node& tree) {
  Load load{.text = print(tree).where.size()};
  add_values(tree, load);
  return load;
}

Division divide(const NodePtr& tree, const Load& room) {
  const Measured measured = measure(tree);
  Division division{.pieces = {}, .least = measured.least};
  if (!measured.least.within(room)) return division;
  try {
    for (Cut& piece : cut(measured, room)) division.pieces.push_back(std::move(piece.node));
  } catch (const TooManyPieces&) {
    division.pieces.clear();
  }
  return division;
}

}  // namespace st5800::detail::query
