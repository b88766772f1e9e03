#include "sdk/bulk/files/folder.hpp"

#include "sdk/bulk/run/errors.hpp"

#include <dirent.h>

#include <algorithm>
#include <cstdio>
#include <memory>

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

File open_in(const File& directory, const std::string& leaf, int flags) {
  const int descriptor =
      ::openat(directory.descriptor(), leaf.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor >= 0)
    return {descriptor, leaf == "." ? directory.path() : directory.path() / leaf};
  const int cause = errno;
  const fs::path path = directory.path() / leaf;
  if (std::error_code ignored; fs::is_symlink(path, ignored)) {
    throw make_error(ErrorCode::io, "{} is a symbolic link, which is not followed", path.string());
  }
  errno = cause;
  throw_errno((flags & O_CREAT) != 0 ? "create" : "open", path);
}

std::string join(const std::string& directory, const std::string& name) {
  return directory.empty() || name.empty() ? directory + name : directory + '/' + name;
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

bool Folder::has(std::string_view name) const {
  struct stat status {};
  return ::fstatat(descriptor(), std::string{name}.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool Folder::contains(const fs::path& other) const {
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(fs::absolute(other), ignored);
  return std::ranges::mismatch(path(), real).in1 == path().end();
}

File Folder::descend(std::string_view name, bool make) const {
  File directory = open_in(directory_, ".", O_RDONLY | O_DIRECTORY);
  for (const std::string_view part : components(name)) {
    if (part.empty()) continue;
    if (part == "..") refuse("{} leads out of {}", name, path().string());
    const std::string leaf{part};
    if (make && ::mkdirat(directory.descriptor(), leaf.c_str(), 0777) != 0 && errno != EEXIST) {
      throw_errno("create", directory.path() / leaf);
    }
    directory = open_in(directory, leaf, O_RDONLY | O_DIRECTORY);
  }
  return directory;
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
  const Location location = locate(name, false);
  ::unlinkat(location.directory.descriptor(), location.leaf.c_str(), 0);
  return open_in(location.directory, location.leaf, O_WRONLY | O_CREAT | O_EXCL);
}

File Folder::extend(std::string_view name) const {
  const Location location = locate(name, false);
  return open_in(location.directory, location.leaf, O_WRONLY | O_APPEND);
}

void Folder::publish(detail::DraftFile& draft, std::string_view name) const {
  const Location location = locate(name, true);
  draft.publish(path() / name, location.directory.descriptor());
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

void Folder::move(std::string_view name, const Folder& to, std::string_view new_name) const {
  const Location source = locate(name, false);
  const Location target = to.locate(new_name, true);
  // Network file systems have no RENAME_NOREPLACE.
  if (to.has(new_name)) {
    errno = EEXIST;
  } else if (::renameat(source.directory.descriptor(), source.leaf.c_str(),
                        target.directory.descriptor(), target.leaf.c_str()) == 0) {
    return;
  }
  throw_errno("create", to.path() / new_name);
}

void Folder::each_entry(std::string_view name,
                        const std::function<void(const File&, const std::string&)>& visit) const {
  const File directory = descend(name, false);
  const int copy = ::fcntl(directory.descriptor(), F_DUPFD_CLOEXEC, 0);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream{copy < 0 ? nullptr : ::fdopendir(copy),
                                                   ::closedir};
  if (!stream) throw_errno("list", directory.path());
  while (true) {
    errno = 0;
    const dirent* const entry = ::readdir(stream.get());
    if (entry == nullptr) break;
    const std::string leaf = entry->d_name;
    if (leaf != "." && leaf != "..") visit(directory, leaf);
  }
  if (errno != 0) throw_errno("list", directory.path());
}

std::vector<std::string> Folder::list(std::string_view name) const {
  std::vector<std::string> names;
  each_entry(name,
             [&](const File& /*directory*/, const std::string& leaf) { names.push_back(leaf); });
  std::ranges::sort(names);
  return names;
}

void Folder::walk(const std::string& start, const Context& context,
                  const std::function<void(const std::string&, const struct stat&)>& visit,
                  const std::function<void(const Error&)>& fail, const Skip& skip) const {
  for (std::vector<std::string> pending{""}; !pending.empty();) {
    const std::string here = std::move(pending.back());
    pending.pop_back();
    bool visiting = false;  // What `visit` throws is not the directory's fault.
    try {
      each_entry(join(start, here), [&](const File& directory, const std::string& leaf) {
        struct stat status {};
        if (::fstatat(directory.descriptor(), leaf.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
          if (errno == ENOENT) return;
          throw_errno("examine", directory.path() / leaf);
        }
        visiting = true;
        throw_if_ended(context);
        const std::string name = join(here, leaf);
        const bool is_directory = S_ISDIR(status.st_mode);
        if (!skip || !skip(name, is_directory)) {
          is_directory ? pending.push_back(name) : visit(name, status);
        }
        visiting = false;
      });
    } catch (const Error& error) {
      if (visiting || lacks_descriptors(error)) throw;
      fail(error);
    }
  }
}

}  // namespace st5800::bulk
