#include "mock-server/index/index.hpp"

#include "mock-server/index/sql.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace st5800::mock {
namespace {

Metadata system_fields(const SystemRecord& record) {
  Metadata metadata;
  metadata.emplace(fields::object_size, record.size);
  metadata.emplace(fields::object_hash, Bytes{record.sha1.begin(), record.sha1.end()});
  metadata.emplace(fields::object_hash_alg, "sha1");
  metadata.emplace(fields::object_ctime, record.created.time_since_epoch().count());
  metadata.emplace(fields::object_layout_map, record.id.layout_map());
  return metadata;
}

/// `select` has null for the OID.
Matches read_matches(sqlite::Statement rows, const std::vector<const Column*>& select) {
  Matches matches;
  const int width = static_cast<int>(select.size());
  for (; rows.step(); ++matches.counted) {
    // Only with quirks does a row that lacks a selected field get this far.
    int i = 1;
    while (i <= width && !rows.is_null(i)) ++i;
    if (i <= width) continue;

    const ObjectId& id = matches.ids.emplace_back(ObjectId::from_bytes(rows.blob(0)).value());
    for (i = 1; i <= width; ++i) {
      const Column* const column = select[i - 1];
      matches.values.push_back(column == nullptr ? id : read_value(rows, i, column->type));
    }
  }
  return matches;
}

}  // namespace

Index::Index(const sqlite::Database& database, std::span<const FieldSpec> specs)
    : database_{database}, layout_{read_layout(database, specs)} {
  register_functions(database);
  for (const auto& [table, columns] : layout_.tables) {
    const std::string insert =
        fmt::format("INSERT OR IGNORE INTO {} (oid, {}) VALUES (?, {})", table,
                    fmt::join(columns, ", "), fmt::join(std::vector(columns.size(), '?'), ", "));
    const std::string remove = fmt::format("DELETE FROM {} WHERE oid = ?", table);
    tables_.emplace(table, Statements{database.prepare(insert), database.prepare(remove)});
  }
}

void Index::add(const SystemRecord& record, const Metadata& metadata) {
  std::vector<sqlite::Statement*> rows;  // One for each table that gets a value.
  const auto put = [&](const std::string& name, const Value& value) {
    const auto column = layout_.columns.find(name);
    const auto* const real = value.get_if<double>();
    if (column == layout_.columns.end() || (real != nullptr && std::isnan(*real))) return;
    sqlite::Statement& row = tables_.at(column->second.table).insert;
    if (std::ranges::find(rows, &row) == rows.end()) {
      row.reset();
      sqlite3_clear_bindings(row.handle());
      row.bind(1, record.id.bytes());
      rows.push_back(&row);
    }
    bind_value(row, column->second.position + 1, value);
  };
  for (const auto& [name, value] : system_fields(record)) put(name, value);
  for (const auto& [name, value] : metadata) {
    if (!fields::is_system(name)) put(name, value);
  }
  for (sqlite::Statement* row : rows) row->step();
}

void Index::remove(const ObjectId& id) {
  for (auto& [table, statements] : tables_) statements.remove.with(id.bytes()).step();
}

Matches Index::search(const Search& search) const {
  std::vector<const Column*> select(search.select.size());
  std::ranges::transform(search.select, select.begin(), [&](const std::string& name) {
    return name == fields::object_id ? nullptr : &layout_.columns.at(name);
  });
  try {
    return read_matches(plan_scan(database_, layout_, search), select);
  } catch (const Error&) {
    // This code means a fault in the query, and not in the database.
    if (sqlite3_errcode(database_.handle()) != SQLITE_ERROR) throw;
    throw Error{ErrorCode::rejected, sqlite3_errmsg(database_.handle())};
  }
}

}  // namespace st5800::mock
