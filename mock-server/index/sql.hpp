#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mock-server/index/layout.hpp"
#include "sdk/query/tree.hpp"

namespace st5800::mock::index {

/// Writes one SQLite statement. Nothing of a tree but its shape becomes text.
class Sql {
 public:
  /// `system.object_id` is read from `key_table`, and CURRENT_TIMESTAMP is `now`.
  Sql(const Layout& layout, std::string key_table, Timestamp now)
      : layout_{layout}, key_table_{std::move(key_table)}, now_{now} {}

  void write(std::string_view text) { text_ += text; }
  void write_field(std::string_view name);
  /// Writes that all of these bound conditions hold.
  void write_all(detail::query::Nodes conditions);

  const std::string& text() const noexcept { return text_; }
  /// With its values bound.
  detail::sqlite::Statement prepare(const detail::sqlite::Database& database) const;

 private:
  void chain(detail::query::Op op, detail::query::Nodes all);
  void links(detail::query::Op op, std::span<const detail::query::NodePtr> all);
  void condition(const detail::query::Node& node);
  void predicate(const detail::query::Node& node);
  void term(const detail::query::Node& node);
  void call(const detail::query::Node& node);
  void choice(const detail::query::Node& node);
  void value(std::optional<Value> value);

  const Layout& layout_;
  std::string key_table_;
  Timestamp now_;
  std::string text_;
  std::vector<std::optional<Value>> values_;
};

/// Adds the functions that Sql's statements call.
void register_functions(const detail::sqlite::Database& database);

/// The name under which a function or operator of the query language is registered.
std::string sql_name(std::string_view function);

}  // namespace st5800::mock::index
