#include "sdk/bulk/sheet/columns.hpp"

#include "sdk/bulk/sheet/text.hpp"
#include "sdk/bulk/sheet/values/values.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/formula.hpp"

#include <st5800/items.hpp>

#include <algorithm>
#include <cmath>

namespace st5800::bulk::sheet {
namespace {

constexpr std::string_view joint = "; ";

/// A line break within a cell takes the form of the system that saved the file.
std::string with_plain_breaks(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("\r\n")) continue;
    result += text[i] == '\r' ? '\n' : text[i];
  }
  return result;
}

void refuse_controls(std::string_view text, bool encoding_was_named) {
  detail::for_each_character(text, [&](UChar32 character, std::string_view /*bytes*/) {
    const bool is_high = character >= 0x7f && character <= 0x9f;
    const bool is_low =
        character < ' ' && character != '\t' && character != '\n' && character != '\r';
    if (!is_high && !is_low) return;
    refuse("{} holds the control character U+{:04X}; {}", quote(text), character,
           is_high && encoding_was_named
               ? "the encoding is probably wrong: what is called Latin-1 is mostly windows-1252"
               : "remove it");
  });
}

/// The value of a field that has two cells in one row.
Value joined(const Value& first, const Value& next, const Field& field) {
  if (first == next) return first;
  if (!is_text(field.type) || field.name.starts_with("file.")) {
    refuse(Remedy::columns, "{} takes one value, and the row has already given it {}", field.name,
           quote(to_string(first)));
  }
  return fmt::format("{}{}{}", to_string(first), joint, to_string(next));
}

/// For a field of numbers.
Value read_number(const Cell& cell, Type type) {
  const double number = detail::parse_number<double>(cell.exact).value();
  if (type == Type::real) return number;
  // Arithmetic leaves noise past the 15 digits that a spreadsheet shows.
  const double whole = std::round(number);
  if (std::abs(number - whole) > std::abs(whole) * 5e-16) {
    refuse("{} is not a whole number", quote(cell.exact));
  }
  return static_cast<std::int64_t>(whole);
}

}  // namespace

std::string normal_path(std::string_view text) {
  std::filesystem::path result;
  for (const std::filesystem::path& name : std::filesystem::path{text}) {
    if (!name.empty() && name != ".") result /= name;
  }
  return result.string();
}

bool Columns::Column::is_numeric() const {
  return field != nullptr && (field->type == Type::integer || field->type == Type::real);
}

Columns::Columns(const Header& header, const Headings& headings, const SheetOptions& options,
                 SheetKey key, Faults& faults)
    : header_{header},
      headings_{headings},
      options_{options},
      is_exact_{header.from_query && key == SheetKey::path},
      faults_{faults},
      dates_{options} {
  std::optional<DecimalMark> customary;
  if (header.grid.separator == ',') customary = DecimalMark::point;
  if (header.grid.separator == ';') customary = DecimalMark::comma;
  columns_.resize(header.line.cells.size(), {{options.decimal, customary}});
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    faults.attempt({header.line.row, i}, [&] { bind(i); });
  }
}

void Columns::bind(std::size_t index) {
  if (index == header_.path_column || index == header_.id_column) return;
  const std::optional<std::string> name = headings_.name_of(header_.line[index].text);
  if (name == "") return;
  columns_[index].is_passed_over = true;
  if (!name) return;
  // These describe the record that was listed, and a new record gets its own.
  if (header_.from_query && st5800::fields::is_automatic(*name)) return;
  if (header_.from_query && !header_.id_column && index == 0) return;
  for (const auto& key : {header_.path_column, header_.id_column}) {
    if (!key || name == ".id" || name == "file.name") continue;
    if (folded(*name) != folded(headings_.name_of(header_.line[*key].text).value())) continue;
    refuse(Remedy::columns, "it repeats column {}; remove one of them", column_letters(*key));
  }
  const Field& field = headings_.field_for(*name);
  columns_[index].field = &field;
  columns_[index].is_passed_over = false;
  if (std::ranges::count(fields_, field.name) == 0) fields_.push_back(field.name);
  if (folded(*name) == folded(field.name)) return;
  std::string words = fmt::format("{} is {}", quote(*name), field.name);
  if (std::ranges::count(short_headings_, words) == 0) short_headings_.push_back(std::move(words));
}

std::vector<bool> Columns::prose() const {
  std::vector<bool> result;
  result.reserve(columns_.size());
  for (const Column& each : columns_) {
    result.push_back(each.is_passed_over || (each.field != nullptr && is_text(each.field->type)));
  }
  return result;
}

bool Columns::has_numbers() const { return std::ranges::any_of(columns_, &Column::is_numeric); }

void Columns::learn(const Line& line) {
  for (std::size_t i = 0; i < std::min(columns_.size(), line.cells.size()); ++i) {
    if (columns_[i].is_numeric() && line[i].kind == Cell::Kind::text) {
      columns_[i].numbers.learn(detail::without_formula_guard(line[i].text));
    }
  }
}

SheetRow Columns::read(const Line& line) {
  SheetRow row{.row = line.row};
  for (std::size_t i = 0; i < std::max(line.cells.size(), header_.key_column() + 1); ++i) {
    faults_.attempt({line.row, i}, [&] { read_cell(i, line[i], row); });
  }
  return row;
}

void Columns::read_cell(std::size_t index, const Cell& cell, SheetRow& row) {
  const Column* const column = index < columns_.size() ? &columns_[index] : nullptr;
  if (column != nullptr ? column->is_passed_over : !headings_.name_of("")) return;
  if (cell.kind == Cell::Kind::fault) refuse("{}", cell.text);
  const Field* const field = column != nullptr ? column->field : nullptr;
  if (cell.kind == Cell::Kind::number && (field == nullptr || field->type != Type::real) &&
      std::abs(detail::parse_number<double>(cell.exact).value()) >= 1e15) {
    refuse("{} may have lost digits, since a spreadsheet keeps 15; type it as text",
           quote(cell.text));
  }
  const std::string_view text = detail::without_formula_guard(cell.text);

  if (index == header_.id_column) {
    row.id = read_id(text, row.row);
  } else if (index == header_.path_column) {
    row.path = header_.id_column ? normal_path(text) : read_path(text, row.row);
  } else if (field != nullptr) {
    // Some programs quote every cell, which must not blank the fields of a record.
    const bool may_be_empty = is_exact_ && (is_text(field->type) || field->type == Type::binary);
    if (may_be_empty ? cell.kind == Cell::Kind::empty : is_blank(text)) return;
    const Value value = field->fit(read_value(*column, cell));
    const auto [held, is_new] = row.metadata.try_emplace(field->name, value);
    if (!is_new) held->second = field->fit(joined(held->second, value, *field));
  } else if (!is_blank(text)) {
    refuse("{} has no heading above it; name a field there, or clear the cell", quote(text));
  }
}

std::string Columns::read_path(std::string_view text, std::size_t row) {
  std::string path = normal_path(text);
  if (path.empty()) refuse("the row has no path; give its file, or remove the row");
  const auto [first, is_new] = rows_by_key_.emplace(path, row);
  if (!is_new) {
    refuse("{} is also in row {}; keep one row for each file", quote(path), first->second);
  }
  return path;
}

ObjectId Columns::read_id(std::string_view text, std::size_t row) {
  if (is_blank(text)) refuse("the row has no OID; give its record, or remove the row");
  const ObjectId id = ObjectId::parse(plain(text));
  const auto [first, is_new] = rows_by_key_.emplace(to_string(id), row);
  if (!is_new) refuse("this OID is also in row {}; keep one row for each record", first->second);
  return id;
}

Value Columns::read_value(const Column& column, const Cell& cell) const {
  const Field& field = *column.field;
  std::string_view text = detail::without_formula_guard(cell.text);
  if (is_text(field.type)) return read_text(text);
  if (cell.kind == Cell::Kind::number && column.is_numeric()) return read_number(cell, field.type);
  if (cell.kind == Cell::Kind::moment && field.type == Type::timestamp) text = cell.exact;
  try {
    return read_typed(field.type, text, dates_, column.numbers);
  } catch (const NoWholeDate& fault) {
    refuse_as_date(fault, field, headings_.schema());
  }
}

std::string Columns::read_text(std::string_view text) const {
  const bool encoding_was_named = !options_.encoding.empty();
  if (!is_exact_ || encoding_was_named) refuse_controls(text, encoding_was_named);
  return header_.from_query ? std::string{text} : with_plain_breaks(text);
}

}  // namespace st5800::bulk::sheet
