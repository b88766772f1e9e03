#include "tests/support/helpers.hpp"

#include "sdk/support/files/file.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <limits>
#include <ostream>
#include <thread>

namespace st5800 {
std::ostream& operator<<(std::ostream& out, ErrorCode code) { return out << to_string(code); }
}  // namespace st5800

namespace st5800::test {

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "st5800-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw_errno("create", name);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::filesystem::path& path) {
  return detail::read_all(detail::open_to_read(path), 4096);
}

void write_file(const std::filesystem::path& path, std::string_view data) {
  std::filesystem::create_directories(path.parent_path());
  detail::File{path, O_WRONLY | O_CREAT | O_TRUNC}.write(data);
}

std::string pattern(std::size_t size) {
  std::string period(251, '\0');
  for (std::size_t i = 0; i < period.size(); ++i) period[i] = static_cast<char>(i);
  std::string data;
  data.reserve(size);
  while (data.size() < size) data.append(period, 0, size - data.size());
  return data;
}

std::filesystem::path source_file(const std::filesystem::path& path) {
  return ST5800_SOURCE_DIR / path;
}

bool eventually(const std::function<bool()>& condition) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  return true;
}

Error expect_error(ErrorCode code, std::string_view part, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    EXPECT_NE(std::string_view{error.what()}.find(part), std::string_view::npos)
        << "'" << part << "' is not in: " << error.what();
    return error;
  }
  ADD_FAILURE() << "nothing was thrown; expected " << code << " with '" << part << "'";
  return {code, "nothing was thrown"};
}

}  // namespace st5800::test
