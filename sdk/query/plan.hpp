#pragma once

#include <st5800/query.hpp>

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sdk/model/schema_miss.hpp"
#include "sdk/query/tree.hpp"

namespace st5800::detail::query {

/// The longest where clause that Sun supports.
inline constexpr std::size_t max_text_bytes = 8080;

/// A where clause and the values of its `?` marks, as they are sent.
struct Request {
  std::string where;
  std::vector<Value> parameters;
};

/// A request before it is written out. Pieces share their conditions' parts, so a value that goes
/// in many requests is held once.
struct Piece {
  NodePtr condition;
  std::string join_guards{};  ///< More alternatives.
  std::string null_guards{};  ///< More tests, for the condition and those together.

  Request request() const;
};

/// How a query runs on one cell.
struct Plan {
  /// The query matches the union of these, which may overlap. None, if nothing on the cell can
  /// match. Each is guarded against the early end of a select, and is within every limit even
  /// after narrow() or with a cookie.
  std::vector<Piece> pieces;
  /// Columns to select with each piece: every match has them, and together they fit a result row.
  /// `system.object_id` is in neither list, since every row has it.
  std::vector<std::string> direct;
  /// The other columns. Both lists are the same for every cell. Each is fetched on its own, over
  /// the OID range of a page.
  std::vector<std::string> separate;
};

/// Checks `query` against `schema`, and fits it to `byte_limit`. A cell is never sent the OIDs of
/// others, so the cells share one plan unless the query has OIDs. Throws SchemaMiss or another
/// invalid_argument.
std::map<CellId, std::shared_ptr<const Plan>> make_plans(const Query& query, const Schema& schema,
                                                         std::size_t byte_limit,
                                                         const std::set<CellId>& cells);

/// Conditions to add to a piece. The plan leaves room for `after` alone, or for all three if it
/// has separate columns. It leaves none for a cookie as well.
struct Narrowing {
  std::optional<ObjectId> after{};
  std::optional<ObjectId> through{};
  std::optional<std::string> having{};  ///< A field that must not be null.
};

Request narrow(const Request& piece, const Narrowing& narrowing);

/// Text that is the same for two queries exactly when they match by the same condition and
/// required fields, in any process.
std::string identity(const Query& query);

}  // namespace st5800::detail::query
