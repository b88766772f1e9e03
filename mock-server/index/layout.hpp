#pragma once

#include <st5800/schema.hpp>

#include "mock-server/index/session.hpp"

#include <map>
#include <span>
#include <string>
#include <vector>

/// How an index keeps fields in tables, whose names all start with a prefix.
namespace st5800::mock {

/// A field, with what a cell knows of it and does not tell its clients.
struct FieldSpec {
  Field field;
  std::string table;  ///< Empty for `system.object_id`, and for a field that is not queryable.
  /// It is the first column of an index. The mock indexes no other, which leaves the rows of one
  /// value in OID order.
  bool indexed = false;

  /// The table of a field that no schema file has placed yet. It can still move to another.
  static std::string provisional_table(std::string_view field) { return '?' + std::string{field}; }
  bool is_provisional() const { return table == provisional_table(field.name); }
};

/// SQL names are made of numbers, so that no name from a schema or a query reaches the database.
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
/// none. No field may have changed its type, and only a provisional one its table.
void create_layout(SqlSession& session, std::string_view prefix, std::span<const FieldSpec> specs);
Layout read_layout(SqlSession& session, std::string_view prefix, std::span<const FieldSpec> specs);

}  // namespace st5800::mock
