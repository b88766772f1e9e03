#pragma once

#include "mock-server/index/session.hpp"
#include "sdk/support/files/sqlite.hpp"

#include <unordered_map>

namespace st5800::mock {

namespace sqlite = detail::sqlite;

/// Adds the query language's functions, under their sql_name().
void register_functions(const sqlite::Database& database);

/// No statement stays open between calls. A failure of SQLite itself is an Error with the code
/// `io`.
class SqliteSession final : public SqlSession {
 public:
  /// `database` must outlive it.
  explicit SqliteSession(const sqlite::Database& database);

  const Dialect& dialect() const override;
  using SqlSession::run;
  void run(const std::string& sql, const Parameters& parameters, const Visit& visit) override;
  void evaluate(const std::string& sql, const Parameters& parameters, const Visit& visit) override;

 private:
  const sqlite::Database& database_;
  std::unordered_map<std::string, sqlite::Statement> prepared_;
};

}  // namespace st5800::mock
