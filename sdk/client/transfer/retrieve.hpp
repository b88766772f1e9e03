#pragma once

#include "sdk/client/call.hpp"
#include "sdk/client/io/streams.hpp"

#include <optional>

namespace st5800::detail::client {

/// Sends the data of `id` to `sink`, and returns the record that it was checked against: `known`,
/// or else the cell's.
SystemRecord retrieve(Call& call, const ObjectId& id, const std::optional<SystemRecord>& known,
                      Writer& sink, const RetrieveOptions& options);

}  // namespace st5800::detail::client
