#pragma once

#include "sdk/bulk/items/holdings.hpp"
#include "sdk/bulk/journal/journal.hpp"
#include "sdk/bulk/run/run.hpp"

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace st5800::bulk {

/// What a run last saw of a file in one hive.
struct Sighting {
  std::optional<ObjectId> id{};  ///< The record that had its data.
  std::optional<ObjectId> item{};
  std::string sha1{};  ///< In hex. Either digest is empty if it is not known.
  std::string sha256{};
  std::string marks{};    ///< Of the fields that were given for it: see Given.
  bool is_own = true;     ///< The hive is this run's.
  bool was_here = false;  ///< The hive is, or was at this run's address.
};

/// What a journal knows of one file or object that is to be stored.
struct Entry : Sighting {
  bool indexed = true;
  std::string stamp{};  ///< While a file has this stamp, it need not be read again.

  StoreId store_id{};             ///< For its next store.
  bool resume = false;            ///< An earlier run may have sent that store.
  std::string pending_version{};  ///< The Intent::version of that store.

  /// In other hives, since it was last seen in this one.
  std::vector<Sighting> elsewhere{};
};

/// The stores that ingest or mirror has made in one hive, or may have. Each is in the journal
/// before it is sent.
///
/// A hive has no name, and its address can change or pass to another. So a journal has a section
/// for each hive, recognised by the records that it lists, and no entry is believed until the hive
/// has shown its record. While a cell is missing, what it has or may have is left as it is.
class StoreLog {
 public:
  struct Intent {
    std::string key{};
    /// Of the data. An unfinished store of another version cannot be a duplicate, so it is not
    /// resumed.
    std::string version{};
    StoreId store_id{};  ///< To use unless one is resumed.
    /// Adds to the entry's marks what the journal is to have until the intent ends. It may be
    /// empty.
    std::function<std::string(std::string)> marks{};
    std::function<Run::Item(const Entry&)> item{};
  };

  /// Readies a new journal, so that it can be read before there is a StoreLog.
  static void make_tables(const Journal& journal);

  /// `run` is told if earlier runs stored with other `fields`. `holdings` are to list the target
  /// before anything is submitted. `last_section` is for a process that has just had it.
  StoreLog(const Journal& journal, const Client& target, const Schema& schema, Holdings& holdings,
           const FieldMap& fields, Run& run, std::optional<std::int64_t> last_section = {});

  const HiveMemory& hive() const noexcept { return hive_; }

  /// Says why `holdings` may lack records, unless `shortfall` is empty.
  void note_listing(const std::string& shortfall);

  /// Whether `holdings` have all that earlier runs stored.
  bool sees_earlier_runs() const { return holdings_.is_vouched_until(began_); }

  /// The target's part of the journal.
  std::int64_t section() const noexcept { return section_; }

  Entry find(const std::string& key);
  /// Those that have a record, with only its id, its marks and whether it is indexed.
  void each(const std::function<void(std::string_view key, const Entry&)>& visit) const;

  /// Submits the item once its intent is on disk. Intents wait here to share a sync.
  void submit(Intent intent);
  /// Submits what is waiting, and waits for all that was submitted.
  void drain();
  /// Tells what it has gathered. A missing cell is added to the summary's shortfall.
  void finish();

  /// The record of `entry`, if the target still has it. It has it indexed, if it was not yet.
  /// This and the next may be called from any thread.
  std::optional<Held> confirm(Entry& entry) const;
  /// Calls `store` with the options for the intent of `entry`.
  Stored send(const Entry& entry, const std::function<Stored(StoreOptions)>& store) const;

  /// These end an intent: with the record that was there, or with a new one. A record that was
  /// kept or found is counted as unchanged.
  void remember(const std::string& key, const Entry& entry);
  void keep(const std::string& key, const Entry& entry);
  void record(const std::string& key, const std::string& name, Entry entry, const Stored& stored);
  /// Forgets that `key` was of `item`, if it was.
  void untie(const std::string& key, const ObjectId& item);
  /// Lets many calls of those share one write.
  void at_once(const std::function<void()>& calls) const { journal_.durably(calls); }

 private:
  std::int64_t find_section(std::optional<std::int64_t> last);
  KnownHive hive_of(std::int64_t section, std::string_view address) const;
  void save_hive();
  void look_at_hive_again();
  std::optional<std::int64_t> recognise(const std::string& address) const;
  std::optional<Entry> intend(const Intent& intent);
  void flush();
  void write(const std::string& key, const Entry& entry, bool still_pending);
  void note_unindexed(const std::string& name, const ObjectId& id);

  const Journal& journal_;
  Client target_;
  Timestamp began_;  // By the target's clock.
  Schema schema_;
  Holdings& holdings_;
  Run& run_;
  std::string field_map_;  // In JSON.
  HiveMemory hive_;
  std::int64_t section_;
  std::int64_t run_number_;  // Of all runs with this journal, so that sightings have an order.
  Statement select_;
  Statement select_elsewhere_;
  Statement intend_;
  Statement settle_;
  Statement untie_;
  Statement note_field_map_;
  std::vector<Intent> waiting_;
  mutable std::atomic<bool> has_sent_ = false;
  bool listing_is_whole_ = true;
  std::uint64_t repeated_ = 0;  // Stores that an attempt with no reply may have made before.
  std::uint64_t from_gone_cells_ = 0;
};

}  // namespace st5800::bulk
