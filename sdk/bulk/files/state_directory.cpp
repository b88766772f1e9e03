#include "sdk/bulk/files/state_directory.hpp"

#include <st5800/bulk.hpp>

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/local_path.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <cstdlib>

namespace st5800::bulk {

namespace fs = std::filesystem;

namespace {

std::string default_name(std::string_view command, std::string_view subject) {
  return fmt::format("{}-{}.db", command, fingerprint(subject).substr(0, 16));
}

}  // namespace

fs::path user_directory(const char* variable, std::string_view usual) {
  const char* const chosen = std::getenv(variable);
  if (chosen != nullptr && *chosen == '/') return fs::path{chosen} / "st5800";
  const char* const home = std::getenv("HOME");
  return home != nullptr && *home == '/' ? fs::path{home} / usual / "st5800" : "";
}

fs::path state_directory_if_any() { return user_directory("XDG_STATE_HOME", ".local/state"); }

fs::path state_directory() {
  fs::path directory = state_directory_if_any();
  if (!directory.empty()) return directory;
  refuse("there is no place for journals and reports; set HOME or XDG_STATE_HOME");
}

std::vector<fs::path> state_files(std::string_view command) {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> by_time;
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator{state_directory(), ignored}) {
    const std::string name = file.path().filename();
    // Not a copy that the user has made beside it, which has a longer name.
    if (name.size() == default_name(command, "").size() &&
        name.starts_with(std::string{command} + '-') && name.ends_with(".db")) {
      by_time.emplace(file.last_write_time(ignored), file);
    }
  }
  std::vector<fs::path> files;
  files.reserve(by_time.size());
  for (const auto& entry : by_time) files.push_back(entry.second);
  return files;
}

fs::path journal_path(const fs::path& given, std::string_view command, std::string_view subject) {
  check_local(given, "a journal");
  if (!given.empty()) return given;
  return state_directory() / default_name(command, subject);
}

void make_parents(const fs::path& file) {
  fs::path directory;
  for (const fs::path& name : file.parent_path()) {
    directory /= name;
    if (::mkdir(directory.c_str(), 0700) != 0 && errno != EEXIST) {
      detail::throw_errno("create", directory, ErrorCode::invalid_argument);
    }
  }
}

}  // namespace st5800::bulk
