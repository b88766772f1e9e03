#include "mock-server/store/local/tables.hpp"

#include "mock-server/store/archive.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"

namespace st5800::mock {
namespace {

using sqlite::Statement;

// Ids are scattered, so the tables that they order are kept narrow. Whatever is bulky is
// appended to `blobs`: each record's document, and data that is small. Other data has a file.
constexpr const char* create_tables = R"(
  BEGIN;
  CREATE TABLE IF NOT EXISTS blobs (number INTEGER PRIMARY KEY, bytes BLOB);
  CREATE TABLE IF NOT EXISTS data (
    id BLOB PRIMARY KEY, size INTEGER, sha1 BLOB, records INTEGER, blob INTEGER) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS records (
    id BLOB PRIMARY KEY, data BLOB, created INTEGER, blob INTEGER) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS unindexed (id BLOB PRIMARY KEY, created INTEGER) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS unindexed_by_age ON unindexed (created);
  COMMIT)";

/// `read` of the first row, if there is one.
template <typename Read>
auto first_row(Statement& statement, Read read) -> std::optional<decltype(read(statement))> {
  if (!statement.step()) return std::nullopt;
  auto result = read(statement);
  statement.reset();
  return result;
}

// These read a row's first column.
ObjectId id_in(const Statement& row) { return ObjectId::from_bytes(row.blob(0)).value(); }
std::int64_t number_in(const Statement& row) { return row.integer(0); }
std::string bytes_in(const Statement& row) { return std::string{row.text(0)}; }
Timestamp time_in(const Statement& row) {
  return Timestamp{std::chrono::milliseconds{row.integer(0)}};
}

std::vector<ObjectId> all_ids(Statement& statement) {
  std::vector<ObjectId> ids;
  while (statement.step()) ids.push_back(id_in(statement));
  return ids;
}

template <typename Row>
Row required(std::optional<Row> row, const ObjectId& id) {
  if (!row) throw no_such_object(id);
  return *std::move(row);
}

}  // namespace

Tables::Tables(const sqlite::Database& database) : database_{database} {
  database.execute(create_tables);
}

Statement& Tables::sql(const char* text, const auto&... values) {
  auto found = statements_.find(text);
  if (found == statements_.end()) found = statements_.emplace(text, database_.prepare(text)).first;
  return found->second.with(values...);
}

std::int64_t Tables::add_blob(std::string_view bytes) {
  sql("INSERT INTO blobs (bytes) VALUES (?)", detail::as_bytes(bytes)).step();
  return sqlite3_last_insert_rowid(database_.handle());
}

std::string Tables::blob(std::int64_t number) {
  return first_row(sql("SELECT bytes FROM blobs WHERE number = ?", number), bytes_in).value();
}

void Tables::replace_blob(std::int64_t number, std::string_view bytes) {
  sql("UPDATE blobs SET bytes = ? WHERE number = ?", detail::as_bytes(bytes), number).step();
}

void Tables::put_data(const DataRow& data) {
  sql("REPLACE INTO data VALUES (?, ?, ?, ?, ?)", data.id.bytes(), data.size,
      std::span<const std::uint8_t>{data.sha1}, data.records, data.blob)
      .step();
}

std::optional<DataRow> Tables::find_data(const ObjectId& id) {
  const auto read = [&](const Statement& row) {
    DataRow data{
        id, static_cast<std::uint64_t>(row.integer(0)), {}, row.integer(2), row.integer(3)};
    row.text(1).copy(reinterpret_cast<char*>(data.sha1.data()), data.sha1.size());
    return data;
  };
  return first_row(sql("SELECT size, sha1, records, blob FROM data WHERE id = ?", id.bytes()),
                   read);
}

DataRow Tables::data_behind(const ObjectId& id) {
  return id.is_record() ? record(id).data : required(find_data(id), id);
}

void Tables::remove_data(const DataRow& data) {
  sql("DELETE FROM blobs WHERE number = ?", data.blob).step();
  sql("DELETE FROM data WHERE id = ?", data.id.bytes()).step();
}

void Tables::add_record(const RecordRow& record) {
  sql("INSERT INTO records VALUES (?, ?, ?, ?)", record.system.id.bytes(), record.data.id.bytes(),
      record.system.created.time_since_epoch().count(), record.blob)
      .step();
}

RecordRow Tables::record(const ObjectId& id) {
  const auto read = [&](const Statement& row) {
    const DataRow data = find_data(ObjectId::from_bytes(row.blob(1)).value()).value();
    return RecordRow{{id, data.size, data.sha1, time_in(row)}, data, row.integer(2)};
  };
  Statement& select = sql("SELECT created, data, blob FROM records WHERE id = ?", id.bytes());
  return required(first_row(select, read), id);
}

void Tables::remove_record(const ObjectId& id) {
  sql("DELETE FROM blobs WHERE number = ?", record(id).blob).step();
  sql("DELETE FROM records WHERE id = ?", id.bytes()).step();
  clear_unindexed(id);
}

std::vector<SystemRecord> Tables::records_after(const ObjectId& id, int most) {
  std::vector<SystemRecord> records;
  for (const ObjectId& next :
       all_ids(sql("SELECT id FROM records WHERE id > ? ORDER BY id LIMIT ?", id.bytes(), most))) {
    records.push_back(record(next).system);
  }
  return records;
}

void Tables::keep_ledger() const {
  database_.execute("CREATE TABLE IF NOT EXISTS ledger (id BLOB PRIMARY KEY) WITHOUT ROWID");
}

void Tables::add_to_ledger(const ObjectId& id) {
  sql("INSERT OR IGNORE INTO ledger VALUES (?)", id.bytes()).step();
}

bool Tables::is_in_ledger(const ObjectId& id) {
  return first_row(sql("SELECT 1 FROM ledger WHERE id = ?", id.bytes()), number_in).has_value();
}

void Tables::mark_unindexed(const SystemRecord& record) {
  const std::int64_t created = record.created.time_since_epoch().count();
  sql("INSERT INTO unindexed VALUES (?, ?)", record.id.bytes(), created).step();
}

void Tables::clear_unindexed(const ObjectId& id) {
  sql("DELETE FROM unindexed WHERE id = ?", id.bytes()).step();
}

bool Tables::is_unindexed(const ObjectId& id) {
  return first_row(sql("SELECT 1 FROM unindexed WHERE id = ?", id.bytes()), number_in).has_value();
}

std::vector<ObjectId> Tables::unindexed() { return all_ids(sql("SELECT id FROM unindexed")); }

std::optional<Timestamp> Tables::oldest_unindexed() {
  return first_row(sql("SELECT created FROM unindexed ORDER BY created LIMIT 1"), time_in);
}

std::uint64_t Tables::total_size() {
  return first_row(sql("SELECT sum(size) FROM data"), number_in).value();
}

Timestamp Tables::newest_record() {
  return first_row(sql("SELECT max(created) FROM records"), time_in).value();
}

std::int64_t Tables::runs() { return first_row(sql("PRAGMA user_version"), number_in).value(); }

void Tables::set_runs(std::int64_t runs) const {
  database_.execute(fmt::format("PRAGMA user_version = {}", runs));
}

}  // namespace st5800::mock
