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
  /// The record `was_wanted`, or else it stays in doubt.
  using Fail = std::function<void(const ObjectId&, bool was_wanted, const Error&)>;
  using Visit = std::function<void(const ObjectId&)>;

  /// Declare `run` after this. `fail` takes the place of Run::fail().
  Census(Catalogue& catalogue, const Client& archive, const Schema& schema, Run& run, Fail fail);

  /// Lists the OIDs that the hive has in `range`.
  void list(const IdRange& range);
  /// For a caller that lists them anyway.
  void note_listed(const ObjectId& id);
  /// Doubts what the catalogue expects in `range` and was not listed. `on_new` gets what was listed
  /// and is not known to be in the hive.
  void compare(const IdRange& range, const Visit& on_new);
  /// These pass over records that the catalogue does not expect.
  void doubt(const ObjectId& id);
  void doubt_what_was_removed();
  /// For a record that the catalogue is to gain.
  void want(const ObjectId& id);

  /// Asks for each record that is in doubt, and then for those that are wanted until it
  /// `is_out_of_time`. It enters those that it finds, and leaves those of a vanished cell.
  void ask(const std::function<void(const AnyRecord&, bool was_wanted)>& on_found,
           const std::function<bool()>& is_out_of_time = {});
  /// Those that it has not got to, which the run does not count as left by itself.
  void each_untried(const std::function<void(const ObjectId&, bool is_wanted)>& visit) const;
  /// Whether or not it has tried them.
  std::uint64_t count_wanted() const;

  /// For a record that the catalogue lacks, and whose fetch has failed.
  void note_unfetched(const ObjectId& id);
  /// Enters such records as far as the index tells of them, so that their loss would show.
  void enter_placeholders();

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
    std::string sha256{};
    bool has_lost_fields = false;  // In its copy.
  };

  void read_removals();
  void fail_to_explain(const ObjectId& id, const Error& error) const;
  Absent recall(const Statement& row) const;
  void submit(std::vector<Absent> batch);
  std::vector<AnyRecord> find_copies(std::vector<Absent>& batch) const;
  void settle(const Absent& absent);

  Catalogue& catalogue_;
  const Client& archive_;
  const Schema& schema_;
  Run& run_;
  Fail fail_;
  std::map<Fate, std::uint64_t> gone_;
  std::uint64_t lacking_fields_ = 0;
  Database scratch_;
  Statement add_listed_;
  Statement add_question_;
  Statement strike_question_;
  Statement add_absent_;
  Statement set_fate_;
  std::optional<Withdrawals> withdrawals_;
};

}  // namespace st5800::bulk
