#include "sdk/wire/reply.hpp"

#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/text.hpp"
#include "sdk/wire/elements.hpp"

#include <algorithm>

namespace st5800::detail::wire {
namespace {

constexpr std::size_t most_line_bytes = std::size_t{256} << 10;
constexpr std::size_t most_descriptor_bytes = std::size_t{1} << 20;
constexpr std::size_t most_error_bytes = std::size_t{64} << 10;

}  // namespace

void Reply::take_line(std::string_view line) {
  line_bytes_ += line.size();
  if (line_bytes_ > most_line_bytes) throw Malformed{"its head does not end"};
  line = trim(line);
  if (status_ == 0) {
    take_status(line);
  } else if (!line.empty()) {
    const std::string_view name = take_until(line, ':');
    take_header(name, trim(line));
  } else if (status_ < 200) {
    status_ = 0;  // An interim reply; the real one follows.
  } else {
    head_ended_ = true;
  }
}

void Reply::take_status(std::string_view line) {
  if (!take_until(line, ' ').starts_with("HTTP/1.")) throw Malformed{"it is not HTTP/1.1"};
  status_ = number<std::uint16_t>(take_until(line, ' '), "status");
  reason_ = line;
}

void Reply::take_header(std::string_view name, std::string_view value) {
  const auto is = [&](std::string_view known) { return equal_ignoring_case(name, known); };
  if (is("trailer-status")) {
    trailer_status_ = number<std::uint16_t>(value, name);
  } else if (is("trailer-reason")) {
    // The node's name and address come first.
    take_until(value, ' ');
    take_until(value, ' ');
    trailer_reason_ = value;
  } else if (head_ended_) {
    return;
  } else if (is("Honeycomb-Version")) {
    from_cell_ = true;
  } else if (is("Honeycomb-Node")) {
    node_ = value.substr(0, 128);
  } else if (is("Transfer-Encoding") || is("Content-Length")) {
    has_framing_ = true;
  } else if (is("Connection")) {
    closes_connection_ = equal_ignoring_case(value, "close");
  } else if (is("error-string-in-body")) {
    from_handler_ = true;
  } else if (is("Expect-Multicell-Config")) {
    descriptor_left_ = number<std::size_t>(value, name);
    if (descriptor_left_ > most_descriptor_bytes) throw Malformed{"its descriptor is too long"};
  }
}

std::string_view Reply::take_body(std::string_view bytes) {
  if (descriptor_left_ != 0) {
    const std::string_view part = take_bytes(bytes, std::min(descriptor_left_, bytes.size()));
    descriptor_ += part;
    descriptor_left_ -= part.size();
  }
  if (succeeds()) return bytes;
  error_body_ += bytes.substr(0, most_error_bytes - error_body_.size());
  return {};
}

bool Reply::hopeless() const noexcept {
  if (!head_ended_ || succeeds()) return false;
  return !from_cell_ || !has_framing_ || error_body_.size() == most_error_bytes;
}

std::optional<Complaint> Reply::complaint() const {
  if (status_ > 200 || (head_ended_ && !from_cell_)) {
    return Complaint{status_, reason_, error_body_, from_cell_ && from_handler_};
  }
  if (trailer_status_ != 200) return Complaint{trailer_status_, trailer_reason_, {}, true};
  return std::nullopt;
}

std::string_view Reply::descriptor() const noexcept {
  return descriptor_left_ == 0 ? std::string_view{descriptor_} : std::string_view{};
}

}  // namespace st5800::detail::wire
