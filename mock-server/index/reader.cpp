#include "mock-server/index/reader.hpp"

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "mock-server/index/lenient.hpp"
#include "sdk/query/binder.hpp"
#include "sdk/query/parser.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/wire/values.hpp"

#include <fmt/ranges.h>

namespace st5800::mock::index {
namespace {

using detail::query::Token;

QueryFailure refusal(std::string_view cause, std::size_t budget = 0) {
  return {400, fmt::format("com.sun.honeycomb.emd.common.EMDException: {}", cause), budget};
}

QueryFailure parse_failure(std::string_view cause) {
  return refusal(fmt::format("Failed to parse the query [{}]", cause));
}

/// Runs one step of reading. What the step refuses is thrown as `failure(cause)`.
template <typename Step, typename Failure>
auto attempt(const Step& step, const Failure& failure) {
  try {
    return step();
  } catch (const detail::query::TooDeep&) {
    throw QueryFailure{500, "java.lang.StackOverflowError"};
  } catch (const Error& error) {
    throw failure(error.what());
  }
}

std::vector<Token> read_tokens(std::string_view where) {
  const std::string text =
      attempt([&] { return detail::query::expand_escapes(where); },
              [](std::string_view /*cause*/) {
                return QueryFailure{500, "java.lang.Error: Invalid escape character"};
              });
  std::vector<Token> tokens = attempt([&] { return detail::query::tokenize(text); }, parse_failure);
  for (const Token& token : tokens) {
    if (token.kind != Token::Kind::forbidden) continue;
    throw parse_failure(fmt::format("Query contains forbidden word: '{}'", token.text));
  }
  attempt([&] { detail::query::check_structure(tokens); }, parse_failure);
  return tokens;
}

// The server reads the literals of its own types. It leaves the others to the database.
void read_literal(Token& token) {
  const std::optional<Type> type = parse_type(token.prefix);
  if (!type) return;
  if (const auto value = parse_leniently(*type, token.text)) {
    token.text = to_string(*value);
  } else if (detail::query::is_number(*type)) {
    throw QueryFailure{
        400, fmt::format("java.lang.NumberFormatException: For input string: \"{}\"", token.text)};
  } else {
    throw QueryFailure{400, "java.lang.IllegalArgumentException"};
  }
}

void check_queryable(const Field& field) {
  if (!field.queryable) throw QueryFailure{500, "java.lang.NullPointerException"};
}

/// Also makes the text of each typed literal canonical.
void check_names(std::vector<Token>& tokens, const detail::wire::Statement& statement,
                 const Schema& schema) {
  for (Token& token : tokens) {
    read_literal(token);
    if (token.kind != Token::Kind::name) continue;
    const Field* const field = schema.find(token.text);
    if (field == nullptr) throw refusal(fmt::format("No such attribute: '{}'", token.text));
    check_queryable(*field);
  }
  for (const std::string& name : statement.select) {
    const Field* const field = schema.find(name);
    if (field == nullptr) throw refusal(fmt::format("Attribute [{}] does not exist", name));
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
    if (!bytes && !canonical) return convert(detail::query::parse_operand(type, *text), type, cell);
  }
  if (detail::query::is_number(type) && detail::query::is_number(value.type()))
    return convert_number(value, type);
  if (is_text(type) && detail::query::is_number(value.type())) return to_string(value);
  if (type == Type::date && value.type() == Type::timestamp) {
    return Date{std::chrono::floor<std::chrono::days>(value.as<Timestamp>())};
  }
  if (bytes && value.type() == Type::object_id) return internalise(value.as<ObjectId>(), cell);
  if (value.type() == (bytes ? Type::binary : type)) return value;
  detail::refuse("cannot convert {} to {}", to_string(value.type()), to_string(type));
}

}  // namespace

detail::query::NodePtr read_condition(const detail::wire::Statement& statement,
                                      const Schema& schema, CellId cell) {
  std::vector<Token> tokens = read_tokens(statement.where);
  check_names(tokens, statement, schema);
  const std::size_t marks = detail::query::count_marks(tokens);
  const std::size_t given = statement.parameters.size();
  if (given < marks) throw refusal(fmt::format("too few parameters at index {}", given));
  if (given > marks) throw refusal("Query specified too many dynamic parameters");

  const detail::query::NodePtr tree = attempt(
      [&] {
        return detail::query::parse(tokens, statement.parameters, detail::query::Dialect::cell);
      },
      [&](std::string_view cause) { return database_failure(statement, Hadb::syntax, cause); });
  const auto fit = [cell](const Value& value, const Field& target) {
    return convert(value, target.type, cell);
  };
  return attempt([&] { return detail::query::bind(*tree, schema, fit); },
                 [&](std::string_view cause) {
                   return database_failure(statement, Hadb::type_mismatch, cause);
                 });
}

QueryFailure database_failure(const detail::wire::Statement& statement, Hadb code,
                              std::string_view cause, std::size_t budget) {
  std::vector<std::string> values;
  values.reserve(statement.parameters.size());
  for (const std::optional<Value>& value : statement.parameters) {
    values.push_back(
        value ? fmt::format("{}'{}'", detail::wire::encode_value(*value).front(), to_string(*value))
              : "NULL");
  }
  // The message travels in a status line, so what it quotes is cut short.
  return refusal(
      fmt::format("SQL query failed [{:.1000}]:[HADB-E-{:05}: {}]:[{:.1000}]", statement.where,
                  static_cast<int>(code), cause, fmt::to_string(fmt::join(values, ", "))),
      budget);
}

}  // namespace st5800::mock::index
