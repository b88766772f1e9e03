#pragma once

#include "sdk/client/paging/pager.hpp"
#include "sdk/client/paging/position.hpp"

#include <st5800/results.hpp>

#include <map>
#include <memory>
#include <set>
#include <vector>

namespace st5800::detail::client {

/// What stands behind Results. It visits each cell in turn, and there merges the pieces of the
/// query by OID, so that an object that several match comes once.
class Fetcher {
 public:
  /// Plans the query for every cell, so that a wrong one is refused before any of it runs.
  Fetcher(std::shared_ptr<Session> session, Query query, QueryOptions options);

  /// Fetches until a row is at hand, and leaves it unread. Throws `incomplete` at an unsure end.
  bool has_next();
  /// Reads the row that has_next() found.
  const Row& take();

  std::optional<std::int64_t> integrity_time() const { return position_.integrity_time; }
  const std::set<CellId>& finished_cells() const { return position_.finished_cells; }
  const std::set<CellId>& missing_cells() const { return missing_cells_; }
  std::string shortfall() const;
  std::string position() const;

 private:
  std::string identity() const;
  query::Plan plan_for(CellId cell);
  std::optional<CellId> next_cell();
  bool enter_next_cell();
  void refill_pagers();
  void leave_cell(bool finished);
  void advance();

  std::shared_ptr<Session> session_;
  Query query_;  // The caller's columns, and then any that tell which rows are current.
  QueryOptions options_;
  Call call_;
  std::map<CellId, query::Plan> plans_;
  std::optional<ItemIndex> items_;
  Position position_;
  std::uint64_t rows_given_ = 0;
  bool hive_confirmed_ = false;
  bool ended_ = false;
  std::set<CellId> missing_cells_;
  Row row_;

  // For the cell being read.
  std::optional<Paging> paging_;
  std::optional<ObjectId> last_;  // The last row that was read.
  ColumnMap column_map_;
  std::vector<Pager> pagers_;
  std::vector<Pager*> ready_;   // A heap, with the lowest OID on top.
  std::vector<Pager*> hungry_;  // These need a page before any row can be given.
};

}  // namespace st5800::detail::client
