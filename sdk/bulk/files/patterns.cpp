#include "sdk/bulk/files/patterns.hpp"

#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace st5800::bulk {

Patterns::Patterns(const std::vector<std::string>& patterns) {
  for (const std::string& given : patterns) {
    std::string_view text = given;
    const bool only_folders = text.ends_with('/');
    text = text.substr(0, text.find_last_not_of('/') + 1);
    const bool from_top = text.find('/') != std::string_view::npos;
    if (text.starts_with("./")) text.remove_prefix(1);
    if (text.starts_with('/')) text.remove_prefix(1);
    if (text.empty()) refuse("the pattern '{}' names no file or folder to leave out", given);
    patterns_.push_back({normalised(text), from_top, only_folders});
  }
}

bool Patterns::match(std::string_view path, bool is_folder) const {
  if (patterns_.empty()) return false;
  for (std::string rest = normalised(path); !rest.empty(); is_folder = true) {
    const std::size_t name = rest.rfind('/') + 1;
    const auto matches = [&](const Pattern& pattern) {
      const char* const subject = rest.c_str() + (pattern.from_top ? 0 : name);
      return (is_folder || !pattern.only_folders) &&
             ::fnmatch(pattern.text.c_str(), subject, FNM_PATHNAME) == 0;
    };
    if (std::ranges::any_of(patterns_, matches)) return true;
    rest.resize(name == 0 ? 0 : name - 1);
  }
  return false;
}

}  // namespace st5800::bulk
