#include "examples/cli/system/files.hpp"

#include "examples/cli/failure.hpp"
#include "examples/cli/output/text.hpp"
#include "examples/cli/system/interrupt.hpp"
#include "sdk/support/unicode.hpp"

#include <poll.h>

#include <array>
#include <filesystem>

namespace st5800::cli {
namespace {

constexpr std::size_t max_whole_bytes = std::size_t{16} << 20;

/// After a read or write has failed: returns once it is worth trying again, or throws.
void recover(const detail::File& file, std::string_view verb, short event) {
  if (errno != EINTR && errno != EAGAIN) detail::throw_errno(verb, file.path());
  throw_if_interrupted();
  // Another program may have left a shared pipe or terminal non-blocking.
  pollfd ready{file.descriptor(), event, 0};
  ::poll(&ready, 1, -1);
}

}  // namespace

detail::File open_input(const std::string& name) {
  detail::File file = name == "-" ? detail::File{::dup(STDIN_FILENO), "standard input"}
                                  : detail::File{name, O_RDONLY, ErrorCode::invalid_argument};
  if (S_ISDIR(file.status().st_mode)) refuse("{} is a directory, not a file", file.path().string());
  return file;
}

bool can_block(const std::string& name) {
  std::error_code unknown;
  return name == "-" || std::filesystem::is_other(name, unknown);
}

std::size_t read_some(const detail::File& file, std::span<char> buffer) {
  while (true) {
    throw_if_interrupted();
    const ssize_t count = ::read(file.descriptor(), buffer.data(), buffer.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    recover(file, "read", POLLIN);
  }
}

// It tries once even after an interrupt, so that the OID of a finished store is still printed.
void write_all(const detail::File& file, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = ::write(file.descriptor(), data.data(), data.size());
    if (count < 0) {
      recover(file, "write", POLLOUT);
      continue;
    }
    data.remove_prefix(static_cast<std::size_t>(count));
    if (!data.empty()) throw_if_interrupted();
  }
}

std::string read_whole(const std::string& name) {
  const detail::File file = open_input(name);
  std::string data;
  std::array<char, 65536> buffer{};
  while (const std::size_t count = read_some(file, buffer)) {
    data.append(buffer.data(), count);
    if (data.size() > max_whole_bytes) {
      refuse("{} is over the limit of {} MiB", file.path().string(), max_whole_bytes >> 20);
    }
  }
  return data;
}

std::string read_text(const std::string& name) {
  const std::string text = to_utf8(read_whole(name));
  if (text.find('\0') != std::string::npos) {
    refuse("{} holds NUL bytes, as UTF-16 with no byte order mark does; save it as UTF-8", name);
  }
  if (!detail::is_utf8(text)) refuse("{} is not UTF-8 text; save it as UTF-8", name);

  std::string lines;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.compare(i, 2, "\r\n") != 0) lines += text[i];
  }
  return lines;
}

}  // namespace st5800::cli
