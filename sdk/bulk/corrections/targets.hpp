#pragma once

#include <st5800/corrections.hpp>

#include "sdk/bulk/corrections/survey.hpp"
#include "sdk/bulk/run/database.hpp"
#include "sdk/bulk/run/run.hpp"

#include <functional>
#include <optional>
#include <string>

namespace st5800::bulk {

/// A record to correct.
struct Target {
  ObjectId id{};
  ObjectId current{};                ///< Its item's current version, before the run.
  std::optional<std::size_t> row{};  ///< Its index in the sheet.
};

/// The records that one annotate() is for, listed on disk before any is changed.
///
/// Of those of one item, at most one leads: it is current, and gets the correction. The others can
/// only be compared with the outcome, so no two race.
class Targets {
 public:
  /// Refuses a sheet with a key that names no record. Other records that cannot be corrected are
  /// failures of `run`.
  Targets(const AnnotateOptions& options, const Sheet& sheet, Survey& survey, Run& run);

  std::uint64_t size() const { return count(database_, "SELECT count(*) FROM targets"); }
  void each(bool leading, const std::function<void(const Target&)>& visit) const;

 private:
  void add_ids();
  void add_matches();
  void add_rows_by_id();
  void add_rows_by_path();
  void add(const Held& record, std::optional<std::size_t> row = {});

  /// Nothing if the correction leaves the path alone, and empty if it unsets it.
  std::optional<std::string> new_path(std::optional<std::size_t> row) const;
  std::string why_absent(const ObjectId& id);
  void add_fault(std::size_t row, std::string_view cause);

  const AnnotateOptions& options_;
  const Sheet& sheet_;
  Survey& survey_;
  Run& run_;
  Database database_;
  Statement add_;
  Statement leader_;
  std::size_t faults_ = 0;
  std::string fault_lines_;
};

}  // namespace st5800::bulk
