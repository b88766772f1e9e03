#pragma once

#include <st5800/error.hpp>

#include <fmt/core.h>

#include <utility>

namespace st5800::cli {

/// The tool's exit codes.
enum class Exit {
  done = 0,
  failed = 1,
  usage = 2,  ///< Bad usage or input; nothing was changed.
  not_found = 3,
  unavailable = 4,
  corrupt = 5,
  partial = 6,  ///< Some items failed, or the cell's index was incomplete.
};

/// Says on standard error what went wrong, and returns the exit code for it.
Exit report(const Error& error);

/// Throws the error for bad usage or input.
template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error{ErrorCode::invalid_argument, fmt::format(message, std::forward<Args>(args)...)};
}

}  // namespace st5800::cli
