#pragma once

#include <st5800/value.hpp>

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace st5800::cli {

enum class Format { table, csv, json };

/// What one row has in one column: nothing, a yes or no, or a value.
using Entry = std::variant<std::monostate, bool, Value>;
using Entries = std::vector<Entry>;

inline Entry entry(const std::optional<Value>& value) { return value ? Entry{*value} : Entry{}; }

/// Named columns, with rows that have an entry for each.
struct Listing {
  std::vector<std::string> columns{};
  std::vector<Entries> rows{};
};

/// The columns for records: `id` for the OID, then `fields`. A field that is itself called `id`
/// becomes `.id`, which no field can be called.
std::vector<std::string> record_columns(const std::vector<std::string>& fields);

/// Writes rows to standard output as they come, in flat memory. No entry or column name can act as
/// a terminal escape or as a spreadsheet formula.
class Printer {
 public:
  Printer(Format format, std::vector<std::string> columns);

  void add(const Entries& row);
  /// Prints the first rows of a table, if they are still held back to measure its columns.
  void finish();

 private:
  struct Layout {
    std::size_t width = 0;
    bool right = false;
  };

  void add_to_table(const Entries& row);
  void print_table_row(const std::vector<std::string>& texts) const;

  Format format_;
  std::vector<std::string> columns_;
  std::vector<Layout> layout_;
  std::vector<std::vector<std::string>> held_;
  bool measured_ = false;
};

/// A Printer that starts at the first row, so that a failure before it prints no heading.
class LatePrinter {
 public:
  LatePrinter(Format format, std::vector<std::string> columns)
      : format_{format}, columns_{std::move(columns)} {}

  /// Before the first row.
  void add_column(std::string name) { columns_.push_back(std::move(name)); }
  void add(const Entries& row);
  /// With no rows, only CSV gets its heading.
  void finish();

 private:
  Format format_;
  std::vector<std::string> columns_;
  std::optional<Printer> printer_;
};

void print_listing(Format format, const Listing& listing);

/// One object on one line, with its line break. Each of `nested` is added as an array of objects.
/// Numbers are exact. NaN and the infinities, which JSON lacks, are strings like every other type.
std::string json_line(const std::vector<std::string>& columns, const Entries& row,
                      const std::map<std::string, Listing>& nested = {});

}  // namespace st5800::cli
