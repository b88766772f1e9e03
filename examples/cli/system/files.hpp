#pragma once

#include "sdk/support/files/file.hpp"

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace st5800::cli {

/// The file that the user named, or standard input for `-`.
detail::File open_input(const std::string& name);

/// True for `-`, a pipe, a terminal or another device: whatever can keep the tool waiting.
bool can_block(const std::string& name);

/// Like File's own, but an interrupt ends the wait with `cancelled`.
std::size_t read_some(const detail::File& file, std::span<char> buffer);
void write_all(const detail::File& file, std::string_view data);

}  // namespace st5800::cli
