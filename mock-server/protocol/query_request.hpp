#pragma once

// What the endpoints for queries and for values have in common.

#include "mock-server/protocol/call.hpp"

#include <optional>
#include <string>

namespace st5800::mock {

/// A request has one of these, or neither.
struct QueryRequest {
  std::optional<std::string> cookie{};  ///< In hex.
  std::optional<wire::Statement> statement{};
};

/// From whichever of the present and older forms the request uses, in the cell's order.
QueryRequest read_query_request(Call& call);

/// Unset: every row.
std::optional<std::size_t> page_size(const Request& request);
/// Throws Failure if a request with a cookie has no page size.
void require_page_size(const Call& call);
bool wants_binary(const Request& request);

/// The statement's condition, if that is within the cell's limits once paging has added `extra`
/// bytes of values to it.
query::NodePtr condition_within_limits(Call& call, const wire::Statement& statement,
                                       std::size_t extra);

}  // namespace st5800::mock
