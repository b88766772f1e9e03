#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mock-server/index/index.hpp"

namespace st5800::mock {

/// Writes one SQLite statement. Nothing of a tree but its shape becomes text.
class Sql {
 public:
  /// `system.object_id` is read from `key_table`, and CURRENT_TIMESTAMP is `now`. SQLite may use
  /// the keys of tables, and no index but `index`.
  Sql(const Layout& layout, std::string key_table, std::string index, Timestamp now)
      : layout_{layout}, key_table_{std::move(key_table)}, index_{std::move(index)}, now_{now} {}

  void write(std::string_view text) { text_ += text; }
  void write_field(std::string_view name);
  /// Writes that all of these bound conditions hold.
  void write_all(query::Nodes conditions);

  /// With its values bound.
  sqlite::Statement prepare(const sqlite::Database& database) const;

 private:
  void chain(query::Op op, query::Nodes all);
  void links(query::Op op, std::span<const query::NodePtr> all);
  void condition(const query::Node& node);
  void predicate(const query::Node& node);
  void term(const query::Node& node);
  void call(const query::Node& node);
  void choice(const query::Node& node);
  void value(std::optional<Value> value);

  const Layout& layout_;
  std::string key_table_;
  std::string index_;
  Timestamp now_;
  std::string text_;
  std::vector<std::optional<Value>> values_;
};

/// Adds the functions that Sql's statements call.
void register_functions(const sqlite::Database& database);

/// The name under which a function or operator of the query language is registered.
std::string sql_name(std::string_view function);

/// The statement that gives one page: the OID, and then each selected field.
sqlite::Statement plan_scan(const sqlite::Database& database, const Layout& layout,
                            const Search& search);

}  // namespace st5800::mock
