#include "sdk/client/paging/fetcher.hpp"

#include "sdk/client/items/place.hpp"

#include <algorithm>
#include <iterator>
#include <limits>

namespace st5800::detail::client {
namespace {

// At the fields' declared lengths: what one page may ask of the cell's memory, and what the pages
// of all pieces together may take of ours.
constexpr std::size_t most_page_bytes = std::size_t{4} << 20;
constexpr std::size_t most_held_bytes = std::size_t{64} << 20;

// Any number of a page's rows may turn out not to be current.
constexpr std::uint64_t fewest_rows_to_sift = 200;

std::size_t page_rows(const query::Plan& plan, const Schema& schema, std::size_t wanted) {
  std::size_t direct = 2 + ObjectId::size;
  for (const std::string& name : plan.direct) direct += schema.at(name).max_bytes();
  std::size_t widest = direct;
  std::size_t whole = direct;
  for (const std::string& name : plan.separate) {
    widest = std::max(widest, schema.at(name).max_bytes());
    whole += schema.at(name).max_bytes();
  }
  const std::size_t pieces = std::max<std::size_t>(1, plan.pieces.size());
  return std::clamp<std::size_t>(
      std::min(most_page_bytes / widest, most_held_bytes / whole / pieces), 1, wanted);
}

ColumnMap map_columns(const query::Plan& plan, const std::vector<std::string>& columns) {
  const auto index_of = [&](std::string_view name) -> std::size_t {
    return std::ranges::find(columns, name) - columns.begin();
  };
  ColumnMap column_map;
  for (const std::string& name : plan.direct) column_map.direct.push_back(index_of(name));
  for (const std::string& name : plan.separate) column_map.separate.push_back(index_of(name));
  if (const std::size_t id = index_of(fields::object_id); id < columns.size()) column_map.id = id;
  return column_map;
}

bool later(const Pager* left, const Pager* right) { return left->id() > right->id(); }

}  // namespace

Fetcher::Fetcher(std::shared_ptr<Session> session, Query query, QueryOptions options)
    : session_{std::move(session)},
      query_{std::move(query)},
      options_{std::move(options)},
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
    items_.emplace(session_, call_, options_.accept_partial);
    options_.page_size = std::min(options_.page_size, ItemIndex::most_at_once);
    query_ = query_.select(
        {std::string{fields::origin_id}, std::string{fields::item}, std::string{fields::version}});
  }
  const auto view = session_->hive.view();
  for (const HiveView::Cell& cell : view->cells) plans_.emplace(cell.id, plan_for(cell.id));
}

std::string Fetcher::identity() const {
  return query::identity(query_) + (options_.current ? " current" : "");
}

query::Plan Fetcher::plan_for(CellId cell) {
  if (auto planned = plans_.extract(cell)) return std::move(planned.mapped());
  return call_.with_schema([&](const Schema& schema) {
    return query::make_plan(query_, schema, session_->options.byte_limit, cell);
  });
}

bool Fetcher::has_next() {
  while (!ended_ && rows_given_ != options_.limit) {
    if (!paging_) {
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

const Row& Fetcher::take() {
  Pager& pager = *ready_.front();
  last_ = row_.id_ = pager.id();
  row_.values_.resize(query_.columns().size());
  pager.take(column_map_, row_.values_);
  row_.values_.resize(row_.columns_->size());
  ++rows_given_;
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
  const Hive& hive = session_->hive;
  if (!next_cell() && (!hive_confirmed_ || !hive.missing().empty())) {
    // Either no reply has brought news of the hive, or a cell may be back with no news of it.
    call_.retry([&] { call_.fetch_descriptor(); });
    hive_confirmed_ = true;
  }
  // In this order, so that a cell which another thread finds meanwhile is either read or missed.
  const std::set<CellId> known = hive.known();
  const std::optional<CellId> cell = next_cell();
  missing_cells_.clear();
  if (!cell) {
    std::ranges::set_difference(known, position_.finished_cells,
                                std::inserter(missing_cells_, missing_cells_.end()));
    return false;
  }

  query::Plan plan = plan_for(*cell);
  const policy::PageSize size{page_rows(plan, call_.schema(), options_.page_size)};
  paging_.emplace(
      Paging{*cell, std::move(plan), size, position_.integrity_time, items_ ? &*items_ : nullptr});

  if (const auto reached = position_.reached.extract(*cell)) last_ = reached.mapped();
  column_map_ = map_columns(paging_->plan, query_.columns());
  pagers_.clear();
  for (const auto& piece : paging_->plan.pieces) {
    pagers_.emplace_back(*paging_, piece, last_);
  }
  for (Pager& pager : pagers_) hungry_.push_back(&pager);
  return true;
}

void Fetcher::refill_pagers() {
  std::uint64_t wanted =
      options_.limit ? *options_.limit - rows_given_ : std::numeric_limits<std::uint64_t>::max();
  if (items_) wanted = std::max(wanted, fewest_rows_to_sift);
  try {
    for (; !hungry_.empty(); hungry_.pop_back()) {
      if (hungry_.back()->refill(call_, wanted)) {
        ready_.push_back(hungry_.back());
        std::ranges::push_heap(ready_, later);
      }
      position_.integrity_time = paging_->integrity_time;
      hive_confirmed_ = true;
    }
  } catch (const Error& error) {
    const bool vanished = session_->hive.view()->find(paging_->cell) == nullptr;
    if (error.code() != ErrorCode::unavailable || !vanished) throw;
    leave_cell(false);
  }
}

void Fetcher::leave_cell(bool finished) {
  if (finished) {
    position_.finished_cells.insert(paging_->cell);
  } else if (last_) {
    position_.reached.emplace(paging_->cell, *last_);
  }
  last_.reset();
  ready_.clear();
  hungry_.clear();
  paging_.reset();
}

std::string Fetcher::shortfall() const {
  if (items_ && !items_->shortfall().empty()) return items_->shortfall();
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
