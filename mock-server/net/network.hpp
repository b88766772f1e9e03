#pragma once

#include "mock-server/net/socket.hpp"

#include <array>
#include <cstdint>
#include <string_view>

namespace st5800::mock {

/// A block of IPv4 or IPv6 addresses.
class Network {
 public:
  /// Reads `192.0.2.0/24`, `2001:db8::/32` or one address. Throws invalid_argument.
  explicit Network(std::string_view text);

  bool contains(const Endpoint& peer) const;

 private:
  std::array<std::uint8_t, 16> first_{};  // IPv4 is mapped into IPv6.
  int bits_ = 0;
};

}  // namespace st5800::mock
