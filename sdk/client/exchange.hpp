#pragma once

#include "sdk/client/failure.hpp"
#include "sdk/client/session.hpp"
#include "sdk/wire/requests.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

namespace st5800::detail::client {

/// One request, and what to do with its reply.
struct Exchange {
  const wire::Request& request;
  std::optional<CellId> cell{};  ///< Unset: the address that the application gave.

  /// For a request that the cell may take long over. Unset: the stall timeout.
  std::optional<std::chrono::milliseconds> reply_timeout{};
  /// A repeat would store twice, so avoid connections that the cell may be just closing.
  bool stores = false;
  /// Have the descriptor sent even if the one held is current.
  bool wants_descriptor = false;

  /// Bytes that follow the request's body, and what supplies them in order.
  std::uint64_t upload_size = 0;
  std::function<std::size_t(std::span<char> buffer)> upload{};

  /// Gets the reply's data as it arrives. Unset, the data is collected.
  std::function<void(std::string_view data)> download{};
  /// A reply with more data, collected or not, is malformed.
  std::uint64_t most_bytes = std::uint64_t{16} << 20;
  /// Follows a whole, successful reply, and gets what was collected. It may throw wire::Malformed.
  std::function<void(std::string_view data)> decode{};
};

/// What earlier attempts mean for the next.
struct RetryState {
  bool new_connection = false;  ///< The switch picks the node by connection.
  int patience = 1;             ///< Multiplies Exchange::reply_timeout.
};

/// Makes one attempt: route, governor, transport, decode. Throws Failure, or whatever `upload` or
/// `download` throws.
void perform(Session& session, const Exchange& exchange, const Context& context,
             RetryState& retry_state);

/// Throws a Failure if `context` has ended.
void check(const Context& context);

}  // namespace st5800::detail::client
