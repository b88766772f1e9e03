#pragma once

// What the commands for whole collections share.

#include <st5800/bulk.hpp>
#include <st5800/corrections.hpp>

#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/progress.hpp"

#include <optional>
#include <string>
#include <vector>

namespace st5800::cli {

/// The flags that BulkRun reads. They come last in a command.
struct BulkFlags {
  FlagSet& command;
  const Flag& fields = fields_flag(command);
  const Flag& jobs = command.flag("--jobs", "N", "Items at once, at most (as many as help)");
};

const Flag& journal_flag(FlagSet& command);

const Flag& remove_withdrawn_flag(FlagSet& command);

/// Such as `3 stored (1.5 GiB), 0 unchanged, 0 failed`.
std::string tally(std::string_view verb, const bulk::Summary& summary);

/// Lists OIDs and paths on standard error.
void note_records(const std::vector<bulk::Outline>& records);

/// Shows a run's progress, rows, notices and failures, and then its summary.
class BulkRun {
 public:
  /// `columns` are those of the rows that it prints.
  BulkRun(const BulkFlags& flags, std::vector<std::string> columns);

  bulk::RunOptions options();
  const bulk::FieldMap& fields() const noexcept { return fields_; }

  /// Before the first row.
  void add_column(std::string name) { printer_.add_column(std::move(name)); }
  void print(const Entries& row) { printer_.add(row); }

  /// Says `headline`, with whatever else the summary has to tell, and returns the exit code.
  /// With no headline there is no summary.
  Exit finish(std::string headline, const bulk::Summary& summary,
              std::string_view resume_flag = "");

 private:
  void show(const bulk::Status& status);

  LatePrinter printer_;
  int jobs_;
  bulk::FieldMap fields_;
  std::optional<ProgressBar> bar_;
  std::string_view stage_;
  std::optional<Exit> first_failure_;
};

}  // namespace st5800::cli
