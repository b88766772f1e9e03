#include "sdk/support/files/draft_file.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>

#include <map>
#include <optional>
#include <random>
#include <string>

namespace st5800::detail {
namespace {

namespace fs = std::filesystem;

using ExtendedAttributes = std::map<std::string, std::string>;

/// An ACL is one of them. Those that vouch for a file's data are left out. Nothing if some cannot
/// be read.
template <typename Handle, typename List, typename Get>
std::optional<ExtendedAttributes> attributes_of(Handle file, List list, Get get) {
  std::string names(XATTR_LIST_MAX, '\0');
  const ssize_t length = list(file, names.data(), names.size());
  if (length < 0) return errno == ENOTSUP ? std::optional{ExtendedAttributes{}} : std::nullopt;
  ExtendedAttributes attributes;
  for (const char* next = names.data(); next < names.data() + length;) {
    const std::string name = next;
    next += name.size() + 1;
    if (name == "security.capability" || name == "security.ima" || name == "security.evm") continue;
    std::string value(XATTR_SIZE_MAX, '\0');
    const ssize_t size = get(file, name.c_str(), value.data(), value.size());
    if (size < 0) return std::nullopt;
    attributes[name] = value.substr(0, size);
  }
  return attributes;
}

/// The file may have an ACL from its directory that `old` lacks.
bool keep_attributes(int file, const fs::path& old) {
  const auto wanted = attributes_of(old.c_str(), ::llistxattr, ::lgetxattr);
  auto present = attributes_of(file, ::flistxattr, ::fgetxattr);
  if (!wanted || !present) return false;
  for (const auto& [name, value] : *present) {
    if (!wanted->contains(name) && ::fremovexattr(file, name.c_str()) != 0) return false;
  }
  for (const auto& [name, value] : *wanted) {
    if (present->contains(name) && present->at(name) == value) continue;
    if (::fsetxattr(file, name.c_str(), value.data(), value.size(), 0) != 0) return false;
  }
  return true;
}

fs::path hidden_name() {
  std::random_device random;
  return fmt::format(".st5800-{:08x}{:08x}.part", random(), random());
}

File create_draft(const fs::path& name, const fs::path& target, ErrorCode code) {
  const bool replaces = ::access(target.c_str(), F_OK) == 0;
  const mode_t mode = replaces ? 0600 : 0666;
  const int descriptor = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor < 0)
    throw_errno(replaces ? "make a new file in the folder of" : "write", target, code);
  return {descriptor, target};
}

void sync_directory_of(const DirectoryEntry& entry) {
  const fs::path name = entry.name().parent_path() / ".";
  const int descriptor =
      ::openat(entry.directory, name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0 && errno == EACCES) return;  // A drop box can be written, but not opened.
  if (descriptor < 0) throw_errno("write", entry.path);
  File{descriptor, entry.path}.sync();
}

}  // namespace

DraftFile::DraftFile(const fs::path& target, ErrorCode code)
    : entry_{target.parent_path() / hidden_name()},
      file_{create_draft(entry_.path, target, code)} {}

DraftFile::~DraftFile() {
  if (!entry_.path.empty()) ::unlinkat(entry_.directory, entry_.name().c_str(), 0);
}

void DraftFile::publish(const DirectoryEntry& target, const std::function<void()>& last_look) {
  keep_access(file_, target.path);
  rename_to(target, last_look);
}

void DraftFile::publish_as_copy(const fs::path& target) {
  struct stat old {};
  const bool has_links = ::stat(target.c_str(), &old) == 0 && old.st_nlink > 1;
  if (!has_links && keep_access(file_, target)) return rename_to({target});
  copy_into(target);
}

void DraftFile::rename_to(const DirectoryEntry& target, const std::function<void()>& last_look) {
  file_.finish();
  if (last_look) last_look();
  if (::renameat(entry_.directory, entry_.name().c_str(), target.directory,
                 target.name().c_str()) != 0) {
    throw_errno("write", target.path);
  }
  keep();
  sync_directory_of(target);
}

void DraftFile::copy_into(const fs::path& target) {
  ::fchmod(file_.descriptor(), 0600);
  file_.finish();
  const File draft{entry_.path, O_RDONLY};
  File old{target, O_WRONLY};
  const off_t size = draft.status().st_size;
  // So that a full disk shows while the old data is whole, on a file system that can tell.
  if (size > 0 && ::fallocate(old.descriptor(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
      (errno == ENOSPC || errno == EDQUOT)) {
    throw_errno("write", target);
  }
  std::string buffer(std::size_t{1} << 20, '\0');
  std::uint64_t copied = 0;
  while (const std::size_t count = draft.read_at(copied, buffer)) {
    old.write({buffer.data(), count});
    copied += count;
  }
  if (::ftruncate(old.descriptor(), size) != 0) throw_errno("write", target);
  old.finish();
}

bool keep_access(const File& file, const fs::path& old) {
  struct stat wanted {};
  if (::lstat(old.c_str(), &wanted) != 0 || !S_ISREG(wanted.st_mode)) return true;
  // A file system with no owners or modes refuses these calls, yet has the same for every file.
  // So it is the outcome that counts.
  const int descriptor = file.descriptor();
  ::fchmod(descriptor, 0600);
  if (::fchown(descriptor, wanted.st_uid, wanted.st_gid) != 0) {
    [[maybe_unused]] const int ignored =
        ::fchown(descriptor, static_cast<uid_t>(-1), wanted.st_gid);
  }
  if (file.status().st_gid != wanted.st_gid || !keep_attributes(descriptor, old)) {
    ::fchmod(descriptor, 0600);
    return false;
  }
  ::fchmod(descriptor, wanted.st_mode & 0777);
  const struct stat now = file.status();
  return now.st_uid == wanted.st_uid && (now.st_mode & 0777) == (wanted.st_mode & 0777);
}

void replace_file(const fs::path& path, std::string_view data, const fs::path& draft_name) {
  DraftFile draft = draft_name.empty()
                        ? DraftFile{path}
                        : DraftFile{{draft_name, O_WRONLY | O_CREAT | O_TRUNC}, {draft_name}};
  draft.file().write(data);
  draft.publish({path});
}

}  // namespace st5800::detail
