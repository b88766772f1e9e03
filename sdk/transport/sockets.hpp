#pragma once

#include <cstdint>

namespace st5800::detail::transport {

/// Like socket(2) and close(2), for sockets that no child process inherits, whether or not it
/// calls exec. A child that held one would keep a node's thread busy, and could read our replies.
int open_private_socket(int family, int type, int protocol);
int close_private_socket(int socket);

/// Bytes that were written to a socket and that its peer has not acknowledged.
std::uint64_t bytes_in_flight(int socket);

}  // namespace st5800::detail::transport
