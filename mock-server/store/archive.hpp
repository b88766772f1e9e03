#pragma once

#include <st5800/mock.hpp>

#include "mock-server/index/index.hpp"
#include "mock-server/store/content.hpp"
#include "mock-server/store/manifest.hpp"
#include "sdk/support/digest.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

namespace st5800::mock {

/// Whether a write failed for lack of room: on the disk, in a quota, or under a limit on file size.
bool is_disk_full(const Error& error);
/// In the cell's words.
Error no_such_object(const ObjectId& id);
Error data_has_records();

struct NewRecord {
  Metadata fields;       ///< For the index. They must fit the schema.
  std::string document;  ///< What is kept of them, and given back byte for byte.
  bool index = true;     ///< If not, the record stays unindexed until Archive::index().
  /// For a record of another hive, which keeps its id and its creation time. It is indexed at once.
  std::optional<SystemRecord> adopted{};
};

/// The fields of a document that wire::write_metadata() wrote, as it does for every new record.
Metadata read_document(std::string_view document);

struct StoreResult {
  SystemRecord system;
  ObjectId data;
  bool indexed = false;
};

/// Data on its way in. Unless it is committed, nothing of it stays.
class Upload {
 public:
  virtual ~Upload() = default;

  void add(std::string_view data) {
    hasher_.add(data);
    size_ += data.size();
    keep(data);
  }
  std::uint64_t size() const noexcept { return size_; }

  /// Call it once, last. With no `record` it keeps bare data, which `system` then describes.
  virtual StoreResult commit(const std::optional<NewRecord>& record) = 0;

 protected:
  virtual void keep(std::string_view data) = 0;
  Sha1 finish_digest() { return hasher_.finish(); }

 private:
  std::uint64_t size_ = 0;
  detail::Sha1Hasher hasher_;
};

/// One cell's records, data and index. A change is whole, and as durable as its Storage, before its
/// call returns. Thread-safe.
///
/// Failures are Errors: not_found for an unknown id, full, rejected, integrity for data that is
/// lost, unavailable for a fault that can pass, or io.
class Archive {
 public:
  explicit Archive(const Options& options) : capacity_{options.capacity.value_or(unlimited)} {}
  virtual ~Archive() = default;

  /// Takes up the manifest's fields, which are all that it has had, and perhaps more.
  virtual void follow(const Manifest& manifest) = 0;

  /// The cell's own date, which is the hive's plus its offset.
  virtual Timestamp now() = 0;
  void set_clock_offset(std::chrono::milliseconds offset) { clock_offset_ = offset; }

  struct Usage {
    std::uint64_t used = 0;
    std::optional<std::uint64_t> capacity;
  };
  Usage usage() const;
  void set_capacity(std::uint64_t bytes) { capacity_ = bytes; }
  /// Throws full unless data of this size would fit now.
  void require_room(std::uint64_t size) const { require_room(size, used()); }

  virtual std::unique_ptr<Upload> begin_upload() = 0;
  /// A new record for the data behind `id`.
  virtual StoreResult link(const ObjectId& id, const NewRecord& record) = 0;
  /// Data goes with its last record. Data that has records cannot be removed by its own id.
  virtual void remove(const ObjectId& id) = 0;

  /// `id` names a record or data. Only `wanted` may be read, and from front to back.
  virtual Content open(const ObjectId& id, ByteRange wanted) = 0;
  virtual void corrupt(const ObjectId& id, std::uint64_t offset) = 0;

  struct StoredRecord {
    SystemRecord system;
    std::string document;
  };
  virtual StoredRecord record(const ObjectId& id) = 0;
  virtual void rewrite_record(const ObjectId& id, std::string_view document) = 0;
  /// The next records, indexed or not, in order. None at the end.
  virtual std::vector<SystemRecord> records_after(const ObjectId& id) = 0;
  void each_record(const std::function<void(const SystemRecord&)>& visit);
  /// The ledger has each record that was adopted or deleted. Only a hive that keeps its schema
  /// files has one.
  virtual bool is_in_ledger(const ObjectId& id) = 0;

  virtual bool is_indexed(const ObjectId& id) = 0;
  virtual void index(const ObjectId& id) = 0;

  struct Found {
    Matches matches;
    Timestamp integrity_time;  ///< Every record created before it is in the index.
  };
  virtual Found search(const Search& search) = 0;
  /// Gives `visit` every match, a page at a time, and holds no lock meanwhile. It stops and returns
  /// false if `visit` does.
  bool scan(Search search, const std::function<bool(const Matches&)>& visit);

 protected:
  static constexpr int records_at_once = 1000;

  /// Bytes of data.
  virtual std::uint64_t used() const = 0;
  void require_room(std::uint64_t size, std::uint64_t taken) const;
  static void require_byte(const ObjectId& id, std::uint64_t offset, std::uint64_t size);
  std::chrono::milliseconds clock_offset() const { return clock_offset_; }

 private:
  static constexpr std::uint64_t unlimited = ~std::uint64_t{0};

  std::atomic<std::chrono::milliseconds> clock_offset_{};
  std::atomic<std::uint64_t> capacity_;
};

}  // namespace st5800::mock
