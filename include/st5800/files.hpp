#pragma once

/// A hive seen as a tree of files, which are the current versions of its items. Link st5800::bulk,
/// and see docs/files.md.
///
/// These calls work from queries, so they cover the whole hive, however large a folder is. If rows
/// may be missing, they throw `incomplete` before they give or write anything.

#include <st5800/bulk.hpp>
#include <st5800/export.hpp>
#include <st5800/view.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace st5800::bulk {

/// Which records are in the tree, and where.
struct FileTree {
  std::optional<View> view{};    ///< Unset: each is at its `file.path`.
  std::optional<Query> query{};  ///< Only those that match.
  FieldMap fields{};             ///< The cell's names for the `file.*` fields.
};

/// A file or a folder.
struct TreeEntry {
  std::string path{};                    ///< From the top of the tree. A folder's ends in `/`.
  std::string name{};                    ///< The end of that, from the folder that was listed.
  std::string local_name{};              ///< A file's `name` without the escapes that a cell needs.
  std::optional<SystemRecord> record{};  ///< Unset for a folder.
  Timestamp mtime{};    ///< Its `file.mtime`, or else when its data was first stored.
  bool shared = false;  ///< Another item has the same path, and an entry of its own.
};

struct ListOptions {
  FileTree tree{};
  bool recursive = false;
  Context context{};
};

struct Listed {
  Coverage coverage{};
  /// Current records that have no path, and so are not in the tree. They are counted at its top,
  /// or with a view by a recursive listing.
  std::uint64_t without_path = 0;
};

/// Gives `visit` what is in the folder `path`, or else the file that has that path, in order of
/// name and in flat memory. The top of the tree is "". Throws not_found if there is neither.
ST5800_API Listed list_files(const Client& archive, std::string_view path,
                             const std::function<void(const TreeEntry&)>& visit,
                             const ListOptions& options = {});

/// The one file that has this path. Throws not_found, or invalid_argument for a folder or if
/// several items have the path, which it then names.
ST5800_API TreeEntry find_file(const Client& archive, std::string_view path,
                               const FileTree& tree = {}, const Context& context = {});

struct GetOptions {
  FileTree tree{};
  std::string path{};  ///< Only this file, or what is in this folder.
  RunOptions run{};
};

/// Writes files below `directory`, with their times. At the top of a tree with no view, a record
/// that has no path is written too, under its `file.name` or its OID.
///
/// A file that is there and right is left as it is. One with other data is replaced if the hive
/// can return that data, and is otherwise kept under another name, with a notice. Nothing is
/// deleted.
[[nodiscard]] ST5800_API Summary get_files(const Client& archive,
                                           const std::filesystem::path& directory,
                                           const GetOptions& options = {});

struct GetFileOptions {
  std::string name{};  ///< Instead of its own. Only its last part counts.
  FieldMap fields{};
  Progress progress{};
  std::function<void(const std::string&)> on_notice{};
  Context context{};
};

/// The same for any one record, under its `file.name`, or else the last part of its `file.path`, or
/// else its OID. Returns the file's path. Throws invalid_argument if a file has that name, and data
/// that the hive cannot return as a version of this item or its path.
ST5800_API std::filesystem::path get_file(const Client& archive, const ObjectId& id,
                                          const std::filesystem::path& directory,
                                          const GetFileOptions& options = {});

}  // namespace st5800::bulk
