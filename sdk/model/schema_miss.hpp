#pragma once

#include <st5800/error.hpp>

#include <string>

namespace st5800::detail {

/// A refusal that a newer schema might not give: an unknown field, or one that is not queryable.
/// The client fetches the schema again before it reports one.
class SchemaMiss : public Error {
 public:
  explicit SchemaMiss(const std::string& message) : Error{ErrorCode::invalid_argument, message} {}
};

}  // namespace st5800::detail
