#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace st5800::mock {

/// A request's bytes as UTF-8 that a message can repeat: stray ones are written `\xff`. It ends
/// with the character that reaches `most` bytes.
std::string printable(std::string_view bytes, std::size_t most = std::string::npos);

/// An error reply. what() is the cell's message, in UTF-8.
class Failure : public std::runtime_error {
 public:
  template <typename... Args>
  Failure(int status, fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error{printable(fmt::format(message, std::forward<Args>(args)...))},
        status_{status} {}

  int status() const noexcept { return status_; }

 private:
  int status_;
};

/// All that a client is told of such a fault, since its cause names hosts and users.
inline constexpr std::string_view storage_is_down =
    "the node cannot use its database or its object store; its log says why";

/// What escapes a cell's handlers, so that its web server answers a bare 500 and closes.
class Crash : public std::exception {};

/// The Java classes whose names start most messages.
namespace java {
inline constexpr std::string_view archive = "com.sun.honeycomb.common.ArchiveException";
inline constexpr std::string_view capacity = "com.sun.honeycomb.common.CapacityLimitException";
inline constexpr std::string_view config = "com.sun.honeycomb.emd.config.EMDConfigException";
inline constexpr std::string_view corrupted = "com.sun.honeycomb.common.ObjectCorruptedException";
inline constexpr std::string_view emd = "com.sun.honeycomb.emd.common.EMDException";
inline constexpr std::string_view illegal_argument = "java.lang.IllegalArgumentException";
inline constexpr std::string_view internal = "com.sun.honeycomb.common.InternalException";
inline constexpr std::string_view no_such_object = "com.sun.honeycomb.common.NoSuchObjectException";
inline constexpr std::string_view number_format = "java.lang.NumberFormatException";

/// UTF-8 `text` with `\uXXXX` for each UTF-16 unit outside ASCII, and optionally for controls.
std::string escape(std::string_view text, bool controls = false);
/// UTF-8 `text` as a cell's web server writes a head: in Latin-1, with `?` for what that lacks.
std::string to_latin1(std::string_view text);
}  // namespace java

}  // namespace st5800::mock
