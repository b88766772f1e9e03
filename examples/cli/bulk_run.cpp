#include "examples/cli/bulk_run.hpp"

#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/output/text.hpp"
#include "examples/cli/system/interrupt.hpp"

namespace st5800::cli {

const Flag& journal_flag(FlagSet& command) {
  return command.flag("--journal", "FILE", "What lets a rerun go on (in ~/.local/state/st5800)");
}

const Flag& remove_withdrawn_flag(FlagSet& command) {
  return command.flag("--remove-withdrawn", "", "Delete withdrawn items from the copy");
}

std::string tally(std::string_view verb, const bulk::Summary& summary) {
  const std::string corrected =
      summary.corrected > 0 ? fmt::format("{} with corrected fields, ", summary.corrected) : "";
  return fmt::format("{} {} ({}), {}{} unchanged, {} failed", summary.done - summary.corrected,
                     verb, format_bytes(summary.bytes), corrected, summary.unchanged,
                     summary.failed);
}

void note_catalogue(const std::filesystem::path& path, bool is_new) {
  note(fmt::format("the catalogue is {}{}", path.string(),
                   is_new ? "; it was empty, so no earlier loss could show" : ""));
}

void note_records(const std::vector<bulk::Outline>& records) {
  for (const bulk::Outline& record : records) {
    note(fmt::format("  {}{}{}", to_string(record.system.id), record.path.empty() ? "" : "  ",
                     record.path));
  }
}

const Flag& jobs_flag(FlagSet& command) {
  return command.flag("--jobs", "N", "Items at once, at most (as many as help)");
}

const Flag& catalogue_flag(FlagSet& command) {
  return command.flag("--catalogue", "FILE", "The hive's catalogue (in ~/.local/state/st5800)");
}

std::string tally(const std::map<bulk::Fate, std::uint64_t>& gone) {
  std::string words;
  for (const auto& [fate, number] : gone) words += fmt::format(", {} {}", number, to_string(fate));
  return words;
}

BulkRun::BulkRun(std::vector<std::string> columns, const Flag* jobs) {
  if (!columns.empty()) printer_.emplace(output_format(), std::move(columns));
  if (jobs != nullptr) jobs_ = jobs->number(1, bulk::RunOptions::max_jobs).value_or(jobs_);
}

BulkRun::BulkRun(const BulkFlags& flags, std::vector<std::string> columns)
    : BulkRun{std::move(columns), &flags.jobs} {
  fields_ = read_fields(flags.fields);
}

bulk::RunOptions BulkRun::options() {
  return {.jobs = jobs_,
          .on_progress = [this](const bulk::Status& status) { show(status); },
          .on_failure =
              [this](const Error& error) {
                const Exit code = report(error);
                if (!first_failure_) first_failure_ = code;
              },
          .on_notice = note,
          .context = interruptible()};
}

void BulkRun::show(const bulk::Status& status) {
  const bool by_bytes = status.bytes > 0;
  if (std::exchange(stage_, status.stage) != status.stage) {
    bar_.emplace(std::string{stage_},
                 by_bytes ? ProgressBar::Unit::bytes : ProgressBar::Unit::items);
  }
  bar_->update(by_bytes ? status.bytes_done : status.items_done,
               by_bytes ? status.bytes : status.items);
}

void BulkRun::end_output() {
  bar_.reset();
  stage_ = {};
  if (printer_) printer_->finish();
  flush_output();
}

Exit BulkRun::finish(std::string headline, const bulk::Summary& summary,
                     std::string_view resume_flag) {
  end_output();

  for (const auto& [number, what] : {std::pair{summary.skipped, "skipped"},
                                     {summary.renamed, "renamed"},
                                     {summary.withdrawn, "withdrawn"},
                                     {summary.removed, "withdrawn and removed"},
                                     {summary.duplicates, "with a possible duplicate"},
                                     {summary.unindexed, "not indexed"},
                                     {summary.unreadable, "with unreadable fields"},
                                     {summary.left, "not tried"}}) {
    if (number > 0 && !headline.empty()) headline += fmt::format(", {} {}", number, what);
  }
  if (!headline.empty()) note(headline);
  note_coverage(summary);
  advise(summary.remedies);
  if (summary.stopped) {
    const Exit cause = interrupt_signal() != 0 ? Exit::failed : report(*summary.stopped);
    note(fmt::format("stopped early; run this again{}{} to go on",
                     resume_flag.empty() ? "" : " with ", resume_flag));
    return cause;
  }
  if (summary.whole()) return Exit::done;
  return summary.done + summary.unchanged > 0 ? Exit::partial
                                              : first_failure_.value_or(Exit::partial);
}

}  // namespace st5800::cli
