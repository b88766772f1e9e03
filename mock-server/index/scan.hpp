#pragma once

#include "mock-server/index/index.hpp"

namespace st5800::mock {

/// The statement that gives one page: the OID, and then each selected field.
sqlite::Statement plan_scan(const sqlite::Database& database, const Layout& layout,
                            const Search& search);

}  // namespace st5800::mock
