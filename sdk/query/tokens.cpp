#include "sdk/query/tokens.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "sdk/model/errors.hpp"
#include "sdk/model/text.hpp"
#include "support/bytes.hpp"

namespace st5800::query {
namespace {

using Kind = Token::Kind;

bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
bool is_blank(char32_t c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
bool is_line_end(char32_t c) { return c == '\r' || c == '\n'; }
bool is_one_of(std::u32string_view set, char32_t c) { return set.find(c) != set.npos; }
bool is_operator(char32_t c) { return is_one_of(U"!=<>&|%#$@;:/+~`*[]", c); }

bool is_letter(char32_t c) {
  static constexpr auto ranges = std::to_array<std::pair<char32_t, char32_t>>({{'a', 'z'},
                                                                               {'A', 'Z'},
                                                                               {'_', '_'},
                                                                               {0xC0, 0xD6},
                                                                               {0xD8, 0xF6},
                                                                               {0xF8, 0x1FFF},
                                                                               {0x3040, 0x318F},
                                                                               {0x3300, 0x337F},
                                                                               {0x3400, 0x3D2D},
                                                                               {0x4E00, 0x9FFF},
                                                                               {0xF900, 0xFAFF}});
  return std::ranges::any_of(ranges, [c](auto r) { return c >= r.first && c <= r.second; });
}

std::string upper_case(std::string word) {
  for (char& c : word) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return word;
}

std::optional<Value> number_value(std::string_view text) {
  if (text.find_first_not_of("-0123456789") == text.npos) {
    return support::parse_number<std::int64_t>(text);
  }
  if (text.ends_with('d') || text.ends_with('D')) text.remove_suffix(1);
  return support::parse_number<double>(text);
}

std::u32string characters_of(std::string_view text) {
  auto characters = model::decode_utf8(text);
  if (!characters) model::refuse("query text is not valid UTF-8: {}", model::quoted(text));
  return std::move(*characters);
}

enum class Comments { unknown, skipped };

class Lexer {
 public:
  Lexer(std::string_view text, Comments comments)
      : text_{characters_of(text)}, comments_{comments} {}

  Token next() {
    skip_space();
    start_ = at_;
    const char32_t c = peek();
    if (at_ == text_.size()) return token(Kind::end, "");
    if (c == '\'') return token(Kind::text, text_literal());
    if (c == '"') return token(Kind::name, quoted_name());
    if (is_letter(c)) return word();
    if (at_number()) return number();
    if (c == '{') return brace();
    ++at_;
    if (is_operator(c)) {
      while (is_operator(peek()) && !at_comment('/', '*')) ++at_;
    } else if (!is_one_of(U"?-,()}", c)) {
      fail(
          fmt::format("{} (U+{:04X}) is not part of the language; put text in plain single quotes "
                      "and such a name in plain double quotes",
                      model::quoted(since(start_)), static_cast<std::uint32_t>(c)));
    }
    Token symbol = token(Kind::symbol, since(start_));
    if (symbol.is("!=")) symbol.text = "<>";
    return symbol;
  }

 private:
  char32_t peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : U'\0';
  }
  void skip(bool (*wanted)(char32_t)) {
    while (wanted(peek())) ++at_;
  }
  bool at_comment(char32_t first, char32_t second) const {
    return comments_ == Comments::skipped && peek() == first && peek(1) == second;
  }
  void skip_space() {
    for (skip(is_blank); at_comment('-', '-') || at_comment('/', '*'); skip(is_blank)) {
      if (peek() == '-') {
        while (at_ < text_.size() && !is_line_end(peek())) ++at_;
        continue;
      }
      const std::size_t end = text_.find(U"*/", at_ + 2);
      if (end == text_.npos) refuse_at({.position = at_ + 1}, "this comment has no closing */");
      at_ = end + 2;
    }
  }
  void skip_word() {
    skip([](char32_t c) { return is_letter(c) || is_digit(c); });
  }
  std::string since(std::size_t first) const {
    std::string text;
    for (std::size_t i = first; i < at_; ++i) {
      if (text_[i] < 0x80) {
        text += static_cast<char>(text_[i]);
      } else {
        model::append_utf8(text, text_[i]);
      }
    }
    return text;
  }
  Token token(Kind kind, std::string text, std::string prefix = {}) const {
    return {kind, std::move(text), std::move(prefix), start_ + 1};
  }
  [[noreturn]] void fail(std::string_view cause) const { refuse_at(token(Kind::end, ""), cause); }

  std::string text_literal() {
    std::string text;
    for (++at_; at_ < text_.size(); ++at_) {
      if (peek() == '\'') {
        ++at_;
        if (peek() != '\'') return text;
      }
      model::append_utf8(text, peek());
    }
    fail("this text has no closing quote; write a quote inside text as two");
  }

  // A backslash is dropped and the next character kept, but it does not hide the closing quote.
  std::string quoted_name() {
    std::string name;
    bool escaped = false;
    for (++at_; at_ < text_.size() && !is_line_end(peek()); ++at_) {
      if (peek() == '"') {
        ++at_;
        if (peek() != '"') return name;
        name += '"';
      }
      escaped = !escaped && peek() == '\\';
      if (!escaped) model::append_utf8(name, peek());
    }
    fail("this name has no closing double quote on its line");
  }

  Token word() {
    skip_word();
    if (peek() == '.' && is_letter(peek(1))) {
      while (peek() == '.' && is_letter(peek(1))) {
        ++at_;
        skip_word();
      }
      return token(Kind::name, since(start_));
    }
    std::string upper = upper_case(since(start_));
    if (peek() == '\'' && (upper == "X" || upper == "N")) {
      return token(Kind::typed, text_literal(), upper + "'");
    }
    const Kind kind = classify_word(upper);
    return token(kind, kind == Kind::name ? since(start_) : std::move(upper));
  }

  bool at_number() const {
    const std::size_t sign = peek() == '-' ? 1 : 0;
    return is_digit(peek(sign)) || (peek(sign) == '.' && is_digit(peek(sign + 1)));
  }

  Token number() {
    if (peek() == '-') ++at_;
    skip(is_digit);
    if (peek() == '.') ++at_;
    skip(is_digit);
    const std::size_t exponent = is_one_of(U"+-", peek(1)) ? 2 : 1;
    if (is_one_of(U"Ee", peek()) && is_digit(peek(exponent))) at_ += exponent;
    skip(is_digit);
    if (is_one_of(U"Dd", peek())) ++at_;
    std::string text = since(start_);
    if (!number_value(text))
      fail(fmt::format("the number {} is out of range", model::quoted(text)));
    return token(Kind::number, std::move(text));
  }

  // A whole typed literal, or else the brace that opens a function.
  Token brace() {
    ++at_;
    skip_space();
    const std::size_t word_start = at_;
    if (is_letter(peek())) skip_word();
    std::string prefix = since(word_start);
    skip_space();
    if (prefix.empty() || peek() != '\'') {
      at_ = start_ + 1;
      return token(Kind::symbol, "{");
    }
    std::string text = text_literal();
    skip_space();
    if (peek() != '}') fail("this literal has no closing brace");
    ++at_;
    return token(Kind::typed, std::move(text), std::move(prefix));
  }

  std::u32string text_;
  Comments comments_;
  std::size_t at_ = 0;
  std::size_t start_ = 0;
};

bool is_word(const Token& token) { return token.kind == Kind::keyword || token.kind == Kind::name; }

}  // namespace

void refuse_at(const Token& token, std::string_view cause) {
  model::refuse("syntax error at position {} of the query: {}", token.position, cause);
}

TokenReader skipping_comments(std::string_view text) {
  return [lexer = Lexer{text, Comments::skipped}]() mutable { return lexer.next(); };
}

std::vector<Token> tokenize(std::string_view text) {
  Lexer lexer{text, Comments::unknown};
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().kind != Kind::end) tokens.push_back(lexer.next());
  return tokens;
}

std::string expand_escapes(std::string_view text) {
  std::string expanded;
  while (!text.empty()) {
    if (!text.starts_with("\\u")) {
      const std::size_t length = text.starts_with("\\\\") ? 2 : 1;
      expanded += text.substr(0, length);
      text.remove_prefix(length);
      continue;
    }
    text.remove_prefix(std::min(text.find_first_not_of('u', 1), text.size()));
    const auto unit = support::parse_number<std::uint16_t>(text.substr(0, 4), 16);
    if (!unit || text.size() < 4) {
      model::refuse(
          "a cell reads \\u as an escape, and wants four hex digits at {}; pass such "
          "text as a parameter",
          model::quoted(text));
    }
    model::append_utf8(expanded, *unit);
    text.remove_prefix(4);
  }
  return expanded;
}

void check_structure(std::span<const Token> tokens) {
  std::vector<bool> open;  // For each open bracket, whether it is a function's, inside braces.
  bool empty = true;       // Nothing has come since the start, the last "(" or the last comma.
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    const bool ends = token.is(",") || token.is(")") || token.kind == Kind::end;
    if (ends && empty) refuse_at(token, "something is missing here");
    if (token.kind == Kind::forbidden) refuse_at(token, "a cell forbids the word " + token.text);
    if (token.kind == Kind::end && !open.empty()) refuse_at(token, "a bracket is not closed");
    if (token.is("}") || (ends && token.kind != Kind::end && open.empty())) {
      refuse_at(token, fmt::format("'{}' has no opening bracket", token.text));
    }
    if (token.is("{")) {
      if (!is_word(tokens[i + 1]) || !is_word(tokens[i + 2]) || !tokens[i + 3].is("(")) {
        refuse_at(token, "braces hold {fn NAME(...)} or {TYPE 'text'}");
      }
      i += 3;
    }
    empty = token.is("{") || token.is("(") || token.is(",");
    if (token.is("{") || token.is("(")) open.push_back(token.is("{"));
    if (token.is(")")) {
      if (open.back() && !tokens[++i].is("}")) refuse_at(tokens[i], "expected '}'");
      open.pop_back();
    }
  }
}

Value parse_operand(Type type, std::string_view text) {
  const std::size_t blank = text.find(' ');
  if (type != Type::timestamp || blank == text.npos) return Value::parse(type, text);
  std::string canonical{text};
  canonical[blank] = 'T';
  // In SQL's form these digits are a fraction. In the canonical form they count milliseconds.
  if (const std::size_t dot = canonical.find('.'); dot != canonical.npos) {
    while (canonical.size() > dot + 4 && canonical.ends_with('0')) canonical.pop_back();
    if (canonical.size() < dot + 4) canonical.resize(dot + 4, '0');
  }
  return Value::parse(type, canonical + 'Z');
}

std::optional<Value> literal(const Token& token) {
  if (token.kind == Kind::number) return number_value(token.text);
  if (token.kind == Kind::text || token.prefix == "N'") return token.text;
  if (token.prefix == "X'") return Value::parse(Type::binary, token.text);
  if (token.prefix == "d") return Value::parse(Type::date, token.text);
  if (token.prefix == "t") return Value::parse(Type::time, token.text);
  if (token.prefix == "ts") return parse_operand(Type::timestamp, token.text);
  const std::optional<Type> type = parse_type(token.prefix);
  if (!type) return std::nullopt;
  // A cell pads an odd number of digits on the right.
  const bool odd = type == Type::binary && token.text.size() % 2 != 0;
  return Value::parse(*type, odd ? token.text + '0' : token.text);
}

}  // namespace st5800::query
