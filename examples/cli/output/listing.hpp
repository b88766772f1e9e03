#pragma once

#include <st5800/value.hpp>

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace st5800::cli {

/// What one row has in one column: nothing, a yes or no, or a value.
using Entry = std::variant<std::monostate, bool, Value>;
using Entries = std::vector<Entry>;

inline Entry entry(const std::optional<Value>& value) { return value ? Entry{*value} : Entry{}; }

/// Named columns, with rows that have an entry for each.
struct Listing {
  std::vector<std::string> columns{};
  std::vector<Entries> rows{};
};

}  // namespace st5800::cli
