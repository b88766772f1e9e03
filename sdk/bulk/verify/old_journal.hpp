#pragma once

#include "sdk/bulk/journal/journal.hpp"
#include "sdk/bulk/verify/findings.hpp"

#include <filesystem>
#include <optional>
#include <string>

namespace st5800::bulk {

/// The journal in which st5800 1.0 kept what an unfinished verify had found.
class OldJournal {
 public:
  /// `subject` tells the settings of this run. What was found with others is of no use, since other
  /// things were read.
  OldJournal(const std::filesystem::path& path, const std::string& subject, bool restart);

  KnownHive hive() const { return journal_.hive("hive", "SELECT id FROM checks", ""); }
  /// Nothing if it has no check.
  std::optional<Timestamp> began() const;
  /// Makes `check` an earlier one, if that run found the object good.
  void recall(Check& check) const;
  void clear() const { journal_.database().execute("DELETE FROM checks"); }

 private:
  Journal journal_;
};

}  // namespace st5800::bulk
