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
enum class Fit { no_path, path_alone, path_and_unknown, path_and_field };

struct Candidate {
  Fit fit = Fit::no_path;
  Header header{};
};

Candidate weigh(const Line& line, char separator, const Names& fields) {
  std::vector<std::string> headings;
  headings.reserve(line.entries.size());
  for (const Entry& entry : line.entries) headings.push_back(folded(entry.value_or("")));
  auto path = std::ranges::find(headings, "path");
  if (path == headings.end()) path = std::ranges::find(headings, "filepath");
  if (path == headings.end()) return {};

  Candidate candidate{Fit::path_alone,
                      {separator, line, static_cast<std::size_t>(path - headings.begin())}};
  headings.erase(path);
  for (const std::string& heading : headings) {
    if (heading.empty()) continue;
    candidate.fit = std::max(
        candidate.fit, fields.contains(heading) ? Fit::path_and_field : Fit::path_and_unknown);
  }
  return candidate;
}

bool is_from_query(std::string_view text, const Header& header, const Schema& schema) {
  const Field* const own = schema.find("id");
  if (header.line.entries[0] != "id" || (own != nullptr && own->type == Type::object_id)) {
    return false;
  }
  bool listed = true;  // A query that matched nothing wrote only the header.
  read_lines(text, header.separator, [&](const Line& line) {
    if (line.row <= header.line.row) return true;
    const auto bytes = detail::from_hex(line.entries[0].value_or(""));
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
                                  const Schema& schema) {
  Names fields;
  for (const Field& field : schema.fields()) fields.insert(folded(field.name));

  Candidate best;
  for (const char tried : separator ? std::string(1, *separator) : ",;\t|") {
    read_lines(text, tried, [&](const Line& line) {
      if (line.row > max_header_row) return false;
      Candidate candidate = weigh(line, tried, fields);
      if (candidate.fit > best.fit) best = std::move(candidate);
      return best.fit != Fit::path_and_field;
    });
  }
  if (best.fit == Fit::no_path) return std::nullopt;
  best.header.from_query = is_from_query(text, best.header, schema);
  return best.header;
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
