#include "examples/cli/bulk_run.hpp"
#include "examples/cli/command.hpp"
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

/// For an error that has a line for each fault in a sheet.
Exit report_lines(const Error& error) {
  std::string_view rest = error.what();
  for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;) {
    note(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
  return report({error.code(), std::string{rest}, error.detail()});
}

struct IngestCommand : Command {
  IngestCommand()
      : Command{120,
                "ingest",
                "Store a tree of files or a BagIt bag, each file once",
                {"st5800 ingest scans --sheet scans.csv --dry-run",
                 "st5800 ingest scans --field 'file.*=' --field file.path=doc.location"}} {}

  const Flag& tree = operand("DIR", "The top of the tree");
  const Flag& sheet =
      flag("--sheet", "FILE", "A CSV file with a path column and a column for each field");
  const Flag& encoding =
      flag("--encoding", "NAME", "The sheet's, if it is not Unicode, such as windows-1252");
  const Flag& date_order = flag("--date-order", "dmy|mdy", "How the sheet means 03/04/2007");
  const Flag& decimal = flag("--decimal", "point|comma", "The sheet's decimal mark");
  const Flag& time_zone = flag("--time-zone", "ZONE", "For the sheet's timestamps that name none");
  const Flag& journal = journal_flag(*this);
  const Flag& plain = flag("--plain", "", "Take a bag as any other tree");
  const Flag& dry_run = flag("--dry-run", "", "Check and list, but store nothing");
  const BulkFlags bulk_flags{*this};

  bulk::SheetOptions sheet_options() const {
    for (const Flag* option : {&encoding, &date_order, &decimal, &time_zone}) {
      if (option->given() && !sheet.given()) refuse("{} needs --sheet", option->name);
    }
    return {.encoding = encoding.text(),
            .date_order = read_choice<bulk::DateOrder>(date_order, "dmy", "mdy"),
            .decimal = read_choice<bulk::DecimalMark>(decimal, "point", "comma"),
            .time_zone = time_zone.text()};
  }

  Exit run() const override {
    BulkRun run{bulk_flags, {"id", "state", "path"}};
    const std::string_view verb = dry_run.given() ? "to store" : "stored";
    const auto print_file = [&](const bulk::IngestedFile& file) {
      run.print({entry(file.id), Value{file.unchanged ? "unchanged" : verb}, file.path});
    };
    const bulk::IngestOptions options{.journal = journal.nonempty_text(),
                                      .sheet = sheet.nonempty_text(),
                                      .sheet_options = sheet_options(),
                                      .fields = run.fields(),
                                      .plain = plain.given(),
                                      .dry_run = dry_run.given(),
                                      .on_file = print_file,
                                      .run = run.options()};
    try {
      const bulk::Summary summary = bulk::ingest(connect(), tree.text(), options);
      return run.finish(tally(verb, summary), summary);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_argument || !sheet.given()) throw;
      return report_lines(error);
    }
  }
} ingest_command;

}  // namespace
}  // namespace st5800::cli
