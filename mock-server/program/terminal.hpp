#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// Standard error. Any thread may call these.
namespace st5800::mock {

void say(std::string_view line);

/// For a fault that every request can meet. It says one line at most once in 10 s.
void warn(std::string_view line);

/// Shown only on a terminal, until the next line. A `total` of 0 is unknown.
void show_progress(std::string_view stage, std::uint64_t done, std::uint64_t total);
void end_progress();

/// Such as "1 record" or "2 records".
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace st5800::mock
