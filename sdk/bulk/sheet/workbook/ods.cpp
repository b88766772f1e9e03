// OpenDocument 1.3, part 3: clause 9 for tables, and 16.29 for data styles.

#include "sdk/bulk/sheet/text.hpp"
#include "sdk/bulk/sheet/workbook/cells.hpp"
#include "sdk/bulk/sheet/workbook/formats.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

namespace st5800::bulk::sheet {
namespace {

/// Tells what each cell style shows of a date.
class DateStyles : public PartReader {
 public:
  bool open(const Tag& tag) override {
    if (dates_.size() + styles_.size() > most) refuse("it is over the limit of {} styles", most);
    if (tag.name == "date-style" || tag.name == "time-style") {
      date_ = &(dates_[std::string{tag["name"]}] = {});
    } else if (tag.name == "style" && tag["family"] == "table-cell") {
      styles_[std::string{tag["name"]}] = {std::string{tag["data-style-name"]},
                                           std::string{tag["parent-style-name"]}};
    } else if (date_ != nullptr) {
      in_text_ = tag.name == "text";
      if (!tag.name.starts_with("text") && tag.name != "map") date_->add_part();
      date_->year |= tag.name == "year";
      date_->month |= tag.name == "month";
      date_->day |= tag.name == "day";
      date_->time |= tag.name == "hours" || tag.name == "minutes" || tag.name == "seconds";
    }
    return true;
  }

  void text(std::string_view piece) override {
    if (!in_text_) return;
    date_->add_text(piece);
    if (date_->before.size() + date_->after.size() > longest) {
      refuse("a date's format is over the limit of {} bytes", longest);
    }
  }

  void close(std::string_view name) override {
    in_text_ = false;
    if (name == "date-style" || name == "time-style") date_ = nullptr;
  }

  /// Null for a style of no date.
  const Shown* shown_by(std::string_view name) const {
    for (int parents = 0; parents < 16; ++parents) {  // They may form a ring.
      const auto style = styles_.find(name);
      if (style == styles_.end()) break;
      const auto date = dates_.find(style->second.data_style);
      if (date != dates_.end()) return &date->second;
      name = style->second.parent;
    }
    return nullptr;
  }

 private:
  static constexpr std::size_t most = 100'000;
  static constexpr std::size_t longest = 255;

  struct Style {
    std::string data_style;
    std::string parent;
  };
  std::map<std::string, Shown> dates_;
  std::map<std::string, Style, std::less<>> styles_;
  Shown* date_ = nullptr;
  bool in_text_ = false;
};

/// For a duration such as `PT17H26M59.5S`.
Cell duration_cell(std::string_view iso) {
  std::string_view rest = iso;
  const bool negative = detail::take_until(rest, 'P') == "-";
  double seconds = 0;
  for (const auto& [mark, unit] :
       {std::pair{'D', 86'400}, {'T', 0}, {'H', 3600}, {'M', 60}, {'S', 1}}) {
    if (rest.find(mark) == std::string_view::npos) continue;
    const std::string_view count = detail::take_until(rest, mark);
    if (!count.empty()) seconds += unit * detail::parse_number<double>(count).value_or(NAN);
  }
  if (!rest.empty() || !(std::abs(seconds) < 1e12)) return damaged_cell(iso);
  return time_cell(std::chrono::milliseconds{std::llround(seconds * (negative ? -1000 : 1000))});
}

/// Only LibreOffice gives an error a type of its own.
bool is_error_code(std::string_view text) {
  const bool is_word = text.starts_with('#') && text.find(' ') == std::string_view::npos;
  return text == "#N/A" || text.starts_with("Err:") ||
         (is_word && (text.ends_with('!') || text.ends_with('?')));
}

class ContentReader : public PartReader {
 public:
  ContentReader(DateStyles& styles, Worksheet& worksheet)
      : styles_{styles}, worksheet_{worksheet} {}

  bool is_spreadsheet() const noexcept { return is_spreadsheet_; }

  bool open(const Tag& tag) override {
    if (in_cell_) return open_in_cell(tag);
    if (!in_body_) {
      in_body_ = tag.name == "body";
      return styles_.open(tag);
    }
    if (!is_spreadsheet_) return is_spreadsheet_ = tag.name == "spreadsheet";
    if (tag.name == "table") {
      if (in_table_) return false;
      place_ = {};
      column_styles_.clear();
      return in_table_ = worksheet_.begin(tag["name"]);
    }
    if (!in_table_) return false;
    if (tag.name == "table-column") {
      const std::size_t end = column_styles_.size() + tag.number("number-columns-repeated", 1);
      column_styles_.resize(std::min(end, max_columns),
                            styles_.shown_by(tag["default-cell-style-name"]));
    } else if (tag.name == "table-row") {
      place_ = {place_.row, 0, tag.number("number-rows-repeated", 1)};
      row_style_ = styles_.shown_by(tag["default-cell-style-name"]);
    } else if (tag.name == "covered-table-cell") {
      place_.column += tag.number("number-columns-repeated", 1);
      return false;
    } else if (tag.name == "table-cell") {
      open_cell(tag);
    }
    return tag.name.starts_with("table-");  // Rows and columns may be in groups.
  }

  /// The standard has a run of blanks mean one, but LibreOffice writes and reads them as they are.
  void text(std::string_view piece) override {
    if (!in_body_) styles_.text(piece);
    if (in_paragraph_) text_ += piece;
  }

  void close(std::string_view name) override {
    if (!in_body_) return styles_.close(name);
    if (name == "p" || name == "h") in_paragraph_ = false;
    if (name == "table") in_table_ = false;
    if (name == "table-row") place_.row += place_.rows;
    if (name == "table-cell" && in_cell_) close_cell();
  }

 private:
  void open_cell(const Tag& tag) {
    in_cell_ = true;
    has_paragraph_ = false;
    text_.clear();
    place_.columns = tag.number("number-columns-repeated", 1);
    span_ = {place_.row, place_.column,
             std::max<std::size_t>(tag.number("number-rows-spanned", 1), 1),
             std::max<std::size_t>(tag.number("number-columns-spanned", 1), 1)};
    type_ = tag.has("value-type", "error") ? "error" : tag["value-type"];
    has_formula_ = !tag["formula"].empty();
    value_ = tag[is_number() ? "value" : type_ + "-value"];
    if (type_ != "date") return;
    const std::string_view style = tag["style-name"];
    shown_ = style.empty() ? row_style_ : styles_.shown_by(style);
    if (style.empty() && shown_ == nullptr && place_.column < column_styles_.size()) {
      shown_ = column_styles_[place_.column];
    }
  }

  /// Comments and drawings have paragraphs too, and are no part of the value.
  bool open_in_cell(const Tag& tag) {
    if (tag.name == "p" || tag.name == "h") {
      if (!text_.empty()) text_ += '\n';
      return has_paragraph_ = in_paragraph_ = true;
    }
    if (!in_paragraph_ || tag.name == "annotation" || tag.name == "ruby-text") return false;
    if (tag.name == "s" || tag.name == "tab" || tag.name == "line-break") {
      const std::size_t count = tag.number("c", 1);
      Worksheet::check_text(spaces_ += count);
      text_.append(count, tag.name == "s" ? ' ' : tag.name == "tab" ? '\t' : '\n');
    }
    return true;
  }

  void close_cell() {
    in_cell_ = false;
    worksheet_.put(place_, worksheet_.keep(cell()));
    if (span_.rows > 1 || span_.columns > 1) worksheet_.merge(span_);
    place_.column += place_.columns;
  }

  bool is_number() const {
    return type_ == "float" || type_ == "percentage" || type_ == "currency";
  }

  Cell cell() const {
    if (type_ == "error" || (has_formula_ && is_error_code(text_))) return error_cell(text_);
    if (type_ == "date") return date_cell(value_, shown_);
    if (type_ == "time") return duration_cell(value_);
    if (type_ == "boolean") return truth_cell(value_ == "true");
    if (type_.empty() && has_formula_ && !has_paragraph_) return uncalculated_cell();
    if (!is_number()) return {Cell::Kind::text, value_.empty() ? text_ : value_};
    const auto number = detail::parse_number<double>(value_);
    return number ? number_cell(*number, text_) : damaged_cell(value_);
  }

  DateStyles& styles_;
  Worksheet& worksheet_;
  bool in_body_ = false;
  bool is_spreadsheet_ = false;
  bool in_table_ = false;
  std::vector<const Shown*> column_styles_;
  const Shown* row_style_ = nullptr;
  std::size_t spaces_ = 0;  ///< All that were written as a count.

  bool in_cell_ = false;
  Worksheet::Range place_;
  Worksheet::Range span_;
  std::string type_;
  std::string value_;
  const Shown* shown_ = nullptr;
  std::string text_;
  bool has_formula_ = false;
  bool has_paragraph_ = false;
  bool in_paragraph_ = false;
};

}  // namespace

bool read_ods(Package& package, Worksheet& worksheet) {
  const std::string manifest = "META-INF/manifest.xml";
  if (!package.has(manifest)) return false;
  package.each_tag(manifest, [](const Tag& tag) {
    if (tag.name == "encryption-data") refuse("it has a password; save it with none");
  });
  if (!package.has("content.xml")) return false;

  DateStyles styles;
  if (package.has("styles.xml")) package.read("styles.xml", styles);
  ContentReader content{styles, worksheet};
  package.read("content.xml", content);
  return content.is_spreadsheet();
}

}  // namespace st5800::bulk::sheet
