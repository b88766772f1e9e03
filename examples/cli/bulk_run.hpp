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

const Flag& jobs_flag(FlagSet& command);

/// The flags that BulkRun reads. They come last in a command.
struct BulkFlags {
  FlagSet& command;
  const Flag& fields = fields_flag(command);
  const Flag& jobs = jobs_flag(command);
};

const Flag& journal_flag(FlagSet& command);
const Flag& catalogue_flag(FlagSet& command);

const Flag& remove_withdrawn_flag(FlagSet& command);

/// Such as `3 stored (1.5 GiB), 0 unchanged, 0 failed`.
std::string tally(std::string_view verb, const bulk::Summary& summary);
/// Such as `, 1 lost, 2 withdrawn`.
std::string tally(const std::map<bulk::Fate, std::uint64_t>& gone);

void note_catalogue(const std::filesystem::path& path, bool is_new);

/// Lists OIDs and paths on standard error.
void note_records(const std::vector<bulk::Outline>& records);

/// Shows a run's progress, rows, notices and failures, and then its summary.
class BulkRun {
 public:
  /// `columns` are those of the rows that it prints.
  BulkRun(const BulkFlags& flags, std::vector<std::string> columns);
  /// For a command that lacks those flags. With no `columns` it prints no rows.
  explicit BulkRun(std::vector<std::string> columns = {}, const Flag* jobs = nullptr);

  bulk::RunOptions options();
  const bulk::FieldMap& fields() const noexcept { return fields_; }

  /// Before the first row.
  void add_column(std::string name) { printer_.value().add_column(std::move(name)); }
  void print(const Entries& row) { printer_.value().add(row); }
  /// Has all rows so far written. More may follow.
  void end_output();

  /// Says `headline`, with whatever else the summary has to tell, and returns the exit code.
  /// With no headline there is no summary.
  Exit finish(std::string headline, const bulk::Summary& summary,
              std::string_view resume_flag = "");

 private:
  void show(const bulk::Status& status);

  std::optional<LatePrinter> printer_;
  int jobs_ = bulk::RunOptions{}.jobs;
  bulk::FieldMap fields_;
  std::optional<ProgressBar> bar_;
  std::string_view stage_;
  std::optional<Exit> first_failure_;
};

}  // namespace st5800::cli
