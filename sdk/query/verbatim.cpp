#include "sdk/query/verbatim.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "sdk/query/binder.hpp"
#include "sdk/query/parser.hpp"
#include "sdk/query/plan.hpp"
#include "sdk/query/tokens.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/text.hpp"

namespace st5800::detail::query {
namespace {

using Kind = Token::Kind;

// Far more than can be sent, so that a budget can still say by how much a query is too long.
constexpr std::size_t max_verbatim_bytes = std::size_t{1} << 20;

constexpr auto sql_symbols = std::to_array<std::string_view>(
    {"=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "||", "?", ",", "(", ")", "{", "}"});

// A cell copies operators and some literals into its SQL unchanged, where a comment or a quote
// could hide the brackets that it has counted.
void check_copied_text(const std::vector<Token>& tokens) {
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const Token& next = tokens[i + 1];
    if (token.kind == Kind::symbol &&
        std::ranges::find(sql_symbols, token.text) == sql_symbols.end()) {
      refuse_at(token, fmt::format("{} is not an SQL operator", quote(token.text)));
    }
    // A cell reads `--5` as a minus and a negative number.
    const bool touching =
        next.kind == Kind::number && next.place.position == token.place.position + 1;
    if (token.is("-") && (next.is("-") || (touching && next.text.starts_with('-')))) {
      refuse_at(token, "a query that is sent as it is cannot hold a comment");
    }
    const bool copied = token.kind == Kind::typed && !parse_type(token.prefix);
    if (copied && token.text.find('\'') != std::string::npos) {
      refuse_at(token, "this kind of literal cannot hold a quote; pass it as a parameter");
    }
  }
}

void check_value(const Value& value, std::size_t position) {
  fit_exactly(value, {.name = fmt::format("the value at position {} of the query", position),
                      .type = value.type()});
}

// Text may meet a string field, or be converted to a number or a time.
std::size_t highest_cost(const Value& value) {
  const std::size_t bytes = cost(value, value.type());
  return value.type() == Type::string ? std::max(bytes, cost(0, Type::integer)) : bytes;
}

}  // namespace

NodePtr make_verbatim(std::string where, std::vector<Value> parameters) {
  if (where.size() > max_verbatim_bytes) {
    refuse("query has {} bytes of text, and one that is sent as it is can have {}", where.size(),
           max_text_bytes);
  }
  const std::vector<Token> tokens = tokenize(expand_escapes(where));
  check_structure(tokens);
  check_copied_text(tokens);
  check_marks(count_marks(tokens), parameters.size());
  Nodes values;
  values.reserve(parameters.size());
  for (Value& parameter : parameters) values.push_back(make_value(std::move(parameter)));
  return make({.op = Op::verbatim, .name = std::move(where), .children = std::move(values)});
}

Survey survey(const Node& verbatim, const Schema& schema) {
  Survey found{.load = {.text = verbatim.name.size()}, .items = {}, .cells = {}};
  auto parameter = verbatim.children.begin();
  for (const Token& token : tokenize(expand_escapes(verbatim.name))) {
    if (token.kind == Kind::name) queryable_field(schema, token.text);
    if (token.is("OR")) ++found.load.ors;
    if (!token.is("?") && !token.is_literal()) continue;
    const Value value =
        token.is("?") ? *(*parameter++)->value : literal(token).value_or(token.text);
    check_value(value, token.place.position);
    if (const auto* const id = value.get_if<ObjectId>()) found.cells.insert(id->cell());
    found.items.push_back({.use = fmt::format("the value at position {}", token.place.position),
                           .type = value.type(),
                           .bytes = highest_cost(value)});
    found.load = found.load + Load{.bytes = found.items.back().bytes, .values = 1};
  }
  return found;
}

}  // namespace st5800::detail::query
