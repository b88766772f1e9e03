#pragma once

// From a C program's query text to the SDK's results.

#include <st5800/client.hpp>

#include <string>
#include <vector>

namespace st5800::detail::capi {

struct Search {
  std::string where{};
  std::vector<Value> parameters{};
  std::vector<std::string> selects{};
  std::size_t page_size = 0;
};

struct Started {
  Results results;
  const Row* first;  ///< Null if there are no rows.
};

/// Fetches the first page. Text that the SDK understands is split if it is over the budget. Other
/// text is left to the cell to judge, but only if it is within the budget. Both keep the cell's
/// join.
Started start(const Client& client, const Schema& schema, const Search& search);

}  // namespace st5800::detail::capi
