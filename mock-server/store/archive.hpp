#pragma once

#include <st5800/mock.hpp>

#include "mock-server/index/index.hpp"
#include "mock-server/store/data_files.hpp"
#include "mock-server/store/ids.hpp"
#include "mock-server/store/shared_database.hpp"
#include "mock-server/store/tables.hpp"
#include "mock-server/store/wall_clock.hpp"

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

namespace st5800::mock {

/// Whether a write failed for lack of room: on the disk, in a quota, or under a limit on file size.
bool is_disk_full(const Error& error);

struct NewRecord {
  Metadata fields;       ///< For the index. They must fit the schema.
  std::string document;  ///< What is kept of them, and given back byte for byte.
  bool index = true;     ///< If not, the record stays unindexed until Archive::index().
};

/// Gives a NewRecord's fields back from its document, for a record that is indexed late.
using DocumentReader = Metadata (*)(std::string_view document);

/// One cell's records, data and index. A change is whole, and in a durable directory on disk,
/// before its call returns. Thread-safe.
///
/// Failures are Errors: not_found for an unknown id, full, rejected, or io. Opening and reading
/// need no room on the disk.
class Archive {
 public:
  /// Clears up after a crash, and indexes whatever was left unindexed, if there is room.
  Archive(CellId cell, const std::filesystem::path& directory, std::span<const FieldSpec> specs,
          const Options& options, WallClock& wall_clock, DocumentReader read_document);

  /// `specs` must hold every field that it has had.
  void set_fields(std::span<const FieldSpec> specs);

  /// The cell's own date, which is the hive's plus its offset.
  Timestamp now() const { return wall_clock_.now() + clock_offset_.load(); }
  void set_clock_offset(std::chrono::milliseconds offset) { clock_offset_ = offset; }

  struct Usage {
    std::uint64_t used = 0;
    std::optional<std::uint64_t> capacity;
  };
  Usage usage() const;
  void set_capacity(std::uint64_t bytes) { capacity_ = bytes; }
  /// Throws full unless data of this size would fit now.
  void require_room(std::uint64_t size) const { require_room(size, used_); }

  struct Stored {
    SystemRecord system;
    ObjectId data;
    bool indexed = false;
  };
  Upload begin_upload() { return {files_, ids_.for_data()}; }
  /// With no `record` it keeps bare data, which `system` then describes.
  Stored store(Upload& upload, const std::optional<NewRecord>& record);
  /// A new record for the data behind `id`.
  Stored link(const ObjectId& id, const NewRecord& record);
  /// Data goes with its last record. Data that has records cannot be removed by its own id.
  void remove(const ObjectId& id);

  /// `id` names a record or data.
  Content open(const ObjectId& id);
  void corrupt(const ObjectId& id, std::uint64_t offset);

  struct StoredRecord {
    SystemRecord system;
    std::string document;
  };
  StoredRecord record(const ObjectId& id);
  void rewrite_record(const ObjectId& id, std::string_view document);
  /// In order.
  std::vector<ObjectId> records();

  bool is_indexed(const ObjectId& id);
  void index(const ObjectId& id);

  struct Found {
    Matches matches;
    Timestamp integrity_time;  ///< Every record created before it is in the index.
  };
  Found search(const Search& search);
  /// Gives `visit` every match, a page at a time, and holds no lock meanwhile. It stops and returns
  /// false if `visit` does.
  bool scan(Search search, const std::function<bool(const Matches&)>& visit);

 private:
  void require_room(std::uint64_t size, std::uint64_t taken) const;
  /// Indexes the records whose lag has passed. Only a query could tell that it was not done sooner.
  /// On a full disk they go on waiting.
  void catch_up();

  // For use inside database_.write().
  void count_run() const;
  Stored add_record(const ObjectId& id, const DataRow& data, const NewRecord& record);
  void index_late(const ObjectId& id);

  const CellId cell_;
  const Options& options_;
  WallClock& wall_clock_;
  std::atomic<std::chrono::milliseconds> clock_offset_{};
  const DocumentReader read_document_;
  const DataFiles files_;
  std::atomic<std::uint64_t> capacity_;
  std::atomic<std::uint64_t> used_ = 0;  // With the stores that are being committed.
  std::mutex catching_up_;  // Held by the one thread that may take records out of `lagging_`.

  SharedDatabase database_;  // It guards the next three.
  Tables tables_{database_.connection()};
  std::unique_ptr<Index> index_;
  std::deque<std::pair<Clock::TimePoint, ObjectId>> lagging_;  // With the time when each is due.

  const std::int64_t run_ = tables_.runs();
  IdSource ids_{cell_, options_.seed, run_};
};

}  // namespace st5800::mock
