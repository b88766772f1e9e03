#pragma once

// What the commands for whole collections share.

#include <st5800/bulk.hpp>

#include "examples/cli/command.hpp"
#include "examples/cli/output/printer.hpp"
#include "examples/cli/output/progress.hpp"

#include <optional>
#include <string>
#include <vector>

namespace st5800::cli {

/// `own`, then the flags that BulkRun reads.
std::vector<Parameter> with_bulk_flags(std::vector<Parameter> own);

/// `--until`, and its value.
Parameter until_flag();
std::optional<Timestamp> read_until(const Arguments& arguments);

/// Says on standard error how far a list falls short, if it does.
void note_coverage(const bulk::Coverage& coverage);

/// Shows a run's progress, rows, notices and failures, and then its summary.
class BulkRun {
 public:
  /// `columns` are those of the rows that it prints.
  BulkRun(const Arguments& arguments, std::vector<std::string> columns);

  bulk::RunOptions options();
  const bulk::FieldMap& fields() const noexcept { return fields_; }

  void print(const Entries& row);

  /// Says `headline`, with whatever else the summary has to tell, and returns the exit code.
  Exit finish(std::string headline, const bulk::Summary& summary,
              std::string_view resume_flag = "");

 private:
  void show(const bulk::Status& status);

  Format format_;
  std::vector<std::string> columns_;
  int jobs_;
  bulk::FieldMap fields_;
  std::optional<Printer> printer_;  // Made for the first row, so that a refusal prints no heading.
  std::optional<ProgressBar> bar_;
  std::string_view stage_;
  std::optional<Exit> first_failure_;
};

}  // namespace st5800::cli
