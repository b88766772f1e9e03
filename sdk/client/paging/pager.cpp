#include "sdk/client/paging/pager.hpp"

#include "sdk/client/items/place.hpp"
#include "sdk/client/operations.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace st5800::detail::client {
namespace {

constexpr int most_empty_pages = 100;

}  // namespace

bool Pager::refill(Call& call, std::size_t most_rows) {
  while (exhausted() && !cursor_.finished) {
    // Takes over the old page's memory, and leaves the pager exhausted if a fetch throws.
    Rows rows{std::exchange(rows_, {}).page, {}, {}};
    row_ = 0;
    Cursor cursor = cursor_;
    fetch(call, cursor, {}, paging_->plan.direct, most_rows, rows.page);
    if (!rows.page.ids.empty()) fetch_separate(call, rows);
    if (!rows.page.ids.empty() && paging_->items != nullptr) leave_out_superseded(rows);
    cursor_ = std::move(cursor);
    rows_ = std::move(rows);
    skip_left_out();
  }
  return !exhausted();
}

void Pager::take(const ColumnMap& column_map, std::span<std::optional<Value>> values) {
  rows_.page.values.copy_to(row_ * column_map.direct.size(), column_map.direct, values);
  for (std::size_t column = 0; column < column_map.separate.size(); ++column) {
    values[column_map.separate[column]] = std::move(rows_.separate[column][row_]);
  }
  if (column_map.id) values[*column_map.id] = id();
}

void Pager::advance() noexcept {
  ++row_;
  skip_left_out();
}

void Pager::skip_left_out() noexcept {
  while (row_ < rows_.left_out.size() && rows_.left_out[row_]) ++row_;
}

/// Replaces `page` with the next behind `cursor`, which it moves on. It is empty only at the end.
void Pager::fetch(Call& call, Cursor& cursor, const query::Narrowing& range,
                  const std::vector<std::string>& select, std::size_t most_rows,
                  wire::Page& page) const {
  // A cookie adds an OID to the values of the request that it came from. If that already had one
  // as its lower bound, the budget has no room for both, so the bound is moved instead.
  const bool by_cookie = !cursor.cookie.empty() || (!cursor.after && !range.through);
  wire::Statement statement{.where = {}, .parameters = {}, .select = select};
  if (cursor.cookie.empty()) {
    query::Request request =
        query::narrow(piece_->request(), {cursor.after, range.through, range.having});
    statement.where = std::move(request.where);
    statement.parameters.assign(request.parameters.begin(), request.parameters.end());
  }

  page.ids.clear();
  for (int empty_pages = 0; page.ids.empty() && !cursor.finished; ++empty_pages) {
    call.retry([&] {
      const std::size_t rows = std::min(paging_->size.rows(), most_rows);
      try {
        fetch_page(call, {paging_->cell, statement, cursor.cookie, rows, cursor.after}, page);
      } catch (const Failure& failure) {
        if (failure.maybe_done) paging_->size.failed(rows);
        throw;
      }
      if (page.cookie.empty() || !page.ids.empty()) return;
      if (!by_cookie || page.cookie == cursor.cookie || empty_pages == most_empty_pages) {
        throw Failure::suspect("it has a cookie that leads to no new row");
      }
    });
    paging_->size.succeeded();
    paging_->integrity_time =
        std::min(page.integrity_time, paging_->integrity_time.value_or(page.integrity_time));
    cursor.finished = page.cookie.empty();
    if (by_cookie) cursor.cookie = std::move(page.cookie);
  }
  if (!page.ids.empty()) cursor.after = page.ids.back();
}

/// The value that each of `ids` has for `name`, asking only over their range.
std::vector<std::optional<Value>> Pager::fetch_column(Call& call, std::span<const ObjectId> ids,
                                                      const std::string& name) const {
  // Every match has an OID, so asking for that one tells which objects still match.
  const bool only_ids = name == fields::object_id;
  const auto select = only_ids ? std::vector<std::string>{} : std::vector{name};
  const query::Narrowing range{.through = ids.back(),
                               .having = only_ids ? std::nullopt : std::optional{name}};
  std::vector<std::optional<Value>> column(ids.size());
  Cursor cursor{.after = cursor_.after};
  wire::Page page;
  while (!cursor.finished && cursor.after < ids.back()) {
    fetch(call, cursor, range, select, std::numeric_limits<std::size_t>::max(), page);
    for (std::size_t row = 0; row < page.ids.size(); ++row) {
      const auto found = std::ranges::lower_bound(ids, page.ids[row]);
      if (found == ids.end() || *found != page.ids[row]) continue;  // Stored meanwhile.
      column[found - ids.begin()] = only_ids ? Value{*found} : page.values[row];
    }
  }
  return column;
}

void Pager::fetch_separate(Call& call, Rows& rows) const {
  bool any_lacking = false;
  for (const std::string& name : paging_->plan.separate) {
    rows.separate.push_back(fetch_column(call, rows.page.ids, name));
    any_lacking |= !std::ranges::all_of(rows.separate.back(), &std::optional<Value>::has_value);
  }
  if (!any_lacking) return;
  // An object deleted since the page was fetched would seem to lack fields that it had.
  for (const auto& id : fetch_column(call, rows.page.ids, std::string{fields::object_id})) {
    rows.left_out.push_back(!id);
  }
}

/// `name` is one of the plan's columns.
std::optional<Value> Pager::value_at(const Rows& rows, std::size_t row,
                                     std::string_view name) const {
  const auto& [pieces, direct, separate] = paging_->plan;
  if (const auto found = std::ranges::find(direct, name); found != direct.end()) {
    return rows.page.values[row * direct.size() + (found - direct.begin())];
  }
  return rows.separate.at(std::ranges::find(separate, name) - separate.begin())[row];
}

void Pager::leave_out_superseded(Rows& rows) const {
  const std::vector<ObjectId>& ids = rows.page.ids;
  std::vector<ItemIndex::Claim> claims;
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const auto link = [&](std::string_view name) {
      const std::optional<Value> value = value_at(rows, row, name);
      return value ? from_link(&*value) : std::nullopt;
    };
    const ObjectId origin = link(fields::origin_id).value_or(ids[row]);
    claims.push_back({ids[row], link(fields::item).value_or(origin)});
    if (const auto version = value_at(rows, row, fields::version)) {
      claims.back().version = version->as<std::int64_t>();
    }
  }

  const std::vector<bool> current = paging_->items->are_current(claims);
  rows.left_out.resize(ids.size());
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (!current[row]) rows.left_out[row] = true;
  }
  if (const auto time = paging_->items->integrity_time()) {
    paging_->integrity_time = std::min(*time, paging_->integrity_time.value_or(*time));
  }
}

}  // namespace st5800::detail::client
