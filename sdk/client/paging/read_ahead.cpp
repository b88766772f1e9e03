#include "sdk/client/paging/read_ahead.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace st5800::detail::client {
namespace {

// These are at the fields' declared lengths. What one page may ask of the cell's memory:
constexpr std::size_t most_page_bytes = std::size_t{4} << 20;
// What one batch of each piece may take of ours. The next ones take as much again.
constexpr std::size_t most_held_bytes = std::size_t{32} << 20;
// What the cells that are not being read yet may take, all together.
constexpr std::size_t most_later_bytes = std::size_t{64} << 20;

// What holding a value or a batch takes, beside the bytes.
constexpr std::size_t value_overhead = sizeof(std::optional<Value>);
constexpr std::size_t batch_overhead = 1024;

constexpr std::size_t most_requests_per_cell = 64;
// A smaller first batch is not worth a request.
constexpr std::size_t fewest_later_rows = 16;
// Any number of a page's rows may turn out not to be current.
constexpr std::uint64_t fewest_rows_to_sift = 200;

// Fetching a lone piece's next page on another thread saves the time to read this one, or the time
// to fetch that if it is less. It costs a second page's memory, and moving that between processors.
// So it does not pay where either is quicker than this, for each row.
constexpr std::chrono::nanoseconds quick_reading{250};
constexpr std::chrono::nanoseconds quick_fetching{1000};

}  // namespace

void ReadAhead::add(CellId cell, std::shared_ptr<const query::Plan> plan,
                    std::optional<ObjectId> after) {
  const Schema schema = call_.schema();
  std::size_t widest = 2 + ObjectId::size;
  for (const std::string& name : plan->direct) widest += schema.at(name).max_bytes();
  std::size_t whole = widest + value_overhead * (plan->direct.size() + plan->separate.size());
  for (const std::string& name : plan->separate) {
    widest = std::max(widest, schema.at(name).max_bytes());
    whole += schema.at(name).max_bytes();
  }
  const std::size_t pieces = std::max<std::size_t>(1, plan->pieces.size());
  const std::size_t rows = std::clamp<std::size_t>(
      std::min(most_page_bytes / widest, most_held_bytes / whole / pieces), 1, options_.page_size);
  // So that the cell being read leaves the others their share of the process's tasks.
  const std::size_t requests = std::clamp<std::size_t>(
      Task::most_at_once() / std::max<std::size_t>(1, session_->hive.view()->cells.size()), 1,
      most_requests_per_cell);
  cells_.emplace(cell, Cell{std::make_unique<Paging>(session_, options_, cutoff_, cell,
                                                     std::move(plan), rows, requests),
                            after, whole});
}

const query::Plan& ReadAhead::enter(CellId cell) {
  current_ = &cells_.at(cell);
  for (Stream& stream : current_->streams) {
    if (stream.ahead.empty()) enqueue(*current_, stream);
  }
  return *current_->paging->plan;
}

void ReadAhead::leave() {
  while (!current_->running.empty()) abandon(*current_, *current_->running.front());
  for (const Stream& stream : current_->streams) {
    for (const Fetched& fetched : stream.ahead) later_bytes_ -= fetched.charge;
  }
  const CellId cell = std::exchange(current_, nullptr)->paging->cell;
  cells_.erase(cell);
}

void ReadAhead::clear() {
  current_ = nullptr;
  cells_.clear();
  later_bytes_ = 0;
}

std::optional<Batch> ReadAhead::next(std::size_t piece, std::uint64_t rows_given,
                                     wire::Page spent) try {
  Cell& cell = *current_;
  Stream& stream = stream_of(cell, piece);
  const auto asked_at = std::chrono::steady_clock::now();
  const bool reads_quickly = asked_at - given_at_ < quick_reading * spent.ids.size();
  rows_given_ = rows_given;
  if (stream.ahead.empty() && stream.cursor.finished) return std::nullopt;
  call_.check_context();
  stream.spare = std::move(spent);
  collect();
  while (stream.ahead.empty()) {
    if (stream.failure) std::rethrow_exception(std::exchange(stream.failure, nullptr));
    // Its request may be waiting for the very slot that this thread holds.
    if (stream.task && !Call::may_wait()) abandon(cell, stream);
    if (!stream.task) prepare(cell, stream, rows_for(cell, stream));
    top_up();
    finish(cell, stream);
    collect();
  }
  Fetched fetched = std::move(stream.ahead.front());
  stream.ahead.pop_front();
  later_bytes_ -= fetched.charge;
  given_at_ = std::chrono::steady_clock::now();
  // Only the first batch, which nothing has fetched ahead, shows how long a fetch takes.
  const bool is_quick = std::exchange(stream.is_begun, true)
                            ? reads_quickly
                            : given_at_ - asked_at < quick_fetching * fetched.batch.page.ids.size();
  if (!is_quick || cell.paging->plan->pieces.size() > 1) enqueue(cell, stream);
  top_up();
  return std::move(fetched.batch);
} catch (...) {
  // The reader may mend the cause and read on, and must not meet it again from another request.
  for (auto& [id, cell] : cells_) {
    while (!cell.running.empty()) abandon(cell, *cell.running.front());
    for (Stream& stream : cell.streams) {
      stream.failure = nullptr;
      enqueue(cell, stream);
    }
  }
  throw;
}

ReadAhead::Stream& ReadAhead::stream_of(Cell& cell, std::size_t piece) {
  while (cell.streams.size() <= piece) {
    cell.streams.push_back({cell.paging->plan->pieces[cell.streams.size()], {.after = cell.after}});
  }
  return cell.streams[piece];
}

void ReadAhead::enqueue(Cell& cell, Stream& stream) {
  if (!stream.cursor.finished && !std::exchange(stream.is_queued, true)) {
    cell.queue.push_back(&stream);
  }
}

std::size_t ReadAhead::rows_for(const Cell& cell, const Stream& stream) const {
  std::uint64_t rows = std::numeric_limits<std::uint64_t>::max();
  if (const auto limit = options_.limit) {
    // One piece may have all the rows that are still wanted, whatever the others have given.
    const bool is_alone = cell.paging->plan->pieces.size() == 1 && stream.is_begun;
    rows = *limit - (is_alone && rows_fetched_ < *limit ? rows_fetched_ : rows_given_);
    rows = std::max(rows, options_.current ? fewest_rows_to_sift : 1);
  }
  if (&cell == current_) return rows;
  const std::size_t share =
      most_later_bytes / cell.row_bytes / cell.paging->plan->pieces.size() / cells_.size();
  return std::min({rows, cell.paging->rows(), std::max(share, fewest_later_rows)});
}

void ReadAhead::prepare(Cell& cell, Stream& stream, std::size_t rows) {
  stream.filling = std::make_shared<Fetched>(
      Fetched{{.page = std::exchange(stream.spare, {}), .cursor = stream.cursor},
              &cell == current_ ? 0 : batch_overhead + rows * cell.row_bytes});
  stream.task =
      call_.part([&paging = *cell.paging, &piece = stream.piece, rows, filling = stream.filling](
                     Call& part) { fetch_batch(part, paging, piece, rows, filling->batch); });
  later_bytes_ += stream.filling->charge;
  cell.running.push_back(&stream);
}

/// Waits for the stream's task, and adds its batch to those ahead. That of a lost task is left to
/// be fetched again.
void ReadAhead::finish(Cell& cell, Stream& stream) {
  try {
    stream.task->wait();
  } catch (...) {
    const bool is_lost = stream.task->is_lost();
    abandon(cell, stream);
    if (is_lost) return;
    throw;
  }
  const std::shared_ptr<Fetched> filled = stream.filling;
  abandon(cell, stream);
  Fetched& fetched = stream.ahead.emplace_back(std::move(*filled));
  stream.cursor = std::exchange(fetched.batch.cursor, {});
  const std::size_t rows = fetched.batch.page.ids.size();
  rows_fetched_ += rows - std::ranges::count(fetched.batch.left_out, true);
  if (fetched.charge != 0) {
    fetched.charge = batch_overhead + stream.cursor.cookie.size() + rows * cell.row_bytes;
  }
  later_bytes_ += fetched.charge;
  if (&cell != current_) enqueue(cell, stream);
}

void ReadAhead::abandon(Cell& cell, Stream& stream) {
  stream.task.reset();
  later_bytes_ -= std::exchange(stream.filling, nullptr)->charge;
  cell.running.remove(&stream);
}

void ReadAhead::collect() {
  for (auto& [id, cell] : cells_) {
    for (auto next = cell.running.begin(); next != cell.running.end();) {
      Stream& stream = **next++;
      try {
        if (stream.task->has_ended()) finish(cell, stream);
      } catch (const Error&) {
        if (!call_.is_worth_repeating(std::current_exception()))
          stream.failure = std::current_exception();
      }
    }
  }
}

void ReadAhead::top_up() {
  top_up(*current_);
  for (auto& [id, cell] : cells_) {
    if (&cell != current_) top_up(cell);
  }
}

void ReadAhead::top_up(Cell& cell) {
  const query::Plan& plan = *cell.paging->plan;
  const std::size_t most_running = std::max<std::size_t>(
      1, cell.paging->requests() / std::max<std::size_t>(1, plan.separate.size()));
  const bool is_current = &cell == current_;
  const bool has_enough = options_.limit && rows_fetched_ >= *options_.limit;
  while (cell.running.size() < most_running) {
    // No row of a cell can be given before each piece has had a batch, so those go first.
    if (cell.streams.size() < plan.pieces.size() &&
        (cell.queue.empty() || cell.queue.front()->cursor.after != cell.after)) {
      Stream& added = stream_of(cell, cell.streams.size());
      added.is_queued = true;
      cell.queue.push_front(&added);
    }
    if (cell.queue.empty()) return;
    Stream& stream = *cell.queue.front();
    const bool is_idle = !stream.task && !stream.failure && !stream.cursor.finished;
    if (is_idle && (!is_current || stream.ahead.empty())) {
      if (has_enough && (!is_current || stream.is_begun)) return;
      const std::size_t rows = rows_for(cell, stream);
      if (!is_current && later_bytes_ + batch_overhead + rows * cell.row_bytes > most_later_bytes) {
        return;
      }
      prepare(cell, stream, rows);
      if (!Call::start(*stream.task)) return abandon(cell, stream);
      stream.task->give_up_at_exit();
    }
    stream.is_queued = false;
    cell.queue.pop_front();
  }
}

}  // namespace st5800::detail::client
