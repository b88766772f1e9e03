#include "mock-server/index/index.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "mock-server/index/layout.hpp"
#include "mock-server/index/reader.hpp"
#include "mock-server/index/scan.hpp"
#include "sdk/query/binder.hpp"
#include "sdk/query/plan.hpp"

namespace st5800::mock {
namespace {

using detail::sqlite::Database;
using detail::sqlite::Statement;

constexpr std::size_t row_memory = 1024;

std::span<const std::uint8_t> key(const ObjectId& id) { return id.bytes(); }

Metadata system_fields(const SystemRecord& record) {
  Metadata metadata;
  metadata.emplace(fields::object_size, record.size);
  metadata.emplace(fields::object_hash, Bytes{record.sha1.begin(), record.sha1.end()});
  metadata.emplace(fields::object_hash_alg, "sha1");
  metadata.emplace(fields::object_ctime, record.created.time_since_epoch().count());
  metadata.emplace(fields::object_layout_map, record.id.layout_map());
  return metadata;
}

void check_limits(const detail::wire::Statement& statement, std::size_t budget,
                  std::size_t byte_limit) {
  if (budget > byte_limit) {
    throw database_failure(statement, index::Hadb::too_large, "Record too large", budget);
  }
  if (statement.where.size() > detail::query::max_text_bytes) {
    throw database_failure(statement, index::Hadb::too_large, "Statement too long", budget);
  }
}

void read_page(Statement& rows, const std::vector<const Field*>& select,
               const SearchOptions& options, Matches& page) {
  std::size_t row_bytes = row_memory;
  for (const Field* field : select) row_bytes += field->max_bytes();
  const int width = static_cast<int>(select.size());
  for (std::size_t count = 1; rows.step(); ++count) {
    if (count > options.query_memory / row_bytes) {
      throw QueryFailure{500, "com.sun.honeycomb.common.InternalException", page.budget};
    }
    // Only with quirks does a row that lacks a selected field get this far.
    int column = 1;
    while (column <= width && !rows.is_null(column)) ++column;
    if (column <= width) continue;

    const ObjectId& id = page.ids.emplace_back(ObjectId::from_bytes(rows.blob(0)).value());
    for (column = 1; column <= width; ++column) {
      const Field& field = *select[column - 1];
      page.values.push_back(
          field.name == fields::object_id ? id : index::read_value(rows, column, field.type));
    }
  }
  page.full = !page.ids.empty() && page.ids.size() == options.max_rows;
}

}  // namespace

struct Index::Impl {
  const Database& database;
  CellId cell;
  index::Layout layout;
  /// By table, prepared when first needed.
  std::map<std::string, Statement> inserts{};
  std::map<std::string, Statement> deletes{};

  Statement& insert(const std::string& table) {
    if (const auto found = inserts.find(table); found != inserts.end()) return found->second;
    const std::vector<std::string>& columns = layout.tables.at(table);
    const std::string sql =
        fmt::format("INSERT OR IGNORE INTO {} (oid, {}) VALUES (?, {})", table,
                    fmt::join(columns, ", "), fmt::join(std::vector(columns.size(), '?'), ", "));
    return inserts.emplace(table, database.prepare(sql)).first->second;
  }

  /// Binds a value in the insert for its table, which is added to `rows` if it is not there yet.
  void put(const std::string& name, const Value& value, std::vector<Statement*>& rows) {
    const auto column = layout.columns.find(name);
    const auto* const real = value.get_if<double>();
    if (column == layout.columns.end() || (real != nullptr && std::isnan(*real))) return;
    Statement& row = insert(column->second.table);
    if (std::ranges::find(rows, &row) == rows.end()) {
      row.reset();
      sqlite3_clear_bindings(row.handle());
      rows.push_back(&row);
    }
    const int place = column->second.place + 1;
    if (const auto* const id = value.get_if<ObjectId>()) {
      index::bind_value(row, place, Bytes{id->bytes().begin(), id->bytes().end()});
    } else {
      index::bind_value(row, place, value);
    }
  }
};

Index::Index(const Database& database, const SchemaDesign& design, CellId cell)
    : impl_{std::make_unique<Impl>(Impl{database, cell, index::lay_out(database, design)})} {
  index::register_functions(database);
}

Index::~Index() = default;

void Index::extend(const SchemaDesign& design) {
  impl_->inserts.clear();
  impl_->deletes.clear();
  impl_->layout = index::lay_out(impl_->database, design);
}

void Index::add(const SystemRecord& record, const Metadata& metadata) {
  std::vector<Statement*> rows;
  for (const auto& [name, value] : system_fields(record)) impl_->put(name, value, rows);
  for (const auto& [name, value] : metadata) {
    if (!fields::is_system(name)) impl_->put(name, value, rows);
  }
  for (Statement* row : rows) {
    row->bind(1, key(record.id));
    row->step();
  }
}

void Index::remove(const ObjectId& id) {
  for (const auto& [table, columns] : impl_->layout.tables) {
    if (!impl_->deletes.contains(table)) {
      impl_->deletes.emplace(table,
                             impl_->database.prepare("DELETE FROM " + table + " WHERE oid = ?"));
    }
    impl_->deletes.at(table).with(key(id)).step();
  }
}

bool Index::contains(const ObjectId& id) {
  const std::string sql = "SELECT 1 FROM " + impl_->layout.system_table + " WHERE oid = ?";
  return impl_->database.prepare(sql).with(key(id)).step();
}

Matches Index::search(const detail::wire::Statement& statement, const SearchOptions& options) {
  const Schema& schema = impl_->layout.schema;
  const detail::query::NodePtr condition = index::read_condition(statement, schema, impl_->cell);
  Matches page;
  page.budget =
      detail::query::cost(*condition) + (options.after ? detail::query::object_id_cost : 0);
  if (options.byte_limit) check_limits(statement, page.budget, *options.byte_limit);

  std::vector<const Field*> select;
  select.reserve(statement.select.size());
  for (const std::string& name : statement.select) select.push_back(&schema.at(name));
  const Database& database = impl_->database;
  try {
    Statement rows =
        plan_scan(database, impl_->layout, condition, statement.select, options).prepare(database);
    read_page(rows, select, options, page);
  } catch (const Error&) {
    // This code means a fault in the query, such as an overflow, and not in the database.
    if (sqlite3_errcode(database.handle()) != SQLITE_ERROR) throw;
    throw database_failure(statement, index::Hadb::evaluation, sqlite3_errmsg(database.handle()),
                           page.budget);
  }
  return page;
}

}  // namespace st5800::mock
