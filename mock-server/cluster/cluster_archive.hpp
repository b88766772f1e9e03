#pragma once

#include "mock-server/cluster/collector.hpp"
#include "mock-server/store/archive.hpp"
#include "mock-server/store/ids.hpp"
#include "mock-server/store/wall_clock.hpp"

#include <mutex>

namespace st5800::mock {

/// A cell in a database and a bucket, which any number of nodes share. The database's clock is the
/// cell's, unless the hive has a simulated one. No connection is held while the bucket is used.
class ClusterArchive final : public Archive {
 public:
  struct Parts {
    PostgresPool& database;
    Bucket& bucket;
    Collector& collector;
    std::atomic<std::uint64_t>& used;  ///< As of the last request.
  };
  ClusterArchive(CellId cell, const Parts& parts, const Manifest& manifest, const Options& options,
                 WallClock& wall_clock);

  void follow(const Manifest& manifest) override;
  Timestamp now() override;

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
  class BucketUpload;

  std::uint64_t used() const override { return used_; }
  std::shared_ptr<const Index> current_index() const;
  std::optional<Timestamp> simulated_time() const;
  /// Its `id` is the data's. Throws not_found.
  SystemRecord data_behind(const ObjectId& id);
  /// Part of an object. Throws integrity if the bucket has lost or changed it.
  std::string fetch(const ObjectId& id, const SystemRecord& data, ByteRange range);
  /// Makes a record, or bare data. `write_data` is empty if the data is there already.
  StoreResult store(Collector::Intent& intent, const SystemRecord& data, const ObjectId& relative,
                    const std::optional<NewRecord>& record,
                    const std::function<void()>& write_data);
  void catch_up();

  const CellId cell_;
  PostgresPool& database_;
  Bucket& bucket_;
  Collector& collector_;
  std::atomic<std::uint64_t>& used_;
  const Options& options_;
  WallClock& wall_clock_;
  IdSource ids_{cell_, options_.seed, 0};

  mutable std::mutex mutex_;
  std::shared_ptr<const Index> index_;
  std::atomic<bool> adopting_ = false;
};

}  // namespace st5800::mock
