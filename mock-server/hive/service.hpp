#pragma once

#include "mock-server/net/socket.hpp"

#include <functional>
#include <optional>
#include <string_view>

namespace st5800::mock {

/// What st5800-cell sets besides the Options, to run as a service. An embedded mock has the
/// defaults.
struct Service {
  using Log = std::function<void(std::string_view line)>;

  /// Where clients reach the first cell. The others follow its port, or have their own if that is
  /// 0.
  std::optional<Endpoint> advertised{};
  /// The process is one node among others, and names itself so.
  bool is_one_node = false;
  bool control = true;  ///< Whether it has the control endpoint.

  // Any thread may call these.
  Log request_log{};  ///< Gets a line of JSON for each request.
  Log warn{};         ///< Gets the causes of faults, which clients are not told.
};

}  // namespace st5800::mock
