#include "mock-server/cluster/setup.hpp"

#include <st5800/options.hpp>

#include "mock-server/cluster/rows.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <thread>

namespace st5800::mock {
namespace {

#include "functions_sql.inc"
#include "tables_sql.inc"

constexpr int database_format = 1;

/// The first key that is not the manifest's. Empty if there is none.
std::string first_object(Bucket& bucket) {
  std::string found;
  bucket.list([&](std::string_view key, std::uint64_t /*size*/) {
    if (key != Manifest::file_name) found = key;
    return found.empty();
  });
  return found;
}

/// Nothing if the database holds no hive.
std::optional<Manifest> manifest_in(SqlSession& session, std::string_view name) {
  if (session.number("SELECT count(*) FROM pg_tables WHERE schemaname = 'st5800' AND "
                     "tablename = 'archive'") == 0) {
    return std::nullopt;
  }
  // A restore makes the keys last.
  if (session.number(
          "SELECT count(*) FROM pg_tables t WHERE schemaname = 'st5800' AND tablename <> 'archive' "
          "AND NOT EXISTS (SELECT FROM pg_constraint WHERE contype = 'p' AND "
          "conrelid = format('st5800.%I', t.tablename)::regclass)") != 0) {
    detail::refuse("{} is not whole; let its restore end, or start again with an empty database",
                   name);
  }
  if (const auto format = session.number("SELECT format FROM archive"); format != database_format) {
    detail::refuse("{} has format version {}, and this release reads version {}; use a newer one",
                   name, format.value_or(0), database_format);
  }
  return session.find("SELECT manifest FROM archive", {},
                      [&](const SqlRow& row) { return read_manifest(row.bytes(0), name); });
}

void require_unicode(SqlSession& session, std::string_view name) {
  if (session.number("SELECT count(*) FROM pg_collation WHERE collname = 'und-x-icu' AND "
                     "getdatabaseencoding() = 'UTF8'") == 0) {
    detail::refuse("{} must have the encoding UTF8, and its server must have been built with ICU",
                   name);
  }
}

}  // namespace

Manifest join_places(PostgresSession& session, std::string_view database_name, Bucket& bucket,
                     Purpose purpose) {
  session.begin();
  session.number("SELECT 1 FROM pg_advisory_xact_lock(5800, 1)");  // Nodes may start together.
  const std::optional<Manifest> known = manifest_in(session, database_name);
  const std::optional<std::string> text = bucket.get(Manifest::file_name);
  if (!text && (known || purpose == Purpose::rebuild)) {
    detail::refuse("{} has no {}, so it is not the bucket of {}; check both URLs", bucket.name(),
                   Manifest::file_name, known ? database_name : "a hive");
  }
  Manifest manifest = text ? read_manifest(*text, bucket.name())
                           : Manifest{.schema_files = std::vector<std::string>{},
                                      .id = detail::to_hex(random_store_id())};
  if (manifest.id.empty()) {
    detail::refuse("{} is a copy of a data directory; serve it with --data", bucket.name());
  }
  if (known && known->id != manifest.id) {
    detail::refuse("{} and {} hold different hives; check both URLs", database_name, bucket.name());
  }
  if (known) return manifest;

  require_unicode(session, database_name);
  if (const std::string key = first_object(bucket); !key.empty() && !text) {
    detail::refuse(
        "{} is not a cell's, since it holds {} and no {}; name an empty bucket or prefix",
        bucket.name(), detail::quote(key), Manifest::file_name);
  } else if (!key.empty() && purpose == Purpose::serve) {
    detail::refuse("{} holds a hive, and {} is empty; check its URL, or run st5800-cell rebuild",
                   bucket.name(), database_name);
  }
  session.run_script(std::string{tables_sql}.append(functions_sql));
  create_indexes(session, manifest);
  session.number(
      "INSERT INTO archive VALUES ($1, $2, $3, 0, $4 = 1, false, origin(), timeline_to_watch()) "
      "RETURNING 1",
      {database_format, write_manifest(manifest), random_token(),
       purpose == Purpose::rebuild ? 1 : 0});
  if (!text) bucket.put(Manifest::file_name, write_manifest(manifest));
  session.commit();
  return manifest;
}

void create_indexes(SqlSession& session, const Manifest& manifest) {
  // Every store and delete begins with this table, so none can deadlock with what follows.
  session.run("LOCK TABLE records IN SHARE ROW EXCLUSIVE MODE");
  for (const CellId cell : manifest.cells) {
    create_layout(session, index_prefix_of(cell), manifest.fields);
  }
}

std::int64_t epoch_in(Bucket& bucket) {
  const std::string text = bucket.get(epoch_key).value_or("0");
  if (const auto epoch = detail::parse_number<std::int64_t>(text)) return *epoch;
  detail::refuse("{}/{} is damaged; delete it, and run st5800-cell rebuild", bucket.name(),
                 epoch_key);
}

// The server takes a moment to notice that a killed process has gone.
void lock_out_others(SqlSession& session) {
  for (int tries = 0; session.number("SELECT pg_try_advisory_lock(5800, 2)") == 0; ++tries) {
    if (tries == 30)
      detail::refuse("another adopt or rebuild is at work on this hive; wait for it to end");
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
  }
}

}  // namespace st5800::mock
