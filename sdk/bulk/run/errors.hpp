#pragma once

#include "sdk/support/errors.hpp"
#include "sdk/support/threads/interruption.hpp"

#include <cerrno>
#include <string_view>

namespace st5800::bulk {

using detail::Interruption;
using detail::make_error;
using detail::refuse;
using detail::throw_if_ended;

/// The same error, with `subject` before its message unless that is empty.
inline Error prefixed(std::string_view subject, const Error& error) {
  if (subject.empty()) return error;
  return {error.code(), fmt::format("{}: {}", subject, error.what()), error.detail()};
}

/// The same error, with one more remedy.
inline Error with_remedy(Remedy remedy, const Error& error) {
  ErrorDetail detail = error.detail();
  detail.remedies.insert(remedy);
  return {error.code(), error.what(), detail};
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

}  // namespace st5800::bulk
