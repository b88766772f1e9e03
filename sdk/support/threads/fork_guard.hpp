#pragma once

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace st5800::detail {

/// Makes fork() in any other thread wait while this exists. A child has only the thread that
/// forked, so a lock that another held at that moment is never released. Hold a guard around every
/// lock that a child may need: ours, those inside libcurl and OpenSSL, and the one behind a local
/// static. Guards nest, and do not wait for each other. Never sleep or call the application under
/// one.
class ForkGuard {
 public:
  ForkGuard() noexcept { enter(); }
  ~ForkGuard() { leave(); }
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;

  static void enter() noexcept {
    if (depth_++ != 0) return;
    while (true) {
      ++holders_;
      if (!forking_) return;
      --holders_;
      const std::lock_guard wait_for_fork{fork_mutex_};
    }
  }

  static void leave() noexcept {
    if (--depth_ == 0) --holders_;
  }

 private:
  /// The forking thread becomes the only holder, so other fork handlers may take guards.
  static void before_fork() {
    fork_mutex_.lock();
    enter();
    forking_ = true;
    while (holders_ != 1) std::this_thread::sleep_for(std::chrono::microseconds{50});
  }

  static void in_parent() {
    forking_ = false;
    leave();
    fork_mutex_.unlock();
  }

  static void in_child() {
    holders_ = 1;  // Another thread may have been just turning back.
    in_parent();
  }

  static inline thread_local int depth_ = 0;
  static inline std::atomic<int> holders_ = 0;
  static inline std::atomic<bool> forking_ = false;
  static inline std::mutex fork_mutex_;
  static inline const int registered_ = ::pthread_atfork(before_fork, in_parent, in_child);
};

/// A mutex that no child finds locked.
class ForkSafeMutex {
 public:
  void lock() {
    ForkGuard::enter();
    mutex_.lock();
  }
  void unlock() {
    mutex_.unlock();
    ForkGuard::leave();
  }

 private:
  std::mutex mutex_;
};

}  // namespace st5800::detail
