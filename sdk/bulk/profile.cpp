#include <st5800/profile.hpp>

#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/files/file.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/text.hpp"
#include "sdk/support/text/unicode.hpp"

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <cstdlib>

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

/// An address with a port or a scheme is never a name, so it works whatever the file holds.
bool can_name_profile(std::string_view text) {
  return !text.empty() && text.find_first_of(":/") == std::string_view::npos;
}

bool is_list(std::string_view key) { return key == "gone_cells" || key == "address_map"; }

std::string scalar_text(std::string_view key, const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
  if (const auto* real = node.as_floating_point()) return fmt::to_string(real->get());
  refuse("{} takes a number, or text in quotes", key);
}

/// The value as set_option() takes it.
std::string setting_text(std::string_view key, const toml::node& node) {
  std::string list;
  const auto add = [&](const std::string& item) { list += (list.empty() ? "" : ",") + item; };
  if (node.is_array() && is_list(key)) {
    for (const toml::node& item : *node.as_array()) add(scalar_text(key, item));
  } else if (node.is_table() && key == "address_map") {
    for (const auto& [from, to] : *node.as_table()) {
      if (from.str().find(':') == std::string_view::npos) {
        refuse("{} in this address_map is no \"HOST:PORT\"; an option goes above this line",
               detail::quote(from.str()));
      }
      add(fmt::format("{}={}", from.str(), scalar_text(key, to)));
    }
  } else {
    return scalar_text(key, node);
  }
  return list;
}

/// A relative path means the same wherever the program runs.
void anchor(fs::path& path, const fs::path& file) {
  if (path.empty()) return;
  const char* const home = std::getenv("HOME");
  const bool is_at_home = path.native().starts_with("~/") && home != nullptr;
  path = is_at_home ? fs::path{home} / path.native().substr(2) : file.parent_path() / path;
}

[[noreturn]] void refuse_at(const fs::path& file, const toml::source_region& place,
                            std::string_view cause) {
  refuse("{}: line {}: {}", file.string(), place.begin.line, cause);
}

Profile read_profile(const fs::path& file, const toml::key& name, const toml::node& section) {
  if (!section.is_table()) {
    refuse_at(file, name.source(),
              fmt::format("{} is in no profile; put a line such as [old] above it",
                          detail::quote(name.str())));
  }
  if (!can_name_profile(name.str())) {
    refuse_at(file, name.source(), "the name of a profile cannot be empty, or hold ':' or '/'");
  }
  Profile profile{
      std::string{detail::trim((*section.as_table())["address"].value_or(std::string_view{}))}};
  if (profile.address.empty()) {
    refuse_at(file, name.source(),
              fmt::format("the profile {} needs a line such as address = \"HOST:8080\"; a name "
                          "with a dot goes in quotes",
                          detail::quote(name.str())));
  }
  for (const auto& [key, value] : *section.as_table()) {
    const auto* const list = value.as_array();
    const auto* const table = value.as_table();
    const bool is_empty =
        (list != nullptr && list->empty()) || (table != nullptr && table->empty());
    if (key == "address" || (is_list(key.str()) && is_empty)) continue;
    try {
      set_option(profile.options, key.str(), setting_text(key.str(), value));
    } catch (const Error& error) {
      refuse_at(file, key.source(), error.what());
    }
  }
  anchor(profile.options.ca_file, file);
  anchor(profile.options.spool_directory, file);
  return profile;
}

toml::table parse_profiles(const fs::path& file) try {
  const std::string bytes = detail::read_all(detail::open_to_read(file), 1);
  return toml::parse(detail::decode_text(bytes, file.string()));
} catch (const toml::parse_error& error) {
  refuse_at(file, error.source(),
            fmt::format("{}; a line is [NAME], KEY = NUMBER or KEY = 'TEXT' with plain quotes",
                        error.description()));
}

}  // namespace

fs::path profiles_file() {
  const fs::path directory = user_directory("XDG_CONFIG_HOME", ".config");
  return directory.empty() ? directory : directory / "profiles.toml";
}

Profile find_profile(std::string_view cell, const fs::path& file) {
  Profile found{std::string{cell}};
  std::error_code ignored;
  if (can_name_profile(cell) && exists(symlink_status(file, ignored))) {
    for (const auto& [name, section] : parse_profiles(file)) {
      Profile profile = read_profile(file, name, section);
      if (name == cell) found = std::move(profile);
    }
  }
  found.options = with_environment(std::move(found.options));
  return found;
}

}  // namespace st5800::bulk
