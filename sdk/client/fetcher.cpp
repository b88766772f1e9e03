#include "sdk/client/fetcher.hpp"

#include <algorithm>
#include <limits>

namespace st5800::client {
namespace {

// At the fields' declared lengths: what one page may ask of the cell's memory, and what the pages
// of all pieces together may take of ours.
constexpr std::size_t most_page_bytes = std::size_t{4} << 20;
constexpr std::size_t most_held_bytes = std::size_t{64} << 20;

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

Places places_of(const query::Plan& plan, const std::vector<std::string>& columns) {
  const auto place_of = [&](std::string_view name) -> std::size_t {
    return std::ranges::find(columns, name) - columns.begin();
  };
  Places places;
  for (const std::string& name : plan.direct) places.direct.push_back(place_of(name));
  for (const std::string& name : plan.separate) places.separate.push_back(place_of(name));
  if (const std::size_t id = place_of(fields::object_id); id < columns.size()) places.id = id;
  return places;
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
    position_ = read_position(options_.resume_from, query::identity(query_));
  }
  row_.columns_ = std::make_shared<const std::vector<std::string>>(query_.columns());
  row_.values_.resize(query_.columns().size());

  call_.schema();
  const auto view = session_->hive.view();
  for (const HiveView::Cell& cell : view->cells) plans_.emplace(cell.id, plan_for(cell.id));
}

query::Plan Fetcher::plan_for(CellId cell) {
  if (auto planned = plans_.extract(cell)) return std::move(planned.mapped());
  return call_.with_schema([&](const Schema& schema) {
    return query::make_plan(query_, schema, session_->options.byte_limit, cell);
  });
}

const Row* Fetcher::next() {
  while (rows_given_ != options_.limit) {
    if (!paging_ && !enter_next_cell()) break;
    if (!hungry_.empty()) refill_pagers();
    if (ready_.empty()) {
      position_.finished_cells.insert(paging_->cell);
      position_.last.reset();
      paging_.reset();
      continue;
    }

    std::ranges::pop_heap(ready_, later);
    Pager& pager = *ready_.back();
    const bool is_new = pager.id() != position_.last;
    if (is_new) take_row(pager);
    pager.advance();
    if (pager.exhausted()) {
      ready_.pop_back();
      hungry_.push_back(&pager);
    } else {
      std::ranges::push_heap(ready_, later);
    }
    if (is_new) return &row_;
  }
  return end();
}

bool Fetcher::enter_next_cell() {
  const auto unfinished = [&]() -> std::optional<CellId> {
    if (position_.last) return position_.last->cell();
    return session_->hive.first_except(position_.finished_cells);
  };
  if (!unfinished() && !hive_confirmed_) {
    // No request was needed, so none has brought news of the hive.
    call_.retry([&] { call_.fetch_descriptor(); });
    hive_confirmed_ = true;
  }
  const std::optional<CellId> cell = unfinished();
  if (!cell) return false;
  if (!call_.has_cell(*cell)) {
    call_.fail(ErrorCode::invalid_argument,
               fmt::format("the position is in cell {}, which is not in this hive", *cell));
  }

  query::Plan plan = plan_for(*cell);
  const policy::PageSize size{page_rows(plan, call_.schema(), options_.page_size)};
  paging_.emplace(Paging{*cell, std::move(plan), size, position_.integrity_time});

  places_ = places_of(paging_->plan, query_.columns());
  pagers_.clear();
  for (const query::Request& piece : paging_->plan.pieces) {
    pagers_.emplace_back(*paging_, piece, position_.last);
  }
  for (Pager& pager : pagers_) hungry_.push_back(&pager);
  return true;
}

void Fetcher::refill_pagers() {
  const std::uint64_t wanted =
      options_.limit ? *options_.limit - rows_given_ : std::numeric_limits<std::uint64_t>::max();
  for (; !hungry_.empty(); hungry_.pop_back()) {
    if (hungry_.back()->refill(call_, wanted)) {
      ready_.push_back(hungry_.back());
      std::ranges::push_heap(ready_, later);
    }
    position_.integrity_time = paging_->integrity_time;
    hive_confirmed_ = true;
  }
}

void Fetcher::take_row(Pager& pager) {
  row_.id_ = pager.id();
  pager.take(places_, row_.values_);
  position_.last = pager.id();
  ++rows_given_;
}

const Row* Fetcher::end() {
  if (position_.integrity_time.value_or(1) <= 0 && !options_.accept_partial) {
    call_.fail(ErrorCode::incomplete,
               fmt::format("the cell's index is being rebuilt, so there may be more than these {} "
                           "rows; try again later",
                           rows_given_));
  }
  return nullptr;
}

std::string Fetcher::position() const { return write_position(position_, query::identity(query_)); }

}  // namespace st5800::client
