#pragma once

#include "sdk/client/call.hpp"
#include "sdk/wire/pages.hpp"

#include <st5800/client.hpp>

/// The simple requests. Each makes one attempt and throws Failure, so it belongs in Call::retry().
namespace st5800::client {

Timestamp fetch_date(Call& call, std::optional<CellId> cell);
SystemRecord fetch_system_record(Call& call, const ObjectId& id);
Record fetch_record(Call& call, const ObjectId& id);
IndexState check_indexed(Call& call, const ObjectId& id);
void delete_record(Call& call, const ObjectId& id);

/// Up to `rows` rows of `statement`, from the start or from `cookie`, in strict OID order.
wire::Page fetch_page(Call& call, CellId cell, const wire::Statement& statement,
                      std::string_view cookie, std::size_t rows);

/// Adds one cell's whole answer to `ids`, retrying each page.
void fetch_system_cache(Call& call, CellId cell, std::string_view command,
                        std::vector<ObjectId>& ids);

}  // namespace st5800::client
