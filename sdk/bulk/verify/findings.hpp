#pragma once

#include "sdk/bulk/run/database.hpp"
#include "sdk/bulk/run/run.hpp"

#include <functional>
#include <optional>
#include <string>

namespace st5800::bulk {

/// What is known of one object, or of one file of the bag. Digests are packed.
struct Check {
  std::string id{};
  Verdict verdict = Verdict::not_checked;
  std::string detail{};
  Timestamp checked = now();
  std::string path{};
  std::string twin_key{};  ///< Its store id, data and fields. Empty if it has no store id.
  Timestamp created{};
  std::optional<std::uint64_t> size{};
  std::string expected{};
  std::string seen{};
  bool is_earlier = false;  ///< An unfinished run found its data good.
};

/// The detail of a finding until its object is read.
inline constexpr const char* not_reached = "the run did not get to it";

/// The lines of a report, kept on disk: one for each object, and one for each file of the bag that
/// is damaged or matches none.
class Findings {
 public:
  Findings();

  /// It replaces the object's line.
  void put(const Check& check);
  /// Every finding that is neither good nor left untried comes through here.
  void fail(const Check& check, const Error& error, Run& run);
  void drop(std::string_view id);
  std::optional<Check> find(std::string_view id);
  void keep_raw_record(std::string_view id, std::string_view document);

  void each_with_detail(std::string_view detail,
                        const std::function<void(const Check&)>& visit) const;
  std::uint64_t count(Verdict verdict) const;

  /// Adds the counts to `result`, those of an earlier run apart. Call it once, after the last
  /// put().
  void sum_up(Verification& result) const;
  /// In the order of the report.
  void each(const std::function<void(const Finding&)>& visit) const;

 private:
  Database database_;
  Statement put_;
  Statement find_;
};

}  // namespace st5800::bulk
