#pragma once

#include "sdk/support/errors.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace st5800::detail {

/// Throws "cannot VERB PATH: CAUSE", with the cause taken from errno.
[[noreturn]] inline void throw_errno(std::string_view verb, const std::filesystem::path& path,
                                     ErrorCode code = ErrorCode::io) {
  const int cause = errno;
  throw Error{code,
              "cannot " + std::string{verb} + ' ' + path.string() + ": " +
                  std::generic_category().message(cause),
              {.os_error = cause}};
}

/// For programs, never libraries: a hive can take more connections than the usual limit of 1024.
/// Returns the new limit.
inline rlim_t raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return 0;
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

/// An open file. Every failure is an Error that names it.
class File {
 public:
  /// `flags` are those of open(2). `code` is thrown if the file cannot be opened.
  /// A signal ends the wait for a pipe's other end, which is how Ctrl-C stops it.
  File(std::filesystem::path path, int flags, ErrorCode code = ErrorCode::io, mode_t mode = 0666)
      : path_{std::move(path)}, descriptor_{::open(path_.c_str(), flags | O_CLOEXEC, mode)} {
    if (descriptor_ < 0) throw_errno((flags & O_CREAT) != 0 ? "create" : "open", path_, code);
  }
  /// Adopts `descriptor`. `path` only names it in errors.
  File(int descriptor, std::filesystem::path path)
      : path_{std::move(path)}, descriptor_{descriptor} {}
  File(File&& other) noexcept
      : path_{std::move(other.path_)}, descriptor_{std::exchange(other.descriptor_, -1)} {}
  File& operator=(File&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  int descriptor() const noexcept { return descriptor_; }
  const std::filesystem::path& path() const noexcept { return path_; }

  struct stat status() const {
    struct stat result {};
    call("examine", [&] { return ::fstat(descriptor_, &result); });
    return result;
  }

  /// These return how many bytes they read, or 0 at the end.
  std::size_t read(std::span<char> buffer) const {
    return call("read", [&] { return ::read(descriptor_, buffer.data(), buffer.size()); });
  }
  std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const {
    return call("read", [&] {
      return ::pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset));
    });
  }

  /// Writes all of `data`.
  void write(std::string_view data) const {
    while (!data.empty()) {
      data.remove_prefix(
          call("write", [&] { return ::write(descriptor_, data.data(), data.size()); }));
    }
  }

  /// Empties the file, and goes back to its start.
  void clear() const {
    call("truncate", [&] { return ::ftruncate(descriptor_, 0); });
    call("rewind", [&] { return ::lseek(descriptor_, 0, SEEK_SET); });
  }

  /// A pipe, and some file systems, have nothing of the kind, which is no failure.
  void sync() const {
    call("write", [&] {
      const int result = ::fsync(descriptor_);
      return result != 0 && (errno == EINVAL || errno == ENOSYS || errno == ENOTSUP) ? 0 : result;
    });
  }

  /// A network file system may report a full disk or quota only here.
  void close() {
    if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) throw_errno("write", path_);
  }

  /// Ends the writing of a file. Nothing may be called written before this returns.
  void finish() {
    sync();
    close();
  }

 private:
  template <typename SystemCall>
  std::size_t call(std::string_view verb, SystemCall system_call) const {
    while (true) {
      const auto result = system_call();
      if (result >= 0) return static_cast<std::size_t>(result);
      if (errno != EINTR) throw_errno(verb, path_);
    }
  }

  std::filesystem::path path_;
  int descriptor_;
};

/// A file with no name, so it goes with the process however that ends. With no `directory` it is
/// in $TMPDIR, or else in /var/tmp, since /tmp may be memory.
inline File spool_file(std::filesystem::path directory = {}) {
  if (directory.empty()) {
    const char* const chosen = std::getenv("TMPDIR");
    directory = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
  }
  std::string name = directory / "st5800-spool-XXXXXX";
  const int descriptor = ::mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) throw_errno("create a spool file in", directory);
  ::unlink(name.c_str());
  return {descriptor, name};
}

/// Refuses a directory, which can be opened but not read.
inline File readable(File file) {
  if (S_ISDIR(file.status().st_mode)) refuse("{} is a directory, not a file", file.path().string());
  return file;
}

/// Opens a file that the user named. Throws invalid_argument if it cannot be read.
inline File open_to_read(const std::filesystem::path& path, int flags = 0) {
  return readable({path, O_RDONLY | flags, ErrorCode::invalid_argument});
}

/// As File::read, but a signal ends the wait for a pipe. For a caller that has no context to do so.
inline std::size_t read_unless_signalled(const File& file, std::span<char> buffer) {
  const ssize_t count = ::read(file.descriptor(), buffer.data(), buffer.size());
  if (count < 0) throw_errno("read", file.path());
  return static_cast<std::size_t>(count);
}

/// The rest of `file`, by way of `read(file, buffer)`. Refuses more than `most_mebibytes`.
template <typename Read = decltype(&read_unless_signalled)>
std::string read_all(const File& file, std::size_t most_mebibytes,
                     Read read = read_unless_signalled) {
  std::string text;
  std::string buffer(std::size_t{64} << 10, '\0');
  while (const std::size_t count = read(file, buffer)) {
    if (count > (most_mebibytes << 20) - text.size()) {
      refuse("{} is over the limit of {} MiB", file.path().string(), most_mebibytes);
    }
    text.append(buffer, 0, count);
  }
  return text;
}

}  // namespace st5800::detail
