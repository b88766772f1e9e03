#include "sdk/client/paging/pager.hpp"

#include <algorithm>

namespace st5800::detail::client {

ColumnMap::ColumnMap(const query::Plan& plan, const std::vector<std::string>& columns) {
  const auto index_of = [&](std::string_view name) -> std::size_t {
    return std::ranges::find(columns, name) - columns.begin();
  };
  for (const std::string& name : plan.direct) direct.push_back(index_of(name));
  for (const std::string& name : plan.separate) separate.push_back(index_of(name));
  if (const std::size_t index = index_of(fields::object_id); index < columns.size()) id = index;
}

void Pager::load(Batch batch) noexcept {
  batch_ = std::move(batch);
  row_ = 0;
  skip_left_out();
}

wire::Page Pager::unload() noexcept {
  row_ = 0;
  return std::exchange(batch_, {}).page;
}

void Pager::take(const ColumnMap& column_map, std::span<std::optional<Value>> values) {
  batch_.page.values.copy_to(row_ * column_map.direct.size(), column_map.direct, values);
  for (std::size_t column = 0; column < column_map.separate.size(); ++column) {
    values[column_map.separate[column]] = std::move(batch_.separate[column][row_]);
  }
  if (column_map.id) values[*column_map.id] = id();
}

void Pager::advance() noexcept {
  ++row_;
  skip_left_out();
}

void Pager::skip_left_out() noexcept {
  while (row_ < batch_.left_out.size() && batch_.left_out[row_]) ++row_;
}

}  // namespace st5800::detail::client
