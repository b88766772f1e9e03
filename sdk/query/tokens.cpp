#include "sdk/query/tokens.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "sdk/support/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

namespace st5800::detail::query {
namespace {

using Kind = Token::Kind;

bool is_blank(char32_t c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
bool is_line_end(char32_t c) { return c == '\r' || c == '\n'; }
bool is_operator(char32_t c) {
  return c < 0x80 && std::string_view{"!=<>&|%#$@;:/+~`*[]"}.find(static_cast<char>(c)) !=
                         std::string_view::npos;
}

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
  return c >= 'A' &&
         std::ranges::any_of(ranges, [c](auto r) { return c >= r.first && c <= r.second; });
}

std::string upper_case(std::string word) {
  for (char& c : word) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return word;
}

std::optional<Value> number_value(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c == '-' || is_digit(c); })) {
    return parse_number<std::int64_t>(text);
  }
  if (text.ends_with('d') || text.ends_with('D')) text.remove_suffix(1);
  return parse_number<double>(text);
}

/// `shape` has a 0 for each digit.
bool is_shape_of_date(std::string_view shape) {
  const std::size_t first = shape.find_first_not_of('0');
  if (first == shape.npos) return false;
  const char mark = shape[first];
  const std::size_t a = take_until(shape, mark).size();
  const std::size_t b = take_until(shape, mark).size();
  const std::size_t c = std::min(shape.find_first_not_of('0'), shape.size());
  const auto is_short = [](std::size_t digits) { return digits == 1 || digits == 2; };
  if (c == 0) return mark == '-' && a == 4 && b == 2;
  return is_short(b) && ((a == 4 && is_short(c)) || (is_short(a) && c == 4));
}

std::u32string characters_of(std::string_view text) {
  auto characters = decode_utf8(text);
  if (!characters) refuse("query text is not valid UTF-8: {}", quote(text));
  return std::move(*characters);
}

enum class Comments { unknown, skipped };

class Lexer {
 public:
  Lexer(std::string_view text, Comments comments)
      : text_{characters_of(text)}, comments_{comments} {
    if (comments == Comments::skipped && text.find_first_of("\r\n") != text.npos) line_ = 1;
  }

  const Token& next() {
    const std::size_t last_end = at_;
    skip_space();
    start_ = at_;
    // What is missing at the end is missing from the last line that has anything.
    token_.place = place_of(line_ != 0 && at_ == text_.size() ? last_end : start_);
    token_.text.clear();
    token_.prefix.clear();
    token_.kind = read();
    return token_;
  }

 private:
  /// Linear over the whole text, since `index` never goes back.
  Place place_of(std::size_t index) {
    for (; line_ != 0 && counted_ < index; ++counted_) {
      if (!is_line_end(text_[counted_]) || text_.compare(counted_, 2, U"\r\n") == 0) continue;
      ++line_;
      line_start_ = counted_ + 1;
    }
    return {index - line_start_ + 1, line_, run_on_line_};
  }

  // This and the functions that it calls fill in the token's text and prefix.
  Kind read() {
    const char32_t c = peek();
    if (at_ == text_.size()) return Kind::end;
    if (c == '\'') return text_literal();
    if (c == '"') return quoted_name();
    if (is_letter(c)) return word();
    if (at_number()) return number();
    if (c == '{') return brace();
    take();
    if (c == '(' || c == ')' || c == ',' || c == '?' || c == '-' || c == '}') return Kind::symbol;
    if (!is_operator(c)) {
      if (const auto fault = typeset_fault(c)) fail(*fault);
      fail(
          fmt::format("{} (U+{:04X}) is not part of the language; put text in plain single quotes "
                      "and such a name in plain double quotes",
                      quote(token_.text), static_cast<std::uint32_t>(c)));
    }
    while (is_operator(peek()) && !at_comment('/', '*')) take();
    if (c == '!' && token_.text == "!=") token_.text = "<>";
    return Kind::symbol;
  }

  char32_t peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : U'\0';
  }
  void skip_blanks() {
    while (is_blank(peek())) ++at_;
  }
  bool at_comment(char32_t first, char32_t second) const {
    return comments_ == Comments::skipped && peek() == first && peek(1) == second;
  }
  void skip_space() {
    for (skip_blanks(); at_comment('-', '-') || at_comment('/', '*'); skip_blanks()) {
      if (peek() == '-') {
        while (at_ < text_.size() && !is_line_end(peek())) ++at_;
        continue;
      }
      const std::size_t end = text_.find(U"*/", at_ + 2);
      if (end == text_.npos) refuse_at({.place = place_of(at_)}, "this comment has no closing */");
      at_ = end + 2;
    }
  }
  /// Moves one character to the token's text.
  void take() {
    const char32_t c = text_[at_++];
    if (c >= 0x80) return append_utf8(token_.text, c);
    token_.text += static_cast<char>(c);
  }
  void take_digits() {
    while (is_digit(peek())) take();
  }
  void take_word() {
    while (is_letter(peek()) || is_digit(peek())) take();
  }
  [[noreturn]] void fail(std::string_view cause) const { refuse_at(token_, cause); }

  /// For a token with no closing quote.
  void refuse_curly_quote() const {
    const auto token = std::u32string_view{text_}.substr(start_, at_ - start_);
    const auto* const curly = std::ranges::find_if(token, is_curly_quote);
    if (curly != token.end()) fail("this quote is not closed: " + typeset_fault(*curly).value());
  }

  Kind text_literal() {
    for (++at_; at_ < text_.size(); take()) {
      if (peek() == '\'') {
        ++at_;
        if (peek() != '\'') return Kind::text;
      }
      if (is_line_end(peek()) && run_on_line_ == 0) run_on_line_ = line_;
    }
    refuse_curly_quote();
    fail("this text has no closing quote; write a quote inside text as two");
  }

  // A backslash is dropped and the next character kept, but it does not hide the closing quote.
  Kind quoted_name() {
    bool escaped = false;
    for (++at_; at_ < text_.size() && !is_line_end(peek());) {
      if (peek() == '"') {
        ++at_;
        if (peek() != '"') return Kind::name;
        token_.text += '"';
      }
      escaped = !escaped && peek() == '\\';
      if (escaped) {
        ++at_;
      } else {
        take();
      }
    }
    refuse_curly_quote();
    fail("this name has no closing double quote on its line");
  }

  Kind word() {
    take_word();
    if (peek() == '.' && is_letter(peek(1))) {
      while (peek() == '.' && is_letter(peek(1))) {
        take();
        take_word();
      }
      return Kind::name;
    }
    std::string upper = upper_case(token_.text);
    if (peek() == '\'' && (upper == "X" || upper == "N")) return typed_literal(upper + "'");
    const Kind kind = classify_word(upper);
    if (kind != Kind::name) token_.text = std::move(upper);
    return kind;
  }

  Kind typed_literal(std::string prefix) {
    token_.prefix = std::move(prefix);
    token_.text.clear();
    text_literal();
    return Kind::typed;
  }

  bool at_number() const {
    const std::size_t sign = peek() == '-' ? 1 : 0;
    return is_digit(peek(sign)) || (peek(sign) == '.' && is_digit(peek(sign + 1)));
  }

  Kind number() {
    if (comments_ == Comments::skipped) refuse_unquoted_date();
    if (peek() == '-') take();
    take_digits();
    if (peek() == '.') take();
    take_digits();
    const bool sign = peek(1) == '+' || peek(1) == '-';
    if ((peek() == 'E' || peek() == 'e') && is_digit(peek(sign ? 2 : 1))) {
      take();
      if (sign) take();
      take_digits();
    }
    if (peek() == 'D' || peek() == 'd') take();
    if (!number_value(token_.text)) {
      fail(fmt::format("the number {} is out of range", quote(token_.text)));
    }
    return Kind::number;
  }

  /// `2008/06/10` would pass for a division. Anything else like it would fail for a wrong reason.
  void refuse_unquoted_date() const {
    constexpr std::size_t longest = 11;
    std::string shape;  // Such as 0000-00-00.
    for (char32_t c = 0; shape.size() < longest;
         shape += is_digit(c) ? '0' : static_cast<char>(c)) {
      c = peek(shape.size());
      if (!is_digit(c) && c != '-' && c != '/' && c != '.' && c != ':') break;
    }
    if (shape.starts_with("0:00") || shape.starts_with("00:00")) {
      fail("put a time in single quotes, like '17:26:59'");
    }
    if (is_shape_of_date(shape)) {
      fail(
          "put a date in single quotes, like '2008-06-10'; for arithmetic, put blanks around each "
          "sign");
    }
  }

  // A whole typed literal, or else the brace that opens a function.
  Kind brace() {
    ++at_;
    skip_space();
    if (is_letter(peek())) take_word();
    skip_space();
    if (token_.text.empty() || peek() != '\'') {
      at_ = start_ + 1;
      token_.text = "{";
      return Kind::symbol;
    }
    typed_literal(token_.text);
    skip_space();
    if (peek() != '}') fail("this literal has no closing brace");
    ++at_;
    return Kind::typed;
  }

  std::u32string text_;
  Comments comments_;
  std::size_t at_ = 0;
  std::size_t start_ = 0;
  std::size_t line_ = 0;  ///< Of the character at `counted_`.
  std::size_t line_start_ = 0;
  std::size_t counted_ = 0;
  std::size_t run_on_line_ = 0;
  Token token_;
};

bool is_word(const Token& token) { return token.kind == Kind::keyword || token.kind == Kind::name; }

}  // namespace

void refuse_at(const Token& token, std::string_view cause, ErrorDetail detail) {
  const auto [position, line, run_on_line] = token.place;
  std::string message =
      line == 0 ? fmt::format("syntax error at position {} of the query: {}", position, cause)
                : fmt::format("line {}: syntax error at position {}: {}", line, position, cause);
  // A quote that is left open pairs with the next one, so its error shows only further on.
  if (run_on_line != 0) {
    message += fmt::format(
        "; text that opens in line {} runs past its end, so a quote may be missing there",
        run_on_line);
  }
  throw Error{ErrorCode::invalid_argument, message, std::move(detail)};
}

TokenReader skipping_comments(std::string_view text) {
  return
      [lexer = Lexer{text, Comments::skipped}]() mutable -> const Token& { return lexer.next(); };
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
    const auto unit = parse_number<std::uint16_t>(text.substr(0, 4), 16);
    if (!unit || text.size() < 4) {
      refuse(
          "a cell reads \\u as an escape, and wants four hex digits at {}; pass such "
          "text as a parameter",
          quote(text));
    }
    append_utf8(expanded, *unit);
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

}  // namespace st5800::detail::query
