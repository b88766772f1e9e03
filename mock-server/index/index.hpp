#pragma once

#include <st5800/record.hpp>

#include "mock-server/index/layout.hpp"
#include "sdk/query/tree.hpp"

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace st5800::mock {

namespace query = detail::query;

struct Search {
  query::NodePtr condition;         ///< Bound to the schema.
  std::vector<std::string> select;  ///< Queryable fields. A row that lacks one is left out.
  std::optional<ObjectId> after{};
  std::size_t limit = 0;
  bool quirks = false;  ///< Rows that are left out count towards the limit.
};

struct Matches {
  std::vector<ObjectId> ids;  ///< Ascending.
  /// Row by row, a value for each selected field. `system.object_id` is an ObjectId, another
  /// objectid field is Bytes, and text has lost its trailing blanks.
  std::vector<Value> values;
  std::size_t counted = 0;  ///< Rows that counted towards the limit.
};

/// One cell's query database. It holds no connection and never changes, so threads can share it.
class Index {
 public:
  /// The database must have had create_layout().
  Index(SqlSession& session, std::string_view prefix, std::span<const FieldSpec> specs);

  /// Makes a record findable; doing so again changes nothing. Each value must have its field's
  /// type, or be Bytes for an objectid field. Ignores fields that are unknown or not queryable,
  /// `system.object_*` in `metadata`, and NaN.
  void add(SqlSession& session, const SystemRecord& record, const Metadata& metadata) const;
  /// Does nothing if the record is not in the index.
  void remove(SqlSession& session, const ObjectId& id) const;

  /// Throws rejected if the condition cannot be evaluated, as after an overflow. CURRENT_TIMESTAMP
  /// and its like are `now`.
  Matches search(SqlSession& session, const Search& search, Timestamp now) const;

 private:
  const Layout layout_;
  std::map<std::string, std::string> inserts_;  // By table.
};

}  // namespace st5800::mock
