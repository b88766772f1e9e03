#pragma once

#include <st5800/mock.hpp>

#include "mock-server/index/index.hpp"
#include "mock-server/store/calendar.hpp"
#include "mock-server/store/data_files.hpp"
#include "sdk/wire/documents.hpp"

#include <memory>
#include <optional>

namespace st5800::mock {

/// Whether a write failed for lack of room: on the disk, in a quota, or under a limit on file size.
bool is_disk_full(const Error& error);

/// One cell's records, data and index. A change is whole, and in a durable directory on disk,
/// before its call returns. Thread-safe.
///
/// Failures are Errors: not_found for an unknown id, full, rejected, or io. Opening and reading
/// need no room on the disk.
class Archive {
 public:
  /// Clears up after a crash, and indexes whatever was left unindexed, if there is room.
  Archive(CellId cell, const std::filesystem::path& directory, const SchemaDesign& design,
          const Options& options, Calendar& calendar);
  ~Archive();

  void extend(const SchemaDesign& design);

  struct Usage {
    std::uint64_t used = 0;
    std::optional<std::uint64_t> capacity;
  };
  Usage usage() const;
  void set_capacity(std::uint64_t bytes);
  /// Throws full unless data of this size would fit now.
  void require_room(std::uint64_t size) const;

  Upload begin_upload() const;
  /// With no `metadata` it keeps bare data, with no record. `metadata` must fit the schema.
  /// Unless `index` is set, the record stays unindexed until index() is called.
  detail::wire::Receipt store(Upload& upload, const std::optional<Metadata>& metadata, bool index);
  /// A new record for the data behind `id`.
  detail::wire::Receipt link(const ObjectId& id, const Metadata& metadata, bool index);
  /// Data goes with its last record. Data that has records cannot be removed by its own id.
  void remove(const ObjectId& id);

  /// `id` names a record or data.
  Content open(const ObjectId& id);
  /// The reply to retrieve-metadata.
  std::string describe(const ObjectId& id);
  void corrupt(const ObjectId& id, std::uint64_t offset);
  void rewrite_record(const ObjectId& id, std::string_view document);
  /// In order.
  std::vector<ObjectId> records();

  bool is_indexed(const ObjectId& id);
  void index(const ObjectId& id);

  struct Found {
    Matches matches;
    Timestamp integrity_time;  ///< Every record created before it is in the index.
  };
  /// Throws QueryFailure.
  Found search(const detail::wire::Statement& statement, const SearchOptions& options);

 private:
  /// Indexes the records whose lag has passed. Only a query could tell that it was not done sooner.
  /// On a full disk they go on waiting.
  void catch_up();

  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace st5800::mock
