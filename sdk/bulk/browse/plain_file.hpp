#pragma once

#include <st5800/client.hpp>

#include "sdk/bulk/files/folder.hpp"

#include <functional>
#include <string>

namespace st5800::bulk {

/// An object as a file in a directory that is the user's, and may hold anything.
struct PlainFile {
  std::string name;  ///< Within the directory.
  SystemRecord record;
  Timestamp mtime;
};

struct Written {
  bool fetched = false;  ///< False if it was there and right.
  std::string notice{};  ///< What became of a file that had the name, if the user should know.
};

/// Whether a file with this data may be lost. If not, it is kept under another name.
using MayReplace = std::function<bool(std::int64_t size, const Sha1& digest)>;

/// Makes the file right. The data is drafted in `staging`, or else beside the file. Thread-safe.
Written write_plain(const Client& archive, const Folder& directory, const PlainFile& file,
                    const Folder* staging, const MayReplace& may_replace,
                    const RetrieveOptions& options);

}  // namespace st5800::bulk
