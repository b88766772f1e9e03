#pragma once

#include <st5800/value.hpp>

#include "sdk/support/files/sqlite.hpp"

#include <cstdint>
#include <string_view>

namespace st5800::bulk {

using detail::sqlite::Database;
using detail::sqlite::Statement;

/// For lists that may not fit in memory. It goes with the process, however that ends.
inline Database scratch_database(const char* tables) {
  Database database{""};
  database.execute("PRAGMA journal_mode = OFF; PRAGMA cache_size = -4000; BEGIN");
  database.execute(tables);
  return database;
}

/// An order for rows with an `id` that keeps all cells busy. OIDs sort cell by cell, since their
/// third byte is the cell's number.
inline constexpr std::string_view cells_in_turn =
    "row_number() OVER (PARTITION BY substr(id, 5, 2) ORDER BY id), id";

/// A column of milliseconds since 1970.
inline Timestamp time_in(const Statement& row, int column) {
  return Timestamp{std::chrono::milliseconds{row.integer(column)}};
}

inline std::int64_t to_column(Timestamp time) { return time.time_since_epoch().count(); }

/// The first column of the first row, as a count.
inline std::uint64_t count(const Database& database, std::string_view sql) {
  Statement select = database.prepare(sql);
  return select.step() ? select.integer(0) : 0;
}

}  // namespace st5800::bulk
