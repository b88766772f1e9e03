#include "sdk/client/transfer/duplicates.hpp"

#include "sdk/client/operations.hpp"

namespace st5800::detail::client {
namespace {

/// It asks for ids only and then reads each record, since a live cell may fail a query that joins
/// tables, and only the record shows every field exactly.
void find(Call& call, CellId cell, const wire::Statement& statement, Duplicates& found) {
  constexpr std::size_t page_rows = 100;
  std::string cookie;
  do {
    wire::Page page;
    fetch_page(call, {cell, statement, cookie, page_rows}, page);
    if (!page.cookie.empty() && (page.cookie == cookie || page.ids.empty())) {
      throw Failure::suspect("its cookie leads nowhere");
    }
    cookie = std::move(page.cookie);
    found.complete &= page.integrity_time > 0;
    for (const ObjectId& id : page.ids) {
      try {
        RawRecord record = fetch_record(call, id);
        // This library writes no record that it cannot read.
        if (record.fields) found.records.push_back({record.system, std::move(*record.fields)});
      } catch (const Failure& failure) {
        if (failure.code != ErrorCode::not_found) throw;
      }
    }
  } while (!cookie.empty());
}

}  // namespace

void find_by_store_id(Call& call, CellId cell, const Value& store_id, Duplicates& found) {
  find(call, cell, {fmt::format("{} = ?", fields::store_id), {store_id}, {}}, found);
}

void find_by_data(Call& call, CellId cell, const SystemRecord& data,
                  std::optional<Clock::TimePoint> since, Duplicates& found) {
  wire::Statement statement{
      fmt::format("{} = ? AND {} = ?", fields::object_size, fields::object_hash),
      {Value{data.size}, Value{Bytes{data.sha1.begin(), data.sha1.end()}}},
      {}};
  if (since) {
    // Creation times are by the cell's clock, whose nodes may differ a little.
    constexpr std::chrono::seconds margin{2};
    const Timestamp now = fetch_date(call, cell);
    const auto ago = call.session().options.clock->now() - *since + margin;
    statement.where += fmt::format(" AND {} >= ?", fields::object_ctime);
    statement.parameters.emplace_back(
        std::chrono::floor<std::chrono::milliseconds>(now - ago).time_since_epoch().count());
  }
  find(call, cell, statement, found);
}

}  // namespace st5800::detail::client
