#pragma once

#include <st5800/error.hpp>

#include <fmt/format.h>

#include <utility>

namespace st5800::detail {

template <typename... Args>
Error make_error(ErrorCode code, fmt::format_string<Args...> message, Args&&... args) {
  return Error{code, fmt::format(message, std::forward<Args>(args)...)};
}

/// Throws invalid_argument: the caller's input is wrong.
template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw make_error(ErrorCode::invalid_argument, message, std::forward<Args>(args)...);
}

/// The same, where an option can mend it.
template <typename... Args>
[[noreturn]] void refuse(Remedy remedy, fmt::format_string<Args...> message, Args&&... args) {
  throw Error{ErrorCode::invalid_argument,
              fmt::format(message, std::forward<Args>(args)...),
              {.remedies = {remedy}}};
}

}  // namespace st5800::detail
