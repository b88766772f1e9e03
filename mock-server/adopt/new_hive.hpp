#pragma once

#include "mock-server/store/storage.hpp"

#include <map>
#include <set>

namespace st5800::mock {

/// The storage that adopts, with no ports. Only change() needs a single thread.
class NewHive {
 public:
  /// It changes nothing yet.
  explicit NewHive(Storage& storage);

  std::shared_ptr<const Manifest> manifest() const { return manifest_; }
  std::string name() const { return storage_.name(); }
  /// Changes the manifest, and opens any new cell.
  void change(const std::function<void(Manifest&)>& edit);
  void note_adopt_from(const std::string& source) const;

  /// Its cell must be in the manifest.
  Archive& archive_of(const ObjectId& id) const { return *archives_.at(id.cell()); }
  void each_record(const std::function<void(const SystemRecord&)>& visit) const;
  std::optional<Archive::StoredRecord> find(const ObjectId& id) const;
  /// Those that name it as their item, which its first version does not.
  std::set<ObjectId> records_of_item(const ObjectId& item) const;
  /// Whether it was adopted, or has been deleted.
  bool is_in_ledger(const ObjectId& id) const;
  /// Those of `fields` that the index can take, in the form that a store gives them.
  Metadata indexable(const Metadata& fields) const;

  /// Waits through a restart of the database or the store. Throws unavailable.
  void await_storage() const;

 private:
  void follow_manifest();

  Storage& storage_;
  const Options options_{.clock = Clock::steady()};
  WallClock clock_{options_};
  std::shared_ptr<const Manifest> manifest_;
  Schema schema_;
  std::map<CellId, std::unique_ptr<Archive>> archives_;
};

}  // namespace st5800::mock
