// The indexes that views and fields ask for.

#include "sdk/schema/draft.hpp"
#include "sdk/support/text/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace st5800::detail {
namespace {

constexpr std::size_t max_index_columns = 15;

/// Why a cell stops `index` before `member`, or nothing if it goes on.
std::string reason_to_stop(const SchemaDraft& draft, const Index& index,
                           const SchemaDraft::Member& member) {
  if (draft.tables[*member.table].name != index.table) return "it is in another table";
  if (index.columns.size() == max_index_columns) {
    return fmt::format("an index has {} columns at most", max_index_columns);
  }
  if (index.wanted_bytes >= Index::max_key_bytes) {
    return fmt::format("the key would take {} bytes and must stay below {}", index.wanted_bytes,
                       Index::max_key_bytes);
  }
  return "";
}

/// Nothing if there is no column to index.
std::optional<Index> plan_index(const SchemaDraft& draft, const std::string& name,
                                const std::string& location,
                                const std::vector<std::string>& columns,
                                std::vector<std::string>& warnings) {
  Index index{.name = name, .wanted_bytes = oid_key_bytes};
  std::string reason;
  std::set<std::string_view> seen{fields::object_id};
  for (const std::string& column : columns) {
    const SchemaDraft::Member& member = draft.at(column);
    if (!member.field.queryable || !seen.insert(column).second) continue;
    if (index.table.empty()) index.table = draft.tables[member.table.value()].name;
    index.wanted_bytes += member.field.max_bytes();
    if (reason.empty()) reason = reason_to_stop(draft, index, member);
    (reason.empty() ? index.columns : index.omitted).push_back(column);
    if (reason.empty()) index.key_bytes = index.wanted_bytes;
  }
  if (index.table.empty()) return std::nullopt;

  const auto has_own_index = [&](const std::string& column) { return draft.at(column).indexed; };
  if (index.columns.empty()) {
    warnings.push_back(
        fmt::format("{}: a cell builds no index for {}: {}", location, quote(name), reason));
  } else if (!std::ranges::all_of(index.omitted, has_own_index)) {
    warnings.push_back(fmt::format("{}: the index of {} stops before {}: {}", location, quote(name),
                                   quote(index.omitted.front()), reason));
  }
  return index;
}

}  // namespace

std::vector<Index> plan_indexes(const SchemaDraft& draft, std::span<const View> views,
                                std::vector<std::string>& warnings) {
  std::vector<Index> indexes;
  const auto add = [&](const auto& name, const auto& location,
                       const std::vector<std::string>& columns) {
    auto index = plan_index(draft, name, location, columns, warnings);
    if (index) indexes.push_back(*std::move(index));
  };
  for (const auto& [field, location, table, indexed] : draft.members) {
    if (!indexed) continue;
    if (field.queryable) {
      add(field.name, location, {field.name});
    } else {
      warnings.push_back(fmt::format("{}: a cell builds no index for {}: it is not queryable",
                                     location, quote(field.name)));
    }
  }
  for (const View& view : views) {
    add(view.name, draft.views[draft.view_positions.at(view.name)].location, view.fields());
  }
  return indexes;
}

}  // namespace st5800::detail
