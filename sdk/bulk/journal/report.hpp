#pragma once

// What verify has found, and its report. `findings` is a database with a table of that name, whose
// first columns are a Check's, and a table `raw_records`.

#include "sdk/bulk/hive/provenance.hpp"
#include "sdk/bulk/run/database.hpp"
#include "sdk/bulk/run/run.hpp"

namespace st5800::bulk {

/// What is known of one object, or of one file of the bag.
struct Check {
  std::string id{};
  Verdict verdict = Verdict::not_checked;
  std::string detail{};
  std::int64_t checked = now().time_since_epoch().count();
  std::string path{};
  std::string sums{};      ///< Of its data, by the bag's algorithms.
  std::string twin_key{};  ///< Its store id, data and fields. Empty if it has no store id.
  std::int64_t created = 0;
};

void write_check(Statement& insert, const Check& check);
Check read_check(const Statement& row);

std::uint64_t count(const Database& findings, Verdict verdict);

/// Adds the counts to `result`, those of an earlier run apart, and writes the file that it names.
void write_report(const Database& findings, const Provenance& provenance, Verification& result);

/// In the order of the report, which must have been written.
void each_finding(const Database& findings, const std::function<void(const Finding&)>& visit);

}  // namespace st5800::bulk
