#pragma once

#include <st5800/object_id.hpp>
#include <st5800/schema_design.hpp>

#include "mock-server/index/layout.hpp"

#include <optional>
#include <string>
#include <vector>

namespace st5800::mock {

/// What a hive keeps about itself.
struct Manifest {
  static constexpr std::string_view file_name = "st5800-cell.xml";

  std::vector<FieldSpec> fields{};  ///< All that it has had.
  std::vector<CellId> cells{};      ///< In the order of their ports.
  /// The texts of its schema files, if it keeps them, so that nobody need give them again.
  std::optional<std::vector<std::string>> schema_files{};
  /// Records with old creation times are still to come, so the index vouches for no time.
  bool adopting = false;
  std::string id{};  ///< Ties a bucket to its database. Empty in a directory.

  /// The factory schema with `schema_files`, which must be set.
  SchemaDesign design() const;

  /// Makes the fields those of `design`, and then those that only this has had. Throws
  /// invalid_argument, with nothing changed, if the two conflict. `place` is where this is kept.
  void merge(const SchemaDesign& design, std::string_view place);
};

/// One that keeps no schema files has format 1, which has only the fields.
std::string write_manifest(const Manifest& manifest);
/// Throws invalid_argument if it is damaged or has a newer format.
Manifest read_manifest(std::string_view text, std::string_view place);

}  // namespace st5800::mock
