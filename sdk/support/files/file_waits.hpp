#pragma once

// Waits for other programs, which a context can end.

#include "sdk/support/files/file.hpp"
#include "sdk/support/threads/interruption.hpp"

#include <poll.h>
#include <sys/file.h>

#include <thread>

namespace st5800::detail {

/// Returns once a pipe or device is ready for `event`, which is POLLIN or POLLOUT.
inline void wait_until_ready(const File& file, short event, const Context& context) {
  pollfd ready{.fd = file.descriptor(), .events = event, .revents = 0};
  do {
    throw_if_ended(context);
  } while (::poll(&ready, 1, 50) <= 0);
}

/// Calls `attempt` until it returns true. It is called at least once.
template <typename Attempt>
void keep_trying(const Context& context, Attempt attempt) {
  while (!attempt()) {
    throw_if_ended(context);
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

/// Keeps other runs out of a directory, where the file system has locks.
class DirectoryLock {
 public:
  explicit DirectoryLock(const std::filesystem::path& path)
      : directory_{path, O_RDONLY | O_DIRECTORY} {}
  /// Waits for its turn.
  DirectoryLock(const std::filesystem::path& path, const Context& context) : DirectoryLock{path} {
    keep_trying(context, [&] { return try_lock(); });
  }
  /// Closing is not enough, since a child that was forked meanwhile shares the lock.
  ~DirectoryLock() {
    if (owner_ == ::getpid()) ::flock(directory_.descriptor(), LOCK_UN);
  }
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;

  bool try_lock() const {
    return ::flock(directory_.descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  }

 private:
  File directory_;
  pid_t owner_ = ::getpid();
};

}  // namespace st5800::detail
