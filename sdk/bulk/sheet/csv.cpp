#include "sdk/bulk/sheet/csv.hpp"

#include "sdk/bulk/sheet/text.hpp"

#include <csv.h>

#include <algorithm>
#include <new>

namespace st5800::bulk::sheet {
namespace {

constexpr unsigned char lenient = CSV_REPALL_NL | CSV_EMPTY_IS_NULL | CSV_STRICT_FINI;
constexpr unsigned char strict = lenient | CSV_STRICT;
/// As in Excel. Without a limit, a file of commas would take forty times its size in memory.
constexpr std::size_t max_columns = 16'384;

/// Collects libcsv's callbacks into lines, so that no exception has to pass through C.
class Parser {
 public:
  explicit Parser(char separator) {
    csv_init(&parser_, strict);
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    csv_set_blk_size(&parser_, std::size_t{16} << 10);
  }
  ~Parser() { csv_free(&parser_); }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;

  /// False at a broken quote.
  bool feed(std::string_view text) {
    while (true) {
      text.remove_prefix(parse(text));
      if (text.empty()) return true;
      if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc{};
      if (parser_.quoted != 0) return false;
      // A quote within an unquoted cell, as in 5" disk, can only mean itself. To be lenient
      // throughout would let an unclosed quote swallow rows.
      csv_set_opts(&parser_, lenient);
      text.remove_prefix(parse(text.substr(0, 1)));
      csv_set_opts(&parser_, strict);
    }
  }

  bool finish() { return csv_fini(&parser_, end_cell, end_row, this) == 0; }

  std::vector<Line> take_lines() { return std::exchange(lines_, {}); }
  Position position() const { return {row_, entries_.size()}; }

 private:
  std::size_t parse(std::string_view text) {
    const std::size_t used = csv_parse(&parser_, text.data(), text.size(), end_cell, end_row, this);
    if (entries_.size() > max_columns) {
      refuse("row {} of the sheet has more than {} cells", row_, max_columns);
    }
    return used;
  }

  static void end_cell(void* data, std::size_t size, void* context) {
    Entry& entry = static_cast<Parser*>(context)->entries_.emplace_back();
    if (data != nullptr) entry.emplace(static_cast<const char*>(data), size);
  }

  static void end_row(int terminator, void* context) {
    Parser& self = *static_cast<Parser*>(context);
    const bool after_return = std::exchange(self.last_terminator_, terminator) == '\r';
    if (after_return && terminator == '\n' && self.entries_.empty()) return;
    Line line{self.row_++, std::exchange(self.entries_, {})};
    const auto filled = [](const Entry& entry) { return entry && !is_blank(*entry); };
    if (std::ranges::any_of(line.entries, filled)) self.lines_.push_back(std::move(line));
  }

  csv_parser parser_{};
  std::size_t row_ = 1;
  int last_terminator_ = 0;
  std::vector<Entry> entries_;
  std::vector<Line> lines_;
};

}  // namespace

std::optional<Position> read_lines(std::string_view text, char separator,
                                   const std::function<bool(Line&)>& visit) {
  constexpr std::size_t step = 16 << 10;
  Parser parser{separator};
  for (std::size_t at = 0;; at += step) {
    const bool last = at >= text.size();
    const bool sound = last ? parser.finish() : parser.feed(text.substr(at, step));
    for (Line& line : parser.take_lines()) {
      if (!visit(line)) return std::nullopt;
    }
    if (!sound) return parser.position();
    if (last) return std::nullopt;
  }
}

std::string column_letters(std::size_t column) {
  const std::string before = column < 26 ? "" : column_letters(column / 26 - 1);
  return before + static_cast<char>('A' + column % 26);
}

}  // namespace st5800::bulk::sheet
