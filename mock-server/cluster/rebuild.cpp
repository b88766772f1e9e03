#include "mock-server/cluster/rebuild.hpp"

#include "mock-server/cluster/rows.hpp"
#include "mock-server/cluster/setup.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/threads/parallel.hpp"

#include <deque>

namespace st5800::mock {
namespace {

// The listing can be longer than memory, so the database compares it with its own tables.
constexpr const char* listing_tables = R"(
  RESET enable_seqscan; RESET enable_hashjoin; RESET enable_mergejoin; RESET enable_bitmapscan;
  RESET join_collapse_limit; SET idle_in_transaction_session_timeout = 0;
  CREATE TEMPORARY TABLE listed_data (id bytea, size bigint);
  CREATE TEMPORARY TABLE listed_files (data bytea, record bytea, nonce bigint);
  CREATE TEMPORARY TABLE tombstones (record bytea, nonce bigint))";

// The files that the database lacks, but for those of deletes and failed stores that it knows of.
constexpr const char* lacking_files = R"(
  SELECT data, record, nonce FROM listed_files f
  WHERE NOT EXISTS (SELECT FROM records r WHERE r.id = f.record AND r.nonce = f.nonce)
    AND NOT EXISTS (SELECT FROM data d WHERE d.id = f.data AND d.bare AND f.record IS NULL)
    AND NOT EXISTS (SELECT FROM garbage g WHERE coalesce(g.record, g.data) =
                    coalesce(f.record, f.data) AND g.nonce = f.nonce)
  -- Of two files for one adopted record, the first to be tried is one whose data is there.
  ORDER BY EXISTS (SELECT FROM listed_data d WHERE d.id = f.data) DESC)";

class Rebuilder {
 public:
  Rebuilder(const ClusterStorage::Places& places, const RebuildOptions& options)
      : options_{options},
        database_name_{describe_database(places.postgres)},
        bucket_{places.s3},
        session_{places.postgres},
        workers_{places.postgres, options.jobs} {}

  Rebuilt run() {
    lock_out_others(session_);
    const Manifest manifest = join_places(session_, database_name_, bucket_, Purpose::rebuild);
    session_.commit();
    const std::int64_t epoch = epoch_in(bucket_);
    const bool is_stale = begin(manifest, epoch);
    list_bucket();
    drop_deleted_files(is_stale);
    compare_records();
    add_files();
    compare_data(is_stale);
    finish(epoch);
    return tally_;
  }

 private:
  /// Returns whether the bucket may have had writes that the database has not.
  bool begin(const Manifest& manifest, std::int64_t epoch) {
    session_.begin();
    const auto is_stale = session_.number(
        "UPDATE archive SET rebuilding = true, stale = stale OR epoch < $1 OR is_copy(archive), "
        "manifest = $2, "
        "revision = $3 RETURNING stale",
        {epoch, write_manifest(manifest), random_token()});
    create_indexes(session_, manifest);
    for (const CellId cell : manifest.cells) {
      indexes_.try_emplace(cell, session_, index_prefix_of(cell), manifest.fields);
    }
    // These stores never committed, unless the database is too old to know.
    if (is_stale == 0) Collector::give_up(session_, Collector::Which::all);
    session_.commit();
    return is_stale != 0;
  }

  void list_bucket() {
    session_.run_script(listing_tables);
    std::uint64_t listed = 0;
    bucket_.list([&](std::string_view key, std::uint64_t size) {
      if (const auto data = read_data_key(key)) {
        session_.run("INSERT INTO listed_data VALUES ($1, $2)", {*data, size});
      } else if (const auto file = read_file_key(key)) {
        session_.run("INSERT INTO listed_files VALUES ($1, $2, $3)",
                     {file->data, file->record, file->nonce});
      } else if (const auto tombstone = read_tombstone_key(key)) {
        session_.run("INSERT INTO tombstones VALUES ($1, $2)",
                     {tombstone->record, tombstone->nonce});
        add_to_ledger(session_, tombstone->record);
      } else if (key != Manifest::file_name && key != epoch_key) {
        ++tally_.strays;
      }
      if (++listed % 1000 == 0) session_.commit();
      return true;
    });
    session_.commit();
    session_.run_script("ANALYZE listed_data, listed_files, tombstones, records, data");
  }

  /// A copy of the bucket may have the files of deleted records, and an old one no tombstones.
  void drop_deleted_files(bool is_stale) {
    tally_.strays += session_
                         .number(R"(
      WITH dead AS (DELETE FROM listed_files f USING tombstones t
                    WHERE t.record = f.record AND t.nonce = f.nonce RETURNING 1)
      SELECT count(*) FROM dead)")
                         .value();
    // The nodes delete these again, or the next rebuild would bring them back. A stale database
    // cannot know whether an adopted record was restored since.
    Collector::note_deletes(session_, R"(
      DELETE FROM listed_files f USING ledger l WHERE l.id = f.record AND ($1 = 0 OR f.nonce = 0)
        AND NOT EXISTS (SELECT FROM records r WHERE r.id = l.id) RETURNING f.*)",
                            {is_stale ? 1 : 0});
    session_.commit();
  }

  /// Starts on the rows of `query`, for fetch().
  void open_cursor(std::string_view query) {
    session_.run_script(fmt::format("CLOSE ALL; DECLARE found CURSOR WITH HOLD FOR {}", query));
  }

  /// False at the end. Each cursor has other columns, so this statement is not kept.
  bool fetch(const SqlSession::Visit& visit) {
    bool any = false;
    session_.evaluate("FETCH 1000 FROM found", {}, [&](const SqlRow& row) {
      any = true;
      visit(row);
    });
    return any;
  }

  void each_id(std::string_view query, const std::function<void(const ObjectId&)>& visit) {
    open_cursor(query);
    while (fetch([&](const SqlRow& row) { visit(row.id(0)); })) session_.commit();
  }

  void compare_records() {
    each_id("SELECT id FROM records r JOIN tombstones t ON t.record = r.id AND t.nonce = r.nonce",
            [&](const ObjectId& id) {
              remove_record_row(session_, indexes_.at(id.cell()), id);
              ++tally_.removed;
            });
    each_id(
        "SELECT id FROM records r WHERE NOT EXISTS "
        "(SELECT FROM listed_files f WHERE f.record = r.id AND f.nonce = r.nonce)",
        [&](const ObjectId& id) { fail("the bucket has lost the file of {}", to_string(id)); });
  }

  void add_files() {
    const auto total =
        session_.number(fmt::format("SELECT count(*) FROM ({}) AS files", lacking_files)).value();
    open_cursor(lacking_files);
    std::deque<FileName> waiting;
    std::uint64_t taken = 0;
    const auto next = [&]() -> std::optional<FileName> {
      const auto wait = [&](const SqlRow& row) {
        FileName& name = waiting.emplace_back(FileName{.data = row.id(0), .nonce = row.integer(2)});
        if (!row.is_null(1)) name.record = row.id(1);
      };
      if (waiting.empty() && !fetch(wait)) return std::nullopt;
      options_.on_progress(taken++, total);
      const FileName name = waiting.front();
      waiting.pop_front();
      return name;
    };
    detail::work_through(options_.jobs, next, [&](const FileName& name) { add_file(name); });
  }

  void add_file(const FileName& name) try {
    const std::optional<std::string> text = bucket_.get(file_key(name));
    if (!text) return;  // A delete was under way as the rebuild began.
    const RecordFile file = read_record_file(name, *text);
    const auto index = indexes_.find(file.system.id.cell());
    if (index == indexes_.end()) return fail("{} is of a cell that the hive lacks", file_key(name));

    const auto session = workers_.lease();
    session->begin();
    // The last commit of the rebuild waits for the disk, on behalf of all these.
    session->run("SET LOCAL synchronous_commit = off");
    if (name.nonce != 0) {
      session->number("SELECT 1 FROM pg_advisory_xact_lock(hashtext(encode($1, 'hex')))",
                      {name.record});
      if (session->number("SELECT 1 FROM records WHERE id = $1", {name.record})) {
        // An adopt was killed and then run again, and the database was lost before its next sweep.
        Collector::note_failed_store(*session, name, false);
        return session->commit();
      }
    }
    if (name.record) {
      add_record_row(*session, file);
      index->second.add(*session, file.system, file.fields);
    }
    add_data_row(*session, file);
    session->commit();
    const std::scoped_lock lock{mutex_};
    tally_.added += name.record ? 1 : 0;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::integrity) throw;
    fail("{}", error.what());
  }

  void compare_data(bool is_stale) {
    if (is_stale) {
      each_id(
          "SELECT id FROM data d WHERE NOT EXISTS (SELECT FROM records r WHERE r.data = d.id) AND "
          "NOT EXISTS (SELECT FROM listed_files f WHERE f.data = d.id AND f.record IS NULL)",
          [&](const ObjectId& id) { remove_data_row(session_, id); });
    }
    each_id(
        "SELECT coalesce(r.id, d.id) FROM data d LEFT JOIN records r ON r.data = d.id WHERE "
        "NOT EXISTS (SELECT FROM listed_data l WHERE l.id = d.id AND l.size = d.size)",
        [&](const ObjectId& id) {
          fail("the bucket has lost the data of {}, or changed its size", to_string(id));
        });
  }

  void finish(std::int64_t epoch_at_start) {
    // The database's own nodes raise its epoch too, for the stores that they had begun.
    const std::int64_t epoch = epoch_in(bucket_);
    if (epoch > std::max(epoch_at_start, session_.number("SELECT epoch FROM archive").value())) {
      throw detail::make_error(
          ErrorCode::incomplete,
          "the nodes of another database have written to {} meanwhile; stop them, or start them "
          "with --read-only, and run this again",
          bucket_.name());
    }
    session_.begin();
    Collector::give_up(session_, Collector::Which::all);
    tally_.strays += session_
                         .number(R"(
      SELECT count(*) FROM listed_data l WHERE NOT EXISTS (SELECT FROM data d WHERE d.id = l.id)
        AND NOT EXISTS (SELECT FROM garbage g WHERE g.data = l.id))")
                         .value();
    tally_.records = session_.number("SELECT count(*) FROM records").value();
    session_.run(
        "UPDATE archive SET stale = false, rebuilding = false, origin = origin(), "
        "timeline = timeline_to_watch(), "
        "epoch = greatest(epoch, $1, now_ms()) + 1",
        {epoch});
    session_.commit();
  }

  template <typename... Args>
  void fail(fmt::format_string<Args...> message, Args&&... args) {
    const std::scoped_lock lock{mutex_};
    ++tally_.failed;
    options_.on_failure(fmt::format(message, std::forward<Args>(args)...));
  }

  const RebuildOptions& options_;
  const std::string database_name_;
  Bucket bucket_;
  PostgresSession session_;
  PostgresPool workers_;
  std::map<CellId, Index> indexes_;
  std::mutex mutex_;
  Rebuilt tally_;
};

}  // namespace

Rebuilt rebuild(const ClusterStorage::Places& places, const RebuildOptions& options) {
  return Rebuilder{places, options}.run();
}

}  // namespace st5800::mock
