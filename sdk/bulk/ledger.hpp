#pragma once

#include "sdk/bulk/journal.hpp"
#include "sdk/bulk/run.hpp"

#include <functional>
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
/// has shown its record.
class Ledger {
 public:
  struct Intent {
    std::string key{};
    /// An unfinished store is resumed only if it was of the same version.
    std::string version{};
    StoreId store_id{};  ///< To use unless one is resumed.
    std::function<Run::Item(const Entry&)> item{};
  };

  Ledger(const Journal& journal, Client target, Summary& summary, const Context& context);

  /// Submits the item once its intent is on disk. Intents wait here to share a sync.
  void submit(Run& run, Intent intent);
  /// Submits what is waiting, waits for the stage to end, and tells what it has gathered.
  void finish(Run& run);

  /// Whether the target still has the record of `entry`. It has it indexed, if it was not yet.
  /// This alone may be called from any thread.
  bool confirm(Entry& entry, const Context& context) const;

  /// These end an intent: with the record that was confirmed, or with a new one.
  void keep(const Run& run, const std::string& key, const Entry& entry);
  void record(const Run& run, const std::string& key, Entry entry, const Stored& stored);

 private:
  std::int64_t find_section(const Context& context) const;
  Entry intend(const Intent& intent);
  void flush(Run& run);
  void write(const Run& run, const std::string& key, const Entry& entry);

  const Journal& journal_;
  Client target_;
  Summary& summary_;
  std::int64_t section_;
  Statement select_;
  Statement intend_;
  Statement settle_;
  std::vector<Intent> waiting_;
  std::uint64_t resent_ = 0;
};

}  // namespace st5800::bulk
