#include "sdk/client/operations.hpp"
#include "sdk/model/schema_miss.hpp"

#include "sdk/wire/page_reader.hpp"
#include "sdk/wire/values.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace st5800::detail::client {
namespace {

/// More than any honest page takes: Base64 of three UTF-8 bytes for each character, and a cookie.
std::size_t most_reply_bytes(std::span<const std::string> select, const Schema& schema,
                             std::size_t rows) {
  std::size_t row = 128;
  for (const std::string& name : select) {
    const Field& field = schema.at(name);
    row += 2 * name.size() + (field.length == 0 ? 128 : 16 + 4 * field.length);
  }
  return rows * row + (std::size_t{1} << 20);
}

/// Checks the order of the rows. Drops those at or below `after`, and repeats, as a record that was
/// indexed twice gives.
void keep_new_rows(wire::Page& page, std::optional<ObjectId> after) {
  if (page.ids.empty()) return;
  if (after < page.ids.front() &&
      std::ranges::adjacent_find(page.ids, std::greater_equal{}) == page.ids.end()) {
    return;
  }
  if (!std::ranges::is_sorted(page.ids)) throw wire::Malformed{"its rows are not in OID order"};
  const std::size_t columns = page.values.size() / page.ids.size();
  const std::vector<ObjectId> ids = std::exchange(page.ids, {});
  const wire::ValueList values = std::exchange(page.values, {});
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (ids[row] <= after) continue;
    after = page.ids.emplace_back(ids[row]);
    for (std::size_t i = 0; i < columns; ++i) page.values.push_back(values[row * columns + i]);
  }
}

void restore_types(wire::Page& page, std::span<const std::string> select, const Schema& schema) {
  for (std::size_t column = 0; column < select.size(); ++column) {
    if (schema.at(select[column]).type != Type::object_id) continue;
    for (std::size_t at = column; at < page.values.size(); at += select.size()) {
      page.values.replace(at, wire::restore_type(page.values[at], Type::object_id));
    }
  }
}

Record read_with_schema(Call& call, std::string_view reply, const ObjectId& id) {
  try {
    return wire::read_record(reply, id, call.session().cached_schema().value_or(Schema{}));
  } catch (const SchemaMiss&) {
    call.fetch_schema();
  }
  try {
    return wire::read_record(reply, id, call.session().cached_schema().value());
  } catch (const SchemaMiss& miss) {
    throw wire::Malformed{miss.what()};
  }
}

RawRecord fetch_record_once(Call& call, const ObjectId& id) {
  RawRecord raw;
  const auto decode = [&](std::string_view reply) {
    raw.document = wire::metadata_document(reply);
    try {
      Record record = read_with_schema(call, reply, id);
      raw.system = record.system;
      raw.fields = std::move(record.fields);
    } catch (const wire::Malformed& error) {
      raw.system = wire::read_system_record(reply, id);
      raw.fault = error.what();
    }
  };
  call.send({.request = wire::retrieve_metadata_request(id), .cell = id.cell(), .decode = decode});
  return raw;
}

}  // namespace

Timestamp fetch_date(Call& call, std::optional<CellId> cell) {
  Timestamp date;
  call.send({.request = wire::date_request(), .cell = cell, .decode = [&](std::string_view data) {
               date = wire::read_date(data);
             }});
  return date;
}

SystemRecord fetch_system_record(Call& call, const ObjectId& id) {
  SystemRecord record;
  call.send(
      {.request = wire::retrieve_metadata_request(id),
       .cell = id.cell(),
       .decode = [&](std::string_view data) { record = wire::read_system_record(data, id); }});
  return record;
}

RawRecord fetch_record(Call& call, const ObjectId& id) {
  RawRecord first = fetch_record_once(call, id);
  if (first.fields) return first;
  RawRecord second = fetch_record_once(call, id);
  if (!second.fields && second.document != first.document) throw Failure::suspect(second.fault);
  return second;
}

IndexState check_indexed(Call& call, const ObjectId& id) {
  int state = 0;
  call.send({.request = wire::check_indexed_request(id),
             .cell = id.cell(),
             .reply_timeout = call.session().options.timeouts.commit,
             .decode = [&](std::string_view data) { state = wire::read_index_state(data); }});
  if (state == 0) return IndexState::not_indexed;
  return state < 0 ? IndexState::already_indexed : IndexState::indexed_now;
}

void delete_record(Call& call, const ObjectId& id) {
  call.send({.request = wire::delete_request(id),
             .cell = id.cell(),
             .reply_timeout = call.session().options.timeouts.commit});
}

void fetch_page(Call& call, const PageWanted& wanted, wire::Page& page) {
  const std::vector<std::string>& select = wanted.statement.select;
  const Schema schema = call.session().cached_schema().value();
  wire::PageReader reader{select, page};
  const auto finish = [&](std::string_view /*collected*/) {
    reader.finish();
    if (!page.ids.empty() &&
        (page.ids.front().cell() != wanted.cell || page.ids.back().cell() != wanted.cell)) {
      throw wire::Malformed{
          fmt::format("cell {} gave another cell's rows; check its address", wanted.cell)};
    }
    keep_new_rows(page, wanted.after);
    restore_types(page, select, schema);
  };
  call.send({.request = wire::page_request(wanted.statement, wanted.cookie, wanted.rows),
             .cell = wanted.cell,
             .reply_timeout = call.session().options.timeouts.query,
             .download = [&](std::string_view data) { reader.add(data); },
             .most_bytes = most_reply_bytes(select, schema, wanted.rows),
             .decode = finish});
}

void fetch_system_cache(Call& call, CellId cell, std::string_view command,
                        std::vector<ObjectId>& ids) {
  const wire::Statement statement{.where = std::string{command}, .parameters = {}, .select = {}};
  const std::size_t rows = call.session().options.max_page_size;
  std::set<std::string> cookies;
  std::set<ObjectId> seen;
  wire::Page page;
  do {
    const std::string cookie = page.cookie;
    call.retry([&] {
      call.send(
          {.request = wire::page_request(statement, cookie, rows, "system"),
           .cell = cell,
           .reply_timeout = call.session().options.timeouts.query,
           .decode = [&](std::string_view data) { page = wire::read_binary_page(data, {}); }});
    });
    // A page may open with the row that ended the one before.
    if (!seen.empty() && !page.ids.empty() && page.ids.front() == ids.back()) {
      page.ids.erase(page.ids.begin());
    }
    // The cookie of getChanges loses its time, so each further page starts at the cell's beginning.
    const bool repeats = std::ranges::any_of(page.ids, [&](auto& id) { return seen.contains(id); });
    const bool stuck = !cookies.insert(page.cookie).second || cookies.size() > seen.size() + 100;
    if (repeats || stuck) {
      call.fail(ErrorCode::protocol,
                fmt::format("the cell goes round in circles after the first page of this command; "
                            "ask for fewer than {} rows at a time, such as over a shorter period",
                            rows));
    }
    seen.insert(page.ids.begin(), page.ids.end());
    ids.insert(ids.end(), page.ids.begin(), page.ids.end());
  } while (!page.cookie.empty());
}

}  // namespace st5800::detail::client
