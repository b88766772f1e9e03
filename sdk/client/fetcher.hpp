#pragma once

#include "sdk/client/pager.hpp"
#include "sdk/client/position.hpp"

#include <st5800/results.hpp>

#include <map>
#include <memory>
#include <vector>

namespace st5800::client {

/// What stands behind Results. It visits each cell in turn, and there merges the pieces of the
/// query by OID, so that an object that several match comes once.
class Fetcher {
 public:
  /// Plans the query for every cell, so that a wrong one is refused before any of it runs.
  Fetcher(std::shared_ptr<Session> session, Query query, QueryOptions options);

  const Row* next();

  std::optional<std::int64_t> integrity_time() const { return position_.integrity_time; }
  std::string position() const;

 private:
  query::Plan plan_for(CellId cell);
  bool enter_next_cell();
  void refill_pagers();
  void take_row(Pager& pager);
  const Row* end();

  std::shared_ptr<Session> session_;
  Query query_;
  QueryOptions options_;
  Call call_;
  std::map<CellId, query::Plan> plans_;
  Position position_;
  std::uint64_t rows_given_ = 0;
  bool hive_confirmed_ = false;
  Row row_;

  // For the cell being read.
  std::optional<Paging> paging_;
  Places places_;
  std::vector<Pager> pagers_;
  std::vector<Pager*> ready_;   // A heap, with the lowest OID on top.
  std::vector<Pager*> hungry_;  // These need a page before any row can be given.
};

}  // namespace st5800::client
