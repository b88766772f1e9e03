#include "examples/cli/commands/bulk_run.hpp"

#include "examples/cli/output/console.hpp"
#include "examples/cli/system/interrupt.hpp"

namespace st5800::cli {

std::vector<Parameter> with_bulk_flags(std::vector<Parameter> own) {
  own.push_back({.name = "--field",
                 .value = "NAME=FIELD",
                 .help = "The cell's field for NAME, or nothing to leave it out",
                 .repeats = true});
  own.push_back({"--jobs", "N", "Items at once (16)"});
  return own;
}

Parameter until_flag() {
  return {"--until", "TIME", "Exit with 6 unless the cell vouches for all stored before TIME"};
}

std::optional<Timestamp> read_until(const Arguments& arguments) {
  if (!arguments.has("--until")) return std::nullopt;
  try {
    return Value::parse(Type::timestamp, arguments.text("--until")).as<Timestamp>();
  } catch (const Error& error) {
    refuse("--until: {}", error.what());
  }
}

void note_coverage(const bulk::Coverage& coverage) {
  if (coverage.complete_until()) {
    note(fmt::format("the cell's list is complete {}; it may lack what was stored later",
                     coverage.caveat()));
  }
  if (!coverage.unrecorded.empty()) {
    note(
        "this machine cannot remember the hive's cells, so a later run may not notice that one has "
        "vanished: " +
        coverage.unrecorded);
  }
  if (coverage.shortfall.empty()) return;
  note("incomplete: " + coverage.shortfall);
  for (const CellId cell : coverage.missing_cells) {
    note(fmt::format("hint: if cell {0} is gone for good, pass --gone-cell {0}", cell));
  }
}

BulkRun::BulkRun(const Arguments& arguments, std::vector<std::string> columns)
    : format_{format_of(arguments)},
      columns_{std::move(columns)},
      jobs_{arguments.number("--jobs", 1, bulk::RunOptions::max_jobs)
                .value_or(bulk::RunOptions{}.jobs)},
      fields_{arguments.pairs("--field", "NAME=FIELD")} {}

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

void BulkRun::print(const Entries& row) {
  if (!printer_) printer_.emplace(format_, columns_);
  printer_->add(row);
}

Exit BulkRun::finish(std::string headline, const bulk::Summary& summary,
                     std::string_view resume_flag) {
  bar_.reset();
  if (!printer_ && !columns_.empty() && format_ == Format::csv) printer_.emplace(format_, columns_);
  if (printer_) printer_->finish();
  flush_output();

  for (const auto& [number, what] : {std::pair{summary.skipped, "skipped"},
                                     {summary.renamed, "renamed"},
                                     {summary.duplicates, "with a possible duplicate"},
                                     {summary.unindexed, "not indexed"},
                                     {summary.unreadable, "with unreadable fields"},
                                     {summary.left, "not tried"}}) {
    if (number > 0) headline += fmt::format(", {} {}", number, what);
  }
  note(headline);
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
