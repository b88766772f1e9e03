// The <tables> section of a schema file, and the tables that a cell adds by itself.

#include "sdk/schema/draft.hpp"
#include "sdk/schema/element.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace st5800::detail {
namespace {

constexpr std::size_t max_columns = 254;
/// The manual charges 4 bytes for a time, but its column is declared like a timestamp's 8.
constexpr std::size_t time_doubt_bytes = 4;

/// The table's position, and whether it is new.
std::pair<std::size_t, bool> find_or_add_table(SchemaDraft& draft, const std::string& name) {
  const auto [entry, created] =
      draft.table_positions.emplace(lower_case(name), draft.tables.size());
  if (created) draft.tables.push_back({.name = name, .row_bytes = oid_key_bytes});
  return {entry->second, created};
}

void add_column(SchemaDraft& draft, std::size_t table, SchemaDraft::Member& member) {
  member.table = table;
  draft.tables[table].columns.push_back(member.field.name);
  draft.tables[table].row_bytes += member.field.max_bytes();
}

SchemaDraft::Member& read_column(SchemaDraft& draft, const SchemaElement& column) {
  column.expect_attributes({"name"});
  column.expect_no_children();
  const std::string& name = column.name();
  SchemaDraft::Member* member = draft.find(name);
  if (member == nullptr) {
    column.reject(
        fmt::format("there is no field {}; declare it above, and give its full name", quote(name)));
  }
  if (name == fields::object_id) {
    column.reject("system.object_id is the key of every table; leave it out");
  }
  if (!member->field.queryable) {
    column.reject(fmt::format("{} is not queryable, so it can be in no table", quote(name)));
  }
  return *member;
}

void check_size(const SchemaDraft& draft, const Table& table, const SchemaElement& element) {
  const std::string name = quote(table.name);
  if (table.columns.empty()) element.warn(fmt::format("the table {} has no columns", name));
  if (table.columns.size() > max_columns) {
    element.reject(fmt::format("the table {} has {} columns and a cell allows {}", name,
                               table.columns.size(), max_columns));
  }

  const auto bytes = [&](const std::string& column) { return draft.at(column).field.max_bytes(); };
  if (table.row_bytes > max_row_bytes) {
    const std::string& widest = *std::ranges::max_element(table.columns, {}, bytes);
    element.reject(fmt::format(
        "the table {} has {} bytes a row and the limit is {}; shorten a field or move it to "
        "another table (widest: {}, {} bytes)",
        name, table.row_bytes, max_row_bytes, quote(widest), bytes(widest)));
  }

  const auto times = std::ranges::count(table.columns, Type::time, [&](const std::string& column) {
    return draft.at(column).field.type;
  });
  const std::size_t at_worst = table.row_bytes + time_doubt_bytes * times;
  if (at_worst > max_row_bytes) {
    element.warn(fmt::format(
        "the table {} fits only if a time column takes the manual's 6 bytes; a live cell may "
        "charge 10, which makes {} bytes a row, over the limit of {}",
        name, at_worst, max_row_bytes));
  }
}

void merge_table(SchemaDraft& draft, const SchemaElement& element) {
  element.expect_attributes({"name", "autogen"});
  const std::string& name = element.name();
  const auto [position, created] = find_or_add_table(draft, name);
  const Table& table = draft.tables[position];
  if (table.name != name) {
    element.reject(fmt::format("the table names {} and {} differ only in case", quote(name),
                               quote(table.name)));
  }

  for (const SchemaElement& column : element.children({"column"})) {
    SchemaDraft::Member& member = read_column(draft, column);
    const std::string field = quote(member.field.name);
    if (member.table == position) {
      if (created) column.warn(fmt::format("{} is listed twice", field));
    } else if (member.table) {
      column.reject(fmt::format("{} is in the table {} already, and cannot move or be in two",
                                field, quote(draft.tables[*member.table].name)));
    } else if (!created) {
      column.reject(fmt::format("cannot add {} to the existing table {}; put it in a new table",
                                field, quote(name)));
    } else {
      add_column(draft, position, member);
    }
  }
  if (created) check_size(draft, table, element);
}

}  // namespace

void merge_tables(SchemaDraft& draft, const SchemaElement& section) {
  for (const SchemaElement& table : section.children({"table"})) merge_table(draft, table);
}

void add_default_tables(SchemaDraft& draft) {
  for (SchemaDraft::Member& member : draft.members) {
    if (member.table || !member.field.queryable || member.field.name == fields::object_id) continue;
    std::string name = member.field.name;
    std::ranges::replace(name, '.', '_');
    const auto [position, created] = find_or_add_table(draft, name);
    if (!created) {
      refuse(
          "{}: {} is in no table, and the name of the one it would get is taken by {}; list it "
          "in a table",
          member.location, quote(member.field.name), quote(draft.tables[position].name));
    }
    add_column(draft, position, member);
  }
}

}  // namespace st5800::detail
