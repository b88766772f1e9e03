#include "mock-server/index/layout.hpp"

#include <st5800/record.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace st5800::mock {
namespace {

/// A row of `PREFIX_columns`. A column is named after its id, and a table after its first column.
struct Placement {
  std::int64_t id;
  std::string field;
  std::string owner;
};

/// In order of id.
std::vector<Placement> placements(SqlSession& session, std::string_view prefix) {
  std::vector<Placement> all;
  session.run(
      fmt::format("SELECT id, field, owner FROM {}_columns ORDER BY id", prefix), {},
      [&](const SqlRow& row) {
        all.push_back({row.integer(0), std::string{row.bytes(1)}, std::string{row.bytes(2)}});
      });
  return all;
}

void place_column(SqlSession& session, std::string_view prefix, const FieldSpec& spec,
                  std::vector<Placement>& all) {
  const auto old = std::ranges::find(all, spec.field.name, &Placement::field);
  if (spec.table.empty() || (old != all.end() && old->owner == spec.table)) return;

  const std::int64_t id = all.empty() ? 1 : all.back().id + 1;
  const auto first = std::ranges::find(all, spec.table, &Placement::owner);
  const std::string table = fmt::format("{}_t{}", prefix, first == all.end() ? id : first->id);
  if (first == all.end()) session.run(session.dialect().create_table(table));
  session.run(fmt::format("ALTER TABLE {} ADD COLUMN c{} {}", table, id,
                          session.dialect().column_type(spec.field.type)));
  if (old != all.end()) {  // It has had a table to itself.
    session.run(
        fmt::format("INSERT INTO {0} (oid, c{1}) SELECT oid, c{3} FROM {2}_t{3} WHERE TRUE "
                    "ON CONFLICT (oid) DO UPDATE SET c{1} = excluded.c{1}",
                    table, id, prefix, old->id));
    session.run(fmt::format("DROP TABLE {}_t{}", prefix, old->id));
    session.run(fmt::format("DELETE FROM {}_columns WHERE id = $1", prefix), {old->id});
    all.erase(old);
  }
  session.run(fmt::format("INSERT INTO {}_columns VALUES ($1, $2, $3, $4)", prefix),
              {id, spec.field.name, to_string(spec.field.type), spec.table});
  all.push_back({id, spec.field.name, spec.table});
}

}  // namespace

void create_layout(SqlSession& session, std::string_view prefix, std::span<const FieldSpec> specs) {
  const Dialect& dialect = session.dialect();
  session.run(fmt::format(
      "CREATE TABLE IF NOT EXISTS {0}_columns (id BIGINT PRIMARY KEY, field {1} NOT NULL UNIQUE, "
      "type {1} NOT NULL, owner {1} NOT NULL)",
      prefix, dialect.column_type(Type::string)));
  std::vector<Placement> all = placements(session, prefix);
  for (const FieldSpec& spec : specs) place_column(session, prefix, spec, all);
  for (const auto& [field, column] : read_layout(session, prefix, specs).columns) {
    if (column.index.empty()) continue;
    session.run(fmt::format("CREATE INDEX IF NOT EXISTS {} ON {} ({})", column.index, column.table,
                            dialect.index_key(column.name, column.type)));
  }
}

Layout read_layout(SqlSession& session, std::string_view prefix, std::span<const FieldSpec> specs) {
  Layout layout;
  std::map<std::string, std::int64_t> firsts;
  for (const auto& [id, field, owner] : placements(session, prefix)) {
    Column column{.name = fmt::format("c{}", id),
                  .table = fmt::format("{}_t{}", prefix, firsts.emplace(owner, id).first->second)};
    std::vector<std::string>& neighbours = layout.tables[column.table];
    neighbours.push_back(column.name);
    column.position = static_cast<int>(neighbours.size());
    layout.columns.emplace(field, std::move(column));
  }
  for (const FieldSpec& spec : specs) {
    if (spec.table.empty()) continue;
    Column& column = layout.columns.at(spec.field.name);
    column.type = spec.field.type;
    if (spec.indexed) column.index = fmt::format("{}_{}", prefix, column.name);
  }
  layout.system_table = layout.columns.find(fields::object_size)->second.table;
  return layout;
}

}  // namespace st5800::mock
