#include "examples/cli/bulk_run.hpp"
#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/output/text.hpp"

#include <fmt/ranges.h>

namespace st5800::cli {
namespace {

struct VerifyCommand : Command {
  VerifyCommand()
      : Command{140,
                "verify",
                "Read objects back, and report any that are corrupt or missing",
                {"st5800 verify", "st5800 verify --bag everything --report audit.jsonl"}} {}

  const WhereFlags where{*this};
  const Flag& until = until_flag(*this);
  const Flag& bag = flag("--bag", "DIR", "Compare the cell with this bag, both ways");
  const Flag& report =
      flag("--report", "FILE", "A new file for the report (in ~/.local/state/st5800)");
  const Flag& all = flag("--all", "", "Print the good objects too");
  const Flag& journal = journal_flag(*this);
  const Flag& resume = flag("--resume", "", "Do not read again what an unfinished run found good");
  const Flag& restart = flag("--restart", "", "Read everything (the default)");
  const BulkFlags bulk_flags{*this};

  std::string headline(const bulk::Verification& result) const {
    std::vector<std::string> counts;
    for (const auto& [verdict, number] : result.counts) {
      const bool needs_bag =
          verdict == bulk::Verdict::not_in_bag || verdict == bulk::Verdict::differs;
      if (needs_bag && !bag.given()) continue;
      counts.push_back(fmt::format("{} {}", number, to_string(verdict)));
    }
    if (result.unchanged > 0) {
      counts.push_back(
          fmt::format("{} good in an earlier run and not read again", result.unchanged));
    }
    return fmt::format("{}", fmt::join(counts, ", "));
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
                                .query = where.bound_query()};
    // Each failure is a row.
    options.run.on_failure = [](const Error& error) { advise(error.detail().remedies); };
    const bulk::Verification result = bulk::verify(connect(), options);

    const Exit outcome = run.finish(headline(result), result,
                                    report.given() ? "--resume and a new --report" : "--resume");
    note("the report is " + result.report.string());
    return result.counts.at(bulk::Verdict::corrupt) > 0 ? Exit::corrupt : outcome;
  }
} verify_command;

}  // namespace
}  // namespace st5800::cli
