#pragma once

#include <st5800/error.hpp>

#include <fmt/format.h>

#include <string>
#include <utility>

namespace st5800::model {

/// Throws invalid_argument: the caller's input is wrong.
template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error{ErrorCode::invalid_argument, fmt::format(message, std::forward<Args>(args)...)};
}

/// A refusal that a newer schema might not give: an unknown field, or one that is not queryable.
/// The client fetches the schema again before it reports one.
class SchemaMiss : public Error {
 public:
  explicit SchemaMiss(const std::string& message) : Error{ErrorCode::invalid_argument, message} {}
};

}  // namespace st5800::model
