#pragma once

#include "sdk/bulk/catalogue/kinship.hpp"
#include "sdk/bulk/hive/selection.hpp"
#include "sdk/bulk/verify/old_journal.hpp"
#include "sdk/bulk/verify/reading.hpp"

namespace st5800::bulk {

/// What verify keeps from run to run: the catalogue, and which of its checks an unfinished run
/// has made.
class Baseline {
 public:
  /// `algorithms` are the bag's. A run that `is_rolling` neither resumes nor is resumed.
  Baseline(const VerifyOptions& options, const Selection& selection, Algorithms algorithms,
           bool is_rolling, const ObjectReader& reader, const Client& archive, HiveMemory& hive,
           Run& run);

  HiveCatalogue& catalogue() noexcept { return catalogue_; }
  bool resumes() const noexcept { return resumes_; }

  /// The start of an object's check.
  Reading recall(const ObjectId& id) const;
  /// The same with the verdict of its last check, which it must have had.
  Reading recall_last(const Catalogued& known) const;
  /// The whole check, if the run that is resumed found the object good.
  std::optional<Reading> resume(const Catalogued& known) const;

  /// Call it for a good check, before keep(). Throws if the entry is damaged and cannot be mended.
  void mend_entry(Reading& check);
  void keep(const Reading& check);
  /// A run that was stopped can be resumed.
  void finish();

 private:
  void begin(bool restart);
  Reading start_of(const Catalogued& known) const;

  const ObjectReader& reader_;
  Run& run_;
  Algorithms algorithms_;
  HiveCatalogue catalogue_;
  std::optional<OldJournal> old_journal_;
  std::string unfinished_;  // The setting that names the run. Empty if it is rolling.
  std::int64_t number_ = 0;
  bool resumes_ = false;
  std::uint64_t mended_ = 0;
};

}  // namespace st5800::bulk
