#pragma once

#include <st5800/object_id.hpp>

#include "sdk/bulk/run/database.hpp"

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace st5800::bulk {

/// The SQLite file of a catalogue. Other processes may use it meanwhile, so nothing holds it for
/// long: rows are read a page at a time, and written a batch at a time.
class CatalogueFile {
 public:
  enum class Open { existing, or_create };

  /// Refuses what is not a catalogue, or has a newer format.
  CatalogueFile(const std::filesystem::path& path, Open open);

  const std::filesystem::path& path() const noexcept { return path_; }
  const Database& database() const noexcept { return database_; }

  /// Rows hold the file until they are destroyed.
  using Rows = std::unique_ptr<Statement, void (*)(Statement*)>;

  /// `sql` must be a literal, since its statement is kept.
  template <typename... Values>
  Rows select(std::string_view sql, const Values&... values) const {
    return {&prepared(sql).with(values...), [](Statement* rows) { rows->reset(); }};
  }
  /// The first column of the first row, or 0.
  template <typename... Values>
  std::int64_t number(std::string_view sql, const Values&... values) const {
    const Rows rows = select(sql, values...);
    return rows->step() ? rows->integer(0) : 0;
  }
  /// Returns how many rows it changed.
  template <typename... Values>
  int change(std::string_view sql, const Values&... values) const {
    select(sql, values...)->step();
    return sqlite3_changes(database_.handle());
  }

  /// Throws `integrity` if a table or an index is damaged, which could hide a record. It reads the
  /// whole file.
  void check() const;

  /// Makes `writes` as one. They then outlast a power cut.
  void at_once(const std::function<void()>& writes) const;

  /// Empty if it is not set.
  std::string setting(std::string_view name) const;
  /// 0 if it is not set.
  std::int64_t number_setting(std::string_view name) const {
    return number("SELECT value FROM settings WHERE name = ?", name);
  }
  void set(std::string_view name, std::string_view value) const;

 private:
  Statement& prepared(std::string_view sql) const;

  std::filesystem::path path_;
  Database database_;
  mutable std::map<std::string_view, Statement> statements_;
};

/// The start of a SHA-256. It is against decay, and a whole one would add an eighth to an entry.
Bytes short_digest(std::string_view data);

/// The column must hold one.
ObjectId id_in(const Statement& row, int column);

}  // namespace st5800::bulk
