#pragma once

#include "sdk/bulk/journal/journal.hpp"
#include "sdk/bulk/run/run.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace st5800::bulk {

/// What a journal knows of one file or object that is to be stored.
struct Entry {
  std::optional<ObjectId> id{};  ///< Its record in the target, when that was last seen.
  bool indexed = true;
  std::string stamp{};   ///< While a file has this stamp, it need not be read again.
  std::string sha256{};  ///< Of the data that was stored.
  std::string fields{};  ///< A fingerprint of the fields that were given for it.

  StoreId store_id{};   ///< For its next store.
  bool resume = false;  ///< An earlier run may have sent that store.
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
    std::function<Run::Item(const Entry&)> item{};
  };

  /// Readies a new journal, so that it can be read before there is a StoreLog.
  static void make_tables(const Journal& journal);

  /// `run` is told if earlier runs stored with other `fields`.
  StoreLog(const Journal& journal, const Client& target, const FieldMap& fields, Run& run);

  const HiveMemory& hive() const noexcept { return hive_; }

  /// Submits the item once its intent is on disk. Intents wait here to share a sync.
  void submit(Intent intent);
  /// Submits what is waiting, waits for the stage to end, and tells what it has gathered.
  /// A missing cell is added to the summary's shortfall.
  void finish();

  /// The record of `entry`, if the target still has it. It has it indexed, if it was not yet.
  /// This alone may be called from any thread.
  std::optional<Record> confirm(Entry& entry) const;

  /// Gives `visit` each key that has a record, and the record's id.
  void each_record(const std::function<void(std::string_view, std::string_view)>& visit) const;

  /// These end an intent: with the record that was confirmed, or with a new one.
  void keep(const std::string& key, const Entry& entry);
  void record(const std::string& key, Entry entry, const Stored& stored);

 private:
  std::int64_t find_section();
  KnownHive hive_of(std::int64_t section, std::string_view address) const;
  void save_hive();
  void look_at_hive_again();
  std::optional<std::int64_t> recognise(const std::string& address) const;
  std::optional<Entry> intend(const Intent& intent);
  void flush();
  void write(const std::string& key, const Entry& entry, bool still_pending);

  const Journal& journal_;
  Client target_;
  Run& run_;
  std::string field_map_;  // In JSON.
  HiveMemory hive_;
  std::int64_t section_;
  Statement select_;
  Statement intend_;
  Statement settle_;
  Statement note_field_map_;
  std::vector<Intent> waiting_;
  std::uint64_t repeated_ = 0;  // Stores that an attempt with no reply may have made before.
  std::uint64_t from_gone_cells_ = 0;
};

}  // namespace st5800::bulk
