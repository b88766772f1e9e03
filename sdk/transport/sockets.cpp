#include "sdk/transport/sockets.hpp"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <unordered_set>

namespace st5800::transport {
namespace {

struct OpenSockets {
  std::mutex mutex;
  std::unordered_set<int> descriptors;
};

/// Never destroyed, since a Client may outlive main().
OpenSockets& open_sockets() {
  static OpenSockets* const sockets = [] {
    ::pthread_atfork([] { open_sockets().mutex.lock(); }, [] { open_sockets().mutex.unlock(); },
                     [] {
                       for (const int socket : open_sockets().descriptors) ::close(socket);
                       open_sockets().descriptors.clear();
                       open_sockets().mutex.unlock();
                     });
    return new OpenSockets;
  }();
  return *sockets;
}

}  // namespace

void prepare_private_sockets() { open_sockets(); }

int open_private_socket(int family, int type, int protocol) {
  OpenSockets& sockets = open_sockets();
  const std::lock_guard lock{sockets.mutex};
  const int socket = ::socket(family, type | SOCK_CLOEXEC, protocol);
  if (socket >= 0) sockets.descriptors.insert(socket);
  return socket;
}

int close_private_socket(int socket) {
  OpenSockets& sockets = open_sockets();
  const std::lock_guard lock{sockets.mutex};
  sockets.descriptors.erase(socket);
  return ::close(socket);
}

}  // namespace st5800::transport
