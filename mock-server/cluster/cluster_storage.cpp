#include "mock-server/cluster/cluster_storage.hpp"

#include "mock-server/cluster/cluster_archive.hpp"
#include "mock-server/cluster/rows.hpp"
#include "mock-server/cluster/setup.hpp"
#include "sdk/support/errors.hpp"

#include <condition_variable>

namespace st5800::mock {
namespace {

constexpr int connections_for_requests = 16;

void raise_to(std::atomic<std::int64_t>& highest, std::int64_t number) {
  for (std::int64_t old = highest; old < number && !highest.compare_exchange_weak(old, number);) {
  }
}

}  // namespace

ClusterStorage::ClusterStorage(const Places& places, Warn warn)
    : database_name_{describe_database(places.postgres)},
      warn_{std::move(warn)},
      bucket_{places.s3},
      database_{places.postgres, connections_for_requests},
      reserved_{places.postgres, 1} {
  join_places(*database_.lease(), database_name_, bucket_, Purpose::serve);
  epoch_ = epoch_in(bucket_);
  ClusterStorage::manifest();

  renewer_ = every_second([this](const std::stop_token& /*stop*/) {
    const auto session = reserved_.lease();
    look(*session);
    session->run(
        "UPDATE archive SET timeline = timeline_to_watch() "
        "WHERE timeline IS DISTINCT FROM timeline_to_watch() AND NOT is_copy(archive)");
    collector_.renew_intents(*session);
    Collector::give_up(*session, Collector::Which::expired);
    session->commit();
  });
  reporter_ = every_second([this](const std::stop_token& /*stop*/) { raise_epoch(); });
  sweeper_ = every_second([this](const std::stop_token& stop) {
    do {
      look(*database_.lease());
    } while (collector_.sweep() && !stop.stop_requested());
  });
}

ClusterStorage::~ClusterStorage() try {
  reporter_ = {};
  raise_epoch();
} catch (const std::exception&) {
  return;  // As after a crash, the epoch rises with the next write.
}

std::jthread ClusterStorage::every_second(std::function<void(const std::stop_token&)> work) {
  return std::jthread{[this, work = std::move(work)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any never;
    while (!never.wait_for(lock, stop, std::chrono::seconds{1},
                           [&] { return stop.stop_requested(); })) {
      try {
        work(stop);
      } catch (const std::exception& error) {
        warn_(error.what());
      }
    }
  }};
}

// It follows the clock, so that a rebuild can set one that is above any that a node has seen.
void ClusterStorage::raise_epoch() {
  const std::int64_t in_bucket = epoch_in(bucket_);
  raise_to(epoch_, in_bucket);  // The nodes of another database may be writing to it.
  // Another node's slower write may have put a lower one over this node's.
  if (!collector_.take_changes() && in_bucket >= epoch_put_) return;
  try {
    // A database that is behind stays so. Whichever replaces it must still hear of these writes.
    const auto epoch = database_.lease()->number(
        "UPDATE archive SET stale = stale OR epoch < $1, epoch = greatest(epoch, $1, now_ms()) + 1 "
        "RETURNING epoch",
        {epoch_.load()});
    raise_to(epoch_, epoch.value());
    bucket_.put(epoch_key, std::to_string(*epoch));
    epoch_put_ = *epoch;
  } catch (const Error&) {
    collector_.note_change();
    throw;
  }
}

std::int64_t ClusterStorage::look(SqlSession& session) {
  const std::int64_t seen = epoch_;  // Before the statement, or another thread could overtake it.
  std::int64_t revision = 0;
  std::int64_t epoch = 0;
  bool is_stale = true;  // As it is with no row, in the middle of a restore.
  bool is_rebuilding = false;
  session.run(R"(
    SELECT revision, epoch, stale OR is_copy(archive), rebuilding, cell, bytes FROM archive
    LEFT JOIN (SELECT cell, sum(bytes)::bigint AS bytes FROM usage GROUP BY cell) AS sums ON true)",
              {}, [&](const SqlRow& row) {
                revision = row.integer(0);
                epoch = row.integer(1);
                is_stale = row.integer(2) != 0;
                is_rebuilding = row.integer(3) != 0;
                if (!row.is_null(4)) used_.at(row.integer(4)) = row.integer(5);
              });
  if (is_rebuilding) {
    throw detail::make_error(ErrorCode::unavailable,
                             "a rebuild of {} has not ended; wait for it, or run it again",
                             database_name_);
  }
  if (is_stale || epoch < seen) {
    session.number("UPDATE archive SET stale = true WHERE epoch < $1 AND NOT stale RETURNING 1",
                   {seen});
    throw detail::make_error(
        ErrorCode::unavailable,
        "{} may be behind {}, as after a restore or a failover; run st5800-cell rebuild",
        database_name_, name());
  }
  raise_to(epoch_, epoch);
  return revision;
}

std::shared_ptr<const Manifest> ClusterStorage::manifest() {
  const auto session = database_.lease();
  const std::int64_t revision = look(*session);
  const std::scoped_lock lock{mutex_};
  if (revision == revision_) return manifest_;
  session->run("SELECT revision, manifest FROM archive", {}, [&](const SqlRow& row) {
    auto kept = std::make_shared<Manifest>(read_manifest(row.bytes(1), name()));
    if (manifest_ && kept->id != manifest_->id) {
      throw detail::make_error(ErrorCode::unavailable, "{} now holds another hive", database_name_);
    }
    revision_ = row.integer(0);
    manifest_ = std::move(kept);
  });
  return manifest_;
}

// The bucket's copy is written first, so it has every field and cell that a record can have.
void ClusterStorage::change(const std::function<void(Manifest&)>& edit) {
  const auto session = database_.lease();
  session->begin();
  const auto read = [](const SqlRow& row) { return std::string{row.bytes(0)}; };
  const std::string before =
      session->find("SELECT manifest FROM archive FOR UPDATE", {}, read).value();
  Manifest manifest = read_manifest(before, name());
  const std::set<std::string> was_adopting = manifest.adopting;
  edit(manifest);
  const std::string after = write_manifest(manifest);
  if (after == before) return;
  Manifest in_shape = manifest;
  in_shape.adopting = was_adopting;
  if (write_manifest(in_shape) != before) create_indexes(*session, manifest);
  session->number("UPDATE archive SET manifest = $1, revision = $2 RETURNING 1",
                  {after, random_token()});
  bucket_.put(Manifest::file_name, after);
  session->commit();
}

std::unique_ptr<Archive> ClusterStorage::open(CellId cell, const Manifest& manifest,
                                              const Options& options, WallClock& clock) {
  return std::make_unique<ClusterArchive>(
      cell, ClusterArchive::Parts{database_, bucket_, collector_, used_.at(cell)}, manifest,
      options, clock);
}

void ClusterStorage::check() {
  manifest();
  if (!bucket_.get(Manifest::file_name, {0, 1})) {
    throw detail::make_error(ErrorCode::unavailable, "{} has lost its {}", name(),
                             Manifest::file_name);
  }
}

void ClusterStorage::work_alone() { lock_out_others(alone_.emplace(database_.url())); }

}  // namespace st5800::mock
