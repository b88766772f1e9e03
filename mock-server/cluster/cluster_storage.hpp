#pragma once

#include "mock-server/cluster/collector.hpp"
#include "mock-server/store/storage.hpp"

#include <array>
#include <thread>

namespace st5800::mock {

/// A hive in a PostgreSQL database and an S3 bucket.
///
/// The bucket has all of it, and the database can fall behind, as when it is restored from a
/// backup. So nodes raise an epoch in both soon after they write. A database with a lower epoch
/// than the bucket, or than a node has seen, is neither served nor swept until it is rebuilt. Nor
/// is a copy of the database, whatever its epoch.
class ClusterStorage final : public Storage {
 public:
  struct Places {
    std::string postgres;
    std::string s3;
  };
  using Warn = std::function<void(std::string_view)>;

  /// Makes a new hive if both places are empty. Throws invalid_argument if they do not belong
  /// together, or the database needs a rebuild. `warn` gets the failures of its own threads.
  ClusterStorage(const Places& places, Warn warn);
  ~ClusterStorage() override;

  std::string name() const override { return bucket_.name(); }
  bool is_shared() const override { return true; }
  std::shared_ptr<const Manifest> manifest() override;
  void change(const std::function<void(Manifest&)>& edit) override;
  std::unique_ptr<Archive> open(CellId cell, const Manifest& manifest, const Options& options,
                                WallClock& clock) override;
  void check() override;

  /// Throws invalid_argument while another process adopts or rebuilds, and then keeps others from
  /// doing so.
  void work_alone();

 private:
  /// Throws unavailable unless the database can be trusted. Returns the manifest's revision.
  std::int64_t look(SqlSession& session);
  void raise_epoch();
  std::jthread every_second(std::function<void(const std::stop_token&)> work);

  const std::string database_name_;
  const Warn warn_;
  Bucket bucket_;
  PostgresPool database_;
  PostgresPool reserved_;  // So that a busy node still renews its stores.
  Collector collector_{database_, bucket_};
  std::optional<PostgresSession> alone_;

  std::atomic<std::int64_t> epoch_ = 0;  // The highest that it has seen.
  std::int64_t epoch_put_ = 0;           // The last that raise_epoch() has written.
  std::array<std::atomic<std::uint64_t>, 128> used_{};
  std::mutex mutex_;
  std::int64_t revision_ = 0;
  std::shared_ptr<const Manifest> manifest_;

  std::jthread renewer_;
  std::jthread reporter_;
  std::jthread sweeper_;
};

}  // namespace st5800::mock
