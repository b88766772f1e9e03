#pragma once

#include "sdk/wire/failures.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace st5800::detail::wire {

/// Reads one reply as it arrives, in bounded memory: the head, the descriptor that may precede any
/// body, and the trailer. The caller removes chunk framing. The take functions throw Malformed.
class Reply {
 public:
  /// Takes a line of the head or trailer, with its line end.
  void take_line(std::string_view line);

  /// Takes some of the body, and returns the part that is a successful reply's own data.
  std::string_view take_body(std::string_view bytes);

  /// Whether to hang up. An error's message goes into the status line unescaped, so a blank line in
  /// it ends the head early, and the rest would never be seen to end.
  bool hopeless() const noexcept;

  /// Whether the head arrived whole, promised an end to the body, and any descriptor followed.
  bool framed() const noexcept { return head_ended_ && has_framing_ && descriptor_left_ == 0; }

  /// The failure in the status line, or else in the trailer. A 200 that is not the cell's is one
  /// too. It points into this object.
  std::optional<Complaint> complaint() const;

  /// 0 until a status line has arrived.
  int status() const noexcept { return status_; }
  /// Every handler of the cell sends `Honeycomb-Version`, and no proxy's own page has it.
  bool from_cell() const noexcept { return from_cell_; }
  const std::string& node() const noexcept { return node_; }
  /// Empty if there was none, or it did not arrive whole.
  std::string_view descriptor() const noexcept;
  /// A node that has run out of threads says this.
  bool closes_connection() const noexcept { return closes_connection_; }

 private:
  bool succeeds() const noexcept { return status_ == 200 && from_cell_; }
  void take_status(std::string_view line);
  void take_header(std::string_view name, std::string_view value);

  int status_ = 0;
  std::string reason_;
  std::string node_;
  std::size_t line_bytes_ = 0;
  bool head_ended_ = false;
  bool has_framing_ = false;
  bool from_cell_ = false;
  bool from_handler_ = false;
  bool closes_connection_ = false;

  std::size_t descriptor_left_ = 0;
  std::string descriptor_;
  std::string error_body_;

  int trailer_status_ = 200;
  std::string trailer_reason_;
};

}  // namespace st5800::detail::wire
