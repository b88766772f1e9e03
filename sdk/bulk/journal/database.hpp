#pragma once

#include "sdk/support/sqlite.hpp"

#include <cstdint>
#include <string_view>

namespace st5800::bulk {

using detail::sqlite::Database;
using detail::sqlite::Statement;

/// For lists that may not fit in memory. It goes with the process, however that ends.
Database scratch_database(const char* tables);

/// The first column of the first row, as a count.
std::uint64_t count(const Database& database, std::string_view sql);

}  // namespace st5800::bulk
