#include "sdk/client/paging/batch.hpp"

#include "sdk/client/items/index.hpp"
#include "sdk/client/items/place.hpp"
#include "sdk/client/operations.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace st5800::detail::client {
namespace {

constexpr int most_empty_pages = 100;

/// The requests for one batch.
class BatchFetch {
 public:
  BatchFetch(Paging& paging, const query::Piece& piece, Batch& batch)
      : paging_{paging},
        plan_{*paging.plan},
        piece_{piece},
        batch_{batch},
        after_{batch.cursor.after} {}

  void run(Call& call, std::size_t most_rows) {
    batch_.integrity_time = fetch(call, batch_.cursor, {}, plan_.direct, most_rows, batch_.page);
    if (batch_.page.ids.empty()) return;
    if (!plan_.separate.empty()) fetch_separate(call);
    if (paging_.options.current) leave_out_superseded(call);
  }

 private:
  struct Column {
    std::vector<std::optional<Value>> values{};
    std::optional<std::int64_t> integrity_time{};
  };

  /// Replaces `page` with the next behind `cursor`, which it moves on. It is empty only at the end.
  /// Returns the lowest integrity time that it was given.
  std::optional<std::int64_t> fetch(Call& call, Cursor& cursor, const query::Narrowing& range,
                                    const std::vector<std::string>& select, std::size_t most_rows,
                                    wire::Page& page) const {
    // A cookie adds an OID to the values of the request that it came from. If that already had one
    // as its lower bound, the budget has no room for both, so the bound is moved instead.
    const bool by_cookie = !cursor.cookie.empty() || (!cursor.after && !range.through);
    wire::Statement statement{.where = {}, .parameters = {}, .select = select};
    if (cursor.cookie.empty()) {
      query::Request request =
          query::narrow(piece_.request(), {cursor.after, range.through, range.having});
      statement.where = std::move(request.where);
      statement.parameters.assign(request.parameters.begin(), request.parameters.end());
    }

    std::optional<std::int64_t> integrity_time;
    page.ids.clear();
    for (int empty_pages = 0; page.ids.empty() && !cursor.finished; ++empty_pages) {
      call.retry([&] {
        const std::size_t rows = std::min(paging_.rows(), most_rows);
        const std::size_t requests = paging_.requests();
        try {
          fetch_page(call, {paging_.cell, statement, cursor.cookie, rows, cursor.after}, page);
        } catch (const Failure& failure) {
          if (failure.maybe_done) paging_.failed(rows, requests);
          throw;
        }
        if (page.cookie.empty() || !page.ids.empty()) return;
        if (!by_cookie || page.cookie == cursor.cookie || empty_pages == most_empty_pages) {
          throw Failure::suspect("it has a cookie that leads to no new row");
        }
      });
      paging_.succeeded();
      keep_lowest(integrity_time, page.integrity_time);
      cursor.finished = page.cookie.empty();
      if (by_cookie) cursor.cookie = std::move(page.cookie);
    }
    if (!page.ids.empty()) cursor.after = page.ids.back();
    return integrity_time;
  }

  /// The value that each row has for `name`, asking only over their range.
  Column fetch_column(Call& call, const std::string& name) const {
    const std::vector<ObjectId>& ids = batch_.page.ids;
    // Every match has an OID, so asking for that one tells which objects still match.
    const bool only_ids = name == fields::object_id;
    const auto select = only_ids ? std::vector<std::string>{} : std::vector{name};
    const query::Narrowing range{.through = ids.back(),
                                 .having = only_ids ? std::nullopt : std::optional{name}};
    Column column{std::vector<std::optional<Value>>(ids.size())};
    Cursor cursor{.after = after_};
    wire::Page page;
    while (!cursor.finished && cursor.after < ids.back()) {
      keep_lowest(column.integrity_time, fetch(call, cursor, range, select,
                                               std::numeric_limits<std::size_t>::max(), page));
      for (std::size_t row = 0; row < page.ids.size(); ++row) {
        const auto found = std::ranges::lower_bound(ids, page.ids[row]);
        if (found == ids.end() || *found != page.ids[row]) continue;  // Stored meanwhile.
        column.values[found - ids.begin()] = only_ids ? Value{*found} : page.values[row];
      }
    }
    return column;
  }

  void fetch_separate(Call& call) {
    std::vector<Column> columns(plan_.separate.size());
    call.at_once(columns.size(), paging_.requests(), [&](Call& part, std::size_t index) {
      columns[index] = fetch_column(part, plan_.separate[index]);
    });
    bool any_lacking = false;
    for (Column& column : columns) {
      keep_lowest(batch_.integrity_time, column.integrity_time);
      any_lacking |= !std::ranges::all_of(column.values, &std::optional<Value>::has_value);
      batch_.separate.push_back(std::move(column.values));
    }
    if (!any_lacking) return;
    // An object deleted since the page was fetched would seem to lack fields that it had.
    const Column ids = fetch_column(call, std::string{fields::object_id});
    keep_lowest(batch_.integrity_time, ids.integrity_time);
    for (const auto& id : ids.values) batch_.left_out.push_back(!id);
  }

  /// `name` is one of the plan's columns.
  std::optional<Value> value_at(std::size_t row, std::string_view name) const {
    const auto& [pieces, direct, separate] = plan_;
    if (const auto found = std::ranges::find(direct, name); found != direct.end()) {
      return batch_.page.values[row * direct.size() + (found - direct.begin())];
    }
    return batch_.separate.at(std::ranges::find(separate, name) - separate.begin())[row];
  }

  void leave_out_superseded(const Call& call) {
    const std::vector<ObjectId>& ids = batch_.page.ids;
    std::vector<ItemIndex::Claim> claims;
    for (std::size_t row = 0; row < ids.size(); ++row) {
      const auto link = [&](std::string_view name) {
        const std::optional<Value> value = value_at(row, name);
        return value ? from_link(&*value) : std::nullopt;
      };
      const ObjectId origin = link(fields::origin_id).value_or(ids[row]);
      claims.push_back({ids[row], link(fields::item).value_or(origin)});
      if (const auto created = value_at(row, fields::object_ctime)) {  // Unless it has just gone.
        claims.back().created = Timestamp{std::chrono::milliseconds{created->as<std::int64_t>()}};
      }
      if (const auto version = value_at(row, fields::version)) {
        claims.back().version = version->as<std::int64_t>();
      }
    }

    ItemIndex items{paging_.session, call, paging_.options.accept_partial};
    const std::vector<bool> current = items.are_current(claims, paging_.cutoff);
    batch_.left_out.resize(ids.size());
    for (std::size_t row = 0; row < ids.size(); ++row) {
      if (!current[row]) batch_.left_out[row] = true;
    }
    keep_lowest(batch_.integrity_time, items.integrity_time());
    batch_.shortfall = items.shortfall();
  }

  Paging& paging_;
  const query::Plan& plan_;
  const query::Piece& piece_;
  Batch& batch_;
  std::optional<ObjectId> after_;  // The batch's rows are behind it.
};

}  // namespace

std::size_t Paging::rows() const {
  const std::lock_guard lock{mutex_};
  return rows_.size();
}

std::size_t Paging::requests() const {
  const std::lock_guard lock{mutex_};
  return requests_.size();
}

void Paging::failed(std::size_t rows, std::size_t requests) {
  const std::lock_guard lock{mutex_};
  rows_.failed(rows);
  requests_.failed(requests);
}

void Paging::succeeded() {
  const std::lock_guard lock{mutex_};
  rows_.succeeded();
  requests_.succeeded();
}

void fetch_batch(Call& call, Paging& paging, const query::Piece& piece, std::size_t most_rows,
                 Batch& batch) {
  BatchFetch{paging, piece, batch}.run(call, most_rows);
}

}  // namespace st5800::detail::client
