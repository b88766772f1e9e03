#pragma once

#include <st5800/view.hpp>

#include "mock-server/hive/hive.hpp"

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace st5800::mock {

/// Below `/webdav`: the name of a view, then those of folders, and perhaps that of a file.
using Path = std::vector<std::string>;

/// A file or a folder.
struct Resource {
  Path path{};                     ///< As a listing spells it.
  std::optional<Record> record{};  ///< Unset for a folder.
  bool file_attributes = false;    ///< As in its View.
};

/// The folders that clients have made, which no record needs to be in. Thread-safe.
class MadeFolders {
 public:
  /// With those above it. False if there is no room for more.
  bool add(Path path);
  bool has(const Path& path) const;
  std::set<std::string> names_in(const Path& folder) const;

 private:
  mutable std::mutex mutex_;
  std::set<Path> paths_;
};

/// A hive's views, for one request. They are worked out from its indexes, so nothing is ever stale.
class Tree {
 public:
  Tree(Hive& hive, const MadeFolders& made) : hive_{hive}, design_{hive.design()}, made_{made} {}

  /// Null for the root, and if there is no such view.
  const View* view_of(const Path& path) const;
  /// It finds whatever list() gives.
  std::optional<Resource> find(const Path& path) const;
  /// In order of name.
  std::vector<Resource> list(const Path& folder) const;

 private:
  std::optional<Resource> find_folder(const View& view, const Path& path) const;
  std::optional<Resource> find_file(const View& view, Path path) const;
  std::set<std::string> subfolders(const View& view, const Path& folder) const;

  Hive& hive_;
  SchemaDesign design_;
  const MadeFolders& made_;
};

/// The values that a new file at `path` stands for. Throws invalid_argument if it fits no record.
Metadata values_at(const View& view, const Path& path);

}  // namespace st5800::mock
