#include "sdk/bulk/catalogue/catalogue_file.hpp"

#include "sdk/bulk/files/local_path.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/support/digest.hpp"
#include "sdk/support/files/file.hpp"
#include "sdk/support/text/bytes.hpp"

#include <thread>

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

constexpr int catalogue_application_id = 0x35384354;  // "58CT"
constexpr int catalogue_format = 1;

// docs/catalogue.md describes these. The file keeps SQLite's rollback journal, so that it is whole
// by itself, and can be read from a disk that cannot be written.
constexpr const char* catalogue_tables = R"(
  CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
  CREATE TABLE records (
    number INTEGER PRIMARY KEY, id BLOB UNIQUE, size INTEGER, created INTEGER, appeared INTEGER,
    went INTEGER, fate INTEGER CHECK (fate BETWEEN 0 AND 4), successor BLOB, sha256 BLOB, last_check INTEGER,
    accepted INTEGER, reason TEXT, accepted_variant TEXT);
  CREATE INDEX fates ON records (fate) WHERE fate IS NOT NULL;
  CREATE TABLE entries (record INTEGER PRIMARY KEY, dictionary INTEGER, digest BLOB, data BLOB);
  CREATE TABLE dictionaries (version INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB, data BLOB);
  CREATE TABLE checks (
    number INTEGER PRIMARY KEY, record INTEGER, verdict INTEGER, first INTEGER, last INTEGER,
    times INTEGER, run INTEGER, detail TEXT, sums TEXT, variant TEXT);
  CREATE INDEX checks_of ON checks (record);
  CREATE TABLE changes (number INTEGER PRIMARY KEY, record INTEGER, time INTEGER, fate INTEGER);
  CREATE TABLE unread (id BLOB PRIMARY KEY) WITHOUT ROWID;
  CREATE VIEW catalogued AS SELECT records.number, id, size, fate, went, sha256,
    accepted_variant, verdict, last, run, detail, sums, variant, times
    FROM records LEFT JOIN checks ON checks.number = last_check)";

/// The longest that another run holds the file is while it compacts it.
int wait_for_other_run(void* /*nothing*/, int tries) {
  using namespace std::chrono_literals;
  constexpr auto pause = 5ms;
  std::this_thread::sleep_for(pause);
  return tries < 10min / pause && !Interruption::is_due() ? 1 : 0;
}

[[noreturn]] void refuse_as_catalogue(const fs::path& path) {
  refuse(Remedy::catalogue, "{} is not a catalogue; give another", path.string());
}

Database open_catalogue(const fs::path& path, CatalogueFile::Open open) {
  check_local(path, "a catalogue");
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) refuse_as_catalogue(path);
  // Only SQLite opens the file, since closing any descriptor of it ends all this process's locks.
  if (open == CatalogueFile::Open::or_create) {
    make_parents(path);
  } else if (::access(path.c_str(), R_OK) != 0) {
    detail::throw_errno("open", path, ErrorCode::invalid_argument);
  }
  const bool is_read_only = fs::exists(status) && ::access(path.c_str(), W_OK) != 0;
  Database database{fs::absolute(path), is_read_only ? SQLITE_OPEN_READONLY
                                                     : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE};
  sqlite3_busy_handler(database.handle(), wait_for_other_run, nullptr);
  return database;
}

}  // namespace

CatalogueFile::CatalogueFile(const fs::path& path, Open open)
    : path_{path}, database_{open_catalogue(path, open)} {
  const auto is_blank = [&] { return count(database_, "SELECT count(*) FROM sqlite_master") == 0; };
  if (sqlite3_exec(database_.handle(), "PRAGMA schema_version", nullptr, nullptr, nullptr) ==
      SQLITE_NOTADB) {
    refuse_as_catalogue(path);
  }
  if (open == Open::or_create && is_blank()) {
    at_once([&] {
      if (!is_blank()) return;  // Another run was first.
      database_.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                    catalogue_application_id, catalogue_format, catalogue_tables));
    });
  }
  if (number("PRAGMA application_id") != catalogue_application_id) refuse_as_catalogue(path);
  check_format(path.string(), number("PRAGMA user_version"), catalogue_format);
}

Statement& CatalogueFile::prepared(std::string_view sql) const {
  return statements_.try_emplace(sql, database_.handle(), sql).first->second;
}

void CatalogueFile::check() const {
  const Rows verdict = select("PRAGMA integrity_check(1)");
  if (verdict->step() && verdict->text(0) == "ok") return;
  throw make_error(ErrorCode::integrity, "{} is damaged ({}); put its backup in its place",
                   path_.string(), verdict->text(0).substr(verdict->text(0).rfind('\n') + 1));
}

void CatalogueFile::at_once(const std::function<void()>& writes) const {
  detail::sqlite::Transaction transaction{database_};
  writes();
  transaction.commit();
}

std::string CatalogueFile::setting(std::string_view name) const {
  const Rows rows = select("SELECT value FROM settings WHERE name = ?", name);
  return std::string{rows->step() ? rows->text(0) : ""};
}

void CatalogueFile::set(std::string_view name, std::string_view value) const {
  if (value.empty()) {
    change("DELETE FROM settings WHERE name = ?", name);
  } else {
    change("REPLACE INTO settings VALUES (?, ?)", name, value);
  }
}

Bytes short_digest(std::string_view data) {
  const auto digest = detail::Sha256Hasher::of(data);
  return {digest.begin(), digest.begin() + 8};
}

ObjectId id_in(const Statement& row, int column) {
  if (const auto id = ObjectId::from_bytes(row.blob(column))) return *id;
  throw make_error(ErrorCode::integrity, "{} is damaged: it has {} for an OID",
                   sqlite3_db_filename(sqlite3_db_handle(row.handle()), "main"),
                   detail::to_hex(row.blob(column)));
}

}  // namespace st5800::bulk
