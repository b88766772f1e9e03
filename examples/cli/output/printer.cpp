#include "examples/cli/output/printer.hpp"

#include <st5800/record.hpp>

#include "examples/cli/output/console.hpp"
#include "examples/cli/output/text.hpp"
#include "sdk/support/text/formula.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace st5800::cli {
namespace {

constexpr std::size_t rows_to_measure = 200;
/// A longer entry pushes the rest of its own row along, instead of widening every row.
constexpr std::size_t max_column_width = 64;

std::string text_of(const Entry& entry) {
  if (const bool* truth = std::get_if<bool>(&entry)) return *truth ? "true" : "false";
  const Value* value = std::get_if<Value>(&entry);
  return value == nullptr ? "" : to_string(*value);
}

bool is_number(const Entry& entry) {
  const Value* value = std::get_if<Value>(&entry);
  return value != nullptr && (value->type() == Type::integer || value->type() == Type::real);
}

/// A record's creation time is a count of milliseconds, which people cannot read.
Entries for_people(const std::vector<std::string>& columns, Entries row) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Value* value = std::get_if<Value>(&row[i]);
    const auto* count = value == nullptr ? nullptr : value->get_if<std::int64_t>();
    if (count == nullptr || columns[i] != fields::object_ctime) continue;
    row[i] = Value{Timestamp{std::chrono::milliseconds{*count}}};
  }
  return row;
}

std::string csv_field(const Entry& entry) {
  if (std::holds_alternative<std::monostate>(entry)) return "";
  std::string text = text_of(entry);
  if (detail::needs_formula_guard(text)) text.insert(0, "'");
  if (output_is_terminal()) text = printable(text);
  // Quotes tell empty text from none. Some spreadsheets also divide at semicolons and tabs, and
  // some readers drop the spaces around a cell.
  const bool bare = !text.empty() && text.front() != ' ' && text.back() != ' ';
  if (bare && text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  std::string field = "\"";
  for (const char character : text) field.append(character == '"' ? 2 : 1, character);
  return field + '"';
}

std::string csv_line(const Entries& row) {
  std::string line;
  for (const Entry& entry : row) line.append(csv_field(entry)).push_back(',');
  line.back() = '\n';
  return line;
}

using Json = nlohmann::ordered_json;

Json to_json(const Entry& entry) {
  if (const bool* truth = std::get_if<bool>(&entry)) return *truth;
  const Value* value = std::get_if<Value>(&entry);
  if (value == nullptr) return nullptr;
  if (const auto* integer = value->get_if<std::int64_t>()) return *integer;
  if (const auto* real = value->get_if<double>(); real != nullptr && std::isfinite(*real)) {
    return *real;
  }
  return to_string(*value);
}

Json to_json(const std::vector<std::string>& columns, const Entries& row) {
  Json object = Json::object();
  for (std::size_t i = 0; i < columns.size(); ++i) object[columns[i]] = to_json(row[i]);
  return object;
}

}  // namespace

std::string json_line(const std::vector<std::string>& columns, const Entries& row,
                      const std::map<std::string, Listing>& nested) {
  Json object = to_json(columns, row);
  for (const auto& [name, listing] : nested) {
    Json array = Json::array();
    for (const Entries& item : listing.rows) array.push_back(to_json(listing.columns, item));
    object[name] = std::move(array);
  }
  // JSON must escape only the first 32 controls. The same value in ASCII has none of the others.
  const auto dump = [&](bool ascii) {
    return object.dump(-1, ' ', ascii, Json::error_handler_t::replace);
  };
  const std::string line = dump(false);
  return (printable(line) == line ? line : dump(true)) + '\n';
}

std::vector<std::string> record_columns(const std::vector<std::string>& fields) {
  std::vector<std::string> columns{"id"};
  for (const std::string& field : fields) columns.push_back(field == "id" ? ".id" : field);
  return columns;
}

Printer::Printer(Format format, std::vector<std::string> columns)
    : format_{format},
      columns_{std::move(columns)},
      layout_(columns_.size()),
      measured_{columns_.size() == 1} {
  // A table of one column is a plain list, with no heading, for other programs to read.
  if (format_ == Format::csv || (format_ == Format::table && columns_.size() > 1)) {
    add({columns_.begin(), columns_.end()});
  }
}

void Printer::add(const Entries& row) {
  if (format_ == Format::table) {
    add_to_table(for_people(columns_, row));
  } else {
    print(format_ == Format::csv ? csv_line(row) : json_line(columns_, row));
  }
}

void Printer::add_to_table(const Entries& row) {
  std::vector<std::string> texts;
  texts.reserve(row.size());
  for (const Entry& entry : row) texts.push_back(printable(text_of(entry)));
  if (measured_) {
    print_table_row(texts);
    return;
  }
  for (std::size_t i = 0; i < row.size(); ++i) {
    const std::size_t width = std::min(display_width(texts[i]), max_column_width);
    layout_[i].width = std::max(layout_[i].width, width);
    layout_[i].right = layout_[i].right || is_number(row[i]);
  }
  held_.push_back(std::move(texts));
  if (held_.size() > rows_to_measure) finish();
}

void Printer::finish() {
  measured_ = true;
  for (const auto& texts : std::exchange(held_, {})) print_table_row(texts);
}

void Printer::print_table_row(const std::vector<std::string>& texts) const {
  std::string line;
  std::size_t blanks = 0;  // Owed, and written only if text follows.
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const auto [width, right] = layout_[i];
    const std::size_t padding = width - std::min(width, display_width(texts[i]));
    if (right) blanks += padding;
    if (!texts[i].empty()) line.append(std::exchange(blanks, 0), ' ').append(texts[i]);
    blanks += (right ? 0 : padding) + 2;
  }
  print(line + '\n');
}

void LatePrinter::add(const Entries& row) {
  if (!printer_) printer_.emplace(format_, columns_);
  printer_->add(row);
}

void LatePrinter::finish() {
  if (!printer_ && format_ == Format::csv) printer_.emplace(format_, columns_);
  if (printer_) printer_->finish();
}

void print_listing(Format format, const Listing& listing) {
  Printer printer{format, listing.columns};
  for (const Entries& row : listing.rows) printer.add(row);
  printer.finish();
}

}  // namespace st5800::cli
