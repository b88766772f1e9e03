#include "examples/cli/system/files.hpp"

#include "examples/cli/system/interrupt.hpp"

#include <poll.h>

#include <filesystem>

namespace st5800::cli {
namespace {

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
  if (name == "-") return detail::readable({::dup(STDIN_FILENO), "standard input"});
  return detail::open_to_read(name);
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

}  // namespace st5800::cli
