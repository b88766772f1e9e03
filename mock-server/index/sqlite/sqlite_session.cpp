#include "mock-server/index/sqlite/sqlite_session.hpp"

#include <fmt/format.h>

namespace st5800::mock {
namespace {

class SqliteDialect final : public Dialect {
 public:
  std::string create_table(std::string_view name) const override {
    return fmt::format("CREATE TABLE {} (oid BLOB PRIMARY KEY) WITHOUT ROWID", name);
  }
  // With no declared type SQLite converts nothing, so -0.0 and the text "10" stay as they are.
  std::string column_type(Type /*type*/) const override { return "COLLATE RTRIM"; }
  std::string index_key(std::string_view column, Type /*type*/) const override {
    return std::string{column};
  }

  std::string placeholder(std::size_t /*number*/, Type /*type*/) const override { return "?"; }
  // A column has this collation already. Only an ObjectId is a blob, which sorts above all text.
  Around compared(const Operand& operand) const override {
    return {.after = operand.is_first && !operand.is_column ? " COLLATE RTRIM" : ""};
  }
  std::pair<Around, Around> like() const override {
    return {{}, {fmt::format(" GLOB \"{}\"(", sql_name("LIKE")), ")"}};
  }
  Around unindexed(Type /*type*/) const override { return {.before = "+"}; }
  std::string through(std::string_view index) const override {
    return fmt::format(" INDEXED BY {}", index);
  }
  std::string_view join() const override { return "CROSS JOIN"; }
};

class SqliteRow final : public SqlRow {
 public:
  explicit SqliteRow(const sqlite::Statement& statement) : statement_{statement} {}

  bool is_null(int column) const override { return statement_.is_null(column); }
  std::int64_t integer(int column) const override { return statement_.integer(column); }
  double real(int column) const override { return statement_.real(column); }
  std::string_view bytes(int column) const override { return statement_.text(column); }

 private:
  const sqlite::Statement& statement_;
};

void run_statement(sqlite::Statement& statement, const Parameters& parameters,
                   const SqlSession::Visit& visit) {
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> closer{statement.handle(),
                                                                       sqlite3_reset};
  sqlite3_clear_bindings(statement.handle());
  int number = 0;
  for (const std::optional<Value>& parameter : parameters) {
    ++number;
    if (!parameter) continue;
    std::visit(
        [&]<typename T>(const T& held) {
          if constexpr (std::is_same_v<T, ObjectId>) {
            statement.bind(number, std::span<const std::uint8_t>{held.bytes()});
          } else {
            statement.bind(number, held);
          }
        },
        to_sql(*parameter));
  }
  const SqliteRow row{statement};
  while (statement.step()) {
    if (visit) visit(row);
  }
}

}  // namespace

SqliteSession::SqliteSession(const sqlite::Database& database) : database_{database} {
  register_functions(database);
}

const Dialect& SqliteSession::dialect() const {
  // Never destroyed, since a static Cell may outlive it.
  static const Dialect& dialect = *new SqliteDialect;
  return dialect;
}

void SqliteSession::run(const std::string& sql, const Parameters& parameters, const Visit& visit) {
  auto found = prepared_.find(sql);
  if (found == prepared_.end()) found = prepared_.emplace(sql, database_.prepare(sql)).first;
  run_statement(found->second, parameters, visit);
}

void SqliteSession::evaluate(const std::string& sql, const Parameters& parameters,
                             const Visit& visit) try {
  sqlite::Statement statement = database_.prepare(sql);
  run_statement(statement, parameters, visit);
} catch (const Error&) {
  // This code means a fault in the query, and not in the database.
  if (sqlite3_errcode(database_.handle()) != SQLITE_ERROR) throw;
  throw Error{ErrorCode::rejected, sqlite3_errmsg(database_.handle())};
}

}  // namespace st5800::mock
