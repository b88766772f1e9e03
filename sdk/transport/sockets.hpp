#pragma once

namespace st5800::transport {

/// Like socket(2) and close(2), for sockets that no child process inherits, whether or not it
/// calls exec. A child that held one would keep a node's thread busy, and could read our replies.
int open_private_socket(int family, int type, int protocol);
int close_private_socket(int socket);

/// Registers the fork handlers behind those. Code that closes sockets under a lock that it also
/// takes around fork() must call this first, so that fork() takes the two locks in its order.
void prepare_private_sockets();

}  // namespace st5800::transport
