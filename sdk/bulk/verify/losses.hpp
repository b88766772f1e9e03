#pragma once

#include "sdk/bulk/catalogue/census.hpp"
#include "sdk/bulk/verify/baseline.hpp"
#include "sdk/bulk/verify/comparison.hpp"
#include "sdk/bulk/verify/rota.hpp"

namespace st5800::bulk {

/// The part of verify that finds and reports the records which a hive no longer has.
class Losses {
 public:
  struct Parts {
    Baseline& baseline;
    Rota& rota;
    Findings& findings;
    Comparison* comparison;  ///< Null if there is no bag.
    Run& run;
  };

  /// Unless the run `is_for_all`, it lists the whole hive for itself.
  Losses(const Client& archive, const Schema& schema, Parts parts, bool is_for_all);

  void note_listed(const ObjectId& id);
  /// Call it before any data is read. It may add to the rota.
  void take_census();

  /// For a listed object that its cell denies having, and for a new one that could not be fetched.
  void note_denied(const Check& check);
  void note_unfetched(const ObjectId& id) { census_.note_unfetched(id); }

  /// Call it once the objects are read.
  void report(Verification& result);
  /// Whether some record may be gone, and the hive could not be asked.
  bool has_doubts() const noexcept { return has_doubts_; }

 private:
  void on_census_failure(const ObjectId& id, bool was_wanted, const Error& error);
  void report_absent(Reading check, Verdict verdict, const Error& error) const;
  void report_untried(Verification& result) const;

  Parts parts_;
  bool is_for_all_;
  bool has_doubts_ = false;
  Census census_;
};

}  // namespace st5800::bulk
