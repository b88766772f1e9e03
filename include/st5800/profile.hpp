#pragma once

/// Cells by name, from the user's file of profiles. Link st5800::bulk, and see
/// docs/configuration.md.

#include <st5800/export.hpp>
#include <st5800/options.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace st5800::bulk {

/// What a Client is made from.
struct Profile {
  std::string address{};
  ClientOptions options{};
};

/// `$XDG_CONFIG_HOME/st5800/profiles.toml`, or the same in `~/.config`. Empty if there is no home.
ST5800_API std::filesystem::path profiles_file();

/// The profile called `cell`, or else `cell` as an address. Either way with_environment() is
/// applied on top. There need be no file. Throws invalid_argument, with the line, for a fault
/// anywhere in it.
ST5800_API Profile find_profile(std::string_view cell,
                                const std::filesystem::path& file = profiles_file());

}  // namespace st5800::bulk
