#include "sdk/query/parser.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>

#include "sdk/model/errors.hpp"
#include "sdk/model/text.hpp"
#include "sdk/query/printer.hpp"
#include "sdk/query/signatures.hpp"

namespace st5800::query {
namespace {

using Kind = Token::Kind;

constexpr std::string_view no_escape =
    "a live cell has no LIKE escape; match % or _ with {fn LOCATE(?, field)}, or with "
    "starts_with() or contains()";

bool is_interval(std::string_view word) {
  return word == fraction_interval ||
         std::ranges::find(whole_intervals, word) != whole_intervals.end();
}

// A bracket can open a term or a condition, so both are read by one set of rules, from the loosest
// operator to the tightest. Each operator then checks that it was given the right sort.
class Parser {
 public:
  Parser(std::span<const Token> tokens, std::span<const std::optional<Value>> parameters,
         Dialect dialect)
      : tokens_{tokens},
        parameters_{parameters},
        dialect_{dialect},
        max_depth_{max_condition_depth * (dialect == Dialect::cell ? 2 : 1)} {}

  NodePtr whole() {
    NodePtr node = condition(expression());
    if (peek().kind != Kind::end) unexpected("AND, OR or the end");
    return node;
  }

 private:
  const Token& peek() const { return tokens_[at_]; }
  const Token& take() { return peek().kind == Kind::end ? peek() : tokens_[at_++]; }
  bool accept(std::string_view spelling) {
    if (!peek().is(spelling)) return false;
    ++at_;
    return true;
  }
  void expect(std::string_view spelling) {
    if (!accept(spelling)) unexpected(fmt::format("'{}'", spelling));
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    const Token& token = peek();
    if (token.is("ESCAPE") || model::equal_ignoring_case(token.prefix, "escape")) {
      refuse_at(token, no_escape);
    }
    if (token.kind == Kind::forbidden) {
      refuse_at(token, fmt::format("{} is a forbidden word: a query is only a where clause; if it "
                                   "is a field, put its name in double quotes",
                                   token.text));
    }
    const bool minus = token.kind == Kind::number && token.text.starts_with('-');
    refuse_at(token, fmt::format("expected {} but found {}{}", wanted,
                                 token.kind == Kind::end ? "the end" : model::quoted(token.text),
                                 minus ? "; to subtract, put a blank after the minus" : ""));
  }

  void need_cell_dialect(const Token& token) const {
    if (dialect_ == Dialect::cell) return;
    refuse_at(token, fmt::format("{} is outside the grammar that a live cell is known to support; "
                                 "to send it unchecked, use Query::verbatim()",
                                 token.text));
  }

  NodePtr checked(NodePtr node) const { return within_limits(std::move(node), max_depth_); }

  NodePtr condition(NodePtr node) const {
    if (is_term(node->op)) unexpected("a comparison such as =, LIKE or IN");
    return node;
  }
  NodePtr term(NodePtr node) const {
    if (!is_term(node->op)) refuse_at(tokens_[at_ - 1], "a condition cannot be used as a value");
    return node;
  }

  // Every recursion passes through here.
  NodePtr expression() {
    if (nesting_++ > max_depth_) throw TooDeep{max_depth_};
    NodePtr node = chain(Op::disjunction, "OR", &Parser::conjunction);
    --nesting_;
    return node;
  }
  NodePtr conjunction() { return chain(Op::conjunction, "AND", &Parser::negation); }

  NodePtr chain(Op op, std::string_view word, NodePtr (Parser::*link)()) {
    NodePtr first = (this->*link)();
    if (!peek().is(word)) return first;
    Nodes links{condition(std::move(first))};
    while (accept(word)) links.push_back(condition((this->*link)()));
    return checked(make(op, std::move(links)));
  }

  NodePtr negation() {
    std::size_t count = 0;
    while (accept("NOT")) ++count;
    NodePtr node = predicate();
    for (; count > 0; --count) node = negated(condition(node));
    return node;
  }
  NodePtr negated(NodePtr node) const { return checked(make(Op::negation, {std::move(node)})); }

  NodePtr predicate() {
    NodePtr subject = sum();
    if (!is_term(subject->op)) return subject;
    for (const Op op : comparisons) {
      if (accept(spelling(op))) return checked(make(op, {subject, term(sum())}));
    }
    if (accept("IS")) {
      const bool present = accept("NOT");
      expect("NULL");
      NodePtr node = checked(make(Op::not_null, {subject}));
      return present ? node : negated(node);
    }
    const bool negative = accept("NOT");
    NodePtr node = worded_predicate(subject);
    if (!node && negative) unexpected("LIKE, BETWEEN or IN");
    if (!node) return subject;
    return negative ? negated(node) : checked(node);
  }

  NodePtr worded_predicate(const NodePtr& subject) {
    if (accept("LIKE")) return make(Op::like, {subject, term(sum())});
    if (accept("BETWEEN")) {
      NodePtr low = term(sum());
      expect("AND");
      return make(Op::between, {subject, low, term(sum())});
    }
    if (!accept("IN")) return nullptr;
    expect("(");
    return make(Op::in, list({subject}));
  }

  /// Adds terms to `items`, up to a closing bracket.
  Nodes list(Nodes items) {
    do {
      items.push_back(term(expression()));
    } while (accept(","));
    expect(")");
    return items;
  }

  NodePtr sum() { return infix({"||", "+", "-"}, &Parser::product); }
  NodePtr product() { return infix({"*", "/"}, &Parser::signed_term); }

  NodePtr infix(std::initializer_list<std::string_view> symbols, NodePtr (Parser::*side)()) {
    NodePtr node = (this->*side)();
    while (is_term(node->op) &&
           std::ranges::any_of(symbols, [this](auto symbol) { return peek().is(symbol); })) {
      const std::string& symbol = take().text;
      node = checked(make_call(symbol, {node, term((this->*side)())}));
    }
    return node;
  }

  NodePtr signed_term() {
    const bool minus = accept("-");
    NodePtr node = primary();
    return minus ? checked(make_call("-", {term(node)})) : node;
  }

  NodePtr primary() {
    const Token& token = peek();
    if (token.is_literal()) return make_value(value_of(take()));
    if (accept("?")) return make_value(parameters_[marks_++]);
    if (accept("(")) {
      NodePtr inner = expression();
      expect(")");
      return inner;
    }
    if (accept("{")) {
      expect("FN");
      NodePtr function = call();
      expect("}");
      return function;
    }
    if (token.kind != Kind::name && token.kind != Kind::keyword) unexpected("a field or a value");
    if (token.is("CASE")) return choice();
    if (token.is("CAST")) return cast();
    if (tokens_[at_ + 1].is("(") && !token.is("AND") && !token.is("OR")) return call();
    return token.kind == Kind::name ? make_field(take().text) : bare_keyword(take());
  }

  static Value value_of(const Token& token) {
    std::optional<Value> value;
    try {
      value = literal(token);
    } catch (const Error& error) {
      refuse_at(token, error.what());
    }
    if (!value) {
      refuse_at(token, fmt::format("{} is not a type; write long, double, string, char, binary, "
                                   "date, time, timestamp or objectid, in lower case",
                                   model::quoted(token.prefix)));
    }
    return std::move(*value);
  }

  static NodePtr bare_keyword(const Token& token) {
    if (is_interval(token.text)) return make({.op = Op::interval, .name = token.text});
    const Signature* const signature = find_signature(token.text);
    if (signature != nullptr && signature->required == 0) return make_call(token.text, {});
    if (token.is("NULL")) refuse_at(token, "NULL is not a value; a field can be IS NOT NULL");
    refuse_at(token, fmt::format("expected a field or a value but found the reserved word {}; if "
                                 "it is a field, put its name in double quotes",
                                 token.text));
  }

  NodePtr call() {
    if (peek().kind != Kind::name && peek().kind != Kind::keyword) unexpected("a function");
    const Token& token = take();
    const std::string name = token.is("UPPER") ? "UCASE" : token.is("LOWER") ? "LCASE" : token.text;
    const Signature* const signature = token.kind == Kind::keyword ? find_signature(name) : nullptr;
    if (signature == nullptr && !token.is(forms::coalesce)) {
      refuse_at(token,
                fmt::format("the function {} is unsupported on a live cell, which has UCASE, "
                            "LCASE, LTRIM, RTRIM, LENGTH, SUBSTRING, LOCATE, CONCAT, ABS, "
                            "TIMESTAMPADD, TIMESTAMPDIFF, HOUR, MINUTE and SECOND",
                            model::quoted(name)));
    }
    if (signature == nullptr || !signature->portable) need_cell_dialect(token);
    expect("(");
    Nodes arguments = accept(")") ? Nodes{} : list({});
    const std::size_t count = arguments.size();
    const bool too_many = signature != nullptr && count > 0 &&
                          (count > 3 || signature->takes.at(count - 1) == Takes::nothing);
    if (too_many || count < (signature != nullptr ? signature->required : 2)) {
      refuse_at(token, fmt::format("{} has too {} arguments", name, too_many ? "many" : "few"));
    }
    return checked(make_call(name, std::move(arguments)));
  }

  NodePtr choice() {
    need_cell_dialect(take());
    Nodes parts;
    expect("WHEN");
    do {
      parts.push_back(condition(expression()));
      expect("THEN");
      parts.push_back(term(expression()));
    } while (accept("WHEN"));
    expect("ELSE");
    parts.push_back(term(expression()));
    expect("END");
    return checked(make_call(std::string{forms::choice}, std::move(parts)));
  }

  NodePtr cast() {
    need_cell_dialect(take());
    expect("(");
    NodePtr number = term(expression());
    expect("AS");
    const bool real = accept("DOUBLE") || accept("FLOAT");
    if (!real && !accept("BIGINT") && !accept("INTEGER") && !accept("INT")) {
      unexpected("a numeric type");
    }
    expect(")");
    return checked(make_call(real ? "CAST AS DOUBLE" : "CAST AS BIGINT", {number}));
  }

  std::span<const Token> tokens_;
  std::span<const std::optional<Value>> parameters_;
  Dialect dialect_;
  std::size_t max_depth_;
  std::size_t at_ = 0;
  std::size_t marks_ = 0;
  std::size_t nesting_ = 0;
};

}  // namespace

std::size_t count_marks(std::span<const Token> tokens) {
  return std::ranges::count_if(tokens, [](const Token& token) { return token.is("?"); });
}

void check_marks(std::span<const Token> tokens, std::size_t parameters) {
  const std::size_t marks = count_marks(tokens);
  if (marks == parameters) return;
  model::refuse(
      "query has {} ? mark{} and {} parameter{}; give one parameter for each ? that is "
      "outside quotes",
      marks, marks == 1 ? "" : "s", parameters, parameters == 1 ? "" : "s");
}

NodePtr parse(std::span<const Token> tokens, std::span<const std::optional<Value>> parameters,
              Dialect dialect) {
  check_marks(tokens, parameters.size());
  return Parser{tokens, parameters, dialect}.whole();
}

}  // namespace st5800::query
