#pragma once

#include <st5800/error.hpp>

#include "mock-server/index/session.hpp"

#include <memory>
#include <string>
#include <unordered_map>

struct pg_conn;

namespace st5800::mock {

/// The database's host and name, for messages. Throws invalid_argument, without repeating `url`, if
/// libpq cannot read it or it has a password.
std::string describe_database(const std::string& url);

/// A connection to PostgreSQL. Statements that have no visit wait for the next one that has, or for
/// commit(), so a transaction takes few round trips. Outside begin() and commit(), a statement with
/// a visit is committed by the time that it returns.
///
/// Text and bytes travel as `bytea`, and whole numbers as `bigint`. A failure is `unavailable`,
/// unless the database's disk is full.
class PostgresSession final : public SqlSession {
 public:
  explicit PostgresSession(const std::string& url);

  const Dialect& dialect() const override;
  using SqlSession::run;
  void run(const std::string& sql, const Parameters& parameters, const Visit& visit) override;
  void evaluate(const std::string& sql, const Parameters& parameters, const Visit& visit) override;
  /// Several statements, with no parameters.
  void run_script(const std::string& sql);

  void begin();
  /// Also for statements that were put off outside begin(). It throws if the outcome is unknown.
  void commit();
  /// The same, but put off like any statement.
  void put_off_commit();
  /// Undoes what is not committed. False if the connection is of no more use.
  bool reset() noexcept;
  /// False if the server has hung up since the last statement.
  bool is_alive() const;

 private:
  void sent(int result);
  void receive(const Visit& visit, bool is_query = false);
  [[noreturn]] void fail(std::string_view cause, ErrorCode code = ErrorCode::unavailable);

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::unordered_map<std::string, std::string> prepared_;  // Their names, by their texts.
  int unanswered_ = 0;
  bool in_transaction_ = false;
  bool broken_ = false;
};

}  // namespace st5800::mock
