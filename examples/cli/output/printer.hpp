#pragma once

#include "examples/cli/command.hpp"
#include "examples/cli/output/listing.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace st5800::cli {

enum class Format { table, csv, json };

/// What `--format` asks for.
Format format_of(const Arguments& arguments);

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

void print_listing(Format format, const Listing& listing);

}  // namespace st5800::cli
