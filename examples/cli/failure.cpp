#include "examples/cli/failure.hpp"

#include "examples/cli/output/console.hpp"

namespace st5800::cli {

Exit report(const Error& error) {
  note(error.what());
  switch (error.code()) {
    case ErrorCode::invalid_argument:
      return Exit::usage;
    case ErrorCode::not_found:
      return Exit::not_found;
    case ErrorCode::unavailable:
    case ErrorCode::outcome_unknown:
      return Exit::unavailable;
    case ErrorCode::integrity:
      return Exit::corrupt;
    case ErrorCode::incomplete:
      return Exit::partial;
    default:
      return Exit::failed;
  }
}

}  // namespace st5800::cli
