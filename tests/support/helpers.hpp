#pragma once

#include <st5800/error.hpp>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>

namespace st5800 {
std::ostream& operator<<(std::ostream& out, ErrorCode code);
}

namespace st5800::detail {}

namespace st5800::test {

using namespace detail;

/// A new directory, which goes with everything in it.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const noexcept { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);
/// Makes the parent directories too.
void write_file(const std::filesystem::path& path, std::string_view data);

/// `size` bytes, byte i being i % 251.
std::string pattern(std::size_t size);

/// Waits for `condition`, and returns false if it does not hold within a minute.
bool eventually(const std::function<bool()>& condition);

/// A file of the repository, by its path from the top.
std::filesystem::path source_file(const std::filesystem::path& path);

/// Runs `call`, and fails the test unless it throws an Error with `code` whose message holds
/// `part`. Returns that error.
Error expect_error(ErrorCode code, std::string_view part, const std::function<void()>& call);

}  // namespace st5800::test

/// expect_error() for a statement, reported at the caller's line.
#define EXPECT_ERROR(code, part, ...)                                      \
  do {                                                                     \
    SCOPED_TRACE(#__VA_ARGS__);                                            \
    ::st5800::test::expect_error(::st5800::ErrorCode::code, part,          \
                                 [&] { static_cast<void>(__VA_ARGS__); }); \
  } while (false)
