#include "mock-server/net/network.hpp"

#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <arpa/inet.h>

namespace st5800::mock {
namespace {

using Octets = std::array<std::uint8_t, 16>;

bool is_ipv6(std::string_view address) { return address.find(':') != std::string_view::npos; }

std::optional<Octets> octets_of(std::string_view address) {
  Octets octets{};
  const std::string text = fmt::format("{}{}", is_ipv6(address) ? "" : "::ffff:", address);
  if (::inet_pton(AF_INET6, text.c_str(), octets.data()) != 1) return std::nullopt;
  return octets;
}

Octets first_bits(Octets octets, int bits) {
  for (int bit = bits; bit < 128; ++bit) {
    octets[bit / 8] &= static_cast<std::uint8_t>(~(0x80 >> bit % 8));
  }
  return octets;
}

}  // namespace

Network::Network(std::string_view text) {
  const std::size_t slash = text.find('/');
  const std::string_view address = text.substr(0, slash);
  const int most = is_ipv6(address) ? 128 : 32;
  const auto octets = octets_of(address);
  const int bits =
      slash == text.npos ? most : detail::parse_number<int>(text.substr(slash + 1)).value_or(-1);
  if (!octets || bits < 0 || bits > most) {
    detail::refuse("cannot allow {}: give one address, or a network such as 192.0.2.0/24",
                   detail::quote(text));
  }
  first_ = *octets;
  bits_ = 128 - most + bits;
  // A slip such as /2 for /24 would otherwise let in a quarter of the world.
  if (first_bits(first_, bits_) != first_) {
    detail::refuse("cannot allow {}: that is not the first address of a network of /{}",
                   detail::quote(text), bits);
  }
}

bool Network::contains(const Endpoint& peer) const {
  const auto octets = octets_of(std::string_view{peer.host}.substr(0, peer.host.find('%')));
  return octets && first_bits(*octets, bits_) == first_;
}

}  // namespace st5800::mock
