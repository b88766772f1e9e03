#pragma once

#include <st5800/error.hpp>

#include <chrono>
#include <exception>
#include <string>
#include <utility>

namespace st5800::detail::client {

/// How one attempt failed. Only the retry loop turns it into an Error, so an Error that comes out
/// of a source or sink is never taken for the cell's.
struct Failure : std::exception {
  enum class Outlook {
    may_pass,
    suspect,  ///< A reply made no sense. That may be damage on the way, but not again and again.
    final,
  };

  Failure(Outlook how, ErrorCode as, std::string why, ErrorDetail about = {})
      : outlook{how}, code{as}, cause{std::move(why)}, detail{std::move(about)} {}

  static Failure passing(std::string cause) {
    return {Outlook::may_pass, ErrorCode::unavailable, std::move(cause)};
  }
  /// `fault` may quote a value, so it is kept out of the log.
  static Failure suspect(const std::string& fault) {
    Failure failure{Outlook::suspect, ErrorCode::protocol, "the reply is malformed"};
    failure.note = ": " + fault;
    return failure;
  }
  static Failure final(ErrorCode code, std::string cause) {
    return {Outlook::final, code, std::move(cause)};
  }

  const char* what() const noexcept override { return cause.c_str(); }

  Outlook outlook;
  ErrorCode code;     ///< What the call throws if this is its last failure.
  std::string cause;  ///< Safe to log: the cell's own words are in `detail`.
  ErrorDetail detail;
  std::string note;  ///< Ends the error's message.
  /// The whole request may have reached the cell, and nothing says that it was not carried out.
  bool maybe_done = false;
  std::chrono::seconds retry_after{};  ///< How long the reply asked to be left alone.
};

}  // namespace st5800::detail::client
