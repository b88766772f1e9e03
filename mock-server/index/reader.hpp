#pragma once

#include <st5800/object_id.hpp>
#include <st5800/schema.hpp>

#include <cstddef>
#include <string_view>

#include "mock-server/index/index.hpp"
#include "sdk/query/tree.hpp"

namespace st5800::mock::index {

/// The statement's condition as a bound tree. It checks what a cell checks, in the same order, and
/// throws QueryFailure in the cell's words.
detail::query::NodePtr read_condition(const detail::wire::Statement& statement,
                                      const Schema& schema, CellId cell);

/// HADB's error numbers. Only that of a type mismatch is known; the others stand for any number
/// that a cell does not regard as transient.
enum class Hadb { syntax = 11001, too_large = 11002, evaluation = 11003, type_mismatch = 20005 };

/// The cell's report that its database refused a query.
QueryFailure database_failure(const detail::wire::Statement& statement, Hadb code,
                              std::string_view cause, std::size_t budget = 0);

}  // namespace st5800::mock::index
