#include "mock-server/protocol/statement.hpp"

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "mock-server/protocol/lenient.hpp"
#include "sdk/query/binder.hpp"
#include "sdk/query/parser.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/wire/values.hpp"

#include <fmt/ranges.h>

namespace st5800::mock {
namespace {

using query::Token;

Failure parse_failure(std::string_view cause) {
  return {400, "{}: Failed to parse the query [{}]", java::emd, cause};
}

/// Runs one step of reading. What the step refuses is thrown as `failure(cause)`.
auto attempt(const auto& step, const auto& failure) {
  try {
    return step();
  } catch (const query::TooDeep&) {
    throw Failure{500, "java.lang.StackOverflowError"};
  } catch (const Error& error) {
    throw failure(error.what());
  }
}

std::vector<Token> read_tokens(std::string_view where) {
  const std::string text =
      attempt([&] { return query::expand_escapes(where); },
              [](std::string_view /*cause*/) {
                return Failure{500, "java.lang.Error: Invalid escape character"};
              });
  std::vector<Token> tokens = attempt([&] { return query::tokenize(text); }, parse_failure);
  for (const Token& token : tokens) {
    if (token.kind != Token::Kind::forbidden) continue;
    throw parse_failure(fmt::format("Query contains forbidden word: '{}'", token.text));
  }
  attempt([&] { query::check_structure(tokens); }, parse_failure);
  return tokens;
}

// The server reads the literals of its own types. It leaves the others to the database.
void read_literal(Token& token) {
  const std::optional<Type> type = parse_type(token.prefix);
  if (!type) return;
  if (const auto value = parse_leniently(*type, token.text)) {
    token.text = to_string(*value);
  } else if (query::is_number(*type)) {
    throw Failure{400, "{}: For input string: \"{}\"", java::number_format, token.text};
  } else {
    throw Failure{400, "{}", java::illegal_argument};
  }
}

void check_queryable(const Field& field) {
  if (!field.queryable) throw Failure{500, "java.lang.NullPointerException"};
}

/// Also makes the text of each typed literal canonical.
void check_names(std::vector<Token>& tokens, const wire::Statement& statement,
                 const Schema& schema) {
  for (Token& token : tokens) {
    read_literal(token);
    if (token.kind != Token::Kind::name) continue;
    const Field* const field = schema.find(token.text);
    if (field == nullptr) throw Failure{400, "{}: No such attribute: '{}'", java::emd, token.text};
    check_queryable(*field);
  }
  for (const std::string& name : statement.select) {
    const Field* const field = schema.find(name);
    if (field == nullptr) throw Failure{400, "{}: Attribute [{}] does not exist", java::emd, name};
    check_queryable(*field);
  }
}

Value convert_number(const Value& value, Type type) {
  if (const auto* const integer = value.get_if<std::int64_t>()) {
    return type == Type::real ? Value{static_cast<double>(*integer)} : value;
  }
  const double real = value.as<double>();
  if (type == Type::real && std::isfinite(real)) return value;
  // The fraction is cut off, so `n < 1.5` misses 1.
  if (type == Type::integer && real >= -0x1p63 && real < 0x1p63)
    return static_cast<std::int64_t>(real);
  detail::refuse("{} is out of range", to_string(value));
}

// The internal form of an OID does not name its cell, so another cell's OID passes for one of ours.
ObjectId internalise(const ObjectId& id, CellId cell) {
  auto bytes = id.bytes();
  bytes[2] = static_cast<std::uint8_t>(cell);
  return ObjectId::from_bytes(bytes).value_or(id);
}

/// What the emulator's database makes of an operand: silently, and at any loss.
Value convert(const Value& value, Type type, CellId cell) {
  const bool bytes = type == Type::binary || type == Type::object_id;
  if (const auto* const text = value.get_if<std::string>()) {
    if (is_text(type)) return value;
    // The database knows SQL's form of a timestamp, and not the canonical one.
    const bool canonical = type == Type::timestamp && text->find(' ') == std::string::npos;
    if (!bytes && !canonical) return convert(query::parse_operand(type, *text), type, cell);
  }
  if (query::is_number(type) && query::is_number(value.type())) return convert_number(value, type);
  if (is_text(type) && query::is_number(value.type())) return to_string(value);
  if (type == Type::date && value.type() == Type::timestamp) {
    return Date{std::chrono::floor<std::chrono::days>(value.as<Timestamp>())};
  }
  if (bytes && value.type() == Type::object_id) return internalise(value.as<ObjectId>(), cell);
  if (value.type() == (bytes ? Type::binary : type)) return value;
  detail::refuse("cannot convert {} to {}", to_string(value.type()), to_string(type));
}

}  // namespace

query::NodePtr read_condition(const wire::Statement& statement, const Schema& schema, CellId cell) {
  std::vector<Token> tokens = read_tokens(statement.where);
  check_names(tokens, statement, schema);
  const std::size_t marks = query::count_marks(tokens);
  const std::size_t given = statement.parameters.size();
  if (given < marks) throw Failure{400, "{}: too few parameters at index {}", java::emd, given};
  if (given > marks)
    throw Failure{400, "{}: Query specified too many dynamic parameters", java::emd};

  const query::NodePtr tree = attempt(
      [&] { return query::parse(tokens, statement.parameters, query::Dialect::cell); },
      [&](std::string_view cause) { return database_failure(statement, Hadb::syntax, cause); });
  const auto fit = [cell](const Value& value, const Field& target) {
    return convert(value, target.type, cell);
  };
  return attempt([&] { return query::bind(*tree, schema, fit); },
                 [&](std::string_view cause) {
                   return database_failure(statement, Hadb::type_mismatch, cause);
                 });
}

bool has_marks(std::string_view where) { return query::count_marks(read_tokens(where)) != 0; }

Failure database_failure(const wire::Statement& statement, Hadb code, std::string_view cause) {
  std::vector<std::string> values;
  values.reserve(statement.parameters.size());
  for (const std::optional<Value>& value : statement.parameters) {
    values.push_back(
        value ? fmt::format("{}'{}'", wire::encode_value(*value).front(), to_string(*value))
              : "NULL");
  }
  // The message travels in a status line, so what it quotes is cut short.
  const std::string report =
      fmt::format("[{:.1000}]:[HADB-E-{:05}: {}]:[{:.1000}]", statement.where,
                  static_cast<int>(code), cause, fmt::to_string(fmt::join(values, ", ")));
  return {400, "{}: SQL query failed {}", java::emd, report};
}

}  // namespace st5800::mock
