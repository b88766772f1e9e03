#pragma once

#include <st5800/query.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace st5800::detail::client {

/// How far a query has got. It holds no cookie, so it outlasts a change of page size or of plan.
struct Position {
  std::set<CellId> finished_cells;
  std::map<CellId, ObjectId> reached;          ///< The last row read of each cell that is begun.
  std::optional<std::int64_t> integrity_time;  ///< The lowest that any page has given.
  std::set<CellId> known_cells;                ///< So that one which vanishes is missed.
};

/// How far a sorted query has got.
struct SortedPosition {
  std::string last;  ///< The key and OID of the last row read. Empty if there is none.
  std::set<CellId> known_cells;
};

/// The text ends with a digest of itself and the query, so a position that was damaged, or is
/// another query's, is refused instead of skipping rows.
std::string write_position(const Position& position, std::string_view query_identity);
std::string write_position(const SortedPosition& position, std::string_view query_identity);
/// These throw invalid_argument.
Position read_position(std::string_view text, std::string_view query_identity);
SortedPosition read_sorted_position(std::string_view text, std::string_view query_identity);

}  // namespace st5800::detail::client
