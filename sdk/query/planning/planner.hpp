#pragma once

#include <st5800/query.hpp>
#include <st5800/schema.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sdk/query/plan.hpp"
#include "sdk/query/planning/split.hpp"
#include "sdk/query/tree.hpp"
#include "sdk/query/verbatim.hpp"

namespace st5800::detail::query {

/// A query that has been checked against a schema. Plans and budgets both come from it, so they
/// cannot disagree.
class Planner {
 public:
  /// Throws invalid_argument if the query is wrong.
  Planner(const Query& query, const Schema& schema, std::size_t byte_limit);

  /// Throws invalid_argument if the query is too large.
  Plan plan(CellId cell) const;
  Budget budget() const;
  /// Those of the query's OIDs. Plans differ only in which of them they send.
  std::set<CellId> cells_named() const;

 private:
  struct Outcome {
    std::vector<Piece> pieces{};
    std::vector<Budget::Branch> branches{};
    std::string refusal{};
  };

  void choose_columns(const Query& query);
  Outcome arrange(CellId cell) const;
  Outcome arrange_verbatim(CellId cell) const;
  Division fit(const NodePtr& branch) const;
  Piece finish(const NodePtr& condition) const;
  /// What is left of a request's limits after the guards and the narrowing.
  Load room() const;
  Load whole() const;
  std::size_t reserved() const;
  std::vector<Budget::Item> items() const;
  std::string explain(const Load& least, const Load& room) const;

  Schema schema_;
  std::size_t byte_limit_;
  Join join_;
  NodePtr tree_;                  ///< Bound, or verbatim.
  std::optional<Survey> survey_;  ///< Of a verbatim query.
  Names joined_;                  ///< For Join::cell, the fields whose tables are joined.
  Names needed_;                  ///< Fields that every row of the answer has.
  std::string null_guards_;       ///< For required fields that a match could lack.
  std::vector<std::string> direct_;
  std::vector<std::string> separate_;
};

}  // namespace st5800::detail::query
