#pragma once

#include "sdk/client/call.hpp"
#include "sdk/client/io/streams.hpp"

#include <st5800/client.hpp>

namespace st5800::detail::client {

Stored store(Call& call, Reader& source, Metadata metadata, const StoreOptions& options);

/// A new record for the data of `original`.
Stored store_metadata(Call& call, const ObjectId& original, Metadata metadata,
                      const StoreOptions& options);

}  // namespace st5800::detail::client
