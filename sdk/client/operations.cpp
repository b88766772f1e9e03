#include "sdk/client/operations.hpp"

#include "sdk/wire/values.hpp"

#include <algorithm>

namespace st5800::client {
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

/// Also drops a row that repeats the one before, as a record that was indexed twice gives.
void check_order(wire::Page& page, std::size_t columns) {
  std::size_t kept = 0;
  for (std::size_t row = 0; row < page.ids.size(); ++row) {
    if (kept != 0) {
      const auto order = page.ids[row] <=> page.ids[kept - 1];
      if (std::is_lt(order)) throw wire::Malformed{"its rows are not in OID order"};
      if (std::is_eq(order)) continue;
    }
    if (kept != row) {
      page.ids[kept] = page.ids[row];
      std::move(page.values.data() + row * columns, page.values.data() + (row + 1) * columns,
                page.values.data() + kept * columns);
    }
    ++kept;
  }
  page.ids.resize(kept);
  page.values.erase(page.values.begin() + static_cast<std::ptrdiff_t>(kept * columns),
                    page.values.end());
}

void restore_types(wire::Page& page, std::span<const std::string> select, const Schema& schema) {
  for (std::size_t column = 0; column < select.size(); ++column) {
    if (schema.at(select[column]).type != Type::object_id) continue;
    for (std::size_t at = column; at < page.values.size(); at += select.size()) {
      page.values[at] = wire::restore_type(std::move(page.values[at]), Type::object_id);
    }
  }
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

Record fetch_record(Call& call, const ObjectId& id) {
  Record record;
  const auto decode = [&](std::string_view data) {
    for (const bool fresh : {false, true}) {
      const auto schema = fresh ? call.fetch_schema() : call.session().cached_schema();
      try {
        record = wire::read_record(data, id, schema.value_or(Schema{}));
        return;
      } catch (const model::SchemaMiss& miss) {
        if (fresh) throw wire::Malformed{miss.what()};
      }
    }
  };
  call.send({.request = wire::retrieve_metadata_request(id), .cell = id.cell(), .decode = decode});
  return record;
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

wire::Page fetch_page(Call& call, CellId cell, const wire::Statement& statement,
                      std::string_view cookie, std::size_t rows) {
  const Schema schema = call.session().cached_schema().value();
  wire::Page page;
  call.send({.request = wire::page_request(statement, cookie, rows),
             .cell = cell,
             .reply_timeout = call.session().options.timeouts.query,
             .most_bytes = most_reply_bytes(statement.select, schema, rows),
             .buffer = &call.page_buffer(),
             .decode = [&](std::string_view data) {
               page = wire::read_binary_page(data, statement.select);
               check_order(page, statement.select.size());
               if (!page.ids.empty() &&
                   (page.ids.front().cell() != cell || page.ids.back().cell() != cell)) {
                 throw wire::Malformed{
                     fmt::format("cell {} gave another cell's rows; check its address", cell)};
               }
               restore_types(page, statement.select, schema);
             }});
  return page;
}

void fetch_system_cache(Call& call, CellId cell, std::string_view command,
                        std::vector<ObjectId>& ids) {
  const wire::Statement statement{.where = std::string{command}, .parameters = {}, .select = {}};
  const std::size_t rows = call.session().options.max_page_size;
  wire::Page page;
  do {
    const std::string cookie = page.cookie;
    call.retry([&] {
      call.send(
          {.request = wire::page_request(statement, cookie, rows, "system"),
           .cell = cell,
           .reply_timeout = call.session().options.timeouts.query,
           .decode = [&](std::string_view data) { page = wire::read_binary_page(data, {}); }});
      if (!cookie.empty() && page.cookie == cookie) throw Failure::suspect("its cookie is stuck");
    });
    ids.insert(ids.end(), page.ids.begin(), page.ids.end());
  } while (!page.cookie.empty());
}

}  // namespace st5800::client
