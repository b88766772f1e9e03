#include "mock-server/index/layout.hpp"

#include <st5800/record.hpp>

#include <chrono>
#include <type_traits>

#include "sdk/support/bytes.hpp"
#include "sdk/support/errors.hpp"

namespace st5800::mock::index {
namespace {

using detail::sqlite::Database;
using detail::sqlite::Statement;

// A table is named after the first column that it was given.
constexpr std::string_view catalogue =
    "SELECT field, type, owner, 'c' || id, 'index_t' || min(id) OVER (PARTITION BY owner) "
    "FROM index_columns ORDER BY id";

// Not a count of days, which would lose the leap days that only the cell's Julian calendar has.
int date_number(Date date) {
  return int{date.year()} * 10'000 +
         static_cast<int>(unsigned{date.month()} * 100 + unsigned{date.day()});
}
Date date_from_number(int number) {
  return std::chrono::year{number / 10'000} / (number / 100 % 100) / (number % 100);
}

void add_column(const Database& database, const Field& field, const std::string& owner) {
  database.prepare("INSERT INTO index_columns (field, type, owner) VALUES (?, ?, ?)")
      .with(field.name, to_string(field.type), owner)
      .step();
  Statement ids = database.prepare("SELECT min(id), max(id) FROM index_columns WHERE owner = ?");
  ids.with(owner).step();
  const std::int64_t first = ids.integer(0);
  const std::int64_t id = ids.integer(1);
  ids.reset();
  // With no declared type SQLite converts nothing, so -0.0 and the text "10" stay as they are.
  const std::string column = fmt::format("c{} COLLATE RTRIM", id);
  database.execute(
      first == id ? fmt::format("CREATE TABLE index_t{} (oid BLOB PRIMARY KEY, {}) WITHOUT ROWID",
                                id, column)
                  : fmt::format("ALTER TABLE index_t{} ADD COLUMN {}", first, column));
}

/// The fields of `design` that the database lacks, with their tables.
std::vector<std::pair<const Field*, std::string>> missing_fields(const Database& database,
                                                                 const SchemaDesign& design) {
  std::vector<std::pair<const Field*, std::string>> missing;
  Statement known = database.prepare("SELECT type, owner FROM index_columns WHERE field = ?");
  for (const Table& table : design.tables()) {
    for (const std::string& name : table.columns) {
      const Field& field = design.schema().at(name);
      if (!known.with(name).step()) {
        missing.emplace_back(&field, table.name);
      } else if (known.text(0) != to_string(field.type) || known.text(1) != table.name) {
        detail::refuse(
            "the stored index has {} as a {} in table {}, and the schema makes it a {} in "
            "table {}; a schema can only grow, so restore it or use a new data directory",
            name, known.text(0), known.text(1), to_string(field.type), table.name);
      }
    }
  }
  return missing;
}

}  // namespace

Layout lay_out(const Database& database, const SchemaDesign& design) {
  database.execute(
      "CREATE TABLE IF NOT EXISTS index_columns "
      "(id INTEGER PRIMARY KEY, field TEXT NOT NULL UNIQUE, type TEXT NOT NULL, owner TEXT NOT "
      "NULL)");
  for (const auto& [field, owner] : missing_fields(database, design)) {
    add_column(database, *field, owner);
  }

  Layout layout{.schema = design.schema()};
  for (Statement rows = database.prepare(catalogue); rows.step();) {
    Column column{.name = std::string{rows.text(3)}, .table = std::string{rows.text(4)}};
    std::vector<std::string>& neighbours = layout.tables[column.table];
    neighbours.push_back(column.name);
    column.place = static_cast<int>(neighbours.size());
    const Field* const field = layout.schema.find(rows.text(0));
    if (field == nullptr || !field->queryable) continue;
    column.type = field->type;
    layout.columns.emplace(field->name, std::move(column));
  }
  layout.system_table = layout.columns.find(fields::object_size)->second.table;

  // Only the first column is indexed, which leaves the rows of one value in OID order.
  for (const st5800::Index& wanted : design.indexes()) {
    if (wanted.columns.empty()) continue;
    Column& column = layout.columns.at(wanted.columns.front());
    column.index = "index_" + column.name;
    database.execute(fmt::format("CREATE INDEX IF NOT EXISTS {} ON {} ({})", column.index,
                                 column.table, column.name));
  }
  return layout;
}

void bind_value(Statement& statement, int place, const Value& value) {
  std::visit(
      [&]<typename T>(const T& held) {
        if constexpr (std::is_same_v<T, Bytes>) {
          statement.bind(place, detail::as_chars(held));
        } else if constexpr (std::is_same_v<T, ObjectId>) {
          statement.bind(place, std::span<const std::uint8_t>{held.bytes()});
        } else if constexpr (std::is_same_v<T, Date>) {
          statement.bind(place, date_number(held));
        } else if constexpr (std::is_same_v<T, TimeOfDay>) {
          statement.bind(place, held.count());
        } else if constexpr (std::is_same_v<T, Timestamp>) {
          statement.bind(place, held.time_since_epoch().count());
        } else {
          statement.bind(place, held);
        }
      },
      value.variant());
}

Value read_value(const Statement& statement, int column, Type type) {
  switch (type) {
    case Type::integer:
      return statement.integer(column);
    case Type::real:
      return statement.real(column);
    case Type::date:
      return date_from_number(static_cast<int>(statement.integer(column)));
    case Type::time:
      return TimeOfDay{statement.integer(column)};
    case Type::timestamp:
      return Timestamp{std::chrono::milliseconds{statement.integer(column)}};
    case Type::binary:
    case Type::object_id: {
      const auto bytes = statement.blob(column);
      return Bytes{bytes.begin(), bytes.end()};
    }
    case Type::string:
    case Type::latin1:
      break;
  }
  // A live cell drops trailing blanks from selected text.
  const std::string_view text = statement.text(column);
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

}  // namespace st5800::mock::index
