#pragma once

#include "sdk/bulk/corrections/survey.hpp"
#include "sdk/bulk/run/database.hpp"

#include <optional>
#include <string>
#include <vector>

namespace st5800::bulk {

/// Whether `spelling` is a way to write the path of `record`.
bool spells(const std::string& spelling, const Held& record, const Survey& survey);

/// Finds records by their paths as people spell them: exactly, or else apart from `./`,
/// backslashes, Unicode form and the escapes that a cell needs.
class PathFinder {
 public:
  /// `spellings` are all that will be asked for. Refuses if the cell has no paths.
  PathFinder(Survey& survey, const std::vector<std::string>& spellings);

  /// The current versions that have this path. Failing any, those that had it and now have
  /// `moved_to`.
  std::vector<Held> find(const std::string& spelling, const std::optional<std::string>& moved_to);

 private:
  std::vector<std::string> likely_paths(const std::string& spelling) const;
  std::vector<std::string> similar_paths(const std::string& spelling);
  std::vector<Held> now_at(const std::string& former, const std::string& path) const;

  Survey& survey_;
  std::optional<Database> similar_;  // Every path of the hive, by its loose form.
};

}  // namespace st5800::bulk
