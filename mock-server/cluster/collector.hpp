#pragma once

#include "mock-server/cluster/bucket_files.hpp"
#include "mock-server/cluster/postgres/pool.hpp"
#include "mock-server/cluster/s3/bucket.hpp"

#include <atomic>
#include <mutex>
#include <set>

namespace st5800::mock {

/// Keeps a bucket in step with its database, though no transaction covers both. Thread-safe.
///
/// Before a store writes to the bucket, it commits a row of `pending` that names its keys. Its own
/// commit must delete that row. If its node stops renewing the row, another moves it to `garbage`,
/// and the store can then never commit. A delete adds a row of `garbage` in its transaction.
///
/// Of the keys that garbage names, those are removed that the database does not refer to. No key is
/// used twice, so nothing can come to refer to them later.
class Collector {
 public:
  Collector(PostgresPool& database, Bucket& bucket) : database_{database}, bucket_{bucket} {}

  /// A store's row of `pending`. Unless it is fulfilled, what it names becomes garbage.
  class Intent {
   public:
    Intent(Collector& collector, const ObjectId& data) : collector_{collector}, name_{data} {}
    ~Intent();
    Intent(const Intent&) = delete;
    Intent& operator=(const Intent&) = delete;

    /// Call it before the first part of the data is written, if that comes before name_record().
    void begin();
    /// Call it before anything else is written. From now on it holds the integrity time back to
    /// `since`, or if that is unset to the database's time. Returns a later time of the database.
    Timestamp name_record(const FileName& name, std::optional<Timestamp> since);
    /// Call it first in the store's transaction. Throws unavailable if the store was given up.
    void fulfil(SqlSession& session) const;
    /// That transaction is committed.
    void end();

   private:
    void insert(SqlSession& session);

    Collector& collector_;
    FileName name_;
    std::int64_t token_ = 0;  // 0 while it has no row.
  };

  /// Adds to a delete's transaction. Once that is committed, call finish_delete().
  static void note_delete(SqlSession& session, const FileName& name, bool is_bare_data);
  /// Leaves to a sweep the deleted records whose `data`, `record` and `nonce` `source` gives.
  static void note_deletes(SqlSession& session, std::string_view source,
                           const Parameters& parameters);
  /// Leaves to a sweep what a store wrote in vain. `thorough` is as in tables.sql.
  static void note_failed_store(SqlSession& session, const FileName& name, bool thorough);
  /// Removes from the bucket what is left of a record, or of bare data, that has been deleted.
  void finish_delete(const ObjectId& id);

  /// These are for each node to call every second, but only while it trusts the database.
  void renew_intents(SqlSession& session);
  /// Returns whether more may be waiting.
  bool sweep();
  /// Gives up the stores of nodes that have died, or all stores.
  enum class Which { expired, all };
  static void give_up(SqlSession& session, Which which);

  /// Whether anything has been stored or deleted since the last call.
  bool take_changes() { return changed_.exchange(false); }
  void note_change() { changed_ = true; }

 private:
  std::size_t collect(const std::string& source, const Parameters& parameters);

  PostgresPool& database_;
  Bucket& bucket_;
  std::atomic<bool> changed_ = false;
  std::mutex mutex_;
  std::set<std::int64_t> intents_;
};

}  // namespace st5800::mock
