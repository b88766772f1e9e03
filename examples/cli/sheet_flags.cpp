#include "examples/cli/sheet_flags.hpp"

#include "examples/cli/output/console.hpp"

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

}  // namespace

bulk::SheetOptions SheetFlags::options() const {
  for (const Flag* option : {&encoding, &date_order, &decimal, &time_zone}) {
    if (option->given() && !file.given()) refuse("{} needs --sheet", option->name);
  }
  return {.encoding = encoding.text(),
          .date_order = read_choice<bulk::DateOrder>(date_order, "dmy", "mdy"),
          .decimal = read_choice<bulk::DecimalMark>(decimal, "point", "comma"),
          .time_zone = time_zone.text()};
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
