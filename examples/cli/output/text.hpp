#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace st5800::cli {

/// `text` with nothing that a terminal would obey. Control characters other than those in `keep`,
/// marks that reorder text, and bytes that are not UTF-8 are spelt out: `\n`, `\u001b`, `\xff`.
std::string printable(std::string_view text, std::string_view keep = "");

/// How many columns of a terminal printable text takes.
std::size_t display_width(std::string_view text);

/// How much of the start of `text` does not end in the middle of a UTF-8 character.
std::size_t whole_characters(std::string_view text);

/// Such as `512 B` or `1.5 GiB`.
std::string format_bytes(std::uint64_t bytes);

}  // namespace st5800::cli
