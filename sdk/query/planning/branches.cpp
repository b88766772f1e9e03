#include "sdk/query/planning/branches.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>
#include <vector>

namespace st5800::detail::query {
namespace {

/// Fields by number, in ascending order.
using FieldSet = std::vector<std::size_t>;
/// The different sets of fields that the ways to meet a condition have.
using Ways = std::set<FieldSet>;

struct Outline {
  NodePtr node;
  FieldSet fields{};  ///< All that it mentions.
  /// Empty if every way has all of `fields`, so that a branch takes the node whole or not at all.
  std::vector<Outline> links{};
};

struct TooManyBranches {};

class Brancher {
 public:
  explicit Brancher(const Names& given) : given_{given} {}

  Nodes branches(const NodePtr& tree) {
    Ways ways;
    const Outline whole = outline(tree, ways);
    if (ways.size() == 1) return {tree};
    Nodes found;
    for (const FieldSet& fields : ways) found.push_back(prune(whole, fields, fields));
    return found;
  }

 private:
  void spend(std::size_t steps) {
    steps_ += steps;
    if (steps_ > max_branching_steps) throw TooManyBranches{};
  }

  static void check_count(const Ways& ways) {
    if (ways.size() > max_query_requests) throw TooManyBranches{};
  }

  FieldSet fields_in(const Node& test) {
    FieldSet found;
    for (const std::string& name : fields_of(test)) {
      if (fields::is_system(name) || given_.contains(name)) continue;
      found.push_back(numbers_.try_emplace(name, numbers_.size()).first->second);
    }
    std::ranges::sort(found);
    return found;
  }

  /// Also sets `ways`.
  Outline outline(const NodePtr& node, Ways& ways) {
    if (!is_chain(node->op)) {
      ways = {fields_in(*node)};
      return {node, *ways.begin()};
    }
    const bool all = node->op == Op::conjunction;
    ways = all ? Ways{FieldSet{}} : Ways{};
    std::set<std::size_t> mentioned;
    std::vector<Outline> links;
    for (const NodePtr& child : node->children) {
      Ways more;
      links.push_back(outline(child, more));
      mentioned.insert(links.back().fields.begin(), links.back().fields.end());
      if (all) {
        ways = pairs_of(ways, more);
      } else {
        ways.merge(more);
        check_count(ways);
      }
    }
    if (ways.size() == 1) return {node, *ways.begin()};
    return {node, {mentioned.begin(), mentioned.end()}, all ? std::move(links) : gathered(links)};
  }

  Ways pairs_of(const Ways& left, const Ways& right) {
    Ways pairs;
    FieldSet both;
    for (const FieldSet& one : left) {
      for (const FieldSet& other : right) {
        spend(1 + one.size() + other.size());
        both.clear();
        std::ranges::set_union(one, other, std::back_inserter(both));
        pairs.insert(both);
        check_count(pairs);
      }
    }
    return pairs;
  }

  /// Makes one link of the alternatives that always go to the same branches, so that each branch
  /// need not look at all of a long chain.
  static std::vector<Outline> gathered(std::vector<Outline>& alternatives) {
    std::vector<Outline> links;
    std::map<FieldSet, Nodes> alike;
    for (Outline& one : alternatives) {
      if (one.links.empty()) {
        alike[one.fields].push_back(one.node);
      } else {
        links.push_back(std::move(one));
      }
    }
    for (auto& [fields, nodes] : alike) {
      links.push_back({chain_of(Op::disjunction, std::move(nodes)), fields});
    }
    return links;
  }

  /// A part of `tree` that mentions only fields of `most`, and keeps every way that has at least
  /// `least` and at most `most`. It can be null only if there is no such way.
  NodePtr prune(const Outline& tree, const FieldSet& least, const FieldSet& most) {
    spend(1 + tree.fields.size());
    if (!std::ranges::includes(tree.fields, least)) return nullptr;
    if (tree.links.empty()) {
      if (!std::ranges::includes(most, tree.fields)) return nullptr;
      spend(tree.node->size);
      return tree.node;
    }
    const bool all = tree.node->op == Op::conjunction;
    const FieldSet unshared = all ? in_one_link(least, tree.links) : FieldSet{};
    Nodes kept;
    for (const Outline& link : tree.links) {
      // A link of an AND must bring the fields that no other link can.
      FieldSet own;
      std::ranges::set_intersection(unshared, link.fields, std::back_inserter(own));
      if (NodePtr part = prune(link, all ? own : least, most)) {
        kept.push_back(std::move(part));
      } else if (all) {
        return nullptr;
      }
    }
    return kept.empty() ? nullptr : chain_of(tree.node->op, std::move(kept));
  }

  FieldSet in_one_link(FieldSet fields, const std::vector<Outline>& links) {
    spend(fields.size() * links.size());
    std::erase_if(fields, [&](std::size_t field) {
      return std::ranges::count_if(links, [field](const Outline& link) {
               return std::ranges::binary_search(link.fields, field);
             }) > 1;
    });
    return fields;
  }

  static NodePtr chain_of(Op op, Nodes links) {
    return links.size() == 1 ? links.front() : make(op, std::move(links));
  }

  const Names& given_;
  std::map<std::string, std::size_t> numbers_;
  std::size_t steps_ = 0;
};

}  // namespace

std::optional<Nodes> branches_of(const NodePtr& tree, const Names& given) {
  try {
    return Brancher{given}.branches(tree);
  } catch (const TooManyBranches&) {
    return std::nullopt;
  }
}

}  // namespace st5800::detail::query
