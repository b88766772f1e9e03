#include <st5800/results.hpp>

#include "sdk/client/paging/fetcher.hpp"
#include "sdk/support/text/text.hpp"

#include <algorithm>

namespace st5800 {

const Value* Row::find(std::string_view name) const {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if ((*columns_)[i] == name) return values_[i] ? &*values_[i] : nullptr;
  }
  detail::refuse("the query did not ask for {}: add it with select() or require()",
                 detail::quote(name));
}

bool Row::has_column(std::string_view name) const noexcept {
  return columns_ && std::ranges::find(*columns_, name) != columns_->end();
}

const Value& Row::at(std::string_view name) const {
  if (const Value* value = find(name)) return *value;
  detail::refuse("{} has no {}: use find(), or leave such objects out with require()",
                 to_string(id_), detail::quote(name));
}

Results::Results(std::unique_ptr<detail::client::Rows> rows) : rows_{std::move(rows)} {}
Results::Results(Results&& other) noexcept = default;
Results& Results::operator=(Results&& other) noexcept = default;
Results::~Results() = default;

detail::client::Rows& Results::rows() const {
  if (!rows_) detail::refuse("these Results were moved from");
  return *rows_;
}

bool Results::has_next() { return rows().has_next(); }

bool Results::ready() const { return rows().is_ready(); }

const Row* Results::next() & {
  if (!has_next()) return nullptr;
  row_ = &rows_->take();
  ++rows_read_;
  return row_;
}

std::optional<Timestamp> Results::integrity_time() const {
  const std::int64_t time = rows().fetcher().integrity_time().value_or(0);
  if (time <= 0 || !rows().fetcher().missing_cells().empty()) return std::nullopt;
  return Timestamp{std::chrono::milliseconds{time}};
}

bool Results::complete() const { return shortfall().empty(); }
std::string Results::shortfall() const { return rows().fetcher().shortfall(); }
std::set<CellId> Results::cells() const { return rows().fetcher().finished_cells(); }
std::set<CellId> Results::missing_cells() const { return rows().fetcher().missing_cells(); }
std::string Results::position() const { return rows().position(); }

}  // namespace st5800
