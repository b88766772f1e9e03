#pragma once

// The directory that a bag or a tree of files is written to.

#include "sdk/bulk/files/folder.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/support/files/file_waits.hpp"

#include <filesystem>

namespace st5800::bulk {

/// Makes the directory if need be.
Folder make_folder(const std::filesystem::path& path);

/// The same, and keeps other runs out of it while this lives.
class ClaimedFolder : public Folder {
 public:
  explicit ClaimedFolder(const std::filesystem::path& given);

 private:
  detail::DirectoryLock lock_;
};

/// Finds out which names a file system takes, by trying some in a directory of one's own.
NameRules try_names(const Folder& scratch);

}  // namespace st5800::bulk
