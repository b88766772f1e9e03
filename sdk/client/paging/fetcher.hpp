#pragma once

#include "sdk/client/paging/pager.hpp"
#include "sdk/client/paging/position.hpp"
#include "sdk/client/paging/read_ahead.hpp"
#include "sdk/client/paging/rows.hpp"

#include <st5800/results.hpp>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

namespace st5800::detail::client {

/// Gives the rows of each cell in turn, and there merges the pieces
/// of the query by OID, so that an object that several match comes once.
class Fetcher final : public Rows {
 public:
  /// Gives the query for one cell, with the same columns. It is called before that cell is asked.
  using QueryFor = std::function<Query(CellId)>;

  /// Plans the query for every cell, so that a wrong one is refused before any of it runs.
  Fetcher(std::shared_ptr<Session> session, Query query, QueryOptions options,
          QueryFor query_for = {});

  bool has_next() override;
  bool is_ready() const override;
  const Row& take() override;
  std::string position() const override;
  const Fetcher& fetcher() const override { return *this; }

  std::optional<std::int64_t> integrity_time() const { return position_.integrity_time; }
  /// The same for one cell, once all its rows have been read. Otherwise 0.
  std::int64_t vouched_by(CellId cell) const;
  const std::set<CellId>& finished_cells() const { return position_.finished_cells; }
  const std::set<CellId>& missing_cells() const { return missing_cells_; }
  std::string shortfall() const;

 private:
  std::string identity() const;
  void plan_for(const std::set<CellId>& cells);
  void plan_for(const std::set<CellId>& cells, const Query& asked);
  void take_cutoff();
  std::optional<CellId> next_cell();
  bool enter_next_cell();
  void refill_pagers();
  void leave_cell(bool finished);
  void advance();

  std::shared_ptr<Session> session_;
  Query query_;  // The caller's columns, and then any that tell which rows are current.
  QueryOptions options_;
  QueryFor query_for_;
  Call call_;
  Position position_;
  std::map<CellId, std::optional<std::int64_t>> integrity_times_;
  std::uint64_t rows_given_ = 0;
  bool hive_confirmed_ = false;
  bool ended_ = false;
  std::set<CellId> missing_cells_;
  std::string doubt_;  // Why a row that was given may not be current.
  Row row_;
  Cutoff cutoff_;
  bool needs_cutoff_ = options_.current;

  // For the cell being read.
  std::optional<CellId> cell_;
  std::optional<ObjectId> last_;  // The last row that was read.
  ColumnMap column_map_;
  std::vector<Pager> pagers_;  // One for each piece.
  std::vector<Pager*> ready_;  // A heap, with the lowest OID on top.
  std::deque<Pager*> hungry_;  // These need a batch before any row can be given.

  ReadAhead batches_{session_, call_, options_, cutoff_};
};

}  // namespace st5800::detail::client
