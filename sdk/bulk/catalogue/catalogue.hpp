#pragma once

#include <st5800/catalogue.hpp>

#include "sdk/bulk/catalogue/entries.hpp"

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

namespace st5800::bulk {

/// What one run of verify made of an object.
struct Fixity {
  Verdict verdict = Verdict::not_checked;
  Timestamp time{};
  std::int64_t run = 0;
  std::string detail{};
  std::string sums{};      ///< What it saw, packed. For a good one, only what the record lacks.
  std::string variant{};   ///< The fingerprint of a record that has other fields than its entry.
  std::int64_t times = 1;  ///< In a row, with this verdict.
};

/// What a catalogue has about a record, besides its entry.
struct Catalogued {
  std::int64_t number = 0;
  ObjectId id{};
  std::uint64_t size = 0;
  std::optional<Fate> fate{};
  Timestamp went{};  ///< If it has a fate.
  std::string sha256{};
  std::string accepted_variant{};
  std::optional<Fixity> last_check{};

  /// Whether the hive ought to have it.
  bool is_expected() const { return !fate || fate == Fate::lost; }
  /// Whether its last check found other fields, and the user has accepted those since.
  bool has_accepted_fields() const {
    return last_check && !accepted_variant.empty() && last_check->variant == accepted_variant;
  }
};

/// Whether it has only what a row tells, since the record itself could not be fetched.
inline bool is_placeholder(const AnyRecord& record) {
  return record.unreadable && record.unreadable->document.empty();
}

/// The OIDs above `after` and up to `through`. Either may be open.
struct IdRange {
  std::optional<ObjectId> after{};
  std::optional<ObjectId> through{};
};

/// The records that a hive has been seen to hold, and what became of them.
///
/// Writes wait here to share a transaction, and reads do not see them until flush(). They are kept
/// in order, so a process that is killed leaves an earlier state that was whole.
class Catalogue {
 public:
  Catalogue(const std::filesystem::path& path, CatalogueFile::Open open) : file_{path, open} {}

  const CatalogueFile& file() const noexcept { return file_; }
  const Entries& entries() const noexcept { return entries_; }

  std::optional<Catalogued> find(const ObjectId& id) const;
  /// In order of OID.
  void each(const IdRange& range, const std::function<void(const Catalogued&)>& visit) const;
  void each_lost(const std::function<void(const Catalogued&)>& visit) const;
  /// Nothing if its entry is damaged.
  std::optional<AnyRecord> record_of(const Catalogued& known) const;

  /// Notes that the hive has the record. One that is known keeps its entry, unless that is a
  /// placeholder.
  void enter(const AnyRecord& record);
  /// For a record that could not be fetched. It is left for a later sync, as by leave_unread().
  void enter_placeholder(const SystemRecord& record);
  void leave_unread(const ObjectId& id);
  /// Writes the entry of a known record anew.
  void rewrite(const Catalogued& known, const AnyRecord& record);
  void close(const ObjectId& id, Fate fate, std::optional<ObjectId> successor);
  void add_check(const ObjectId& id, Fixity check);
  /// Keeps a digest in hex, unless it is empty or the record has one.
  void set_sha256(const ObjectId& id, const std::string& sha256);
  void set(std::string name, std::string value);
  /// Any other write.
  void later(std::function<void()> write);

  void flush();
  /// The same at the end of a run that was not stopped.
  void finish();

 private:
  bool insert(const AnyRecord& record, std::int64_t time) const;
  void train_first_dictionary(std::int64_t least_entries);

  CatalogueFile file_;
  Entries entries_{file_};
  std::vector<std::function<void()>> waiting_;
  std::chrono::steady_clock::time_point flushed_at_ = std::chrono::steady_clock::now();
  bool has_trained_ = false;
};

}  // namespace st5800::bulk
