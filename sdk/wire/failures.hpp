#pragma once

#include <string>
#include <string_view>

namespace st5800::detail::wire {

/// A failure as the cell reports it.
struct Complaint {
  int status = 0;
  std::string_view reason{};  ///< From the status line or trailer, up to any line break. Latin-1.
  std::string_view body{};    ///< Without the descriptor. It may be cut, or missing.
  bool from_handler =
      false;  ///< The reply is the cell's, with `error-string-in-body` or a trailer.
};

/// What a failure means. The status alone does not tell: the cell answers 400 for a disk fault,
/// 500 for some mistakes, and 404 while it starts.
enum class Meaning {
  not_ready,  ///< Nothing was done, and it may pass.
  passing,    ///< It may pass, but a store may have happened.
  no_such_object,
  full,
  corrupt,      ///< The cell found its own copy damaged.
  refused,      ///< The request is wrong. Nothing was done.
  not_a_cell,   ///< Something answered that does not speak the protocol.
  turned_away,  ///< A proxy or web server refused the request.
};

struct Diagnosis {
  Meaning meaning;
  std::string message;  ///< The cell's words, in UTF-8.
};

/// `bare` is Request::bare_errors.
Diagnosis diagnose(const Complaint& complaint, bool bare = false);

}  // namespace st5800::detail::wire
