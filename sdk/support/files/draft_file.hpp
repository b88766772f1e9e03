#pragma once

// The one way in which a local file is written: whole and on disk, or not at all.

#include "sdk/support/files/file.hpp"

#include <filesystem>
#include <functional>
#include <string_view>

namespace st5800::detail {

/// A name in a directory.
struct DirectoryEntry {
  std::filesystem::path path{};
  /// If that directory is open, only the last part of `path` is looked up.
  int directory = AT_FDCWD;

  std::filesystem::path name() const { return directory == AT_FDCWD ? path : path.filename(); }
};

/// A new file that takes its name only when it is whole, so that a reader finds the old file or all
/// of the new. Destroyed before that, it is removed.
class DraftFile {
 public:
  /// A hidden file beside `target`. If `target` exists, only its writer can read it meanwhile.
  /// `code` is thrown if it cannot be made.
  explicit DraftFile(const std::filesystem::path& target, ErrorCode code = ErrorCode::io);
  /// Adopts `file`, which has just been made as `entry`. Its directory must stay open.
  DraftFile(File file, DirectoryEntry entry) : entry_{std::move(entry)}, file_{std::move(file)} {}
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  const File& file() const noexcept { return file_; }

  /// Takes the name `target`, and returns once that would outlast a power cut. A link that had the
  /// name is replaced, not followed. A file that had it passes on its access, as by keep_access().
  /// `last_look` is called once the data is on disk, just before the name is taken.
  void publish(const DirectoryEntry& target, const std::function<void()>& last_look = {});

  /// As publish(), but an existing `target` ends up as `cp` would leave it. So if it has other
  /// names, or an owner that the draft cannot be given, the data is copied into it.
  void publish_as_copy(const std::filesystem::path& target);

  /// Leaves it where it is.
  void keep() { entry_ = {}; }

 private:
  void rename_to(const DirectoryEntry& target, const std::function<void()>& last_look = {});
  void copy_into(const std::filesystem::path& target);

  DirectoryEntry entry_;
  File file_;
};

/// Gives `file` the owner, group, mode, ACL and other attributes of `old`, if that is a regular
/// file. Returns false if it could not give them all. It is then open to no more people than `old`.
bool keep_access(const File& file, const std::filesystem::path& old);

/// Writes `path` through a DraftFile, which has `draft_name` if that is given.
void replace_file(const std::filesystem::path& path, std::string_view data,
                  const std::filesystem::path& draft_name = {});

}  // namespace st5800::detail
