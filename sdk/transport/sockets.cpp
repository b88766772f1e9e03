#include "sdk/transport/sockets.hpp"

#include "sdk/support/threads/fork_guard.hpp"

#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <unordered_set>

namespace st5800::detail::transport {
namespace {

ForkSafeMutex sockets_mutex;

/// Needs the mutex. Never destroyed, since a Client may outlive main().
std::unordered_set<int>* open_sockets = nullptr;

[[maybe_unused]] const int close_in_child = ::pthread_atfork(nullptr, nullptr, [] {
  if (open_sockets == nullptr) return;
  for (const int socket : *open_sockets) ::close(socket);
  open_sockets->clear();
});

}  // namespace

int open_private_socket(int family, int type, int protocol) {
  const std::lock_guard lock{sockets_mutex};
  if (open_sockets == nullptr) open_sockets = new std::unordered_set<int>;
  const int socket = ::socket(family, type | SOCK_CLOEXEC, protocol);
  if (socket >= 0) open_sockets->insert(socket);
  return socket;
}

int close_private_socket(int socket) {
  const std::lock_guard lock{sockets_mutex};
  open_sockets->erase(socket);
  return ::close(socket);
}

std::uint64_t bytes_in_flight(int socket) {
  int bytes = 0;
  return ::ioctl(socket, TIOCOUTQ, &bytes) == 0 ? bytes : 0;
}

}  // namespace st5800::detail::transport
