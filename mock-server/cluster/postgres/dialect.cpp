#include "mock-server/cluster/postgres/session.hpp"

#include <fmt/format.h>

namespace st5800::mock {
namespace {

bool is_bytea(Type type) {
  return is_text(type) || type == Type::binary || type == Type::object_id;
}

/// Text is `bytea`, so that it is ordered by its bytes whatever the database's locale.
class PostgresDialect final : public Dialect {
 public:
  std::string create_table(std::string_view name) const override {
    return fmt::format("CREATE TABLE {} (oid bytea PRIMARY KEY)", name);
  }
  std::string column_type(Type type) const override {
    return is_bytea(type) ? "bytea" : type == Type::real ? "float8" : "bigint";
  }
  std::string index_key(std::string_view column, Type type) const override {
    return is_bytea(type) ? fmt::format("rtrim({}, ' '), oid", column)
                          : fmt::format("{}, oid", column);
  }

  std::string placeholder(std::size_t number, Type type) const override {
    return fmt::format("${}::{}", number, column_type(type));
  }
  Around compared(const Operand& operand) const override {
    if (!is_bytea(operand.type)) return {};
    if (operand.is_oid) return operand.meets_other ? Around{"('1'::bytea || ", ")"} : Around{};
    return operand.meets_other ? Around{"('0'::bytea || rtrim(", ", ' '))"}
                               : Around{"rtrim(", ", ' ')"};
  }
  std::pair<Around, Around> like() const override {
    return {{fmt::format("\"{}\"(", sql_name("LIKE")), ", "}, {"", ")"}};
  }
  Around unindexed(Type type) const override {
    return {"(", is_bytea(type) ? " || ''::bytea)" : " + 0)"};
  }
  // The session's settings do what these do in SQLite.
  std::string through(std::string_view /*index*/) const override { return ""; }
  std::string_view join() const override { return "JOIN"; }
};

}  // namespace

const Dialect& PostgresSession::dialect() const {
  static const PostgresDialect dialect;
  return dialect;
}

}  // namespace st5800::mock
