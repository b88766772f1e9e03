#include <st5800/error.hpp>

#include <utility>

namespace st5800 {

Error::Error(ErrorCode code, const std::string& message, ErrorDetail detail)
    : std::runtime_error{message},
      code_{code},
      detail_{std::make_shared<const ErrorDetail>(std::move(detail))} {}

std::string_view to_string(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
      return "invalid_argument";
    case ErrorCode::not_found:
      return "not_found";
    case ErrorCode::rejected:
      return "rejected";
    case ErrorCode::full:
      return "full";
    case ErrorCode::unavailable:
      return "unavailable";
    case ErrorCode::outcome_unknown:
      return "outcome_unknown";
    case ErrorCode::integrity:
      return "integrity";
    case ErrorCode::incomplete:
      return "incomplete";
    case ErrorCode::protocol:
      return "protocol";
    case ErrorCode::io:
      return "io";
    case ErrorCode::busy:
      return "busy";
    case ErrorCode::cancelled:
      return "cancelled";
    case ErrorCode::deadline_exceeded:
      return "deadline_exceeded";
    case ErrorCode::superseded:
      return "superseded";
  }
  return "unknown";
}

}  // namespace st5800
