#pragma once

#include <st5800/object_id.hpp>
#include <st5800/schema_design.hpp>

#include "mock-server/index/layout.hpp"
#include "sdk/support/file.hpp"

#include <filesystem>
#include <vector>

namespace st5800::mock {

/// Makes the creation, renaming or removal of a directory's entries durable.
void sync_directory(const std::filesystem::path& path);

/// Where a hive keeps everything: a manifest, and a directory for each cell. It is locked for as
/// long as this lives.
class DataDirectory {
 public:
  /// An empty path gives a temporary directory, which goes with this. Throws invalid_argument if
  /// the directory is in use, holds something else, or has a newer format.
  explicit DataDirectory(const std::filesystem::path& path);
  ~DataDirectory();
  DataDirectory(const DataDirectory&) = delete;
  DataDirectory& operator=(const DataDirectory&) = delete;

  /// The cells that have a directory, in order.
  std::vector<CellId> cells() const;
  std::filesystem::path cell_path(CellId cell) const;

  /// The fields of `design`, and then those that only this directory has had. It keeps them all.
  /// Throws invalid_argument, with nothing changed, if the two conflict.
  std::vector<FieldSpec> merge_fields(const SchemaDesign& design) const;

 private:
  const bool durable_;
  const detail::File lock_;
};

}  // namespace st5800::mock
