#pragma once

#include <pthread.h>

#include <cerrno>
#include <csignal>

namespace st5800::detail {

/// While this exists, a write by this thread to a closed pipe or socket fails with EPIPE and raises
/// no signal. The process's handler is left alone.
class SigpipeGuard {
 public:
  SigpipeGuard() noexcept {
    ::sigemptyset(&pipe_);
    ::sigaddset(&pipe_, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  ~SigpipeGuard() {
    if (::sigismember(&before_, SIGPIPE) == 1) return;  // The application deals with it.
    const int error = errno;
    const timespec no_wait{};
    ::sigtimedwait(&pipe_, nullptr, &no_wait);
    ::pthread_sigmask(SIG_UNBLOCK, &pipe_, nullptr);
    errno = error;
  }
  SigpipeGuard(const SigpipeGuard&) = delete;
  SigpipeGuard& operator=(const SigpipeGuard&) = delete;

 private:
  sigset_t pipe_{};
  sigset_t before_{};
};

}  // namespace st5800::detail
