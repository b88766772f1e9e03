#include "sdk/bulk/sheet/header.hpp"

#include "sdk/bulk/sheet/text.hpp"
#include "sdk/support/bytes.hpp"

#include <st5800/items.hpp>

#include <algorithm>
#include <set>
#include <string>

namespace st5800::bulk::sheet {
namespace {

using Names = std::set<std::string>;

/// How well a row would do as the header.
enum class Fit { no_key, key_alone, key_and_unknown, key_and_field };

struct Candidate {
  Fit fit = Fit::no_key;
  Header header{};
};

std::optional<std::size_t> column_of(const std::vector<std::string>& headings,
                                     std::string_view name) {
  const auto found = std::ranges::find(headings, name);
  if (found == headings.end()) return std::nullopt;
  return static_cast<std::size_t>(found - headings.begin());
}

Candidate weigh(const Line& line, char separator, const Names& fields, SheetKey key) {
  std::vector<std::string> headings;
  headings.reserve(line.entries.size());
  for (const Entry& entry : line.entries) {
    // A query writes a field that is called `id` as `.id`.
    headings.push_back(key != SheetKey::path && entry == ".id" ? *entry
                                                               : folded(entry.value_or("")));
  }
  Header header{separator, line, column_of(headings, "path")};
  if (key == SheetKey::id_or_path) header.id_column = column_of(headings, "id");
  if (!header.path_column && !header.id_column) {
    header.path_column = column_of(headings, "filepath");
    if (!header.path_column) return {};
  }

  Fit fit = Fit::key_alone;
  for (std::size_t i = 0; i < headings.size(); ++i) {
    if (headings[i].empty() || i == header.path_column || i == header.id_column) continue;
    fit = std::max(fit, fields.contains(headings[i]) ? Fit::key_and_field : Fit::key_and_unknown);
  }
  return {fit, std::move(header)};
}

/// Whether a column has the OIDs of records, and not a field of the schema that is called `id`.
bool lists_records(std::string_view text, const Header& header, std::size_t column,
                   const Schema& schema) {
  const Field* const own = schema.find("id");
  if (own != nullptr && own->type == Type::object_id) return false;
  bool listed = true;  // A query that matched nothing wrote only the header.
  read_lines(text, header.separator, [&](const Line& line) {
    if (line.row <= header.line.row) return true;
    const Entry entry = column < line.entries.size() ? line.entries[column] : Entry{};
    const auto bytes = detail::from_hex(entry.value_or(""));
    listed = bytes && ObjectId::from_bytes(*bytes);
    return false;
  });
  return listed;
}

const Field& exact_field(const std::string& name, const Schema& schema) {
  try {
    return schema.at(name);
  } catch (const Error& error) {
    refuse("{} (correct the heading, or remove the column)", error.what());
  }
}

}  // namespace

std::optional<char> take_separator(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  const std::string_view rest = line.substr(line.starts_with('"') ? 1 : 0);
  if (rest.size() < 5 || folded(rest.substr(0, 3)) != "sep" || rest[3] != '=') return std::nullopt;
  const char separator = rest[4];
  text.remove_prefix(line.size());
  if (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);
  return separator;
}

std::optional<Header> find_header(std::string_view text, std::optional<char> separator,
                                  const Schema& schema, SheetKey key) {
  Names fields;
  for (const Field& field : schema.fields()) fields.insert(folded(field.name));

  Candidate best;
  for (const char tried : separator ? std::string(1, *separator) : ",;\t|") {
    read_lines(text, tried, [&](const Line& line) {
      if (line.row > max_header_row) return false;
      Candidate candidate = weigh(line, tried, fields, key);
      if (candidate.fit > best.fit) best = std::move(candidate);
      return best.fit != Fit::key_and_field;
    });
  }
  if (best.fit == Fit::no_key) return std::nullopt;

  Header& header = best.header;
  if (header.id_column && header.path_column && fields.contains("id") &&
      !lists_records(text, header, *header.id_column, schema)) {
    header.id_column.reset();
  }
  header.from_query = header.id_column ||
                      (header.line.entries[0] == "id" && lists_records(text, header, 0, schema));
  return header;
}

const Field& field_for(std::string_view heading, const Schema& schema) {
  const std::string name = plain(heading);
  const Field* found = schema.find(name);
  if (found == nullptr) {
    const std::string wanted = folded(name);
    for (const Field& field : schema.fields()) {
      if (folded(field.name) != wanted) continue;
      if (found != nullptr) {
        refuse("it could mean {} or {}; spell it exactly", found->name, field.name);
      }
      found = &field;
    }
  }
  const Field& field = found != nullptr ? *found : exact_field(name, schema);
  if (fields::is_place(field.name) || fields::is_withdrawal(field.name)) {
    refuse("{} is filled in automatically; remove the column", field.name);
  }
  if (!field.writable && !field.name.starts_with("system.test.")) {
    refuse("{} is read-only in the schema; remove the column", field.name);
  }
  return field;
}

}  // namespace st5800::bulk::sheet
