#include <st5800/client.hpp>

#include "sdk/client/operations.hpp"
#include "sdk/client/paging/feed.hpp"
#include "sdk/client/paging/fetcher.hpp"
#include "sdk/client/sorting/sorted_rows.hpp"
#include "sdk/client/transfer/transfer.hpp"

#include <set>

namespace st5800 {

using namespace detail::client;

namespace {

std::vector<CellStatus> statuses_of(const HiveView& view) {
  std::vector<CellStatus> cells;
  cells.reserve(view.cells.size());
  for (const HiveView::Cell& cell : view.cells) {
    cells.push_back({.id = cell.id,
                     .address = cell.route->url,
                     .used_capacity = cell.used_capacity,
                     .total_capacity = cell.total_capacity,
                     .nodes_seen = cell.route->pool.nodes_seen(),
                     .request_limit = cell.route->pool.limit(),
                     .own_address = cell.address});
  }
  return cells;
}

}  // namespace

Client::Client(std::string_view address, ClientOptions options)
    : session_{std::make_shared<Session>(address, std::move(options))} {}

Stored Client::store(Source source, Metadata metadata, const StoreOptions& options) const {
  const auto reader = take_stream(source.reader_, "Source");
  Call call{*session_, "store " + reader->name(), options.context};
  return detail::client::store(call, *reader, std::move(metadata), options);
}

Stored Client::store_metadata(const ObjectId& id, Metadata metadata,
                              const StoreOptions& options) const {
  Call call{*session_, "store metadata for " + to_string(id), options.context};
  call.check_record(id);
  return detail::client::store_metadata(call, id, std::move(metadata), options);
}

SystemRecord Client::retrieve(const ObjectId& id, Sink sink, const RetrieveOptions& options) const {
  Call call{*session_, "retrieve " + to_string(id), options.context};
  const auto writer = take_stream(sink.writer_, "Sink");
  return detail::client::retrieve(call, id, std::nullopt, *writer, options);
}

void Client::retrieve(const SystemRecord& record, Sink sink, const RetrieveOptions& options) const {
  Call call{*session_, "retrieve " + to_string(record.id), options.context};
  const auto writer = take_stream(sink.writer_, "Sink");
  detail::client::retrieve(call, record.id, record, *writer, options);
}

Record Client::retrieve_metadata(const ObjectId& id, const Context& context) const {
  RawRecord record = retrieve_raw_metadata(id, context);
  if (record.fields) return {record.system, std::move(*record.fields)};
  throw Error{ErrorCode::protocol,
              fmt::format("cannot read the metadata of {}: {}. A 1.0 client may have written it "
                          "unescaped; the object's data can still be retrieved, and an export "
                          "keeps the record's bytes",
                          to_string(id), record.fault)};
}

RawRecord Client::retrieve_raw_metadata(const ObjectId& id, const Context& context) const {
  Call call{*session_, "retrieve the metadata of " + to_string(id), context};
  call.check_record(id);
  RawRecord record;
  call.retry([&] { record = fetch_record(call, id); });
  return record;
}

void Client::remove(const ObjectId& id, const Context& context) const {
  Call call{*session_, "delete " + to_string(id), context};
  call.check_record(id);
  bool maybe_deleted = false;
  const auto attempt = [&] {
    try {
      delete_record(call, id);
    } catch (const Failure& failure) {
      if (failure.code == ErrorCode::not_found && maybe_deleted) return;
      maybe_deleted |= failure.maybe_done;
      throw;
    }
  };
  call.retry(attempt, [&](Failure& last) {
    if (maybe_deleted) last.note += "; it may have been deleted all the same";
  });
}

IndexState Client::check_indexed(const ObjectId& id, const Context& context) const {
  Call call{*session_, "index " + to_string(id), context};
  call.check_record(id);
  IndexState state{};
  call.retry([&] { state = detail::client::check_indexed(call, id); });
  return state;
}

Results Client::query(const Query& query, const QueryOptions& options) const {
  if (options.sort.field.empty())
    return Results{std::make_unique<Fetcher>(session_, query, options)};
  return Results{std::make_unique<SortedRows>(session_, query, options)};
}

Results Client::changes(const Query& query, const ChangeOptions& options) const {
  return Results{std::make_unique<Feed>(session_, query, options)};
}

std::vector<Value> Client::distinct(std::string_view name, const Query& query,
                                    const Context& context) const {
  // The cell's own /get-values takes no parameters, and does not say if its index is complete.
  std::set<Value> values;
  for (const Row& row : this->query(query.require({std::string{name}}), {.context = context})) {
    values.insert(row.at(name));
  }
  return {values.begin(), values.end()};
}

std::vector<ObjectId> Client::query_system_cache(std::string_view command,
                                                 const Context& context) const {
  Call call{*session_, "query the system cache", context};
  call.schema();
  Hive& hive = session_->hive;
  if (!hive.missing().empty()) call.retry([&] { call.fetch_descriptor(); });
  std::vector<ObjectId> ids;
  std::set<CellId> asked;
  while (const auto cell = hive.first_except(asked)) {
    fetch_system_cache(call, *cell, command, ids);
    asked.insert(*cell);
  }
  const std::set<CellId> missing = hive.known_except(asked);
  if (missing.empty()) return ids;
  call.fail(ErrorCode::incomplete, describe_missing(missing), {.remedies = {Remedy::gone_cells}});
}

Budget Client::budget(const Query& query, const Context& context) const {
  return Call{*session_, "cost the query", context}.with_schema([&](const Schema& schema) {
    return st5800::budget(query, schema, session_->options.byte_limit);
  });
}

Schema Client::schema(const Context& context) const {
  Call call{*session_, "fetch the schema", context};
  Schema schema;
  call.retry([&] { schema = call.fetch_schema(); });
  return schema;
}

Timestamp Client::date(const Context& context) const {
  Call call{*session_, "read the cell's clock", context};
  Timestamp date;
  call.retry([&] { date = fetch_date(call, std::nullopt); });
  return date;
}

std::vector<CellStatus> Client::cells(const Context& context) const {
  Call call{*session_, "list the hive's cells", context};
  call.retry([&] { call.fetch_descriptor(); });
  return statuses_of(*session_->hive.view());
}

HiveStatus Client::last_known(const Context& context) const {
  // The next call is likely to need the schema, and its reply names the cells too.
  if (session_->hive.view()->cells.empty())
    Call{*session_, "list the hive's cells", context}.schema();
  // In this order, so that a cell which another thread finds meanwhile is not missed.
  std::set<CellId> missing = session_->hive.known();
  const auto view = session_->hive.view();
  for (const HiveView::Cell& cell : view->cells) missing.erase(cell.id);
  return {session_->cached_schema(), statuses_of(*view), std::move(missing)};
}

std::set<CellId> Client::missing_cells(const Context& context) const {
  Call call{*session_, "list the hive's cells", context};
  call.retry([&] { call.fetch_descriptor(); });
  return session_->hive.missing();
}

void Client::expect_cells(const std::set<CellId>& cells) const { session_->hive.expect(cells); }

Counters Client::counters() const {
  return {.attempts = session_->attempts,
          .retries = session_->retries,
          .bytes_sent = session_->bytes_sent,
          .bytes_received = session_->bytes_received,
          .time_queued = std::chrono::nanoseconds{session_->nanoseconds_queued}};
}

}  // namespace st5800
