#pragma once

#include "sdk/support/files/file.hpp"

#include <functional>
#include <string>
#include <string_view>

namespace st5800::bulk {

inline constexpr std::size_t longest_line = std::size_t{32} << 20;

using TakeLine = std::function<void(std::string_view)>;

/// Gives `take` each line that is not blank, in UTF-8 and without its LF, CR or CRLF. A byte order
/// mark overrules `encoding`. When `take` refuses a line, the error gets the file and line number.
void for_each_line(const detail::File& file, const std::string& encoding, const TakeLine& take);

/// Whether `file` begins with a byte order mark that `encoding` does not need.
bool has_needless_mark(const detail::File& file, const std::string& encoding);

}  // namespace st5800::bulk
