#pragma once

#include "sdk/client/call.hpp"
#include "sdk/client/items/cutoff.hpp"
#include "sdk/policy/portion.hpp"
#include "sdk/query/plan.hpp"
#include "sdk/wire/pages.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace st5800::detail::client {

/// What the pieces of one query on one cell share. Thread-safe.
class Paging {
 public:
  Paging(std::shared_ptr<Session> of, const QueryOptions& asked, const Cutoff& as_of, CellId on,
         std::shared_ptr<const query::Plan> planned, std::size_t most_rows,
         std::size_t most_requests)
      : session{std::move(of)},
        options{asked},
        cutoff{as_of},
        cell{on},
        plan{std::move(planned)},
        rows_{most_rows},
        requests_{most_requests} {}

  /// How many rows to ask for, and how many requests to make at once.
  std::size_t rows() const;
  std::size_t requests() const;

  /// A request for `rows`, begun while `requests` were allowed, may have been too much for the
  /// cell.
  void failed(std::size_t rows, std::size_t requests);
  void succeeded();

  const std::shared_ptr<Session> session;
  const QueryOptions& options;
  const Cutoff& cutoff;
  const CellId cell;
  const std::shared_ptr<const query::Plan> plan;

 private:
  mutable ForkSafeMutex mutex_;
  policy::Portion rows_;
  policy::Portion requests_;
};

/// A place in the rows of one piece.
struct Cursor {
  std::optional<ObjectId> after{};
  std::string cookie{};
  bool finished = false;
};

/// A page of one piece, with all that was asked about its rows.
struct Batch {
  wire::Page page{};
  std::vector<std::vector<std::optional<Value>>> separate{};  ///< Column by column.
  std::vector<bool> left_out{};                               ///< Empty if no row is.

  Cursor cursor{};                               ///< Behind its last row.
  std::optional<std::int64_t> integrity_time{};  ///< The lowest that any of its replies gave.
  std::string shortfall{};                       ///< Why a row may not be current.
};

/// Fills `batch` with up to `most_rows` rows behind its cursor, and moves that on. It gets no rows
/// only at the end. If this throws, the batch is of no use.
void fetch_batch(Call& call, Paging& paging, const query::Piece& piece, std::size_t most_rows,
                 Batch& batch);

inline void keep_lowest(std::optional<std::int64_t>& lowest, std::optional<std::int64_t> time) {
  if (time && (!lowest || *time < *lowest)) lowest = time;
}

}  // namespace st5800::detail::client
