#pragma once

#include "sdk/client/call.hpp"
#include "sdk/client/io/streams.hpp"
#include "sdk/support/digest.hpp"

#include <st5800/client.hpp>

#include <algorithm>

namespace st5800::detail::client {

/// The same for the same `words`, in any process.
inline StoreId store_id_from(std::string_view words) {
  StoreId id{};
  std::copy_n(Sha256Hasher::of(words).begin(), id.size(), id.begin());
  return id;
}

/// Stores nothing if `instead` gives a record for the SHA-1 of the data.
Stored store(Call& call, Reader& source, Metadata metadata, const StoreOptions& options,
             const std::function<std::optional<Stored>(const Sha1&)>& instead = {});

/// A new record for the data of `original`.
Stored store_metadata(Call& call, const ObjectId& original, Metadata metadata,
                      const StoreOptions& options);

/// Sends the data of `id` to `sink`, and returns the record that it was checked against: `known`,
/// or else the cell's.
SystemRecord retrieve(Call& call, const ObjectId& id, const std::optional<SystemRecord>& known,
                      Writer& sink, const RetrieveOptions& options);

}  // namespace st5800::detail::client
