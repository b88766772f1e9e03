#pragma once

// The process's one pool of threads. The SDK exports these, so that other libraries share it.

#include <st5800/export.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <stop_token>

namespace st5800::detail::workers {

/// Starts `work` now, on an idle thread or a new one. False if there is none to be had. The pool
/// has no queue, so work can never be stuck behind work that waits for it. `work` must not throw.
///
/// A thread takes no signal that is meant for the process, and ends after 2 s of idleness.
[[nodiscard]] ST5800_API bool try_start(std::function<void()> work);

/// Fires when the process exits, which then starts no more work, and waits up to 1 s for what runs.
/// Static objects that are completed after the first call are destroyed before that.
ST5800_API std::stop_token exit_token();

/// Fires earlier in the exit: before any static object that is complete by now is destroyed. An
/// exit handler cannot be taken back, so after 1024 calls in a process they share the last token.
ST5800_API std::stop_token early_exit_token();

/// Differs in a forked child, which has none of its parent's threads and none of their work.
ST5800_API std::uint64_t generation() noexcept;

/// How many files the process may have open. A request takes three.
ST5800_API std::size_t descriptor_limit() noexcept;
/// How many connections may be idle in the process while a new one is opened.
inline std::size_t most_idle_connections() noexcept { return descriptor_limit() / 16; }

}  // namespace st5800::detail::workers
