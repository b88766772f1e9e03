#pragma once

#include "sdk/client/paging/batch.hpp"

#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace st5800::detail::client {

/// Where each of a plan's columns stands among the query's.
struct ColumnMap {
  ColumnMap() = default;
  ColumnMap(const query::Plan& plan, const std::vector<std::string>& columns);

  std::vector<std::size_t> direct;
  std::vector<std::size_t> separate;
  std::optional<std::size_t> id;
};

/// Steps through the rows of one piece of a plan, a batch at a time.
class Pager {
 public:
  void load(Batch batch) noexcept;
  /// Gives the memory of an exhausted batch away, to be filled again.
  wire::Page unload() noexcept;

  bool exhausted() const noexcept { return row_ == batch_.page.ids.size(); }

  /// Of the current row.
  const ObjectId& id() const { return batch_.page.ids[row_]; }
  /// Puts the current row's values in their columns. Call it once at most for each row.
  void take(const ColumnMap& column_map, std::span<std::optional<Value>> values);

  void advance() noexcept;

 private:
  void skip_left_out() noexcept;

  Batch batch_;
  std::size_t row_ = 0;
};

}  // namespace st5800::detail::client
