#include "sdk/bulk/journal/database.hpp"

namespace st5800::bulk {

Database scratch_database(const char* tables) {
  Database database{""};
  database.execute("PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; BEGIN");
  database.execute(tables);
  return database;
}

std::uint64_t count(const Database& database, std::string_view sql) {
  Statement select = database.prepare(sql);
  return select.step() ? select.integer(0) : 0;
}

}  // namespace st5800::bulk
