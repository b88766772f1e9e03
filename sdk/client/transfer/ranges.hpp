#pragma once

#include "sdk/client/call.hpp"

#include <st5800/record.hpp>

#include <cstdint>
#include <functional>
#include <string_view>

namespace st5800::detail::client {

using TakeData = std::function<void(std::string_view data)>;

/// Gives `take` the bytes of an object from `first` up to `end`: each once, in order, and on this
/// thread. If they are many and one connection is slow, ranges of them are fetched over several,
/// and so from several nodes.
/// False if the cell sent more than it was asked for.
bool fetch_data(Call& call, const SystemRecord& record, std::uint64_t first, std::uint64_t end,
                const TakeData& take);

}  // namespace st5800::detail::client
