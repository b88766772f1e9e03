#include "mock-server/index/layout.hpp"

#include <st5800/record.hpp>

#include "sdk/support/bytes.hpp"

#include <fmt/format.h>

#include <chrono>
#include <type_traits>

namespace st5800::mock {
namespace {

using sqlite::Database;
using sqlite::Statement;

// Not a count of days, which would lose the leap days that only the cell's Julian calendar has.
int date_number(Date date) {
  return int{date.year()} * 10'000 +
         static_cast<int>(unsigned{date.month()} * 100 + unsigned{date.day()});
}
Date date_from_number(int number) {
  return std::chrono::year{number / 10'000} / (number / 100 % 100) / (number % 100);
}

/// A column is named after its row in `index_columns`, and a table after its first column.
void add_column(const Database& database, const FieldSpec& spec) {
  database.prepare("INSERT INTO index_columns (field, type, owner) VALUES (?, ?, ?)")
      .with(spec.field.name, to_string(spec.field.type), spec.table)
      .step();
  Statement ids = database.prepare("SELECT min(id), max(id) FROM index_columns WHERE owner = ?");
  ids.with(spec.table).step();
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

}  // namespace

void create_layout(const Database& database, std::span<const FieldSpec> specs) {
  database.execute(R"(CREATE TABLE IF NOT EXISTS index_columns (
    id INTEGER PRIMARY KEY, field TEXT NOT NULL UNIQUE, type TEXT NOT NULL, owner TEXT NOT NULL))");
  Statement find =
      database.prepare("SELECT 1 FROM index_columns WHERE field = ? AND type = ? AND owner = ?");
  for (const FieldSpec& spec : specs) {
    const bool found = find.with(spec.field.name, to_string(spec.field.type), spec.table).step();
    if (!found && !spec.table.empty()) add_column(database, spec);
  }
  find.reset();
  for (const auto& [field, column] : read_layout(database, specs).columns) {
    if (column.index.empty()) continue;
    database.execute(fmt::format("CREATE INDEX IF NOT EXISTS {} ON {} ({})", column.index,
                                 column.table, column.name));
  }
}

Layout read_layout(const Database& database, std::span<const FieldSpec> specs) {
  Layout layout;
  Statement rows = database.prepare(
      "SELECT field, 'c' || id, 'index_t' || min(id) OVER (PARTITION BY owner) "
      "FROM index_columns ORDER BY id");
  while (rows.step()) {
    Column column{.name = std::string{rows.text(1)}, .table = std::string{rows.text(2)}};
    std::vector<std::string>& neighbours = layout.tables[column.table];
    neighbours.push_back(column.name);
    column.position = static_cast<int>(neighbours.size());
    layout.columns.emplace(rows.text(0), std::move(column));
  }
  for (const FieldSpec& spec : specs) {
    if (spec.table.empty()) continue;
    Column& column = layout.columns.at(spec.field.name);
    column.type = spec.field.type;
    if (spec.indexed) column.index = "index_" + column.name;
  }
  layout.system_table = layout.columns.find(fields::object_size)->second.table;
  return layout;
}

void bind_value(Statement& statement, int parameter, const Value& value) {
  std::visit(
      [&]<typename T>(const T& held) {
        if constexpr (std::is_same_v<T, Bytes>) {
          statement.bind(parameter, detail::as_chars(held));
        } else if constexpr (std::is_same_v<T, ObjectId>) {
          statement.bind(parameter, std::span<const std::uint8_t>{held.bytes()});
        } else if constexpr (std::is_same_v<T, Date>) {
          statement.bind(parameter, date_number(held));
        } else if constexpr (std::is_same_v<T, TimeOfDay>) {
          statement.bind(parameter, held.count());
        } else if constexpr (std::is_same_v<T, Timestamp>) {
          statement.bind(parameter, held.time_since_epoch().count());
        } else {
          statement.bind(parameter, held);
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

}  // namespace st5800::mock
