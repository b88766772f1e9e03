#include "sdk/client/paging/fetcher.hpp"

#include "sdk/client/items/index.hpp"
#include "sdk/client/items/place.hpp"
#include "sdk/client/operations.hpp"

#include <algorithm>

namespace st5800::detail::client {
namespace {

bool later(const Pager* left, const Pager* right) { return left->id() > right->id(); }

}  // namespace

Fetcher::Fetcher(std::shared_ptr<Session> session, Query query, QueryOptions options,
                 QueryFor query_for)
    : session_{std::move(session)},
      query_{std::move(query)},
      options_{std::move(options)},
      query_for_{std::move(query_for)},
      call_{*session_, "run the query", options_.context} {
  if (options_.page_size == 0) call_.fail(ErrorCode::invalid_argument, "the page size is 0");
  options_.page_size = std::min(options_.page_size, session_->options.max_page_size);
  if (!options_.resume_from.empty()) {
    position_ = read_position(options_.resume_from, identity());
    session_->hive.expect(position_.known_cells);
  }
  row_.columns_ = std::make_shared<const std::vector<std::string>>(query_.columns());

  call_.schema();
  if (options_.current) {
    if (!keeps_items(call_.schema())) call_.retry([&] { call_.fetch_schema(); });
    require_items(call_.schema(), "tell which are current");
    options_.page_size = std::min(options_.page_size, ItemIndex::most_at_once);
    query_ = query_.select({std::string{fields::origin_id}, std::string{fields::item},
                            std::string{fields::version}, std::string{fields::object_ctime}});
  }
  const auto view = session_->hive.view();
  std::set<CellId> cells;
  for (const HiveView::Cell& cell : view->cells) cells.insert(cell.id);
  plan_for(cells);
}

std::string Fetcher::identity() const {
  return query::identity(query_) + (options_.current ? " current" : "");
}

void Fetcher::plan_for(const std::set<CellId>& cells) {
  if (!query_for_) return plan_for(cells, query_);
  for (const CellId cell : cells) plan_for({cell}, query_for_(cell));
}

void Fetcher::plan_for(const std::set<CellId>& cells, const Query& asked) {
  const auto plans = call_.with_schema([&](const Schema& schema) {
    return query::make_plans(asked, schema, session_->options.byte_limit, cells);
  });
  for (const auto& [cell, plan] : plans) {
    if (position_.finished_cells.contains(cell)) continue;
    const auto reached = position_.reached.find(cell);
    batches_.add(
        cell, plan,
        reached != position_.reached.end() ? std::optional{reached->second} : std::nullopt);
  }
}

void Fetcher::take_cutoff() {
  Timestamp now;
  call_.retry([&] { now = fetch_date(call_, std::nullopt); });
  ItemIndex items{session_, call_, options_.accept_partial};
  cutoff_ = items.cutoff(now);
  keep_lowest(position_.integrity_time, items.integrity_time());
  doubt_ = items.shortfall();
  needs_cutoff_ = false;
}

bool Fetcher::has_next() {
  while (!ended_ && rows_given_ != options_.limit) {
    if (needs_cutoff_) {
      take_cutoff();
    } else if (!cell_) {
      ended_ = !enter_next_cell();
    } else if (!hungry_.empty()) {
      refill_pagers();
    } else if (ready_.empty()) {
      leave_cell(true);
    } else if (ready_.front()->id() == last_) {
      advance();
    } else {
      return true;
    }
  }
  batches_.clear();
  if (const std::string why = shortfall(); !why.empty() && !options_.accept_partial) {
    ended_ = false;  // Reading on asks for a missing cell again.
    ErrorDetail detail;
    if (!missing_cells_.empty()) detail.remedies = {Remedy::gone_cells};
    call_.fail(ErrorCode::incomplete,
               fmt::format("there may be more than these {} rows: {}", rows_given_, why),
               std::move(detail));
  }
  return false;
}

bool Fetcher::is_ready() const {
  return hungry_.empty() && !ready_.empty() && ready_.front()->id() != last_;
}

const Row& Fetcher::take() {
  Pager& pager = *ready_.front();
  last_ = row_.id_ = pager.id();
  row_.values_.resize(query_.columns().size());
  pager.take(column_map_, row_.values_);
  row_.values_.resize(row_.columns_->size());
  if (++rows_given_ == options_.limit) batches_.clear();
  advance();
  return row_;
}

/// Moves the pager with the lowest OID on by a row.
void Fetcher::advance() {
  std::ranges::pop_heap(ready_, later);
  Pager& pager = *ready_.back();
  pager.advance();
  if (pager.exhausted()) {
    ready_.pop_back();
    hungry_.push_back(&pager);
  } else {
    std::ranges::push_heap(ready_, later);
  }
}

std::optional<CellId> Fetcher::next_cell() {
  const Hive& hive = session_->hive;
  for (const auto& [cell, last] : position_.reached) {
    if (hive.view()->find(cell) != nullptr) return cell;
  }
  return hive.first_except(position_.finished_cells);
}

bool Fetcher::enter_next_cell() {
  std::set<CellId> unread;
  // In this order, so that a cell which another thread finds meanwhile is either read or missed.
  const auto look = [&] {
    unread = session_->hive.known_except(position_.finished_cells);
    return next_cell();
  };
  std::optional<CellId> cell = look();
  if (!cell && (!hive_confirmed_ || !unread.empty())) {
    // Either no reply has brought news of the hive, or a cell may be back with no news of it.
    call_.retry([&] { call_.fetch_descriptor(); });
    hive_confirmed_ = true;
    cell = look();
  }
  missing_cells_ = cell ? std::set<CellId>{} : std::move(unread);
  if (!cell) return false;

  if (!batches_.has(*cell)) plan_for({*cell});
  const query::Plan& plan = batches_.enter(*cell);
  cell_ = cell;
  if (const auto reached = position_.reached.extract(*cell)) last_ = reached.mapped();
  column_map_ = {plan, query_.columns()};
  pagers_ = std::vector<Pager>(plan.pieces.size());
  for (Pager& pager : pagers_) hungry_.push_back(&pager);
  return true;
}

void Fetcher::refill_pagers() try {
  while (!hungry_.empty()) {
    Pager& pager = *hungry_.front();
    std::optional<Batch> batch =
        batches_.next(&pager - pagers_.data(), rows_given_, pager.unload());
    if (batch) {
      keep_lowest(position_.integrity_time, batch->integrity_time);
      keep_lowest(integrity_times_[cell_.value()], batch->integrity_time);
      if (!batch->shortfall.empty()) doubt_ = batch->shortfall;
      hive_confirmed_ = true;
      pager.load(std::move(*batch));
      if (pager.exhausted()) continue;
      ready_.push_back(&pager);
      std::ranges::push_heap(ready_, later);
    }
    hungry_.pop_front();
  }
} catch (const Error& error) {
  const bool vanished = session_->hive.view()->find(cell_.value()) == nullptr;
  if (error.code() != ErrorCode::unavailable || !vanished) throw;
  leave_cell(false);
}

void Fetcher::leave_cell(bool finished) {
  if (finished) {
    position_.finished_cells.insert(cell_.value());
  } else if (last_) {
    position_.reached.emplace(cell_.value(), *last_);
  }
  last_.reset();
  ready_.clear();
  hungry_.clear();
  cell_.reset();
  batches_.leave();
}

std::int64_t Fetcher::vouched_by(CellId cell) const {
  const auto found = integrity_times_.find(cell);
  const bool is_read = found != integrity_times_.end() && position_.finished_cells.contains(cell);
  return is_read ? found->second.value_or(0) : 0;
}

std::string Fetcher::shortfall() const {
  if (!doubt_.empty()) return doubt_;
  std::string why = missing_cells_.empty() ? "" : describe_missing(missing_cells_);
  if (position_.integrity_time.value_or(1) > 0) return why;
  return why + (why.empty() ? "" : "; and ") +
         "the cell does not vouch for its index yet. That lasts some 12 hours after a power-on or "
         "a master failover, even with a whole index, and longer while an index is rebuilt; try "
         "again in 12 hours";
}

std::string Fetcher::position() const {
  Position position = position_;
  position.known_cells = session_->hive.known();
  if (last_) position.reached.emplace(last_->cell(), *last_);
  return write_position(position, identity());
}

}  // namespace st5800::detail::client
