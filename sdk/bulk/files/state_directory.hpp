#pragma once

// Where journals and reports go.

#include <filesystem>
#include <string_view>
#include <vector>

namespace st5800::bulk {

/// This project's directory in the one that an XDG `variable` names, or else in `usual` below the
/// user's home. Empty if there is neither.
std::filesystem::path user_directory(const char* variable, std::string_view usual);

/// Empty where state_directory() would refuse.
std::filesystem::path state_directory_if_any();
/// The default journals or catalogues of `command`, those last written first.
std::vector<std::filesystem::path> state_files(std::string_view command);

/// `given`, or if that is empty the journal in state_directory() for `command` on `subject`.
std::filesystem::path journal_path(const std::filesystem::path& given, std::string_view command,
                                   std::string_view subject);

/// Makes the missing directories above `file`, for their owner alone.
void make_parents(const std::filesystem::path& file);

}  // namespace st5800::bulk
