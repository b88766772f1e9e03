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
void add_match(const SqlRow& row, const std::vector<const Column*>& select, Matches& matches) {
  ++matches.counted;
  const int width = static_cast<int>(select.size());
  // Only with quirks does a row that lacks a selected field get this far.
  for (int i = 1; i <= width; ++i) {
    if (row.is_null(i)) return;
  }
  const ObjectId& id = matches.ids.emplace_back(row.id(0));
  for (int i = 1; i <= width; ++i) {
    const Column* const column = select[i - 1];
    matches.values.push_back(column == nullptr ? id : row.value(i, column->type));
  }
}

}  // namespace

Index::Index(SqlSession& session, std::string_view prefix, std::span<const FieldSpec> specs)
    : layout_{read_layout(session, prefix, specs)} {
  for (const auto& [table, columns] : layout_.tables) {
    std::string marks = "$1";
    for (std::size_t i = 0; i < columns.size(); ++i) marks += fmt::format(", ${}", i + 2);
    inserts_[table] = fmt::format("INSERT INTO {} (oid, {}) VALUES ({}) ON CONFLICT DO NOTHING",
                                  table, fmt::join(columns, ", "), marks);
  }
}

void Index::add(SqlSession& session, const SystemRecord& record, const Metadata& metadata) const {
  std::map<std::string, Parameters> rows;  // One for each table that gets a value.
  const auto put = [&](const std::string& name, const Value& value) {
    const auto column = layout_.columns.find(name);
    const auto* const real = value.get_if<double>();
    if (column == layout_.columns.end() || (real != nullptr && std::isnan(*real))) return;
    Parameters& row = rows[column->second.table];
    row.resize(1 + layout_.tables.at(column->second.table).size());
    row[0] = record.id;
    row[column->second.position] = value;
  };
  for (const auto& [name, value] : system_fields(record)) put(name, value);
  for (const auto& [name, value] : metadata) {
    if (!fields::is_system(name)) put(name, value);
  }
  for (const auto& [table, row] : rows) session.run(inserts_.at(table), row);
}

void Index::remove(SqlSession& session, const ObjectId& id) const {
  for (const auto& [table, columns] : layout_.tables) {
    session.run(fmt::format("DELETE FROM {} WHERE oid = $1", table), {id});
  }
}

Matches Index::search(SqlSession& session, const Search& search, Timestamp now) const {
  std::vector<const Column*> select(search.select.size());
  std::ranges::transform(search.select, select.begin(), [&](const std::string& name) {
    return name == fields::object_id ? nullptr : &layout_.columns.at(name);
  });
  Matches matches;
  plan_scan(session, layout_, search, now).evaluate([&](const SqlRow& row) {
    add_match(row, select, matches);
  });
  return matches;
}

}  // namespace st5800::mock
