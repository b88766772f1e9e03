#pragma once

#include "sdk/bulk/catalogue/catalogue.hpp"
#include "sdk/bulk/hive/withdrawals.hpp"
#include "sdk/bulk/run/run.hpp"

#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace st5800::bulk {

/// Finds which of a catalogue's records its hive no longer has, and why. A list only raises a
/// doubt, since an index may be behind: a record is absent once its cell has said so.
class Census {
 public:
  /// `run` must outlive its stages, and no work of theirs this.
  Census(Catalogue& catalogue, const Client& archive, const Schema& schema, Run& run);

  /// Lists the OIDs that the hive has in `range`.
  void list(const IdRange& range);
  /// For a caller that lists them anyway.
  void note_listed(const ObjectId& id);
  /// Doubts what the catalogue expects in `range` and was not listed. `on_new` gets what was listed
  /// and is not known to be in the hive.
  void compare(const IdRange& range, const std::function<void(const ObjectId&)>& on_new);
  /// These pass over records that the catalogue does not expect.
  void doubt(const ObjectId& id);
  void doubt_what_was_removed();

  /// Asks for each record that is in doubt, unless its cell has vanished.
  void ask(const std::function<void(const AnyRecord&)>& on_found);
  /// For a record that its cell has denied having. The catalogue need not know it.
  void note_absent(const ObjectId& id);
  /// Gives the absent records their fates, in the catalogue too.
  void explain();

  /// Of an absent record. Nothing if the hive could not be asked why.
  std::optional<Fate> fate_of(const ObjectId& id);
  /// The records that the catalogue had as present until this run.
  const std::map<Fate, std::uint64_t>& gone() const noexcept { return gone_; }

 private:
  struct Absent {
    Record record{};  // Only its OID, if the catalogue has no more.
    bool was_present = false;
    Fate fate = Fate::lost;
    std::optional<ObjectId> successor{};
  };

  void read_removals();
  void submit(std::vector<Absent> batch, const Withdrawals& withdrawals);
  std::vector<AnyRecord> find_copies(std::vector<Absent>& batch) const;
  void settle(const Absent& absent);

  Catalogue& catalogue_;
  const Client& archive_;
  const Schema& schema_;
  Run& run_;
  std::map<Fate, std::uint64_t> gone_;
  Database scratch_;
  Statement add_listed_;
  Statement add_doubt_;
  Statement add_absent_;
  Statement set_fate_;
  std::optional<Withdrawals> withdrawals_;
};

}  // namespace st5800::bulk
