#pragma once

#include <st5800/options.hpp>

namespace st5800::cli {

/// From now on, SIGINT, SIGTERM and SIGHUP stop the calls that were given interruptible(), and make
/// the calling thread's blocked system calls fail with EINTR. Call it before any thread starts.
void watch_for_interrupts();

/// For every call to the SDK.
Context interruptible();

/// The signal that asked the tool to stop, or 0.
int interrupt_signal();

/// Throws `cancelled` once there is such a signal.
void throw_if_interrupted();

/// Ends the process as `signal` would have, so that a shell also stops the loop that it was in.
[[noreturn]] void die_by(int signal);

}  // namespace st5800::cli
