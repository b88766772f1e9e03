#pragma once

#include <st5800/schema_design.hpp>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "sdk/support/sqlite.hpp"

/// How fields and values are kept in SQLite.
namespace st5800::mock::index {

/// SQL names are made of numbers, so that no name from a schema or a query reaches SQLite.
struct Column {
  Type type = Type::string;
  std::string name{};
  std::string table{};
  int place = 0;        ///< In its table, from 1. The key, `oid`, is column 0.
  std::string index{};  ///< Empty if it has none.
};

struct Layout {
  Schema schema;
  /// Of every queryable field but `system.object_id`.
  std::map<std::string, Column, std::less<>> columns{};
  /// The columns of every table in the database, also of those that the design has lost.
  std::map<std::string, std::vector<std::string>> tables{};
  std::string system_table{};  ///< It has a row for every record.
};

/// Creates whatever the database lacks for `design`. See Index::extend().
Layout lay_out(const detail::sqlite::Database& database, const SchemaDesign& design);

/// Dates, times and timestamps are kept as YYYYMMDD, seconds and milliseconds. Bytes are kept as
/// text, since the cell ignores trailing blanks in both. Only an ObjectId is a blob, so it equals
/// no Bytes.
void bind_value(detail::sqlite::Statement& statement, int place, const Value& value);
Value read_value(const detail::sqlite::Statement& statement, int column, Type type);

}  // namespace st5800::mock::index
