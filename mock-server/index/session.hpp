#pragma once

#include <st5800/value.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

/// What the index needs of a database: a way to run SQL, and the words in which SQLs differ.
namespace st5800::mock {

/// The values of a statement's parameters, in order. Unset is NULL.
using Parameters = std::vector<std::optional<Value>>;

/// A value as a database keeps it. Dates, times and timestamps become YYYYMMDD, seconds and
/// milliseconds. Bytes are like text, since the cell ignores trailing blanks in both.
using SqlValue = std::variant<std::int64_t, double, std::string_view, ObjectId>;
/// It borrows any text or bytes.
SqlValue to_sql(const Value& value);

/// A row of a result, which lasts as long as the visit to it. Columns count from 0.
class SqlRow {
 public:
  virtual ~SqlRow() = default;

  virtual bool is_null(int column) const = 0;
  virtual std::int64_t integer(int column) const = 0;
  virtual double real(int column) const = 0;
  virtual std::string_view bytes(int column) const = 0;

  ObjectId id(int column) const;
  Timestamp time(int column) const { return Timestamp{std::chrono::milliseconds{integer(column)}}; }
  /// The reverse of to_sql(), but that text loses its trailing blanks and an OID is Bytes.
  Value value(int column, Type type) const;
};

/// SQL to write before and after a term.
struct Around {
  std::string before{};
  std::string after{};
};

/// One side of a comparison.
struct Operand {
  Type type;
  bool is_first;
  bool is_column;
  bool is_oid;       ///< It is an ObjectId, which equals no Bytes and sorts above all of them.
  bool meets_other;  ///< The comparison has both such OIDs and Bytes.
};

class Dialect {
 public:
  virtual ~Dialect() = default;

  /// A table with only its key, `oid`.
  virtual std::string create_table(std::string_view name) const = 0;
  virtual std::string column_type(Type type) const = 0;
  /// The rows of one value must be in order of OID.
  virtual std::string index_key(std::string_view column, Type type) const = 0;

  /// `number` counts from 1.
  virtual std::string placeholder(std::size_t number, Type type) const = 0;
  /// Makes a comparison go by bytes, and ignore trailing blanks.
  virtual Around compared(const Operand& operand) const = 0;
  /// For the subject and the pattern, which follow each other.
  virtual std::pair<Around, Around> like() const = 0;
  /// Keeps the database from using a column's index.
  virtual Around unindexed(Type type) const = 0;
  /// What follows a table that is to be read through `index`.
  virtual std::string through(std::string_view index) const = 0;
  /// A join that keeps the order of its tables.
  virtual std::string_view join() const = 0;
};

/// The name under which each dialect has a function or operator of the query language. SQL needs
/// double quotes around it.
inline std::string sql_name(std::string_view function) { return "cell " + std::string{function}; }

/// A connection, for one thread at a time. What it runs is part of its owner's transaction.
class SqlSession {
 public:
  using Visit = std::function<void(const SqlRow&)>;

  virtual ~SqlSession() = default;

  virtual const Dialect& dialect() const = 0;

  /// Runs one of a few statements, which is prepared once. Its parameters are `$1`, `$2` and so on,
  /// and first appear in that order. Without `visit` it may be put off until the next that has one.
  virtual void run(const std::string& sql, const Parameters& parameters, const Visit& visit) = 0;
  void run(const std::string& sql, const Parameters& parameters = {}) { run(sql, parameters, {}); }

  /// Runs a translated query. Throws rejected if it cannot be evaluated, as after an overflow.
  virtual void evaluate(const std::string& sql, const Parameters& parameters,
                        const Visit& visit) = 0;

  /// `read` of the last row, if there is any.
  template <typename Read>
  auto find(const std::string& sql, const Parameters& parameters, Read read) {
    std::optional<std::invoke_result_t<Read, const SqlRow&>> found;
    run(sql, parameters, [&](const SqlRow& row) { found = read(row); });
    return found;
  }
  std::optional<std::int64_t> number(const std::string& sql, const Parameters& parameters = {}) {
    return find(sql, parameters, [](const SqlRow& row) { return row.integer(0); });
  }
};

}  // namespace st5800::mock
