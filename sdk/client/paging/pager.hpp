#pragma once

#include "sdk/client/call.hpp"
#include "sdk/client/items/index.hpp"
#include "sdk/policy/page_size.hpp"
#include "sdk/query/plan.hpp"
#include "sdk/wire/pages.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::detail::client {

/// What the pagers of one query on one cell share.
struct Paging {
  CellId cell;
  query::Plan plan;
  policy::PageSize size;
  std::optional<std::int64_t> integrity_time{};  ///< The lowest that any page has given.
  ItemIndex* items = nullptr;                    ///< Set if only current versions are wanted.
};

/// Where each of a plan's columns stands among the query's.
struct ColumnMap {
  std::vector<std::size_t> direct;
  std::vector<std::size_t> separate;
  std::optional<std::size_t> id;
};

/// The rows of one piece of a plan, in OID order, a page at a time.
class Pager {
 public:
  /// The references must outlive the pager. Its rows start behind `after`.
  Pager(Paging& paging, const query::Piece& piece, std::optional<ObjectId> after)
      : paging_{&paging}, piece_{&piece}, cursor_{.after = after} {}

  /// Replaces an exhausted page with up to `most_rows` more rows. False at the end. If it throws,
  /// nothing has changed.
  bool refill(Call& call, std::size_t most_rows);

  bool exhausted() const noexcept { return row_ == rows_.page.ids.size(); }

  /// Of the current row.
  const ObjectId& id() const { return rows_.page.ids[row_]; }
  /// Puts the current row's values in their columns. Call it once at most for each row.
  void take(const ColumnMap& column_map, std::span<std::optional<Value>> values);

  void advance() noexcept;

 private:
  struct Cursor {
    std::optional<ObjectId> after{};
    std::string cookie{};
    bool finished = false;
  };

  struct Rows {
    wire::Page page;
    std::vector<std::vector<std::optional<Value>>> separate;  ///< Column by column.
    std::vector<bool> left_out;                               ///< Empty if none is.
  };

  void fetch(Call& call, Cursor& cursor, const query::Narrowing& range,
             const std::vector<std::string>& select, std::size_t most_rows, wire::Page& page) const;
  std::vector<std::optional<Value>> fetch_column(Call& call, std::span<const ObjectId> ids,
                                                 const std::string& name) const;
  void fetch_separate(Call& call, Rows& rows) const;
  std::optional<Value> value_at(const Rows& rows, std::size_t row, std::string_view name) const;
  void leave_out_superseded(Rows& rows) const;
  void skip_left_out() noexcept;

  Paging* paging_;
  const query::Piece* piece_;
  Cursor cursor_;
  Rows rows_;
  std::size_t row_ = 0;
};

}  // namespace st5800::detail::client
