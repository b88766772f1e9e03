#pragma once

#include <st5800/object_id.hpp>
#include <st5800/schema_design.hpp>

#include "mock-server/index/layout.hpp"

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace st5800::mock {

struct SchemaFile {
  std::string name;  ///< For messages.
  std::string text;
};

/// What a hive keeps about itself.
struct Manifest {
  static constexpr std::string_view file_name = "st5800-cell.xml";

  std::vector<FieldSpec> fields{};  ///< All that it has had.
  std::vector<CellId> cells{};      ///< In the order of their ports.
  /// The texts of its schema files, if it keeps them, so that nobody need give them again.
  std::optional<std::vector<std::string>> schema_files{};
  /// The sources of adopts that have not ended. Records with old creation times are still to come
  /// from those, so the index vouches for no time.
  std::set<std::string> adopting{};
  std::string id{};  ///< Ties a bucket to its database. Empty in a directory.

  /// Of `fields`.
  Schema schema() const;
  /// The factory schema with `schema_files`, which must be set.
  SchemaDesign design() const;

  /// Merges the files that it does not have yet, as a cell does: leaving something out removes
  /// nothing. `schema_files` must be set. Returns their warnings, and throws as merge() does.
  std::vector<std::string> add_schema_files(const std::vector<SchemaFile>& files,
                                            std::string_view place);

  /// Makes the fields those of `design`, and then those that only this has had. Throws
  /// invalid_argument, with nothing changed, if the two conflict. `place` is where this is kept.
  void merge(const SchemaDesign& design, std::string_view place);
};

/// One that keeps no schema files has format 1, which has only the fields.
std::string write_manifest(const Manifest& manifest);
/// Throws invalid_argument if it is damaged or has a newer format.
Manifest read_manifest(std::string_view text, std::string_view place);

}  // namespace st5800::mock
