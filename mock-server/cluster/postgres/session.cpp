// The only file that knows libpq.

#include "mock-server/cluster/postgres/session.hpp"

#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/wire/values.hpp"

#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <bit>
#include <map>

namespace st5800::mock {
namespace {

constexpr int oldest_server = 140'000;
constexpr std::size_t most_parameters = 65'535;
constexpr int binary_form = 1;

// The index chooses its own plans, and these settings leave PostgreSQL no other.
constexpr const char* session_settings = R"(
  SET search_path = st5800; SET client_min_messages = error; SET jit = off;
  SET default_transaction_isolation = 'read committed';
  SET join_collapse_limit = 1; SET enable_seqscan = off; SET enable_bitmapscan = off;
  SET enable_hashjoin = off; SET enable_mergejoin = off; SET max_parallel_workers_per_gather = 0;
  SET idle_in_transaction_session_timeout = '1min'; SET client_connection_check_interval = '1s';
  SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') IN ('off', 'local', 'remote_write'))";

using PgResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

/// Parameters in the form that libpq takes.
struct Encoded {
  explicit Encoded(const Parameters& parameters) : numbers(parameters.size()) {
    for (const std::optional<Value>& parameter : parameters) {
      if (parameter) {
        add(*parameter);
      } else {
        add(0, {});  // The server tells its type.
      }
    }
  }

  void add(const Value& value) {
    constexpr Oid bytea = 17;
    constexpr Oid bigint = 20;
    constexpr Oid double_precision = 701;
    if (const auto* const id = value.get_if<ObjectId>()) {
      return add(bytea, detail::as_chars(id->bytes()));
    }
    const SqlValue held = to_sql(value);
    if (const auto* const bytes = std::get_if<std::string_view>(&held)) {
      return add(bytea, bytes->empty() ? "" : *bytes);  // A null pointer would be NULL.
    }
    const auto* const real = std::get_if<double>(&held);
    std::string& number = numbers[types.size()];
    detail::wire::append_i64(number, real != nullptr ? std::bit_cast<std::int64_t>(*real)
                                                     : std::get<std::int64_t>(held));
    add(real != nullptr ? double_precision : bigint, number);
  }

  void add(Oid type, std::string_view bytes) {
    types.push_back(type);
    values.push_back(bytes.data());
    lengths.push_back(static_cast<int>(bytes.size()));
    formats.push_back(binary_form);
  }

  int size() const { return static_cast<int>(types.size()); }

  std::vector<std::string> numbers;
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
};

class PostgresRow final : public SqlRow {
 public:
  PostgresRow(const PGresult* result, int row) : result_{result}, row_{row} {}

  bool is_null(int column) const override { return PQgetisnull(result_, row_, column) != 0; }
  /// Also of a boolean, and of a narrower number that is not negative.
  std::int64_t integer(int column) const override {
    std::uint64_t number = 0;
    for (const std::uint8_t byte : detail::as_bytes(bytes(column))) number = number << 8 | byte;
    return static_cast<std::int64_t>(number);
  }
  double real(int column) const override { return std::bit_cast<double>(integer(column)); }
  std::string_view bytes(int column) const override {
    return {PQgetvalue(result_, row_, column),
            static_cast<std::size_t>(PQgetlength(result_, row_, column))};
  }

 private:
  const PGresult* result_;
  int row_;
};

std::string error_field(const PGresult* result, int field) {
  const char* const text = PQresultErrorField(result, field);
  return text != nullptr ? text : "";
}

}  // namespace

std::string describe_database(const std::string& url) {
  // Unescaped, an odd character in a password would make libpq take it for a host or a port.
  const std::size_t user = url.find("://");
  bool has_password =
      user != url.npos && url.find('@') != url.npos && url.find(':', user + 3) < url.rfind('@');
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options{
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree};
  std::map<std::string, std::string> given;
  for (const PQconninfoOption* each = options.get(); each && each->keyword; ++each) {
    if (each->val == nullptr) continue;
    has_password = has_password || *each->dispchar == '*';
    given[each->keyword] = each->val;
  }
  if (has_password) {
    detail::refuse(
        "the database's URL has a password, which anyone on this machine can read in a command "
        "line; put it in ~/.pgpass or PGPASSWORD");
  }
  if (!options) detail::refuse("the database's URL must be like postgresql://USER@HOST/DATABASE");
  return fmt::format("the database{}{}", given.contains("dbname") ? " " + given["dbname"] : "",
                     given.contains("host") ? " on " + given["host"] : "");
}

PostgresSession::PostgresSession(const std::string& url) : connection_{nullptr, PQfinish} {
  // The URL comes last, so it overrides the others. A standby could lack what was just stored.
  const std::array<const char*, 9> names{"connect_timeout",
                                         "tcp_user_timeout",
                                         "keepalives_idle",
                                         "keepalives_interval",
                                         "target_session_attrs",
                                         "client_encoding",
                                         "fallback_application_name",
                                         "dbname",
                                         nullptr};
  const std::array<const char*, 9> values{"3",    "10000",       "5",         "2",    "read-write",
                                          "UTF8", "st5800-cell", url.c_str(), nullptr};
  connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
  if (PQstatus(connection_.get()) != CONNECTION_OK) fail(PQerrorMessage(connection_.get()));
  if (PQserverVersion(connection_.get()) < oldest_server) {
    detail::refuse("the database must be PostgreSQL 14 or later");
  }
  PQsetNoticeProcessor(
      connection_.get(), [](void* /*nothing*/, const char* /*notice*/) {}, nullptr);
  run_script(session_settings);
}

void PostgresSession::fail(std::string_view cause, ErrorCode code) {
  broken_ = true;
  cause = cause.substr(0, cause.find('\n'));
  if (code == ErrorCode::full) {
    throw detail::make_error(code, "capacity limit reached, in the database: {}", cause);
  }
  throw detail::make_error(code, "PostgreSQL: {}", cause);
}

void PostgresSession::sent(int result) {
  if (result != 1) fail(PQerrorMessage(connection_.get()));
  ++unanswered_;
}

void PostgresSession::run(const std::string& sql, const Parameters& parameters,
                          const Visit& visit) {
  const Encoded encoded{parameters};
  const auto [statement, is_new] = prepared_.try_emplace(sql, std::to_string(prepared_.size()));
  const char* const name = statement->second.c_str();
  if (is_new) {
    sent(PQsendPrepare(connection_.get(), name, sql.c_str(), encoded.size(), encoded.types.data()));
  }
  sent(PQsendQueryPrepared(connection_.get(), name, encoded.size(), encoded.values.data(),
                           encoded.lengths.data(), encoded.formats.data(), binary_form));
  if (visit) receive(visit);
}

void PostgresSession::evaluate(const std::string& sql, const Parameters& parameters,
                               const Visit& visit) {
  if (parameters.size() > most_parameters) {
    throw detail::make_error(ErrorCode::rejected, "a query can have {} values", most_parameters);
  }
  const Encoded encoded{parameters};
  sent(PQsendQueryParams(connection_.get(), sql.c_str(), encoded.size(), encoded.types.data(),
                         encoded.values.data(), encoded.lengths.data(), encoded.formats.data(),
                         binary_form));
  receive(visit, true);
}

void PostgresSession::receive(const Visit& visit, bool is_query) {
  PGconn* const connection = connection_.get();
  if (PQpipelineSync(connection) != 1) fail(PQerrorMessage(connection));
  PgResult last{nullptr, PQclear};
  // Each statement's result is followed by a null, and all of them by the result of the sync.
  for (int ends = std::exchange(unanswered_, 0);;) {
    PgResult result{PQgetResult(connection), PQclear};
    if (!result && --ends < 0) fail(PQerrorMessage(connection));
    if (!result) continue;
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_PIPELINE_SYNC) break;
    if (status == PGRES_FATAL_ERROR) {
      const std::string state = error_field(result.get(), PG_DIAG_SQLSTATE);
      if (state.empty()) fail(PQresultErrorMessage(result.get()));
      const std::string cause = error_field(result.get(), PG_DIAG_MESSAGE_PRIMARY);
      // These classes are for bad data, and for a statement that is too complex.
      if (is_query && (state.starts_with("22") || state.starts_with("54"))) {
        broken_ = true;
        throw Error{ErrorCode::rejected, cause};
      }
      fail(cause, state == "53100" ? ErrorCode::full : ErrorCode::unavailable);
    }
    last = std::move(result);
  }
  for (int row = 0; visit && row < PQntuples(last.get()); ++row) {
    visit(PostgresRow{last.get(), row});
  }
}

void PostgresSession::run_script(const std::string& sql) {
  if (unanswered_ > 0) receive({});
  PQexitPipelineMode(connection_.get());
  const PgResult result{PQexec(connection_.get(), sql.c_str()), PQclear};
  if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR ||
      PQenterPipelineMode(connection_.get()) != 1) {
    fail(PQerrorMessage(connection_.get()));
  }
}

void PostgresSession::begin() {
  run("BEGIN");
  in_transaction_ = true;
}

void PostgresSession::put_off_commit() {
  if (std::exchange(in_transaction_, false)) run("COMMIT");
}

void PostgresSession::commit() {
  put_off_commit();
  receive({});
}

bool PostgresSession::reset() noexcept try {
  if (!broken_ && (std::exchange(in_transaction_, false) || unanswered_ > 0)) {
    run("ROLLBACK");
    receive({});
  }
  return !broken_;
} catch (const std::exception&) {
  return false;
}

// An idle connection hears nothing but its end.
bool PostgresSession::is_alive() const {
  pollfd watched{PQsocket(connection_.get()), POLLIN, 0};
  return ::poll(&watched, 1, 0) == 0;
}

}  // namespace st5800::mock
