#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "mock-server/index/index.hpp"

namespace st5800::mock {

/// Writes one statement, in the session's dialect. Nothing of a tree but its shape becomes text.
class Sql {
 public:
  /// `system.object_id` is read from `key_table`, and CURRENT_TIMESTAMP is `now`. The database may
  /// use no index but `index`, and the keys of tables only if `by_key`.
  struct Plan {
    std::string key_table;
    std::string index;
    bool by_key = true;
    Timestamp now{};
  };
  Sql(SqlSession& session, const Layout& layout, Plan plan)
      : session_{session}, dialect_{session.dialect()}, layout_{layout}, plan_{std::move(plan)} {}

  void write(std::string_view text) { text_ += text; }
  /// As it is kept.
  void write_column(std::string_view field);
  /// So that no index is used for it, unless it is `usable`.
  void write_column(std::string_view field, bool usable);
  /// Writes that all of these bound conditions hold.
  void write_all(query::Nodes conditions);

  void evaluate(const SqlSession::Visit& visit) const { session_.evaluate(text_, values_, visit); }

 private:
  void chain(query::Op op, query::Nodes all);
  void links(query::Op op, std::span<const query::NodePtr> all);
  void condition(const query::Node& node);
  void predicate(const query::Node& node);
  void term(const query::Node& node);
  void call(const query::Node& node);
  void choice(const query::Node& node);
  void value(std::optional<Value> value, Type type);

  SqlSession& session_;
  const Dialect& dialect_;
  const Layout& layout_;
  Plan plan_;
  std::string text_;
  Parameters values_;
};

/// The statement that gives one page: the OID, and then each selected field.
Sql plan_scan(SqlSession& session, const Layout& layout, const Search& search, Timestamp now);

}  // namespace st5800::mock
