#pragma once

#include <st5800/query.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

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

/// How far a change feed has got in one cell. Times are milliseconds since 1970.
struct Mark {
  std::int64_t from = 0;  ///< Every record that was created before this has been given.
  /// The cell's clock and this machine's, read together, so that one which is set back shows.
  std::int64_t cell_time = 0;
  std::int64_t local_time = 0;
  /// Some of its records. A cell that has none of them may be another with the same number.
  std::vector<ObjectId> witnesses{};
};

/// The text ends with a digest of itself and the query, so a position that was damaged, or is
/// another query's, is refused instead of skipping rows.
std::string write_position(const Position& position, std::string_view query_identity);
std::string write_position(const SortedPosition& position, std::string_view query_identity);
std::string write_position(const std::map<CellId, Mark>& marks, std::string_view query_identity);
/// These throw invalid_argument.
Position read_position(std::string_view text, std::string_view query_identity);
SortedPosition read_sorted_position(std::string_view text, std::string_view query_identity);
std::map<CellId, Mark> read_marks(std::string_view text, std::string_view query_identity);

}  // namespace st5800::detail::client
