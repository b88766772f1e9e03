#pragma once

#include <st5800/client.hpp>

#include "sdk/bulk/bagit/bag_names.hpp"
#include "sdk/bulk/files/folder.hpp"

#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace st5800::bulk {

/// An object as a file.
struct PlainFile {
  std::string name;  ///< Within the directory.
  SystemRecord record;
  Timestamp mtime;
};

struct Written {
  bool fetched = false;                ///< False if it was there and right.
  std::vector<std::string> notices{};  ///< What became of the files that were in its way.
};

/// Whether a file with this data may be lost. If not, it is kept under another name.
using MayReplace = std::function<bool(std::int64_t size, const Sha1& digest)>;

/// Writes into a directory that is the user's, and may hold anything. Thread-safe.
class PlainWriter {
 public:
  /// `names` has those of all the files that will be written. Their data is drafted in `staging`,
  /// or else beside them.
  PlainWriter(const Client& archive, const Folder& directory, const Folder* staging,
              BagNames& names, MayReplace may_replace)
      : archive_{archive},
        directory_{directory},
        staging_{staging},
        may_replace_{std::move(may_replace)},
        names_{names} {}

  /// Makes the file right.
  Written write(const PlainFile& file, const RetrieveOptions& options);

 private:
  void clear_way_to(const std::string& name, Written& written);
  std::string move_aside(const std::string& name);

  const Client& archive_;
  const Folder& directory_;
  const Folder* staging_;
  MayReplace may_replace_;
  std::mutex moving_;  // Held while a file is moved aside.
  BagNames& names_;
};

}  // namespace st5800::bulk
