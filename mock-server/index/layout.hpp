#pragma once

#include <st5800/schema.hpp>

#include "sdk/support/sqlite.hpp"

#include <map>
#include <span>
#include <string>
#include <vector>

/// How fields and values are kept in SQLite, in tables whose names start with `index_`.
namespace st5800::mock {

namespace sqlite = detail::sqlite;

/// A field, with what a cell knows of it and does not tell its clients.
struct FieldSpec {
  Field field;
  std::string table;  ///< Empty for `system.object_id`, and for a field that is not queryable.
  /// It is the first column of an index. The mock indexes no other, which leaves the rows of one
  /// value in OID order.
  bool indexed = false;
};

/// SQL names are made of numbers, so that no name from a schema or a query reaches SQLite.
struct Column {
  Type type = Type::string;
  std::string name{};
  std::string table{};
  int position = 0;     ///< In its table, from 1. The key, `oid`, is column 0.
  std::string index{};  ///< Empty if it has none.
};

struct Layout {
  /// By field.
  std::map<std::string, Column, std::less<>> columns{};
  /// The names of each table's columns.
  std::map<std::string, std::vector<std::string>> tables{};
  std::string system_table{};  ///< It has a row for every record.
};

/// Creates the tables, columns and indexes that the database lacks. It writes nothing if there are
/// none. No field may have changed its type or table.
void create_layout(const sqlite::Database& database, std::span<const FieldSpec> specs);
Layout read_layout(const sqlite::Database& database, std::span<const FieldSpec> specs);

/// Dates, times and timestamps are kept as YYYYMMDD, seconds and milliseconds. Bytes are kept as
/// text, since the cell ignores trailing blanks in both. Only an ObjectId is a blob, so it equals
/// no Bytes.
void bind_value(sqlite::Statement& statement, int parameter, const Value& value);
Value read_value(const sqlite::Statement& statement, int column, Type type);

}  // namespace st5800::mock
