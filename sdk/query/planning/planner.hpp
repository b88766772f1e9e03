#pragma once

#include <st5800/query.hpp>
#include <st5800/schema.hpp>

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sdk/query/plan.hpp"
#include "sdk/query/planning/split.hpp"
#include "sdk/query/tree.hpp"
#include "sdk/query/verbatim.hpp"

namespace st5800::query {

/// A query that has been checked against a schema. Plans and budgets both come from it, so they
/// cannot disagree.
class Planner {
 public:
  /// Throws invalid_argument if the query is wrong.
  Planner(const Query& query, const Schema& schema, std::size_t byte_limit);

  /// Throws invalid_argument if the query is too large.
  Plan plan(CellId cell) const;
  Budget budget() const;

 private:
  struct Outcome {
    std::vector<Request> pieces{};
    std::string refusal{};
  };

  void choose_columns(const Query& query, const Schema& schema);
  Outcome arrange(CellId cell) const;
  Outcome arrange_verbatim(CellId cell) const;
  Request finish(const Node& piece) const;
  /// What is left of a request's limits after the guards and the narrowing.
  Load room() const;
  Load whole() const;
  std::size_t reserved() const;
  std::vector<Budget::Item> items() const;
  std::string explain(const Load& least, const Load& room) const;

  std::size_t byte_limit_;
  NodePtr tree_;                      ///< Bound, or verbatim.
  std::optional<Survey> survey_;      ///< Of a verbatim query.
  Names joined_;                      ///< Fields whose tables decide the join of the whole.
  std::vector<std::string> guarded_;  ///< Required fields that a match could lack.
  std::vector<std::string> direct_;
  std::vector<std::string> separate_;
};

}  // namespace st5800::query
