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
  Timestamp now{};      ///< For CURRENT_TIMESTAMP and its like.
};

struct Matches {
  std::vector<ObjectId> ids;  ///< Ascending.
  /// Row by row, a value for each selected field. `system.object_id` is an ObjectId, another
  /// objectid field is Bytes, and text has lost its trailing blanks.
  std::vector<Value> values;
  std::size_t counted = 0;  ///< Rows that counted towards the limit.
};

/// One cell's query database. Use it from one thread at a time. It opens no transaction: its writes
/// are part of the caller's, and no statement stays open between calls. A failure of SQLite itself
/// is an Error with the code `io`.
class Index {
 public:
  /// `database` must have had create_layout(), and must outlive the Index.
  Index(const sqlite::Database& database, std::span<const FieldSpec> specs);

  /// Makes a record findable; doing so again changes nothing. Each value must have its field's
  /// type, or be Bytes for an objectid field. Ignores fields that are unknown or not queryable,
  /// `system.object_*` in `metadata`, and NaN.
  void add(const SystemRecord& record, const Metadata& metadata);
  /// Does nothing if the record is not in the index.
  void remove(const ObjectId& id);

  /// Throws rejected if the condition cannot be evaluated, as after an overflow.
  Matches search(const Search& search) const;

 private:
  struct Statements {
    sqlite::Statement insert;
    sqlite::Statement remove;
  };

  const sqlite::Database& database_;
  const Layout layout_;
  std::map<std::string, Statements> tables_;
};

}  // namespace st5800::mock
