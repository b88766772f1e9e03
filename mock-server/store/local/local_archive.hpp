#pragma once

#include "mock-server/index/sqlite/sqlite_session.hpp"
#include "mock-server/store/archive.hpp"
#include "mock-server/store/ids.hpp"
#include "mock-server/store/local/data_files.hpp"
#include "mock-server/store/local/shared_database.hpp"
#include "mock-server/store/local/tables.hpp"
#include "mock-server/store/wall_clock.hpp"

#include <deque>
#include <mutex>

namespace st5800::mock {

/// A cell in a directory: SQLite, and a file for each large object. Opening and reading need no
/// room on the disk.
class LocalArchive final : public Archive {
 public:
  /// Clears up after a crash, and indexes whatever was left unindexed, if there is room.
  LocalArchive(CellId cell, const std::filesystem::path& directory, bool durable,
               const Manifest& manifest, const Options& options, WallClock& wall_clock);

  void follow(const Manifest& manifest) override;
  Timestamp now() override { return wall_clock_.now() + clock_offset(); }

  std::unique_ptr<Upload> begin_upload() override;
  StoreResult link(const ObjectId& id, const NewRecord& record) override;
  void remove(const ObjectId& id) override;

  Content open(const ObjectId& id, ByteRange wanted) override;
  void corrupt(const ObjectId& id, std::uint64_t offset) override;

  StoredRecord record(const ObjectId& id) override;
  void rewrite_record(const ObjectId& id, std::string_view document) override;
  std::vector<SystemRecord> records_after(const ObjectId& id) override;
  bool is_in_ledger(const ObjectId& id) override;

  bool is_indexed(const ObjectId& id) override;
  void index(const ObjectId& id) override;
  Found search(const Search& search) override;

 private:
  class FileUpload;

  std::uint64_t used() const override { return used_; }
  /// `bytes` is the data, unless that has a file.
  StoreResult store(DataRow data, std::optional<std::string_view> bytes,
                    const std::optional<NewRecord>& record);
  /// Indexes the records whose lag has passed. Only a query could tell that it was not done sooner.
  /// On a full disk they go on waiting.
  void catch_up();

  // For use inside database_.write().
  void count_run() const;
  StoreResult add_record(const ObjectId& id, const DataRow& data, const NewRecord& record);
  void index_late(const ObjectId& id);

  const CellId cell_;
  const Options& options_;
  WallClock& wall_clock_;
  const DataFiles files_;
  std::atomic<std::uint64_t> used_ = 0;  // With the stores that are being committed.
  std::mutex catching_up_;  // Held by the one thread that may take records out of `lagging_`.

  SharedDatabase database_;  // It guards the next six.
  Tables tables_{database_.connection()};
  SqliteSession session_{database_.connection()};
  std::unique_ptr<Index> index_;
  bool adopting_ = false;
  bool has_ledger_ = false;
  std::deque<std::pair<Clock::TimePoint, ObjectId>> lagging_;  // With the time when each is due.

  const std::int64_t run_ = tables_.runs();
  IdSource ids_{cell_, options_.seed, run_};
};

}  // namespace st5800::mock
