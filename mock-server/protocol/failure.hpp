#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace st5800::mock {

/// An error reply. what() is the cell's message, in UTF-8.
class Failure : public std::runtime_error {
 public:
  template <typename... Args>
  Failure(int status, fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error{fmt::format(message, std::forward<Args>(args)...)}, status_{status} {}

  int status() const noexcept { return status_; }

 private:
  int status_;
};

/// What escapes a cell's handlers, so that its web server answers a bare 500 and closes.
class Crash : public std::exception {};

/// The Java classes whose names start most messages.
namespace java {
inline constexpr std::string_view archive = "com.sun.honeycomb.common.ArchiveException";
inline constexpr std::string_view capacity = "com.sun.honeycomb.common.CapacityLimitException";
inline constexpr std::string_view config = "com.sun.honeycomb.emd.config.EMDConfigException";
inline constexpr std::string_view emd = "com.sun.honeycomb.emd.common.EMDException";
inline constexpr std::string_view illegal_argument = "java.lang.IllegalArgumentException";
inline constexpr std::string_view internal = "com.sun.honeycomb.common.InternalException";
inline constexpr std::string_view no_such_object = "com.sun.honeycomb.common.NoSuchObjectException";
inline constexpr std::string_view number_format = "java.lang.NumberFormatException";

/// `text` with `\uXXXX` for each UTF-16 unit outside ASCII, and optionally for control characters.
std::string escape(std::string_view text, bool controls = false);
/// `text` in Latin-1, with `?` for what that lacks.
std::string to_latin1(std::string_view text);
/// Bytes read as Latin-1, in UTF-8.
std::string from_latin1(std::string_view bytes);
}  // namespace java

}  // namespace st5800::mock
