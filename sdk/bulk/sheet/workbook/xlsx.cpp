// Office Open XML: ECMA-376, part 1, clause 18.

#include "sdk/bulk/sheet/text.hpp"
#include "sdk/bulk/sheet/workbook/cells.hpp"
#include "sdk/bulk/sheet/workbook/formats.hpp"
#include "sdk/bulk/sheet/workbook/number_format.hpp"
#include "sdk/support/text/bytes.hpp"

#include <filesystem>
#include <map>
#include <utility>
#include <vector>

namespace st5800::bulk::sheet {
namespace {

/// For relationships and for styles. Excel has 65,490 cell styles at most.
constexpr std::size_t max_definitions = 100'000;

void check_definitions(std::size_t count) {
  if (count > max_definitions)
    refuse("it is over the limit of {} parts or styles", max_definitions);
}

struct Relationship {
  std::string type;  ///< Its last word.
  std::string part;
};
using Relationships = std::map<std::string, Relationship, std::less<>>;

/// By their ids. An empty `part` stands for the package.
Relationships read_relationships(Package& package, const std::filesystem::path& part) {
  const std::filesystem::path folder = part.parent_path();
  const std::string list = (folder / "_rels" / part.filename()).string() + ".rels";
  Relationships found;
  if (!package.has(list)) return found;
  package.each_tag(list, [&](const Tag& tag) {
    if (tag.name != "Relationship" || tag["Target"].size() > 1000) return;
    check_definitions(found.size());
    const std::string_view type = tag["Type"];
    found.emplace(tag["Id"],
                  Relationship{std::string{type.substr(type.rfind('/') + 1)},
                               (folder / tag["Target"]).lexically_normal().relative_path()});
  });
  return found;
}

std::string part_of_type(const Relationships& relationships, std::string_view type) {
  for (const auto& [id, relationship] : relationships) {
    if (relationship.type == type) return relationship.part;
  }
  return "";
}

/// `_x000D_` stands for a character that XML cannot hold.
std::string unescaped(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; (at = text.find("_x")) != std::string_view::npos;) {
    const auto unit = detail::parse_number<std::uint16_t>(text.substr(at + 2, 4), 16);
    const bool is_escape =
        text.size() > at + 6 && text[at + 6] == '_' && unit && *unit != 0 && !U_IS_SURROGATE(*unit);
    result += text.substr(0, is_escape ? at : at + 1);
    if (is_escape) detail::append_utf8(result, *unit);
    text.remove_prefix(at + (is_escape ? 7 : 1));
  }
  return result.append(text);
}

/// `B7` or `B7:C9`.
Worksheet::Range read_range(std::string_view text) {
  const auto corner = [&](std::string_view name) {
    std::size_t column = 0;
    for (int i = 0; i < 3 && !name.empty() && name[0] >= 'A' && name[0] <= 'Z'; ++i) {
      column = column * 26 + (name[0] - 'A' + 1);
      name.remove_prefix(1);
    }
    const std::size_t row = detail::parse_number<std::uint32_t>(name).value_or(0);
    if (row == 0 || column == 0) refuse("it is damaged: {} names no cell", quote(text));
    return Position{row - 1, column - 1};
  };
  std::string_view rest = text;
  const Position first = corner(detail::take_until(rest, ':'));
  const Position last = rest.empty() ? first : corner(rest);
  if (last.row < first.row || last.column < first.column) {
    refuse("it is damaged: {} names no cells", quote(text));
  }
  return {first.row, first.column, last.row - first.row + 1, last.column - first.column + 1};
}

/// What the sheets of a workbook share.
struct Book {
  std::vector<Worksheet::Content> strings{};
  std::map<std::size_t, NumberFormat> formats{};
  std::vector<std::size_t> format_of_style{};
  bool from_1904 = false;
  /// Programs that cannot calculate set this, and write 0 as each formula's result.
  bool wants_calculation = false;
};

class StyleReader : public PartReader {
 public:
  explicit StyleReader(Book& book) : book_{book} {}

  bool open(const Tag& tag) override {
    if (tag.name == "numFmt" || tag.name == "xf") {
      check_definitions(book_.formats.size() + book_.format_of_style.size());
      const std::size_t id = tag.number("numFmtId", 0);
      if (tag.name == "xf") book_.format_of_style.push_back(id);
      book_.formats.try_emplace(id,
                                tag.name == "xf" ? NumberFormat::built_in(id) : tag["formatCode"]);
    }
    return tag.name == "styleSheet" || tag.name == "numFmts" || tag.name == "cellXfs";
  }

 private:
  Book& book_;
};

/// Reads the shared strings, or a sheet. Both hold text in the same way.
class CellReader : public PartReader {
 public:
  CellReader(Book& book, Worksheet& worksheet) : book_{book}, worksheet_{worksheet} {}

  bool open(const Tag& tag) override {
    if (tag.name == "c") {
      const std::string_view name = tag["r"];
      if (!name.empty()) place_ = read_range(name);
      type_ = tag["t"];
      style_ = tag.number("s", 0);
      has_formula_ = fills_others_ = false;
    } else if (tag.name == "row") {
      place_ = {tag.number("r", next_row_ + 1) - 1};
      next_row_ = place_.row + 1;
      if (next_row_ == 0) refuse("it is damaged: it has a row 0");
    } else if (tag.name == "f") {
      has_formula_ = true;
      fills_others_ = tag["t"] == "array" && tag["ref"].find(':') != std::string_view::npos;
    } else if (tag.name == "mergeCell") {
      worksheet_.merge(read_range(tag["ref"]));
    }
    in_value_ = tag.name == "v" || tag.name == "t";
    return tag.name != "rPh" && tag.name != "extLst";  // The first is a guide to pronunciation.
  }

  void text(std::string_view piece) override {
    if (in_value_) value_ += piece;
  }

  void close(std::string_view name) override {
    in_value_ = false;
    if (name == "si") {
      if (book_.strings.size() == Worksheet::max_cells) refuse("it has more strings than cells");
      book_.strings.push_back(worksheet_.keep({Cell::Kind::text, unescaped(value_)}));
    } else if (name == "c") {
      worksheet_.put(place_, content());
      place_ = {place_.row, place_.column + 1};
    } else {
      return;
    }
    value_.clear();
  }

 private:
  Worksheet::Content content() {
    if (type_ != "s" || value_.empty()) return worksheet_.keep(cell());
    const auto index = detail::parse_number<std::size_t>(detail::trim(value_));
    return index && *index < book_.strings.size() ? book_.strings[*index]
                                                  : worksheet_.keep(damaged_cell(value_));
  }

  Cell cell() const {
    if (fills_others_ && book_.wants_calculation) return uncalculated_cell();
    if (type_ == "str" || type_ == "inlineStr") return {Cell::Kind::text, unescaped(value_)};
    const std::string_view value = detail::trim(value_);
    if (has_formula_ &&
        (value.empty() || (value == "0" && type_ != "b" && book_.wants_calculation))) {
      return uncalculated_cell();
    }
    if (value.empty()) return {};
    if (type_ == "e") return error_cell(value);
    if (type_ == "b") return truth_cell(value == "1" || value == "true");

    // Never destroyed, since work may go on during the exit.
    static const NumberFormat& general = *new NumberFormat{"General"};
    const NumberFormat& format = style_ < book_.format_of_style.size()
                                     ? book_.formats.at(book_.format_of_style[style_])
                                     : general;
    const Shown& shown = format.moment();
    const bool is_moment = shown.date() || shown.time;
    if (type_ == "d") return date_cell(value, is_moment ? &shown : nullptr);
    const auto number = detail::parse_number<double>(value);
    if (!number) return damaged_cell(value);
    return is_moment ? serial_cell(*number, shown) : number_cell(*number, format.show(*number));
  }

  /// A moment is kept as a number of days.
  Cell serial_cell(double serial, const Shown& shown) const {
    using namespace std::chrono;
    // From the year 1 to the year 9999.
    if (!(serial > -693'594 && serial < 2'957'004)) {
      return {Cell::Kind::fault,
              fmt::format("it has a date's format, but {} is no date; format it as a number",
                          general_number(serial))};
    }
    const auto since = round<milliseconds>(duration<double, days::period>{serial});
    if (shown.elapsed) return time_cell(since);
    const local_days epoch{book_.from_1904 ? 1904y / 1 / 1 : 1899y / 12 / 30};
    // Only Excel counts a 29 February 1900, and only LibreOffice has the Julian calendar.
    const bool is_disputed = (!book_.from_1904 && serial >= 0 && serial < 61) ||
                             epoch + since < local_days{1582y / 10 / 15};
    if (shown.date() && is_disputed) {
      return {Cell::Kind::fault,
              "programs differ on dates before 1583 and in the first two months of 1900; type it "
              "as text"};
    }
    return date_cell(epoch + since, shown);
  }

  Book& book_;
  Worksheet& worksheet_;
  Worksheet::Range place_;
  std::size_t next_row_ = 0;
  std::string type_;
  std::size_t style_ = 0;
  bool has_formula_ = false;
  bool fills_others_ = false;  ///< Its formula gives values to cells that have none of their own.
  bool in_value_ = false;
  std::string value_;
};

}  // namespace

bool read_xlsx(Package& package, Worksheet& worksheet) {
  const std::string main = part_of_type(read_relationships(package, ""), "officeDocument");
  if (!main.ends_with(".xml")) return false;

  Book book;
  std::vector<std::pair<std::string, std::string>> sheets;  // Names and relationships.
  package.each_tag(main, [&](const Tag& tag) {
    const auto is_set = [&](std::string_view name) {
      return tag.has(name, "1") || tag.has(name, "true");
    };
    if (tag.name == "workbookPr") book.from_1904 |= is_set("date1904");
    if (tag.name == "calcPr") book.wants_calculation = is_set("fullCalcOnLoad");
    if (tag.name == "sheet") sheets.emplace_back(unescaped(tag["name"]), tag["id"]);
    check_definitions(sheets.size());
  });
  if (sheets.empty()) return false;

  const Relationships parts = read_relationships(package, main);
  if (const std::string part = part_of_type(parts, "styles"); !part.empty()) {
    StyleReader reader{book};
    package.read(part, reader);
  }
  if (const std::string part = part_of_type(parts, "sharedStrings"); !part.empty()) {
    CellReader reader{book, worksheet};
    package.read(part, reader);
  }
  for (const auto& [name, id] : sheets) {
    const auto found = parts.find(id);
    if (found == parts.end()) refuse("it is damaged: its sheet {} has no part", quote(name));
    if (found->second.type != "worksheet" || !worksheet.begin(name)) continue;
    CellReader reader{book, worksheet};
    package.read(found->second.part, reader);
  }
  return true;
}

}  // namespace st5800::bulk::sheet
