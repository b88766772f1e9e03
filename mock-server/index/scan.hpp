#pragma once

#include <span>
#include <string>

#include "mock-server/index/index.hpp"
#include "mock-server/index/layout.hpp"
#include "mock-server/index/sql.hpp"
#include "sdk/query/tree.hpp"

namespace st5800::mock::index {

/// The statement that gives one page: the OID, and then each selected field.
Sql plan_scan(const detail::sqlite::Database& database, const Layout& layout,
              const detail::query::NodePtr& condition, std::span<const std::string> select,
              const SearchOptions& options);

}  // namespace st5800::mock::index
