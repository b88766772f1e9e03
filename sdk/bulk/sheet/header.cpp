#include "sdk/bulk/sheet/header.hpp"

#include "sdk/bulk/sheet/text.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>
#include <array>
#include <string>

namespace st5800::bulk::sheet {
namespace {

/// Best first. The last two are Archivematica's.
constexpr std::array<std::string_view, 4> path_headings{"path", "filepath", "filename", "parts"};

/// How well a row would do as the header.
enum class Fit { no_key, key_alone, key_and_unknown, key_and_field };

struct Candidate {
  Fit fit = Fit::no_key;
  Header header{};
  std::size_t first_row = SIZE_MAX;  ///< The row after it, if that has a key and a value.
};

/// The form in which a heading is compared with those of keys.
std::string as_key(std::string_view heading, const Headings& headings, SheetKey key) {
  std::string name = headings.name_of(heading).value_or("");
  // A query writes a field that is called `id` as `.id`.
  if ((key != SheetKey::path && name == ".id") || name == "file.name") return name;
  return folded(name);
}

Candidate weigh(const Line& line, const Headings& headings, SheetKey key) {
  std::vector<std::string> names;
  names.reserve(line.cells.size());
  for (const Cell& cell : line.cells) names.push_back(as_key(cell.text, headings, key));
  const auto column_of = [&](std::string_view name) -> std::optional<std::size_t> {
    const std::size_t column = std::ranges::find(names, name) - names.begin();
    const bool found = name == "parts" ? column == 0 : column < names.size();
    return found ? std::optional{column} : std::nullopt;
  };

  Header header;
  if (key == SheetKey::id_or_path) header.id_column = column_of("id");
  for (const std::string_view name : path_headings) {
    if (header.id_column && name == "filepath") continue;
    if (!header.path_column) header.path_column = column_of(name);
  }
  if (!header.path_column && !header.id_column) return {};

  Fit fit = Fit::key_alone;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty() || i == header.path_column || i == header.id_column) continue;
    const bool is_field = !headings.fields_for(names[i]).empty();
    fit = std::max(fit, is_field ? Fit::key_and_field : Fit::key_and_unknown);
  }
  header.line = line;
  header.width = line.cells.size();
  while (is_blank(line[header.width - 1].text) && header.width > 1) --header.width;
  if (header.path_column) header.path_heading = names[*header.path_column];
  return {fit, std::move(header)};
}

bool is_row_of(const Line& line, const Candidate& candidate) {
  const auto filled = [](const Cell& cell) { return !is_blank(cell.text); };
  return filled(line[candidate.header.key_column()]) &&
         std::ranges::count_if(line.cells, filled) > (candidate.fit == Fit::key_alone ? 0 : 1);
}

std::vector<Candidate> find_candidates(const std::vector<Grid>& grids, const Headings& headings,
                                       SheetKey key) {
  std::vector<Candidate> found;
  for (const Grid& grid : grids) {
    bool follows_one = false;
    grid.read([&](const Line& line) {
      if (line.row > max_header_row) return false;
      if (follows_one && is_row_of(line, found.back())) found.back().first_row = line.row;
      if (follows_one && found.back().fit == Fit::key_and_field) return false;
      Candidate candidate = weigh(line, headings, key);
      follows_one = candidate.fit != Fit::no_key;
      candidate.header.grid = grid;
      if (follows_one) found.push_back(std::move(candidate));
      return true;
    });
  }
  return found;
}

/// Whether a column has the OIDs of records, and not a field of the schema that is called `id`.
bool lists_records(const Header& header, std::size_t column, const Schema& schema) {
  const Field* const own = schema.find("id");
  if (own != nullptr && own->type == Type::object_id) return false;
  bool listed = true;  // A query that matched nothing wrote only the header.
  header.grid.read([&](const Line& line) {
    if (line.row <= header.line.row) return true;
    const auto bytes = detail::from_hex(line[column].text);
    listed = bytes && ObjectId::from_bytes(*bytes);
    return false;
  });
  return listed;
}

}  // namespace

std::optional<Header> find_header(const std::vector<Grid>& grids, const Headings& headings,
                                  SheetKey key) {
  std::vector<Candidate> found = find_candidates(grids, headings, key);
  if (found.empty()) return std::nullopt;
  std::ranges::stable_sort(found, {}, [](const Candidate& each) { return each.header.line.row; });
  const Candidate& best = *std::ranges::max_element(found, {}, &Candidate::fit);
  const auto earlier = std::ranges::find_if(
      found, [&](const Candidate& each) { return each.first_row < best.header.line.row; });
  Header header = (earlier != found.end() ? *earlier : best).header;

  const Schema& schema = headings.schema();
  if (header.id_column && header.path_column && !headings.fields_for("id").empty() &&
      !lists_records(header, *header.id_column, schema)) {
    header.id_column.reset();
  }
  header.from_query = header.id_column || (headings.name_of(header.line[0].text) == "id" &&
                                           lists_records(header, 0, schema));
  return header;
}

Repeat repeat_of(const Header& header, const Line& line, const Headings& headings, SheetKey key) {
  // Nearly every line ends here, since its key is no heading.
  const std::string first = as_key(line[header.key_column()].text, headings, key);
  const bool is_key = first == "id" || std::ranges::count(path_headings, first) > 0;
  if (!is_key && headings.fields_for(first).empty()) return Repeat::no;

  const Candidate other = weigh(line, headings, key);
  if (other.fit == Fit::no_key) return Repeat::no;
  const auto means_the_same = [&](std::size_t column) {
    if (column == header.path_column && column == other.header.path_column) return true;
    const auto one = headings.name_of(header.line[column].text);
    const auto two = headings.name_of(line[column].text);
    if (!one || !two || folded(*one).empty()) return one == two;
    const auto fields = headings.fields_for(*one);
    return fields.empty() ? folded(*one) == folded(*two) : fields == headings.fields_for(*two);
  };
  for (std::size_t i = 0; i < std::max(other.header.width, header.width); ++i) {
    if (means_the_same(i)) continue;
    return other.fit == Fit::key_and_field ? Repeat::other_columns : Repeat::no;
  }
  return Repeat::same_columns;
}

}  // namespace st5800::bulk::sheet
