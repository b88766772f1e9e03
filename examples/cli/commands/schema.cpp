// schema and schema check.

#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/system/interrupt.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace st5800::cli {
namespace {

struct SchemaCommand : Command {
  SchemaCommand()
      : Command{90,
                "schema",
                "List the cell's fields, or check a schema file",
                {"st5800 schema", "st5800 schema check archive.xml"}} {}

  Exit run() const override {
    const Format format = output_format();
    const Schema schema = connect().schema(interruptible());
    std::vector<Field> fields{schema.fields().begin(), schema.fields().end()};
    std::ranges::sort(fields, {}, &Field::name);

    Listing listing{{"name", "type", "length", "queryable", "writable"}};
    for (const Field& field : fields) {
      listing.rows.push_back({field.name, Value{to_string(field.type)},
                              field.length == 0 ? Entry{} : Value{field.length}, field.queryable,
                              field.writable});
    }
    print_listing(format, listing);
    return Exit::done;
  }
} schema_command;

Entries measure(std::string_view kind, const std::string& name, std::size_t bytes,
                std::size_t limit, const std::string& remark) {
  return {Value{kind}, name, Value{bytes}, Value{limit}, remark};
}

std::string count_of(std::size_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string remark_on(const Index& index) {
  if (index.columns.empty()) return "not built";
  if (index.omitted.empty()) return count_of(index.columns.size(), "column");
  return fmt::format("leaves out {}", fmt::join(index.omitted, ", "));
}

/// The tables and indexes that the user's files add to the factory's.
Listing measure_layout(const SchemaDesign& design) {
  const SchemaDesign factory;
  Listing listing{{"kind", "name", "bytes", "limit", "note"}};
  for (const Table& table : design.tables().subspan(factory.tables().size())) {
    listing.rows.push_back(measure("table", table.name, table.row_bytes, Table::max_row_bytes,
                                   count_of(table.columns.size(), "column")));
  }
  for (const Index& index : design.indexes()) {
    if (std::ranges::count(factory.indexes(), index.name, &Index::name) > 0) continue;
    listing.rows.push_back(
        measure("index", index.name, index.wanted_bytes, Index::max_key_bytes, remark_on(index)));
  }
  return listing;
}

struct SchemaCheckCommand : Command {
  SchemaCheckCommand()
      : Command{100,
                "schema check",
                "Check a schema file against the limits of a cell",
                {"st5800 schema check archive.xml --query 'file.path = ? AND dc.title = ?'"}} {}

  const Flag& files =
      operand("FILE", "The file, after any that the cell has already", Occurs::at_least_once);
  const Flag& queries =
      flag("--query", "WHERE", "A query to cost at full field lengths", Occurs::any_number);

  Exit run() const override {
    const Format format = output_format();
    const SchemaDesign design = read_schema_files(files);
    Listing listing = measure_layout(design);
    Exit result = Exit::done;
    for (const std::string& where : queries.values) {
      try {
        const Budget cost =
            worst_case_budget(read_argument(where), design.schema(), configured_byte_limit());
        listing.rows.push_back(
            measure("query", where, cost.bytes, cost.limit,
                    cost.requests == 0 ? "refused" : count_of(cost.requests, "request")));
        if (cost.requests == 0) refuse("{}", cost.refusal);
      } catch (const Error& error) {
        throw_if_interrupted();
        result = report(
            {error.code(), fmt::format("--query \"{}\": {}", where, error.what()), error.detail()});
      }
    }
    print_listing(format, listing);
    return result;
  }
} schema_check_command;

}  // namespace
}  // namespace st5800::cli
