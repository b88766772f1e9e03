#pragma once

#include <st5800/object_id.hpp>
#include <st5800/record.hpp>
#include <st5800/schema_design.hpp>
#include <st5800/value.hpp>

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "sdk/wire/documents.hpp"
#include "sdk/wire/value_list.hpp"

namespace st5800::detail::sqlite {
class Database;
}

namespace st5800::mock {

/// A query that a cell refuses. what() is the cell's whole message, Java class name included. It
/// can quote the query, line breaks and all.
class QueryFailure : public std::runtime_error {
 public:
  QueryFailure(int status, const std::string& message, std::size_t budget = 0)
      : std::runtime_error{message}, status_{status}, budget_{budget} {}

  /// 400 or 500.
  int status() const noexcept { return status_; }
  /// As Matches::budget. 0 if the query was too wrong to be costed.
  std::size_t budget() const noexcept { return budget_; }

 private:
  int status_;
  std::size_t budget_;
};

struct SearchOptions {
  /// The last OID of the page before, from a cookie. It costs 32 bytes of the budget.
  std::optional<ObjectId> after{};
  /// Unset: every row. Neither that nor 0 gives a full page.
  std::optional<std::size_t> max_rows{};

  /// These three are as in mock::Options. Memory is charged for the rows found, not those asked
  /// for.
  std::optional<std::size_t> byte_limit{};
  std::size_t query_memory = std::numeric_limits<std::size_t>::max();
  /// Rows that lack a selected field use up the page, which is then short and ends the query.
  bool quirks = false;
  Timestamp now{};  ///< For CURRENT_TIMESTAMP and its like.
};

struct Matches {
  std::vector<ObjectId> ids;  ///< Ascending.
  /// Row by row, a value for each selected name, as wire::Page wants them.
  /// `system.object_id` is an ObjectId, another objectid field is Bytes, and text has lost its
  /// trailing blanks.
  detail::wire::ValueList values;
  bool full = false;       ///< A cookie is due, for the rows after ids.back().
  std::size_t budget = 0;  ///< Bytes of the request's values, with the cookie's.
};

/// One cell's query database.
///
/// It keeps tables whose names start with `index_` in a database that it borrows, so each cell
/// needs a database of its own. Use it from one thread at a time. It opens no transaction: its
/// writes are part of the caller's, and no statement stays open between calls. Several Indexes,
/// each on its own connection, may share a file. A failure of SQLite itself is an Error with the
/// code `io`.
class Index {
 public:
  /// Calls extend(). `database` must outlive the Index.
  Index(const detail::sqlite::Database& database, const SchemaDesign& design, CellId cell);
  ~Index();
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;

  /// Uses `design` from now on, creating the tables, columns and indexes that the database lacks.
  /// It writes nothing if there are none. If the transaction is rolled back, call it again. Throws
  /// invalid_argument if a field that the database has would change its type or table.
  void extend(const SchemaDesign& design);

  /// Makes a record findable; doing so again changes nothing. Each value must have its field's
  /// type, though an objectid field takes Bytes too. Ignores fields that are unknown or not
  /// queryable, `system.object_*` in `metadata`, and NaN.
  void add(const SystemRecord& record, const Metadata& metadata);
  /// Does nothing if the record is not in the index.
  void remove(const ObjectId& id);
  bool contains(const ObjectId& id);

  /// One page of results. Throws QueryFailure.
  Matches search(const detail::wire::Statement& statement, const SearchOptions& options);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace st5800::mock
