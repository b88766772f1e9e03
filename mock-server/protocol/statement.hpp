#pragma once

#include <st5800/object_id.hpp>
#include <st5800/schema.hpp>

#include "mock-server/index/index.hpp"
#include "mock-server/protocol/failure.hpp"
#include "sdk/wire/documents.hpp"

#include <string_view>

namespace st5800::mock {

namespace wire = detail::wire;

/// The statement's condition as a bound tree. It checks what a cell checks, in the same order, and
/// throws Failure in the cell's words.
query::NodePtr read_condition(const wire::Statement& statement, const Schema& schema, CellId cell);

/// Whether the clause has a `?`. Throws Failure if it cannot be read.
bool has_marks(std::string_view where);

/// HADB's error numbers. Only that of a type mismatch is known; the others stand for any number
/// that a cell does not regard as transient.
enum class Hadb { syntax = 11001, too_large = 11002, evaluation = 11003, type_mismatch = 20005 };

/// The cell's report that its database refused a query.
Failure database_failure(const wire::Statement& statement, Hadb code, std::string_view cause);

}  // namespace st5800::mock
