#pragma once

#include "sdk/support/sqlite.hpp"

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

/// The first column of the first row, as a count.
inline std::uint64_t count(const Database& database, std::string_view sql) {
  Statement select = database.prepare(sql);
  return select.step() ? select.integer(0) : 0;
}

}  // namespace st5800::bulk
