#pragma once

#include "sdk/client/call.hpp"
#include "sdk/wire/pages.hpp"

#include <st5800/client.hpp>

/// The simple requests. Each makes one attempt and throws Failure, so it belongs in Call::retry().
namespace st5800::detail::client {

Timestamp fetch_date(Call& call, std::optional<CellId> cell);
SystemRecord fetch_system_record(Call& call, const ObjectId& id);
/// Fields count as unreadable only if the same bytes come twice.
RawRecord fetch_record(Call& call, const ObjectId& id);
IndexState check_indexed(Call& call, const ObjectId& id);
void delete_record(Call& call, const ObjectId& id);

struct PageWanted {
  CellId cell;
  const wire::Statement& statement;
  std::string_view cookie;  ///< Empty for the first page.
  std::size_t rows;
  std::optional<ObjectId> after{};  ///< Rows that are not above it are left out.
};

/// Replaces `page` with rows in strict OID order. If it throws, `page` is of no use.
void fetch_page(Call& call, const PageWanted& wanted, wire::Page& page);

/// Adds one cell's whole answer to `ids`, retrying each page.
void fetch_system_cache(Call& call, CellId cell, std::string_view command,
                        std::vector<ObjectId>& ids);

}  // namespace st5800::detail::client
