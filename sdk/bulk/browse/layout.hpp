#pragma once

#include <st5800/files.hpp>

#include "sdk/bulk/files/field_map.hpp"

#include <optional>
#include <string>
#include <vector>

namespace st5800::bulk {

using Names = std::vector<std::string>;

/// A place in a tree, as someone has asked for it.
struct Wanted {
  Names folders{};
  std::optional<std::string> file{};  ///< Unset: all that is below the folders.
  /// Names also match in another Unicode form, and without the escapes that a cell needs.
  bool loosely = false;

  bool is_top() const noexcept { return folders.empty() && !file; }
  bool matches(std::string_view asked, std::string_view name) const;
  /// Whether the record is that file, or shows something below those folders.
  bool covers(const View::Location& location) const;
};

/// Where the records of a FileTree are: by a view, or by their paths.
class Layout {
 public:
  /// Refuses a field map or a view that the schema does not bear out.
  Layout(const FileTree& tree, const Schema& schema);

  const FileFields& file_fields() const noexcept { return file_fields_; }
  /// Empty if the cell has no paths that a query can find.
  const std::string& path_field() const noexcept { return path_field_; }
  bool has_view() const noexcept { return view_.has_value(); }
  /// Whether the cell has a field for such as `file.mtime`, but no query gives it.
  bool hides(std::string_view usual_name) const;
  /// Refuses unless there is a view, or a field for paths.
  void require_names() const;
  /// The name on a disk for one in the tree.
  std::string local_name(std::string_view name) const;

  /// `path` as a folder or as a file. Nothing if it can be none, or `loosely` would add nothing.
  std::optional<Wanted> reading(std::string_view path, bool as_folder, bool loosely) const;
  /// A test that every record there passes. Nothing if there can be none.
  std::optional<Condition> candidates(const Wanted& wanted) const;
  /// Whether a folder at this depth can hold files.
  bool has_files_at(std::size_t depth) const;

  /// `query`, with the columns that locate() needs. Without `files` it finds only folders.
  Query with_columns(const Query& query, const Wanted& wanted, bool files) const;
  /// A file whose name would be empty has its OID for one.
  View::Location locate(const Record& row) const;

 private:
  std::optional<View> view_;
  Schema schema_;
  FileFields file_fields_;
  std::string path_field_;
};

}  // namespace st5800::bulk
