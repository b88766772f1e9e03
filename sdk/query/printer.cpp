#include "sdk/query/printer.hpp"

#include <span>
#include <utility>

#include "sdk/support/errors.hpp"
#include "sdk/support/text/text.hpp"

namespace st5800::detail::query {
namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

// ASCII words joined by dots. A name with no dot could be a reserved word.
bool needs_no_quotes(std::string_view name) {
  char before = '.';
  for (const char c : name) {
    const bool may_follow = c == '.' || (c >= '0' && c <= '9');
    if (!is_letter(c) && (before == '.' || !may_follow)) return false;
    before = c;
  }
  return before != '.' && name.find('.') != name.npos;
}

bool is_operator(const Node& node) { return node.op == Op::call && !is_letter(node.name.front()); }

class Printer {
 public:
  explicit Printer(EmptyList empty_list) : empty_list_{empty_list} {}

  Request take() { return std::move(request_); }

  void print(const Node& node) {
    if (is_term(node.op)) return term(node);
    if (is_chain(node.op)) return chain(node);
    if (node.op == Op::verbatim) return verbatim(node);
    if (node.op != Op::negation) return predicate(node, "");
    const Node& inner = *node.children.front();
    if (inner.op == Op::like || inner.op == Op::in) return predicate(inner, " NOT");
    write("NOT ");
    bracketed(inner, true);
  }

 private:
  void write(std::string_view text) { request_.where += text; }

  void bracketed(const Node& node, bool needed) {
    if (needed) write("(");
    print(node);
    if (needed) write(")");
  }

  void list(std::span<const NodePtr> items) {
    write("(");
    for (const NodePtr& item : items) {
      if (&item != items.data()) write(", ");
      print(*item);
    }
    write(")");
  }

  void term(const Node& node) {
    const Nodes& arguments = node.children;
    if (node.op == Op::field) {
      write(print_name(node.name));
    } else if (node.op == Op::value) {
      write("?");
      if (node.value) request_.parameters.push_back(*node.value);
    } else if (arguments.empty()) {
      write(node.name);
    } else if (is_operator(node)) {
      if (arguments.size() == 2) {
        bracketed(*arguments.front(), is_operator(*arguments.front()));
        write(" ");
      }
      write(node.name + ' ');
      bracketed(*arguments.back(), is_operator(*arguments.back()));
    } else {
      write("{fn " + node.name);
      list(arguments);
      write("}");
    }
  }

  void predicate(const Node& node, std::string_view negation) {
    const Nodes& sides = node.children;
    print(*sides.front());
    if (node.op == Op::in && sides.size() == 1 && empty_list_ == EmptyList::inequality) {
      write(negation.empty() ? " <> " : " = ");
      return print(*sides.front());
    }
    write(negation);
    if (node.op == Op::not_null) return write(" IS NOT NULL");
    if (node.op == Op::in) {
      write(" IN ");
      return list(std::span{sides}.subspan(1));
    }
    if (node.op == Op::between) {
      write(" BETWEEN ");
      print(*sides[1]);
    }
    write(fmt::format(" {} ", spelling(node.op == Op::between ? Op::conjunction : node.op)));
    print(*sides.back());
  }

  void chain(const Node& node) {
    const Nodes links = operands(node);
    for (const NodePtr& link : links) {
      if (&link != links.data()) write(fmt::format(" {} ", spelling(node.op)));
      bracketed(*link, is_chain(link->op));
    }
  }

  void verbatim(const Node& node) {
    write(node.name);
    for (const NodePtr& parameter : node.children) request_.parameters.push_back(*parameter->value);
  }

  EmptyList empty_list_;
  Request request_;
};

}  // namespace

std::string_view spelling(Op op) {
  switch (op) {
    case Op::equal:
      return "=";
    case Op::not_equal:
      return "<>";
    case Op::less:
      return "<";
    case Op::less_equal:
      return "<=";
    case Op::greater:
      return ">";
    case Op::greater_equal:
      return ">=";
    case Op::like:
      return "LIKE";
    case Op::conjunction:
      return "AND";
    case Op::disjunction:
      return "OR";
    default:
      return "";
  }
}

Request print(const Node& node, EmptyList empty_list) {
  Printer printer{empty_list};
  printer.print(node);
  return printer.take();
}

std::string print_name(std::string_view name) {
  if (needs_no_quotes(name)) return std::string{name};
  if (name.find_first_of("\"\r\n") != name.npos) {
    refuse(
        "field {} cannot be used in a query, since the cell's language has no way to "
        "write a double quote or a line break in a name",
        quote(name));
  }
  std::string text = "\"";
  // A doubled backslash survives the cell's quoting, and cannot begin a Unicode escape.
  for (const char c : name) text.append(c == '\\' ? 2 : 1, c);
  return text + '"';
}

}  // namespace st5800::detail::query
