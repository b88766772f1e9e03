#include "mock-server/cluster/rows.hpp"

#include <st5800/options.hpp>

#include "sdk/support/text/bytes.hpp"
#include "sdk/wire/values.hpp"

#include <fmt/format.h>

namespace st5800::mock {
namespace {

/// Ends a statement whose `changed` gives bytes to add to the cell `$1`.
constexpr std::string_view count_usage =
    " INSERT INTO usage SELECT $1, pg_backend_pid() % 32, bytes FROM changed"
    " ON CONFLICT (cell, shard) DO UPDATE SET bytes = usage.bytes + excluded.bytes";

}  // namespace

std::string index_prefix_of(CellId cell) { return fmt::format("cell{}", cell); }

std::int64_t random_token() {
  const StoreId random = random_store_id();
  std::string_view bytes = detail::as_chars(random);
  return (detail::wire::take_i64(bytes) & INT64_MAX) | 1;
}

void add_to_ledger(SqlSession& session, const ObjectId& id) {
  session.run("INSERT INTO ledger VALUES ($1) ON CONFLICT DO NOTHING", {id});
}

void add_data_row(SqlSession& session, const RecordFile& file) {
  const Sha1& sha1 = file.system.sha1;
  session.run(std::string{"WITH changed AS (INSERT INTO data VALUES ($2, $3, $4, false) "
                          "ON CONFLICT DO NOTHING RETURNING size AS bytes)"}
                  .append(count_usage),
              {file.name.data.cell(), file.name.data, file.system.size, detail::as_chars(sha1)});
  if (!file.name.record) session.run("UPDATE data SET bare = true WHERE id = $1", {file.name.data});
}

void add_record_row(SqlSession& session, const RecordFile& file) {
  const ObjectId& id = file.system.id;
  session.run("INSERT INTO records VALUES ($1, $2, $3, $4, $5)",
              {id, file.name.data, file.system.created, file.name.nonce, file.document});
  if (file.name.nonce != 0) add_to_ledger(session, id);
}

void remove_data_row(SqlSession& session, const ObjectId& id) {
  session.run(
      std::string{"WITH changed AS (DELETE FROM data WHERE id = $2 RETURNING -size AS bytes)"}
          .append(count_usage),
      {id.cell(), id});
}

void remove_record_row(SqlSession& session, const Index& index, const ObjectId& id) {
  session.run("DELETE FROM records WHERE id = $1", {id});
  add_to_ledger(session, id);
  // This waits for whoever is indexing the record, so it comes before the index.
  session.run("DELETE FROM unindexed WHERE id = $1", {id});
  index.remove(session, id);
}

}  // namespace st5800::mock
