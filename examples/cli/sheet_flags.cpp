#include "examples/cli/sheet_flags.hpp"

#include "examples/cli/output/console.hpp"
#include "sdk/support/text/ascii.hpp"

namespace st5800::cli {
namespace {

/// The first or the second enumerator, for the first or the second word.
template <typename Choice>
std::optional<Choice> read_choice(const Flag& flag, std::string_view first,
                                  std::string_view second) {
  if (!flag.given()) return std::nullopt;
  const std::string word = flag.text();
  if (word == first || word == second) return static_cast<Choice>(word == second);
  refuse("{} must be {} or {}, not '{}'", flag.name, first, second, word);
}

/// A heading may hold `=`, and a field's name may not.
std::map<std::string, std::string> read_columns(const Flag& flag) {
  std::map<std::string, std::string> columns;
  for (const std::string_view pair : flag.values) {
    const std::size_t mark = pair.rfind('=');
    if (mark == std::string_view::npos) refuse("{} takes HEADING=FIELD, not '{}'", flag.name, pair);
    const std::string_view heading = detail::trim(pair.substr(0, mark));
    if (!columns.emplace(heading, detail::trim(pair.substr(mark + 1))).second) {
      refuse("{} names '{}' twice", flag.name, heading);
    }
  }
  return columns;
}

}  // namespace

bulk::SheetOptions SheetFlags::options() const {
  for (const Flag* option : {&worksheet, &column, &encoding, &date_order, &decimal, &time_zone}) {
    if (option->given() && !file.given()) refuse("{} needs --sheet", option->name);
  }
  return {.encoding = encoding.text(),
          .date_order = read_choice<bulk::DateOrder>(date_order, "dmy", "mdy"),
          .decimal = read_choice<bulk::DecimalMark>(decimal, "point", "comma"),
          .time_zone = time_zone.text(),
          .columns = read_columns(column),
          .worksheet = worksheet.nonempty_text()};
}

Exit report_lines(const Error& error) {
  std::string_view rest = error.what();
  for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;) {
    note(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
  return report({error.code(), std::string{rest}, error.detail()});
}

}  // namespace st5800::cli
