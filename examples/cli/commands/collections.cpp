// ingest, export, verify and mirror.

#include "examples/cli/commands/bulk_run.hpp"
#include "examples/cli/commands/commands.hpp"
#include "examples/cli/commands/inputs.hpp"
#include "examples/cli/connect.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/output/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace st5800::cli {
namespace {

/// An empty value, as from an unset shell variable, must not pass for an absent flag.
std::string read_text_flag(const Arguments& arguments, std::string_view flag) {
  std::string text = arguments.text(flag);
  if (arguments.has(flag) && text.empty()) refuse("{} is empty; give it a value", flag);
  return text;
}

std::string read_where_flag(const Arguments& arguments) {
  std::string where = read_where(arguments.text("--where"));
  if (arguments.has("--where") && where.empty()) refuse("--where is empty; leave it out for all");
  return where;
}

/// The enumerator that has the place of the flag's value among `words`.
template <typename Choice>
std::optional<Choice> read_choice(const Arguments& arguments, std::string_view flag,
                                  const std::array<std::string_view, 2>& words) {
  if (!arguments.has(flag)) return std::nullopt;
  const std::string word = arguments.text(flag);
  if (word == words[0] || word == words[1]) return static_cast<Choice>(word == words[1]);
  refuse("{} must be {} or {}, not '{}'", flag, words[0], words[1], word);
}

bulk::SheetOptions read_sheet_options(const Arguments& arguments) {
  for (const std::string_view flag : {"--encoding", "--date-order", "--decimal", "--time-zone"}) {
    if (arguments.has(flag) && !arguments.has("--sheet")) refuse("{} needs --sheet", flag);
  }
  return {.encoding = arguments.text("--encoding"),
          .date_order = read_choice<bulk::DateOrder>(arguments, "--date-order", {"dmy", "mdy"}),
          .decimal = read_choice<bulk::DecimalMark>(arguments, "--decimal", {"point", "comma"}),
          .time_zone = arguments.text("--time-zone")};
}

Entry id_entry(const std::optional<ObjectId>& id) { return id ? Entry{Value{*id}} : Entry{}; }

std::string tally(std::string_view verb, const bulk::Summary& summary) {
  return fmt::format("{} {} ({}), {} unchanged, {} failed", summary.done, verb,
                     format_bytes(summary.bytes), summary.unchanged, summary.failed);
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

Exit ingest(const Arguments& arguments) {
  BulkRun run{arguments, {"id", "state", "path"}};
  const bool dry_run = arguments.has("--dry-run");
  const std::string_view verb = dry_run ? "to store" : "stored";
  const bulk::IngestOptions options{
      .journal = read_text_flag(arguments, "--journal"),
      .sheet = read_text_flag(arguments, "--sheet"),
      .sheet_options = read_sheet_options(arguments),
      .fields = run.fields(),
      .plain = arguments.has("--plain"),
      .dry_run = dry_run,
      .on_file =
          [&](const bulk::IngestedFile& file) {
            run.print({id_entry(file.id), Value{file.unchanged ? "unchanged" : verb}, file.path});
          },
      .run = run.options()};
  try {
    const bulk::Summary summary = bulk::ingest(connect(arguments), arguments.text("DIR"), options);
    return run.finish(tally(verb, summary), summary);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument || options.sheet.empty()) throw;
    return report_lines(error);
  }
}

Exit export_bag(const Arguments& arguments) {
  BulkRun run{arguments, {}};
  const bulk::ExportOptions options{read_where_flag(arguments), run.fields(), run.options(),
                                    read_until(arguments)};
  const bulk::Summary summary =
      bulk::export_bag(connect(arguments), arguments.text("DIR"), options);
  return run.finish(tally("exported", summary), summary);
}

Exit verify(const Arguments& arguments) {
  BulkRun run{arguments, {"id", "verdict", "checked", "path", "twin_of", "detail"}};
  if (arguments.has("--resume") && arguments.has("--restart")) {
    refuse("--resume and --restart contradict each other; give one");
  }
  bulk::VerifyOptions options{
      .where = read_where_flag(arguments),
      .bag = read_text_flag(arguments, "--bag"),
      .fields = run.fields(),
      .journal = read_text_flag(arguments, "--journal"),
      .report = read_text_flag(arguments, "--report"),
      .restart = !arguments.has("--resume"),
      .on_finding =
          [&](const bulk::Finding& finding) {
            if (finding.verdict == bulk::Verdict::good && !finding.twin_of &&
                !arguments.has("--all"))
              return;
            run.print({id_entry(finding.id), Value{to_string(finding.verdict)}, finding.checked,
                       finding.path, id_entry(finding.twin_of), printable(finding.detail)});
          },
      .run = run.options(),
      .until = read_until(arguments)};
  // Each failure is a row.
  options.run.on_failure = [](const Error& error) { advise(error.detail().remedies); };
  const bulk::Verification result = bulk::verify(connect(arguments), options);

  std::vector<std::string> counts;
  for (const auto& [verdict, number] : result.counts) {
    if (verdict == bulk::Verdict::not_in_bag && options.bag.empty()) continue;
    counts.push_back(fmt::format("{} {}", number, to_string(verdict)));
  }
  if (result.unchanged > 0) {
    counts.push_back(fmt::format("{} good in an earlier run and not read again", result.unchanged));
  }
  const Exit outcome = run.finish(fmt::format("{}", fmt::join(counts, ", ")), result, "--resume");
  note("the report is " + result.report.string());
  return result.counts.at(bulk::Verdict::corrupt) > 0 ? Exit::corrupt : outcome;
}

Exit mirror(const Arguments& arguments) {
  BulkRun run{arguments, {"old_id", "new_id"}};
  const bulk::MirrorOptions options{.journal = read_text_flag(arguments, "--journal"),
                                    .fields = run.fields(),
                                    .on_copy =
                                        [&](const ObjectId& original, const ObjectId& copy) {
                                          run.print({original, copy});
                                        },
                                    .run = run.options(),
                                    .until = read_until(arguments)};
  const bulk::Summary summary =
      bulk::mirror(connect(arguments), connect(arguments, arguments.text("--to")), options);
  return run.finish(tally("copied", summary), summary);
}

Parameter journal_flag() {
  return {"--journal", "FILE", "What lets a rerun go on (in ~/.local/state/st5800)"};
}

Parameter where_flag() { return {"--where", "WHERE", "Only the objects that match; or @FILE"}; }

}  // namespace

Command ingest_command() {
  return {.name = "ingest",
          .summary = "Store a tree of files or a BagIt bag, each file once",
          .parameters = with_bulk_flags({
              {.name = "DIR", .help = "The top of the tree", .required = true},
              {"--sheet", "FILE", "A CSV file with a path column and a column for each field"},
              {"--encoding", "NAME", "The sheet's, if it is not Unicode, such as windows-1252"},
              {"--date-order", "dmy|mdy", "How the sheet means 03/04/2007"},
              {"--decimal", "point|comma", "The sheet's decimal mark"},
              {"--time-zone", "ZONE", "For the sheet's timestamps that name none"},
              journal_flag(),
              {"--plain", "", "Take a bag as any other tree"},
              {"--dry-run", "", "Check and list, but store nothing"},
          }),
          .examples = {"st5800 ingest scans --sheet scans.csv --dry-run",
                       "st5800 ingest scans --field 'file.*=' --field file.path=doc.location"},
          .run = ingest};
}

Command export_command() {
  return {
      .name = "export",
      .summary = "Write objects and their records as a BagIt bag",
      .parameters = with_bulk_flags(
          {{.name = "DIR", .help = "New, empty, or from an earlier export", .required = true},
           where_flag(),
           until_flag()}),
      .examples = {"st5800 export everything", "st5800 export maps --where \"dc.type = 'map'\""},
      .run = export_bag};
}

Command verify_command() {
  return {.name = "verify",
          .summary = "Read objects back, and report any that are corrupt or missing",
          .parameters = with_bulk_flags({
              where_flag(),
              until_flag(),
              {"--bag", "DIR", "Compare the cell with this bag, both ways"},
              {"--report", "FILE", "A new file for the report (in ~/.local/state/st5800)"},
              {"--all", "", "Print the good objects too"},
              journal_flag(),
              {"--resume", "", "Do not read again what an unfinished run found good"},
              {"--restart", "", "Read everything (the default)"},
          }),
          .examples = {"st5800 verify", "st5800 verify --bag everything --report audit.jsonl"},
          .run = verify};
}

Command mirror_command() {
  return {.name = "mirror",
          .summary = "Copy every object to another hive, and print old and new OIDs",
          .parameters = with_bulk_flags(
              {{.name = "--to", .value = "ADDRESS", .help = "The target hive", .required = true},
               journal_flag(),
               until_flag()}),
          .examples = {"st5800 mirror --cell old:8080 --to new:8080 --format csv > oids.csv"},
          .run = mirror};
}

}  // namespace st5800::cli
