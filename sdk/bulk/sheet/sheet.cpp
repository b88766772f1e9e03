#include <st5800/sheet.hpp>

#include "sdk/bulk/run/errors.hpp"
#include "sdk/bulk/sheet/columns.hpp"
#include "sdk/bulk/sheet/csv.hpp"
#include "sdk/bulk/sheet/faults.hpp"
#include "sdk/bulk/sheet/header.hpp"
#include "sdk/bulk/sheet/text.hpp"
#include "sdk/bulk/sheet/widths.hpp"
#include "sdk/bulk/sheet/workbook/workbook.hpp"
#include "sdk/support/files/file_waits.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/formula.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace st5800::bulk::sheet {
namespace {

constexpr std::size_t max_file_mebibytes = 256;

/// A sheet's file, read as far as its header.
class SheetFile {
 public:
  SheetFile(const std::filesystem::path& file, const Headings& headings,
            const SheetOptions& options, SheetKey key, const Context& context)
      : name_{file.string()}, headings_{headings}, options_{options}, key_{key} {
    const auto read = [&](const detail::File& from, std::span<char> buffer) {
      detail::wait_until_ready(from, POLLIN, context);  // It may be a pipe.
      return from.read(buffer);
    };
    const std::string bytes =
        detail::read_all(detail::open_to_read(file, O_NONBLOCK), max_file_mebibytes, read);
    if (is_workbook(bytes)) {
      named([&] { grids_ = {read_workbook(bytes, options.worksheet, context)}; });
      header_ = find_header(grids_, headings, key);
    } else {
      read_csv(bytes);
    }
    if (!header_) refuse_headless();
    named([&] { headings.check_options(header_->line); });
  }
  SheetFile(const SheetFile&) = delete;
  SheetFile& operator=(const SheetFile&) = delete;

  const Header& header() const { return header_.value(); }

 private:
  template <typename Step>
  void named(Step step) const {
    try {
      step();
    } catch (const Error& error) {
      throw prefixed(name_, error);
    }
  }

  void read_csv(std::string_view bytes) {
    if (!options_.worksheet.empty())
      refuse("{} is no workbook, so it has no sheet to choose", name_);
    decoded_ = decode_sheet(bytes, options_.encoding);
    std::string_view text = decoded_.text;
    const std::optional<char> separator = take_separator(text);
    for (const char each : separator ? std::string(1, *separator) : ",;\t|") {
      grids_.push_back(csv_grid(text, each));
    }
    header_ = find_header(grids_, headings_, key_);
    if (decoded_.stopped) refuse_undecodable(text, bytes);
    if (is_blank(text)) refuse("{} is empty", name_);
  }

  /// `text` ends where the bytes begin that are not in the file's encoding.
  [[noreturn]] void refuse_undecodable(std::string_view text, std::string_view bytes) const {
    const Header header = header_.value_or(Header{grids_.front()});
    const std::string marked = std::string{text} + '?';
    Position last;
    const auto broken = csv_grid(marked, *header.grid.separator).read([&](const Line& line) {
      last = {line.row, line.cells.size() - 1};
      return true;
    });
    const std::string fault =
        fmt::format("{}, {}: it has bytes that are not {} text; save the sheet as \"CSV UTF-8\"",
                    name_, cell_name(broken.value_or(last), header.line), decoded_.encoding);

    // Another encoding would spoil what is UTF-8 already, and a byte order mark outranks it.
    const auto is_no_utf8 = [](UChar32 character, std::string_view) { return character < 0x80; };
    if (options_.encoding.empty() &&
        (decoded_.encoding != "UTF-8" || !detail::all_characters(bytes, is_no_utf8))) {
      refuse("{}, and check that cell", fault);
    }
    refuse(Remedy::encoding, "{}", fault);
  }

  [[noreturn]] void refuse_headless() const {
    const bool by_path = key_ == SheetKey::path;
    refuse(Remedy::key_column,
           "{} has no header: none of its first {} rows has a cell {}{}. Give that heading to the "
           "column of {}",
           name_, max_header_row, by_path ? "'path'" : "'id' or 'path'",
           grids_.front().separator
               ? ", between commas, semicolons or tabs and outside any unclosed quote"
               : "",
           by_path ? "file names" : "OIDs or paths");
  }

  std::string name_;
  const Headings& headings_;
  const SheetOptions& options_;
  SheetKey key_;
  detail::DecodedText decoded_;
  std::vector<Grid> grids_;
  std::optional<Header> header_;
};

/// The cells above the header that may be no title: those in the column of keys, and all of a row
/// that has several. An OID there is a fault.
std::vector<SheetRow> cells_above(const Header& header, Faults& faults,
                                  std::vector<std::string>& notices) {
  std::vector<SheetRow> cells;
  std::vector<std::size_t> full_rows;
  header.grid.read([&](const Line& line) {
    if (line.row >= header.line.row) return false;
    const auto filled = [](const Cell& cell) { return !is_blank(cell.text); };
    const bool has_several = std::ranges::count_if(line.cells, filled) > 1;
    if (has_several) full_rows.push_back(line.row);
    for (std::size_t i = 0; i < line.cells.size(); ++i) {
      if (!has_several && i != header.key_column()) continue;
      const std::string_view key = detail::without_formula_guard(line[i].text);
      const auto bytes = detail::from_hex(key);
      if (header.id_column && bytes && ObjectId::from_bytes(*bytes)) {
        faults.add({line.row, i}, "the row is above the header; move it below");
      } else if (std::string path = normal_path(key); !header.id_column && !path.empty()) {
        cells.push_back({line.row, std::move(path)});
      }
    }
    return true;
  });
  if (!full_rows.empty()) {
    notices.push_back(fmt::format("rows above the sheet's header, which are taken for a title: {}",
                                  fmt::join(full_rows, ", ")));
  }
  return cells;
}

}  // namespace
}  // namespace st5800::bulk::sheet

namespace st5800::bulk {

Sheet read_sheet(const std::filesystem::path& file, const Schema& schema,
                 const SheetOptions& options, SheetKey key, const Context& context) {
  const sheet::Headings headings{schema, options};
  const sheet::SheetFile source{file, headings, options, key, context};
  const sheet::Header& header = source.header();
  sheet::Faults faults{header.line};
  sheet::Columns columns{header, headings, options, key, faults};
  sheet::Widths widths{header, columns.prose(), faults};

  const auto each_line = [&](const auto& visit) {
    return header.grid.read([&](const sheet::Line& line) {
      throw_if_ended(context);
      return line.row <= header.line.row || visit(line);
    });
  };
  if (columns.has_numbers()) {
    each_line([&](const sheet::Line& line) {
      columns.learn(line);
      return true;
    });
  }

  Sheet rows;
  rows.schema_ = schema;
  rows.fields_ = columns.fields();
  rows.path_heading_ = header.path_heading;
  rows.above_header_ = sheet::cells_above(header, faults, rows.notices_);
  if (!columns.short_headings().empty()) {
    rows.notices_.push_back(fmt::format("the sheet's headings are read so: {}",
                                        fmt::join(columns.short_headings(), ", ")));
  }
  const auto broken = each_line([&](const sheet::Line& line) {
    const sheet::Repeat repeat = repeat_of(header, line, headings, key);
    if (repeat == sheet::Repeat::other_columns) {
      faults.add({line.row, header.key_column()},
                 fmt::format("the row is a second header, with other columns than row {}; give the "
                             "rows under it a sheet of their own",
                             header.line.row));
      return false;
    }
    if (repeat == sheet::Repeat::no && widths.check(line)) rows.add(columns.read(line));
    return !faults.overwhelming();
  });
  if (broken) {
    faults.add(*broken,
               "a quote opens this cell and does not close it; end the cell with a quote, and "
               "double any quote inside it");
  }
  if (std::string doubt = widths.finish(); !doubt.empty())
    rows.notices_.push_back(std::move(doubt));
  faults.throw_if_any(file);
  return rows;
}

}  // namespace st5800::bulk
