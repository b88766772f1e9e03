#pragma once

#include <st5800/error.hpp>

#include "sdk/support/files/sqlite_files.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/threads/interruption.hpp"

#include <sqlite3.h>

#include <cerrno>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

/// Owning wrappers over SQLite. Every failure is an Error with the code `io`, unless it is the
/// thread's Interruption, or `integrity` for a damaged file.
namespace st5800::detail::sqlite {

[[noreturn]] inline void throw_error(sqlite3* database) {
  const int result = sqlite3_errcode(database);
  if (result == SQLITE_INTERRUPT) Interruption::check();
  Files::throw_cause_of(result);
  const char* const file = sqlite3_db_filename(database, "main");
  throw make_error(result == SQLITE_CORRUPT ? ErrorCode::integrity : ErrorCode::io, "{}: {}",
                   file != nullptr && *file != '\0' ? file : "database", sqlite3_errmsg(database));
}

class Statement {
 public:
  Statement(sqlite3* database, std::string_view sql) {
    sqlite3_stmt* prepared = nullptr;
    const int length = static_cast<int>(sql.size());
    if (sqlite3_prepare_v2(database, sql.data(), length, &prepared, nullptr) != SQLITE_OK) {
      throw_error(database);
    }
    handle_.reset(prepared);
  }

  sqlite3_stmt* handle() const noexcept { return handle_.get(); }

  /// Starts the statement afresh, with copies of `values` bound to its parameters in order.
  template <typename... Values>
  Statement& with(const Values&... values) {
    reset();
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
    return *this;
  }

  /// `index` counts from 1.
  void bind(int index, std::integral auto number) {
    check(sqlite3_bind_int64(handle(), index, static_cast<sqlite3_int64>(number)));
  }
  void bind(int index, double number) { check(sqlite3_bind_double(handle(), index, number)); }
  void bind(int index, std::nullptr_t) { check(sqlite3_bind_null(handle(), index)); }
  // SQLite takes a null pointer for NULL, so empty text and blobs need a real one.
  void bind(int index, std::string_view text) {
    check(sqlite3_bind_text64(handle(), index, text.empty() ? "" : text.data(), text.size(),
                              SQLITE_TRANSIENT, SQLITE_UTF8));
  }
  void bind(int index, std::span<const std::uint8_t> blob) {
    check(blob.empty()
              ? sqlite3_bind_zeroblob(handle(), index, 0)
              : sqlite3_bind_blob64(handle(), index, blob.data(), blob.size(), SQLITE_TRANSIENT));
  }

  /// Moves to the next row. False at the end.
  bool step() {
    Interruption::check();
    const int result = sqlite3_step(handle());
    if (result != SQLITE_ROW && result != SQLITE_DONE) check(result);
    return result == SQLITE_ROW;
  }

  /// Gives up the rows not yet read, and with them the statement's hold on the database.
  void reset() noexcept { sqlite3_reset(handle()); }

  /// `column` counts from 0. Text and blobs are valid until the next step.
  bool is_null(int column) const { return sqlite3_column_type(handle(), column) == SQLITE_NULL; }
  std::int64_t integer(int column) const { return sqlite3_column_int64(handle(), column); }
  double real(int column) const { return sqlite3_column_double(handle(), column); }
  std::span<const std::uint8_t> blob(int column) const {
    const auto* data = static_cast<const std::uint8_t*>(sqlite3_column_blob(handle(), column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(handle(), column))};
  }
  std::string_view text(int column) const { return as_chars(blob(column)); }

 private:
  void check(int result) const {
    if (result != SQLITE_OK) throw_error(sqlite3_db_handle(handle()));
  }

  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> handle_{nullptr, sqlite3_finalize};
};

/// One connection, for one thread at a time.
class Database {
 public:
  explicit Database(const std::filesystem::path& path,
                    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) {
    const std::filesystem::path name = Files::shorten(path, directory_);
    sqlite3* opened = nullptr;
    const int result =
        sqlite3_open_v2(name.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, Files::name());
    handle_.reset(opened);
    if (result != SQLITE_OK) {
      Files::throw_cause_of(result);
      // It refuses without a look at the disk only a name that leaves no room for its journal's.
      errno = result == SQLITE_NOMEM ? ENOMEM : ENAMETOOLONG;
      throw_errno("open", path);
    }
    constexpr int instructions_between_checks = 10'000;
    const auto is_due = [](void* /*nothing*/) { return Interruption::is_due() ? 1 : 0; };
    sqlite3_progress_handler(opened, instructions_between_checks, is_due, nullptr);
  }

  sqlite3* handle() const noexcept { return handle_.get(); }

  /// Runs statements that have no parameters.
  void execute(const std::string& sql) const {
    Interruption::check();
    if (sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
      throw_error(handle());
    }
  }

  Statement prepare(std::string_view sql) const { return {handle(), sql}; }

 private:
  std::optional<File> directory_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> handle_{nullptr, sqlite3_close_v2};
};

/// Rolls back unless it is committed.
class Transaction {
 public:
  explicit Transaction(const Database& database) : database_{database} {
    database_.execute("BEGIN IMMEDIATE");
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    if (!committed_) sqlite3_exec(database_.handle(), "ROLLBACK", nullptr, nullptr, nullptr);
  }

  void commit() {
    database_.execute("COMMIT");
    committed_ = true;
  }

 private:
  const Database& database_;
  bool committed_ = false;
};

}  // namespace st5800::detail::sqlite
