#include "sdk/query/parser.hpp"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>

#include "sdk/query/printer.hpp"
#include "sdk/query/signatures.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/text.hpp"

namespace st5800::detail::query {
namespace {

using Kind = Token::Kind;

constexpr std::string_view no_escape =
    "a live cell has no LIKE escape; match % or _ with {fn LOCATE(?, field)}";

bool is_interval(std::string_view word) {
  return word == fraction_interval ||
         std::ranges::find(whole_intervals, word) != whole_intervals.end();
}

/// Says why if `token` begins a part of an SQL statement other than its condition.
void refuse_other_clause(const Token& token) {
  const auto is_word = [&](std::string_view word) {
    return (token.kind == Kind::name || token.kind == Kind::forbidden) &&
           equal_ignoring_case(token.text, word);
  };
  if (is_word("SELECT")) {
    refuse_at(token,
              "SELECT is a forbidden word: a query is only the condition that follows WHERE, and "
              "has no subqueries",
              {.remedies = {Remedy::select}});
  }
  if (is_word("ORDER")) {
    refuse_at(token,
              "ORDER is a forbidden word: a cell cannot sort, so leave out ORDER BY and sort the "
              "rows afterwards; if it is a field, put its name in double quotes");
  }
  if (is_word("LIMIT")) {
    refuse_at(token, "a query is only a condition, so leave out LIMIT",
              {.remedies = {Remedy::limit}});
  }
  if (token.kind == Kind::symbol && token.text.starts_with(';')) {
    refuse_at(token, "a query is one condition, so leave out the semicolon");
  }
}

/// A tree takes some 200 bytes for each part, and a part can be one byte of text. A dry run meets
/// every error that building would, but keeps only the depth of what it has read.
enum class Pass { dry_run, build };

// A bracket can open a term or a condition, so both are read by one set of rules, from the loosest
// operator to the tightest. Each operator then checks that it was given the right sort.
class Parser {
 public:
  /// A `?` beyond `parameters` is left without a value.
  Parser(TokenReader read, std::span<const std::optional<Value>> parameters, Dialect dialect,
         Pass pass)
      : read_{std::move(read)},
        next_{&read_()},
        parameters_{parameters},
        dialect_{dialect},
        pass_{pass},
        max_depth_{max_condition_depth * (dialect == Dialect::cell ? 2 : 1)} {}

  NodePtr whole() {
    NodePtr node = condition(expression());
    if (peek().kind != Kind::end) unexpected("AND, OR or the end");
    return node;
  }

  std::size_t marks() const { return marks_; }
  const Token& peek() const { return *next_; }

 private:
  void advance() {
    last_place_ = next_->place;
    after_curly_quote_ =
        next_->kind == Kind::text && next_->text.find("\u2019") != std::string::npos;
    next_ = &read_();
  }
  Token take() {
    Token token = peek();
    advance();
    return token;
  }
  bool accept(std::string_view spelling) {
    if (!peek().is(spelling)) return false;
    advance();
    return true;
  }
  /// Spares each item of a long list the search for an operator at every level.
  bool at_end_of_item() const {
    return peek().kind == Kind::symbol && (peek().text[0] == ',' || peek().text[0] == ')');
  }
  void expect(std::string_view spelling) {
    if (!accept(spelling)) unexpected(fmt::format("'{}'", spelling));
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    const Token& token = peek();
    if (token.is("ESCAPE") || equal_ignoring_case(token.prefix, "escape")) {
      refuse_at(token, no_escape);
    }
    refuse_other_clause(token);
    if (token.kind == Kind::forbidden) {
      refuse_at(token, fmt::format("{} is a forbidden word: a query is only a where clause; if it "
                                   "is a field, put its name in double quotes",
                                   token.text));
    }
    std::string_view advice;
    if (token.kind == Kind::number && token.text.starts_with('-')) {
      advice = "; to subtract, put a blank after the minus";
    }
    if (after_curly_quote_)
      advice = "; the curly quote in the text before it does not close that text";
    refuse_at(token, fmt::format("expected {} but found {}{}", wanted,
                                 token.kind == Kind::end ? "the end" : quote(token.text), advice));
  }

  void need_cell_dialect(const Token& token) const {
    if (dialect_ == Dialect::cell) return;
    refuse_at(
        token,
        fmt::format("{} is outside the grammar that a live cell is known to support", token.text),
        {.remedies = {Remedy::verbatim}});
  }

  // Every node is made here.
  NodePtr part(Node&& node) {
    for (const NodePtr& child : node.children) {
      node.depth = std::max(node.depth, depth_over(node.op, *child));
    }
    check_limits(node.depth, ++parts_, max_depth_);
    if (pass_ == Pass::build) return make(std::move(node));
    NodePtr& stand_in = stand_ins_[{node.op, node.depth}];
    if (!stand_in)
      stand_in = std::make_shared<const Node>(Node{.op = node.op, .depth = node.depth});
    return stand_in;
  }
  NodePtr part(Op op, Nodes children) { return part({.op = op, .children = std::move(children)}); }
  NodePtr call_of(std::string_view name, Nodes arguments) {
    return part({.op = Op::call, .name = std::string{name}, .children = std::move(arguments)});
  }

  /// A dry run keeps the deepest, and enough to tell that a function has too many arguments.
  void add(Nodes& children, NodePtr child, Op parent) const {
    if (pass_ == Pass::build || children.size() <= std::tuple_size_v<decltype(Signature::takes)> ||
        depth_over(parent, *child) > depth_over(parent, *children.back())) {
      children.push_back(std::move(child));
    }
  }

  NodePtr condition(NodePtr node) const {
    if (is_term(node->op)) unexpected("a comparison such as =, LIKE or IN");
    return node;
  }
  NodePtr term(NodePtr node) const {
    if (!is_term(node->op)) {
      refuse_at({.place = last_place_}, "a condition cannot be used as a value");
    }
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
    if (at_end_of_item() || !peek().is(word)) return first;
    Nodes links{condition(std::move(first))};
    while (accept(word)) add(links, condition((this->*link)()), op);
    return part(op, std::move(links));
  }

  NodePtr negation() {
    std::size_t count = 0;
    while (accept("NOT")) check_limits(++count, parts_, max_depth_);
    NodePtr node = predicate();
    for (; count > 0; --count) node = negated(condition(node));
    return node;
  }
  NodePtr negated(NodePtr node) { return part(Op::negation, {std::move(node)}); }

  NodePtr predicate() {
    const std::size_t line = peek().place.line;
    const auto test = [&](Op op, Nodes sides) {
      return part({.op = op, .children = std::move(sides), .line = line});
    };
    NodePtr subject = sum();
    if (!is_term(subject->op) || at_end_of_item()) return subject;
    for (const Op op : comparisons) {
      if (accept(spelling(op))) return test(op, {subject, term(sum())});
    }
    if (accept("IS")) {
      const bool present = accept("NOT");
      expect("NULL");
      NodePtr node = test(Op::not_null, {subject});
      return present ? node : negated(node);
    }
    const bool negative = accept("NOT");
    NodePtr node;
    if (accept("LIKE")) {
      node = test(Op::like, {subject, term(sum())});
    } else if (accept("BETWEEN")) {
      NodePtr low = term(sum());
      expect("AND");
      node = test(Op::between, {subject, low, term(sum())});
    } else if (accept("IN")) {
      expect("(");
      node = test(Op::in, list({subject}));
    }
    if (!node && negative) unexpected("LIKE, BETWEEN or IN");
    if (!node) return subject;
    return negative ? negated(node) : node;
  }

  /// Adds terms to `items`, up to a closing bracket.
  Nodes list(Nodes items) {
    do {
      add(items, term(expression()), Op::in);
    } while (accept(","));
    expect(")");
    return items;
  }

  NodePtr sum() { return infix({"||", "+", "-"}, &Parser::product); }
  NodePtr product() { return infix({"*", "/"}, &Parser::signed_term); }

  NodePtr infix(std::initializer_list<std::string_view> symbols, NodePtr (Parser::*side)()) {
    NodePtr node = (this->*side)();
    while (!at_end_of_item() && is_term(node->op) &&
           std::ranges::any_of(symbols, [this](auto symbol) { return peek().is(symbol); })) {
      const std::string symbol = take().text;
      node = call_of(symbol, {node, term((this->*side)())});
    }
    return node;
  }

  NodePtr signed_term() {
    const bool minus = accept("-");
    NodePtr node = primary();
    if (!minus) return node;
    return call_of("-", {term(node)});
  }

  NodePtr primary() {
    if (peek().is_literal()) {
      NodePtr value = part({.op = Op::value, .value = value_of(peek()), .line = peek().place.line});
      advance();
      return value;
    }
    if (accept("?")) {
      const std::size_t mark = marks_++;
      return part(
          {.op = Op::value, .value = mark < parameters_.size() ? parameters_[mark] : std::nullopt});
    }
    if (accept("(")) {
      NodePtr inner = expression();
      expect(")");
      return inner;
    }
    if (accept("{")) {
      expect("FN");
      NodePtr function = call(take_word("a function"));
      expect("}");
      return function;
    }
    if (peek().is("CASE")) return choice();
    if (peek().is("CAST")) return cast();
    Token word = take_word("a field or a value");
    if (peek().is("(") && !word.is("AND") && !word.is("OR")) return call(word);
    if (word.kind == Kind::keyword) return bare_keyword(word);
    return part({.op = Op::field, .name = std::move(word.text)});
  }

  Token take_word(std::string_view wanted) {
    if (peek().kind != Kind::name && peek().kind != Kind::keyword) unexpected(wanted);
    return take();
  }

  static Value value_of(const Token& token) {
    std::optional<Value> value;
    try {
      value = literal(token);
    } catch (const Error& error) {
      refuse_at(token, error.what(), error.detail());
    }
    if (!value) {
      refuse_at(token, fmt::format("{} is not a type; write long, double, string, char, binary, "
                                   "date, time, timestamp or objectid, in lower case",
                                   quote(token.prefix)));
    }
    return std::move(*value);
  }

  NodePtr bare_keyword(const Token& token) {
    if (is_interval(token.text)) return part({.op = Op::interval, .name = token.text});
    const Signature* const signature = find_signature(token.text);
    if (signature != nullptr && signature->required == 0) return call_of(token.text, {});
    if (peek().kind == Kind::text &&
        (token.is("DATE") || token.is("TIME") || token.is("TIMESTAMP"))) {
      refuse_at(token, fmt::format("leave out {}; the text in quotes is enough", token.text));
    }
    if (token.is("NULL")) refuse_at(token, "NULL is not a value; a field can be IS NOT NULL");
    refuse_at(token, fmt::format("expected a field or a value but found the reserved word {}; if "
                                 "it is a field, put its name in double quotes",
                                 token.text));
  }

  NodePtr call(const Token& token) {
    const std::string name = token.is("UPPER") ? "UCASE" : token.is("LOWER") ? "LCASE" : token.text;
    const Signature* const signature = token.kind == Kind::keyword ? find_signature(name) : nullptr;
    if (signature == nullptr && !token.is(forms::coalesce)) {
      refuse_at(token,
                fmt::format("the function {} is unsupported on a live cell, which has UCASE, "
                            "LCASE, LTRIM, RTRIM, LENGTH, SUBSTRING, LOCATE, CONCAT, ABS, "
                            "TIMESTAMPADD, TIMESTAMPDIFF, HOUR, MINUTE and SECOND",
                            quote(name)));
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
    return call_of(name, std::move(arguments));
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
    return call_of(forms::choice, std::move(parts));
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
    return call_of(real ? "CAST AS DOUBLE" : "CAST AS BIGINT", {number});
  }

  TokenReader read_;
  const Token* next_;
  std::span<const std::optional<Value>> parameters_;
  Dialect dialect_;
  Pass pass_;
  std::size_t max_depth_;
  std::map<std::pair<Op, std::size_t>, NodePtr> stand_ins_;  ///< By sort and depth.
  Place last_place_;
  bool after_curly_quote_ = false;  ///< The last token is text that holds one.

  std::size_t parts_ = 0;
  std::size_t marks_ = 0;
  std::size_t nesting_ = 0;
};

/// Throws what parsing would. Returns the number of `?` marks.
std::size_t dry_run(std::string_view text) {
  Parser parser{skipping_comments(text), {}, Dialect::portable, Pass::dry_run};
  const Token first = parser.peek();
  try {
    parser.whole();
  } catch (const Error&) {
    // The word is not reserved, so it may also be a field.
    if (first.kind != Kind::name || !equal_ignoring_case(first.text, "WHERE")) throw;
    refuse_at(first, "a query is only the condition, so leave out WHERE");
  }
  return parser.marks();
}

}  // namespace

std::size_t count_marks(std::span<const Token> tokens) {
  return std::ranges::count_if(tokens, [](const Token& token) { return token.is("?"); });
}

void check_marks(std::size_t marks, std::size_t parameters) {
  if (marks == parameters) return;
  refuse(
      "query has {} ? mark{} and {} parameter{}; give one parameter for each ? that is "
      "outside quotes and comments",
      marks, marks == 1 ? "" : "s", parameters, parameters == 1 ? "" : "s");
}

NodePtr parse(std::string_view text, std::span<const std::optional<Value>> parameters) {
  check_marks(dry_run(text), parameters.size());
  return Parser{skipping_comments(text), parameters, Dialect::portable, Pass::build}.whole();
}

NodePtr parse_unbound(std::string_view text) {
  dry_run(text);
  return Parser{skipping_comments(text), {}, Dialect::portable, Pass::build}.whole();
}

NodePtr parse(std::span<const Token> tokens, std::span<const std::optional<Value>> parameters,
              Dialect dialect) {
  check_marks(count_marks(tokens), parameters.size());
  const auto read = [tokens, at = std::size_t{0}]() mutable -> const Token& {
    return tokens[std::min(at++, tokens.size() - 1)];
  };
  return Parser{read, parameters, dialect, Pass::build}.whole();
}

}  // namespace st5800::detail::query
