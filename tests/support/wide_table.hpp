#pragma once

// Random conditions, each with what it means in SQL over one table with NULLs. The meaning is
// worked out here, with no help from the SDK's parser or from the mock.

#include <fmt/format.h>
#include <st5800/record.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace st5800::test {

/// In this order AND is the least of its sides, and OR the greatest.
enum class Truth { no, unknown, yes };

/// SQL text, and its result for a record.
template <typename Result>
struct Meaning {
  std::string text;
  std::function<Result(const Metadata&)> of;
};
using Expression = Meaning<std::optional<Value>>;
using Clause = Meaning<Truth>;

inline Clause negation(const Clause& inner, std::string text) {
  return {std::move(text), [of = inner.of](const Metadata& record) {
            return static_cast<Truth>(2 - static_cast<int>(of(record)));
          }};
}

inline Clause joined(const Clause& left, bool both, const Clause& right) {
  return {left.text + (both ? " AND " : " OR ") + right.text,
          [both, a = left.of, b = right.of](const Metadata& record) {
            return both ? std::min(a(record), b(record)) : std::max(a(record), b(record));
          }};
}

inline std::string without_blanks(const std::string& text) {
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Numbers compare as doubles, and text without its trailing blanks.
inline Value comparable(const Value& value) {
  if (const auto* const number = value.get_if<std::int64_t>()) return static_cast<double>(*number);
  const auto* const text = value.get_if<std::string>();
  return text != nullptr ? without_blanks(*text) : value;
}

inline Clause comparison(const Expression& left, const std::string& symbol,
                         const Expression& right) {
  return {left.text + ' ' + symbol + ' ' + right.text,
          [symbol, a = left.of, b = right.of](const Metadata& record) {
            const std::optional<Value> x = a(record);
            const std::optional<Value> y = b(record);
            if (!x || !y) return Truth::unknown;
            const auto order = comparable(*x) <=> comparable(*y);
            const char found = std::is_lt(order) ? '<' : std::is_gt(order) ? '>' : '=';
            return symbol.find(found) != symbol.npos ? Truth::yes : Truth::no;
          }};
}

/// Records and conditions over few values, so that they often meet. In the recorded schema t.k, t.l
/// and t.d share a table, as do the book's fields. Each other field has its own.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_{seed} {}

  int below(int limit) { return static_cast<int>(random_() % limit); }

  /// Some have nearly every field, and some nearly none.
  Metadata record() {
    Metadata metadata;
    const int fullness = 1 + below(5);
    for (const std::string& name : fields_) {
      if (below(6) < fullness) metadata.emplace(name, value(name));
    }
    return metadata;
  }

  std::vector<std::string> some_fields(int most) {
    std::vector<std::string> names(below(most + 1));
    std::ranges::generate(names, [this] { return pick(fields_); });
    return names;
  }

  /// Its meaning needs a record that includes system.object_id, which is one of `ids`.
  Clause condition(std::vector<ObjectId> ids) {
    ids_ = std::move(ids);
    return condition(3, false);
  }

 private:
  template <typename List>
  const typename List::value_type& pick(const List& list) {
    return list[below(static_cast<int>(list.size()))];
  }

  static bool is_text(std::string_view name) {
    return name == "t.s" || name == "t.c" || name == "book.title";
  }

  Value value(std::string_view name) {
    if (name == fields::object_id) return pick(ids_);
    if (name == "t.d") return below(12) / 2.0;
    if (!is_text(name)) return below(12);
    std::string text(below(3), ' ');
    std::ranges::fill(text, static_cast<char>('a' + below(4)));
    return text.append(below(3), ' ');
  }

  static Expression literal(const Value& value) {
    return {fmt::format("{{{} '{}'}}", to_string(value.type()), to_string(value)),
            [value](const Metadata&) { return value; }};
  }

  static Expression column(const std::string& name) {
    return {name, [name](const Metadata& record) {
              const auto found = record.find(name);
              return found != record.end() ? std::optional{found->second} : std::nullopt;
            }};
  }

  /// A long field, or a function of two.
  Expression number() {
    Expression left = column(pick(longs_));
    if (below(3) != 0) return left;
    const Expression right = column(pick(longs_));
    return {"{fn ABS(" + left.text + " - " + right.text + ")}",
            [a = left.of, b = right.of](const Metadata& record) -> std::optional<Value> {
              if (!a(record) || !b(record)) return std::nullopt;
              return std::abs(a(record)->as<std::int64_t>() - b(record)->as<std::int64_t>());
            }};
  }

  Expression number_or_value() { return below(2) == 0 ? number() : literal(below(12)); }

  static Clause list(const Expression& subject, const std::vector<Expression>& items,
                     bool inverse) {
    std::string text;
    std::vector<Clause> tests;
    for (const Expression& item : items) {
      text += (text.empty() ? "" : ", ") + item.text;
      tests.push_back(comparison(subject, "=", item));
    }
    Clause any{subject.text + " IN (" + text + ')', [tests](const Metadata& record) {
                 Truth best = Truth::no;
                 for (const Clause& test : tests) best = std::max(best, test.of(record));
                 return best;
               }};
    return inverse ? negation(any, subject.text + " NOT IN (" + text + ')') : any;
  }

  static Clause between(const Expression& subject, const Expression& low, const Expression& high) {
    return {subject.text + " BETWEEN " + low.text + " AND " + high.text,
            joined(comparison(subject, ">=", low), true, comparison(subject, "<=", high)).of};
  }

  static Clause starts_with(const Expression& subject, const std::string& prefix) {
    return {subject.text + " LIKE '" + prefix + "%'",
            [prefix, of = subject.of](const Metadata& record) {
              if (!of(record)) return Truth::unknown;
              return of(record)->as<std::string>().starts_with(prefix) ? Truth::yes : Truth::no;
            }};
  }

  // The SDK refuses whatever comes to IS NULL.
  static Clause presence(const Expression& subject, bool negated) {
    const Clause has{subject.text + " IS NOT NULL", [of = subject.of](const Metadata& record) {
                       return of(record) ? Truth::yes : Truth::no;
                     }};
    return negated ? negation(has, subject.text + " IS NULL") : has;
  }

  Clause test_of_several_fields(bool negated) {
    const Expression subject = number_or_value();
    const Expression first = number();
    const Expression second = number_or_value();
    switch (below(5)) {
      case 0:
        return list(subject, {first, second, number_or_value()}, below(4) == 0);
      case 1:
        return between(subject, first, second);
      case 2:
        return between(subject, second, first);
      case 3:
        return presence(first, negated);
      default:
        return comparison(subject, pick(symbols_), first);
    }
  }

  Clause test(bool negated) {
    const int kind = below(12);
    if (kind < 3) return test_of_several_fields(negated);
    const std::string name = below(10) == 0 ? std::string{fields::object_id} : pick(fields_);
    const Expression subject = column(name);
    const Value first = value(name);
    if (kind < 6) {
      // A list is long where it ends up as IN, and short where it ends up as NOT IN.
      const bool inverse = below(4) == 0;
      std::vector<Expression> items{literal(first)};
      for (int i = below(inverse == negated ? 18 : 2); i > 0; --i) {
        items.push_back(literal(value(name)));
      }
      return list(subject, items, inverse);
    }
    if (kind == 6) return presence(subject, negated);
    if (kind == 7 && is_text(name)) return starts_with(subject, to_string(first));
    if (kind == 8) return between(subject, literal(first), literal(value(name)));
    return comparison(subject, pick(symbols_), literal(first));
  }

  Clause condition(int depth, bool negated) {
    if (depth == 0 || below(5) == 0) return test(negated);
    if (below(4) == 0) {
      const Clause inner = condition(depth - 1, !negated);
      return negation(inner, "NOT (" + inner.text + ')');
    }
    const bool widens = below(5) < 3;
    Clause chain = condition(depth - 1, negated);
    for (int i = widens ? 1 + below(3) : 1; i > 0; --i) {
      chain = joined(chain, widens == negated, condition(depth - 1, negated));
    }
    return {'(' + chain.text + ')', chain.of};
  }

  std::mt19937 random_;
  std::vector<std::string> fields_{"t.k", "t.l",        "t.d",       "t.s",
                                   "t.c", "book.title", "book.year", "t.sub.n"};
  std::vector<std::string> longs_{"t.k", "t.l", "book.year", "t.sub.n"};
  std::vector<std::string> symbols_{"=", "=", "<>", "<", "<=", ">", ">="};
  std::vector<ObjectId> ids_;
};

}  // namespace st5800::test
