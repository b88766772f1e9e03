#include "examples/cli/bulk_run.hpp"
#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/output/text.hpp"
#include "sdk/support/text/quantities.hpp"

#include <fmt/ranges.h>

namespace st5800::cli {
namespace {

struct VerifyCommand : Command {
  VerifyCommand()
      : Command{140,
                "verify",
                "Read objects back, and report any that are corrupt or missing",
                {"st5800 verify", "st5800 verify --bag everything --report audit.jsonl",
                 "st5800 verify --older-than 90d --max-time 8h --html audit.html"}} {}

  const WhereFlags where{*this};
  const Flag& until = until_flag(*this);
  const Flag& bag = flag("--bag", "DIR", "Compare the cell with this bag, both ways");
  const Flag& report =
      flag("--report", "FILE", "A new file for the report (in ~/.local/state/st5800)");
  const Flag& all = flag("--all", "", "Print the good objects too");
  const Flag& html = flag("--html", "FILE", "A new file for a summary on one page");
  const Flag& sums = flag("--sums", "FILE", "A new file for a list that sha256sum -c reads");
  const Flag& older_than =
      flag("--older-than", "TIME", "Only what was not found good within, say, 90d");
  const Flag& max_bytes =
      flag("--max-bytes", "SIZE", "Read at most, say, 500GB, oldest check first");
  const Flag& max_time =
      flag("--max-time", "TIME", "Begin no object after, say, 8h; oldest check first");
  const Flag& catalogue = catalogue_flag(*this);
  const Flag& journal = flag("--journal", "FILE", "A journal of version 1.0, for --resume");
  const Flag& resume = flag("--resume", "", "Do not read again what an unfinished run found good");
  const Flag& restart = flag("--restart", "", "Read everything (the default)");
  const BulkFlags bulk_flags{*this};

  std::string headline(const bulk::Verification& result) const {
    std::vector<std::string> counts;
    for (const auto& [verdict, number] : result.counts) {
      const bool needs_bag =
          verdict == bulk::Verdict::not_in_bag || verdict == bulk::Verdict::differs;
      if (needs_bag && !bag.given() && number == 0) continue;
      counts.push_back(fmt::format("{} {}", number, to_string(verdict)));
    }
    if (result.unchanged > 0) {
      counts.push_back(
          fmt::format("{} good in an earlier run and not read again", result.unchanged));
    }
    std::map<bulk::Fate, std::uint64_t> gone = result.gone;
    gone.erase(bulk::Fate::lost);  // They are among the missing.
    return fmt::format("{}{}", fmt::join(counts, ", "), tally(gone));
  }

  /// What must change in the command to finish a run that stopped.
  std::string to_go_on(bool is_rolling) const {
    std::vector<std::string> changes;
    if (!is_rolling) changes.emplace_back("--resume");
    for (const Flag* file : {&report, &html}) {
      if (file->given()) changes.push_back("a new " + file->name);
    }
    return fmt::format("{}", fmt::join(changes, " and "));
  }

  static void note_overdue(const bulk::Verification& result) {
    note(fmt::format("overdue: {} of {} objects ({} of {}); not due: {}", result.overdue.objects,
                     result.listed.objects, format_bytes(result.overdue.bytes),
                     format_bytes(result.listed.bytes), result.not_due.objects));
  }

  Exit run() const override {
    BulkRun run{bulk_flags, {"id", "verdict", "checked", "path", "twin_of", "detail"}};
    if (resume.given() && restart.given()) {
      refuse("--resume and --restart contradict each other; give one");
    }
    const auto print_finding = [&](const bulk::Finding& finding) {
      if (finding.verdict == bulk::Verdict::good && !finding.twin_of && !all.given()) return;
      run.print({entry(finding.id), Value{to_string(finding.verdict)}, finding.checked,
                 finding.path, entry(finding.twin_of), printable(finding.detail)});
    };
    bulk::VerifyOptions options{.where = where.text_alone(),
                                .bag = bag.nonempty_text(),
                                .fields = run.fields(),
                                .journal = journal.nonempty_text(),
                                .report = report.nonempty_text(),
                                .restart = !resume.given(),
                                .on_finding = print_finding,
                                .run = run.options(),
                                .until = read_until(until),
                                .query = where.bound_query(),
                                .catalogue = catalogue.nonempty_text(),
                                .html = html.nonempty_text(),
                                .sums = sums.nonempty_text(),
                                .older_than = older_than.as(detail::parse_duration),
                                .max_bytes = max_bytes.as(detail::parse_size),
                                .max_time = max_time.as(detail::parse_duration)};
    // Each failure is a row.
    options.run.on_failure = [](const Error& error) { advise(error.detail().remedies); };
    const bulk::Verification result = bulk::verify(connect(), options);

    const bool is_rolling = options.older_than || options.max_bytes || options.max_time;
    const Exit outcome = run.finish(headline(result), result, to_go_on(is_rolling));
    if (is_rolling) note_overdue(result);
    note_catalogue(result.catalogue, result.baseline == 0);
    note("the report is " + result.report.string());
    return result.counts.at(bulk::Verdict::corrupt) > 0 ? Exit::corrupt : outcome;
  }
} verify_command;

}  // namespace
}  // namespace st5800::cli
