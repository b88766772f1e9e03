#pragma once

#include "sdk/support/files/file.hpp"

#include <sqlite3.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <exception>
#include <filesystem>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace st5800::detail::sqlite {

/// SQLite's own access to files (its VFS), with the cause of each failure kept. SQLite itself says
/// only "disk I/O error", and takes a file system with no locks for one that is busy.
class Files {
 public:
  /// For sqlite3_open_v2().
  static const char* name() {
    static Files files;
    return files.vfs_.zName;
  }

  /// SQLite takes no path of over 512 bytes, so a longer one goes by way of its `directory`. That
  /// is opened here, and must stay open.
  static std::filesystem::path shorten(const std::filesystem::path& path,
                                       std::optional<File>& directory) {
    constexpr std::size_t longest_path = 480;
    std::error_code ignored;
    const std::filesystem::path real = std::filesystem::weakly_canonical(path, ignored);
    if (!real.is_absolute() || real.native().size() <= longest_path) return path;
    directory.emplace(real.parent_path(), O_PATH | O_DIRECTORY);
    return fmt::format("{}{}/{}", descriptors, directory->descriptor(), real.filename().string());
  }

  /// Throws what made SQLite give this thread `result`, if that was the failure of a file.
  static void throw_cause_of(int result) {
    const Failure last = std::exchange(last_failure(), {});
    if (last.error && primary(last.result) == primary(result)) std::rethrow_exception(last.error);
  }

  Files(const Files&) = delete;
  Files& operator=(const Files&) = delete;

 private:
  static constexpr std::string_view descriptors = "/proc/self/fd/";

  struct Failure {
    int result = SQLITE_OK;
    std::exception_ptr error{};
  };

  /// It lies behind the system's own state of an open file, which points to `methods`.
  struct Watch {
    sqlite3_io_methods methods;
    const sqlite3_io_methods* own_methods;
    const char* path;  // Null for a temporary file.
  };

  Files() : vfs_{system()} {
    // Each library in a process has its own copy of this class.
    fmt::format_to(name_.data(), "st5800-{}", fmt::ptr(this));
    vfs_.zName = name_.data();
    vfs_.szOsFile += alignof(Watch) + sizeof(Watch);
    vfs_.xFullPathname = resolve;
    vfs_.xOpen = open;
    vfs_.xDelete = remove;
    sqlite3_vfs_register(&vfs_, 0);
  }
  ~Files() { sqlite3_vfs_unregister(&vfs_); }

  static sqlite3_vfs& system() {
    static sqlite3_vfs* const vfs = sqlite3_vfs_find("unix");
    return *vfs;
  }

  static Failure& last_failure() {
    thread_local Failure failure;
    return failure;
  }

  static bool is_shortened(std::string_view path) { return path.starts_with(descriptors); }

  static int primary(int result) { return result & 0xff; }

  /// Keeps what `explain` throws, and returns `result`.
  static int fail(int result, const auto& explain) noexcept {
    last_failure() = {result, nullptr};
    try {
      explain();
    } catch (...) {
      last_failure().error = std::current_exception();
    }
    return result;
  }

  static int fail(int result, const char* verb, const char* path, int cause) noexcept {
    return fail(result, [&] {
      const std::filesystem::path file =
          is_shortened(path) ? std::filesystem::weakly_canonical(path) : path;
      errno = cause;
      if (cause != 0) throw_errno(verb, file);
    });
  }

  static int resolve(sqlite3_vfs* /*vfs*/, const char* path, int size, char* full) {
    if (is_shortened(path)) {
      sqlite3_snprintf(size, full, "%s", path);
      return SQLITE_OK;
    }
    errno = 0;
    const int result = system().xFullPathname(&system(), path, size, full);
    if (primary(result) == SQLITE_OK) return result;
    // SQLite takes a missing file in its stride, and has a limit of its own on lengths.
    return fail(result, "open", path, errno == 0 || errno == ENOENT ? ENAMETOOLONG : errno);
  }

  static int remove(sqlite3_vfs* /*vfs*/, const char* path, int sync) {
    const int result = system().xDelete(&system(), path, sync);
    return result == SQLITE_OK ? result : fail(result, "remove", path, errno);
  }

  static int open(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags,
                  int* granted_flags) {
    int granted = flags;  // Later releases leave it as it is for a temporary file.
    int result = system().xOpen(&system(), path, file, flags, &granted);
    if (result == SQLITE_OK && (flags & ~granted & SQLITE_OPEN_READWRITE) != 0) {
      file->pMethods->xClose(file);
      file->pMethods = nullptr;
      result = SQLITE_CANTOPEN;
    }
    if (result != SQLITE_OK) return fail(result, [&] { try_to_open(path, flags); });
    if (granted_flags != nullptr) *granted_flags = granted;
    watch(file, path);
    return SQLITE_OK;
  }

  /// SQLite loses the cause of a failed open, by trying again for reading alone.
  static void try_to_open(const char* path, int flags) {
    if (path == nullptr) {
      spool_file();
    } else if ((flags & SQLITE_OPEN_READWRITE) == 0) {
      const File file{path, O_RDONLY};
    } else {
      const File file{path, ::access(path, F_OK) == 0 ? O_RDWR : O_RDWR | O_CREAT};
    }
  }

  static void watch(sqlite3_file* file, const char* path) {
    void* place = reinterpret_cast<char*>(file) + system().szOsFile;
    std::size_t room = alignof(Watch) + sizeof(Watch);
    std::align(alignof(Watch), sizeof(Watch), place, room);
    sqlite3_io_methods& methods =
        (new (place) Watch{*file->pMethods, file->pMethods, path})->methods;
    methods.xRead = watched<&sqlite3_io_methods::xRead>;
    methods.xWrite = watched<&sqlite3_io_methods::xWrite>;
    methods.xTruncate = watched<&sqlite3_io_methods::xTruncate>;
    methods.xSync = watched<&sqlite3_io_methods::xSync>;
    methods.xFileSize = watched<&sqlite3_io_methods::xFileSize>;
    methods.xLock = watched<&sqlite3_io_methods::xLock>;
    methods.xUnlock = watched<&sqlite3_io_methods::xUnlock>;
    methods.xCheckReservedLock = watched<&sqlite3_io_methods::xCheckReservedLock>;
    file->pMethods = &methods;
  }

  template <auto method, typename... Arguments>
  static int watched(sqlite3_file* file, Arguments... arguments) {
    const auto& watch = *reinterpret_cast<const Watch*>(file->pMethods);
    errno = 0;
    int result = (watch.own_methods->*method)(file, arguments...);
    const int cause = result == SQLITE_FULL ? ENOSPC : errno;
    if (result == SQLITE_BUSY && cause == ENOLCK) result = SQLITE_IOERR_LOCK;
    if (result == SQLITE_OK || result == SQLITE_BUSY || result == SQLITE_IOERR_SHORT_READ) {
      return result;
    }
    // A file system that has no fsync has done all that it can.
    if (result == SQLITE_IOERR_FSYNC && (cause == EINVAL || cause == ENOTSUP || cause == ENOSYS)) {
      return SQLITE_OK;
    }
    if (watch.path != nullptr) return fail(result, verb_of(result), watch.path, cause);
    return fail(result, [&] {
      const std::filesystem::path directory = temporary_directory(file);
      const std::string verb = std::string{verb_of(result)} + " a temporary file in";
      errno = cause;
      throw_errno(verb, directory);
    });
  }

  static const char* verb_of(int result) {
    switch (result) {
      case SQLITE_FULL:
      case SQLITE_IOERR_WRITE:
      case SQLITE_IOERR_TRUNCATE:
      case SQLITE_IOERR_FSYNC:
        return "write";
      case SQLITE_IOERR_READ:
      case SQLITE_IOERR_CORRUPTFS:
      case SQLITE_IOERR_FSTAT:
        return "read";
      default:
        return "lock";
    }
  }

  static std::filesystem::path temporary_directory(sqlite3_file* file) {
    char* name = nullptr;
    file->pMethods->xFileControl(file, SQLITE_FCNTL_TEMPFILENAME, &name);
    const std::unique_ptr<char, decltype(&sqlite3_free)> owner{name, sqlite3_free};
    return std::filesystem::path{name != nullptr ? name : ""}.parent_path();
  }

  sqlite3_vfs vfs_;
  std::array<char, 32> name_{};
};

}  // namespace st5800::detail::sqlite
