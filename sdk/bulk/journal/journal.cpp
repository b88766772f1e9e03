#include "sdk/bulk/journal/journal.hpp"

#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <array>

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

constexpr int application_id = 0x35383030;  // "5800"
constexpr int format_version = 2;

Database open_database(const fs::path& path, bool dry_run) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    refuse(Remedy::journal, "the journal {} is not a regular file; give another", path.string());
  }
  if (dry_run && !fs::exists(status)) return Database{":memory:"};
  make_parents(path);
  return Database{fs::absolute(path)};  // SQLite has meanings of its own for some relative names.
}

[[noreturn]] void refuse_foreign(const fs::path& path, std::string_view command) {
  refuse(Remedy::journal, "{} is not a journal of any {} run; give another", path.string(),
         command);
}

}  // namespace

Journal::Journal(const fs::path& path, std::string_view command, bool dry_run)
    : database_{open_database(path, dry_run)}, dry_run_{dry_run} {
  const int locked =
      sqlite3_exec(database_.handle(), "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE", nullptr,
                   nullptr, nullptr);
  if (locked == SQLITE_BUSY) refuse("another run is using {}; wait for it to end", path.string());
  if (locked == SQLITE_NOTADB) refuse_foreign(path, command);
  if (locked != SQLITE_OK) detail::sqlite::throw_error(database_.handle());
  initialise_or_check(path, command);
}

bool Journal::is_one(const fs::path& path) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return false;
  // From SQLite's header, since a run may have the file locked. And by way of SQLite, since closing
  // any other descriptor of the file would end this process's locks on it.
  constexpr int application_id_offset = 68;
  std::array<char, 4> id{};
  const Database database{fs::absolute(path), SQLITE_OPEN_READONLY};
  sqlite3_file* file = nullptr;
  sqlite3_file_control(database.handle(), "main", SQLITE_FCNTL_FILE_POINTER, &file);
  file->pMethods->xRead(file, id.data(), id.size(), application_id_offset);
  return std::string_view{id.data(), id.size()} == "5800";
}

void Journal::accept() const {
  // A dry run stays in its first transaction, which closing the database rolls back.
  if (!dry_run_)
    database_.execute("COMMIT; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
}

void Journal::initialise_or_check(const fs::path& path, std::string_view command) const {
  if (count(database_, "SELECT count(*) FROM sqlite_master") == 0) {
    database_.execute(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};"
                    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT)",
                    application_id, format_version));
    return set("command", command);
  }
  if (count(database_, "PRAGMA application_id") != application_id) refuse_foreign(path, command);
  const auto version = static_cast<std::int64_t>(count(database_, "PRAGMA user_version"));
  check_format(path.string(), version, format_version);
  if (setting("command") != command) refuse_foreign(path, command);
  if (version == 1) upgrade_from_format_1();
}

/// It differs only in how field maps are written: an export's as a setting, and others in a table.
void Journal::upgrade_from_format_1() const {
  if (const auto old = setting("fields")) set("fields", line(parse_old_field_map(*old)));
  if (count(database_, "SELECT count(*) FROM sqlite_master WHERE name = 'mappings'") != 0) {
    Statement old = database_.prepare("SELECT flags FROM mappings WHERE flags NOT LIKE '{%'");
    Statement update =
        database_.prepare("UPDATE OR REPLACE mappings SET flags = ? WHERE flags = ?");
    while (old.with().step()) {
      update.with(line(parse_old_field_map(old.text(0))), old.text(0)).step();
    }
  }
  database_.execute("PRAGMA user_version = 2");
}

void Journal::durably(const std::function<void()>& writes) const {
  if (dry_run_) return writes();
  database_.execute("PRAGMA synchronous = FULL");
  detail::sqlite::Transaction transaction{database_};
  writes();
  transaction.commit();
  database_.execute("PRAGMA synchronous = NORMAL");
}

std::optional<std::string> Journal::setting(std::string_view name) const {
  Statement select = database_.prepare("SELECT value FROM settings WHERE name = ?");
  if (!select.with(name).step()) return std::nullopt;
  return std::string{select.text(0)};
}

void Journal::set(std::string_view name, std::string_view value) const {
  database_.prepare("REPLACE INTO settings VALUES (?, ?)").with(name, value).step();
}

KnownHive Journal::hive(std::string_view name, std::string_view ids,
                        std::string first_address) const {
  if (const auto kept = setting(name)) return parse(*kept, read_hive);
  KnownHive hive{.first_address = std::move(first_address)};
  for (Statement rows = database_.prepare(ids); rows.step();)
    hive.add(ObjectId::parse(rows.text(0)));
  return hive;
}

}  // namespace st5800::bulk
