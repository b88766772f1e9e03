#pragma once

#include <st5800/context.hpp>
#include "sdk/support/errors.hpp"

#include <cerrno>
#include <chrono>
#include <string_view>

namespace st5800::bulk {

using detail::make_error;
using detail::refuse;

/// The same error, with `subject` before its message unless that is empty.
inline Error prefixed(std::string_view subject, const Error& error) {
  if (subject.empty()) return error;
  return {error.code(), fmt::format("{}: {}", subject, error.what()), error.detail()};
}

/// Refuses stored data of a format that is newer than `known`.
inline void check_format(std::string_view what, std::int64_t version, std::int64_t known) {
  if (version <= known) return;
  refuse("{} has format version {}, and this st5800 reads up to {}; use a newer one", what, version,
         known);
}

/// Whether the process or the system had no descriptor to spare, which says nothing of the file.
inline bool lacks_descriptors(const Error& error) {
  return error.detail().os_error == EMFILE || error.detail().os_error == ENFILE;
}

/// Lets a context end local work, as it ends a call to the cell.
inline void throw_if_ended(const Context& context) {
  if (context.stop.stop_requested()) throw Error{ErrorCode::cancelled, "the run was cancelled"};
  if (context.deadline && std::chrono::steady_clock::now() >= *context.deadline) {
    throw Error{ErrorCode::deadline_exceeded, "the run's deadline passed"};
  }
}

}  // namespace st5800::bulk
