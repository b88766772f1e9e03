#pragma once

#include "sdk/client/paging/batch.hpp"
#include "sdk/support/threads/task.hpp"

#include <chrono>
#include <cstdint>
#include <deque>
#include <exception>
#include <list>
#include <map>
#include <memory>
#include <optional>

namespace st5800::detail::client {

/// Gives the batches of a query as they are asked for, and meanwhile fetches those that will be:
/// the next of each piece on the cell being read, and the first ones of the other cells.
///
/// Only next() starts requests, so they stop when the reader does. An error waits until its
/// batch is asked for, so the reader meets it where it would have without reading ahead. For one
/// thread at a time.
class ReadAhead {
 public:
  /// `call`, `options` and `cutoff` must outlive it, and the last not change once next() is called.
  ReadAhead(std::shared_ptr<Session> session, Call& call, const QueryOptions& options,
            const Cutoff& cutoff)
      : session_{std::move(session)}, call_{call}, options_{options}, cutoff_{cutoff} {}

  bool has(CellId cell) const { return cells_.contains(cell); }
  /// The cell's rows start behind `after`. Nothing is fetched yet.
  void add(CellId cell, std::shared_ptr<const query::Plan> plan, std::optional<ObjectId> after);
  /// Makes it the cell being read.
  const query::Plan& enter(CellId cell);
  /// These stop the requests for the cell being read, or for all, and forget the batches.
  void leave();
  void clear();

  /// The next batch of a piece, or nothing after its last. The reader has had `rows_given` rows,
  /// and hands back the memory of a `spent` page. If this throws, it can be called again.
  std::optional<Batch> next(std::size_t piece, std::uint64_t rows_given, wire::Page spent);

 private:
  struct Fetched {
    Batch batch{};
    std::size_t charge = 0;  // Its part of `later_bytes_`.
  };

  struct Stream {
    const query::Piece& piece;
    Cursor cursor;  // Behind `ahead`.
    std::list<Fetched> ahead{};
    std::exception_ptr failure{};  // Of the batch behind `ahead`.
    bool is_begun = false;         // The reader has had a batch.
    bool is_queued = false;
    wire::Page spare{};
    std::shared_ptr<Fetched> filling{};  // By `task`. Shared, so that a forked child leaves it.
    std::unique_ptr<Task> task{};
  };

  struct Cell {
    std::unique_ptr<Paging> paging;
    std::optional<ObjectId> after;
    std::size_t row_bytes;
    std::deque<Stream> streams{};  // Made as they are needed.
    std::deque<Stream*> queue{};   // These could fetch another batch.
    std::list<Stream*> running{};
  };

  static Stream& stream_of(Cell& cell, std::size_t piece);
  static void enqueue(Cell& cell, Stream& stream);
  std::size_t rows_for(const Cell& cell, const Stream& stream) const;
  void prepare(Cell& cell, Stream& stream, std::size_t rows);
  void finish(Cell& cell, Stream& stream);
  void abandon(Cell& cell, Stream& stream);
  void collect();
  void top_up();
  void top_up(Cell& cell);

  std::shared_ptr<Session> session_;
  Call& call_;
  const QueryOptions& options_;
  const Cutoff& cutoff_;
  std::uint64_t rows_given_ = 0;
  std::uint64_t rows_fetched_ = 0;
  std::chrono::steady_clock::time_point given_at_;  // The last batch.
  std::size_t later_bytes_ = 0;  // Of the batches that were begun before their cell was entered.
  Cell* current_ = nullptr;
  std::map<CellId, Cell> cells_;
};

}  // namespace st5800::detail::client
