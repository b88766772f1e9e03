#include "examples/cli/system/interrupt.hpp"

#include <st5800/error.hpp>

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <stop_token>
#include <thread>

namespace st5800::cli {
namespace {

/// Sent to end a blocked system call. By default it is ignored, so catching it changes nothing
/// else.
constexpr int nudge = SIGURG;

std::atomic<int> caught{0};

std::stop_source& stop_source() {
  static std::stop_source source;
  return source;
}

// A thread, because a signal handler may not fire a stop token.
[[noreturn]] void watch(sigset_t signals, pthread_t worker, const std::stop_source& source) {
  int signal = 0;
  ::sigwait(&signals, &signal);
  caught = signal;
  source.request_stop();
  // One nudge could arrive just before the worker blocks.
  while (true) {
    ::pthread_kill(worker, nudge);
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }
}

}  // namespace

void watch_for_interrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited {};
    ::sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaddset(&signals, signal);  // As under nohup.
  }
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  struct sigaction wake {};  // Without SA_RESTART.
  wake.sa_handler = [](int /*signal*/) {};
  ::sigaction(nudge, &wake, nullptr);
  std::thread{watch, signals, ::pthread_self(), stop_source()}.detach();
}

Context interruptible() { return {.stop = stop_source().get_token()}; }

int interrupt_signal() { return caught; }

void throw_if_interrupted() {
  if (caught != 0) throw Error{ErrorCode::cancelled, "interrupted"};
}

void die_by(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  std::_Exit(128 + signal);  // The first process of a container cannot be ended by its own signal.
}

}  // namespace st5800::cli
