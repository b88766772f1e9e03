#pragma once

#include <st5800/query.hpp>
#include <st5800/schema.hpp>

#include <set>
#include <string>
#include <vector>

#include "sdk/model/schema_miss.hpp"
#include "sdk/query/planning/split.hpp"
#include "sdk/query/tree.hpp"

namespace st5800::detail::query {

/// Throws invalid_argument unless the text, as a cell would read it, stays inside any brackets that
/// are put round it and uses exactly its own parameters.
NodePtr make_verbatim(std::string where, std::vector<Value> parameters);

/// What the tokens of a verbatim query tell.
struct Survey {
  Load load;
  std::vector<Budget::Item> items;  ///< At the highest reading.
  std::set<CellId> cells;           ///< Of its OID values.
};

/// Throws SchemaMiss for a field that cannot be queried.
Survey survey(const Node& verbatim, const Schema& schema);

}  // namespace st5800::detail::query
