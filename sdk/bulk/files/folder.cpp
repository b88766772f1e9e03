#include "sdk/bulk/files/folder.hpp"

#include "sdk/bulk/run/errors.hpp"

#include <algorithm>
#include <cstdio>
#include <optional>

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;
using detail::throw_errno;

File open_root(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error) refuse("cannot open '{}': {}", path.string(), error.message());
  return {real, O_RDONLY | O_DIRECTORY, ErrorCode::invalid_argument};
}

/// A link on the way is followed.
mode_t kind_at(int directory, std::string_view name) {
  struct stat status {};
  const int result = ::fstatat(directory, std::string{name}.c_str(), &status, AT_SYMLINK_NOFOLLOW);
  return result == 0 ? status.st_mode & S_IFMT : 0;
}

/// Opens `leaf` of the open `directory`. `path` is called only to name it in an error, since the
/// paths of all the directories on a long way add up.
int open_entry(const File& directory, const std::string& leaf, int flags, const auto& path) {
  const int descriptor =
      ::openat(directory.descriptor(), leaf.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor >= 0) return descriptor;
  const int cause = errno;
  const fs::path name = path();
  if (kind_at(directory.descriptor(), leaf) == S_IFLNK) {
    throw Error{ErrorCode::io,
                fmt::format("{} is a symbolic link, which is not followed", name.string()),
                {.os_error = ELOOP}};
  }
  errno = cause;
  throw_errno((flags & O_CREAT) != 0 ? "create" : "open", name);
}

File open_in(const File& directory, const std::string& leaf, int flags) {
  const auto path = [&] { return directory.path() / leaf; };
  return {open_entry(directory, leaf, flags, path), path()};
}

}  // namespace

std::vector<std::string_view> components(std::string_view path) {
  std::vector<std::string_view> parts;
  for (std::size_t slash = 0; (slash = path.find('/')) != std::string_view::npos;) {
    parts.push_back(path.substr(0, slash));
    path.remove_prefix(slash + 1);
  }
  parts.push_back(path);
  return parts;
}

Folder::Folder(const fs::path& path) : directory_{open_root(path)} {}

mode_t Folder::kind_of(std::string_view name) const {
  const mode_t kind = kind_at(descriptor(), name);
  const std::size_t slash = name.rfind('/');
  if (kind == 0 || slash == std::string_view::npos) return kind;
  try {
    descend(name.substr(0, slash), false);
  } catch (const Error& error) {
    if (error.detail().os_error == ELOOP) return 0;
    throw;
  }
  return kind;
}

bool Folder::is_vacant(std::string_view name) const {
  try {
    const Location location = locate(name, false);
    return kind_at(location.directory.descriptor(), location.leaf) == 0;
  } catch (const Error& error) {
    const int cause = error.detail().os_error;
    if (cause != ENOENT && cause != ENOTDIR && cause != ELOOP) throw;
    return cause == ENOENT;
  }
}

bool Folder::contains(const fs::path& other) const {
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(fs::absolute(other), ignored);
  return std::ranges::mismatch(path(), real).in1 == path().end();
}

File Folder::descend(std::string_view name, bool make) const {
  std::vector<std::string_view> parts = components(name);
  std::erase(parts, "");
  if (parts.empty()) parts.emplace_back(".");
  std::string way = path().string();
  std::optional<File> directory;
  for (const std::string_view& part : parts) {
    if (part == "..") refuse("{} leads out of {}", name, path().string());
    const File& above = directory ? *directory : directory_;
    const std::string leaf{part};
    if (leaf != ".") way += way.ends_with('/') ? leaf : '/' + leaf;
    if (make && ::mkdirat(above.descriptor(), leaf.c_str(), 0777) == 0) {
      above.sync();
    } else if (make && errno != EEXIST) {
      throw_errno("create", way);
    }
    const int below = open_entry(above, leaf, O_RDONLY | O_DIRECTORY, [&] { return way; });
    directory.emplace(below, &part == &parts.back() ? way : leaf);
  }
  return std::move(directory).value();
}

Folder::Location Folder::locate(std::string_view name, bool make) const {
  const std::size_t leaf = name.rfind('/') + 1;  // 0 if there is no slash.
  return {descend(name.substr(0, leaf), make), std::string{name.substr(leaf)}};
}

File Folder::open(std::string_view name) const {
  const Location location = locate(name, false);
  // Without O_NONBLOCK, a pipe would wait for a writer.
  File file = open_in(location.directory, location.leaf, O_RDONLY | O_NONBLOCK);
  if (!S_ISREG(file.status().st_mode)) {
    throw make_error(ErrorCode::io, "{} is not a regular file", file.path().string());
  }
  return file;
}

File Folder::create(std::string_view name) const {
  const Location location = locate(name, true);
  ::unlinkat(location.directory.descriptor(), location.leaf.c_str(), 0);
  return open_in(location.directory, location.leaf, O_WRONLY | O_CREAT | O_EXCL);
}

File Folder::extend(std::string_view name) const {
  const Location location = locate(name, false);
  return open_in(location.directory, location.leaf, O_WRONLY | O_APPEND);
}

Folder Folder::make_private(std::string_view name) const {
  ::mkdirat(descriptor(), std::string{name}.c_str(), 0700);
  return Folder{make_directory(name)};  // Says why, if that failed.
}

void Folder::publish(detail::DraftFile& draft, std::string_view name,
                     const std::function<void()>& last_look) const {
  const Location location = locate(name, true);
  draft.publish({path() / name, location.directory.descriptor()}, last_look);
}

void Folder::remove(std::string_view name) const {
  const Location location = locate(name, false);
  if (::unlinkat(location.directory.descriptor(), location.leaf.c_str(), 0) != 0 &&
      errno != ENOENT) {
    throw_errno("remove", path() / name);
  }
}

bool Folder::remove_if_empty(std::string_view name) const {
  const Location location = locate(name, false);
  return ::unlinkat(location.directory.descriptor(), location.leaf.c_str(), AT_REMOVEDIR) == 0;
}

void Folder::move(std::string_view name, std::string_view new_name) const {
  const Location source = locate(name, false);
  const Location target = locate(new_name, true);
  if (::renameat(source.directory.descriptor(), source.leaf.c_str(), target.directory.descriptor(),
                 target.leaf.c_str()) != 0) {
    throw_errno("create", path() / new_name);
  }
}

}  // namespace st5800::bulk
