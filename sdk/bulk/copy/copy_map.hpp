#pragma once

#include <st5800/bulk.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace st5800::bulk {

/// What a field map means for a copy.
struct CopyMap {
  /// Refuses unless `target` can hold the fields of `source`: see check_schemas(). The source's
  /// paths are in `usual_path`, if it has that field.
  CopyMap(FieldMap given, const std::vector<Field>& source, std::string_view whose,
          const Schema& target, const std::string& usual_path = "file.path");

  FieldMap fields;             ///< Without what only says how to copy.
  bool without_items = false;  ///< Links, order and withdrawals may be lost.
  bool keeps_links = false;

  // Empty where there is none.
  std::string source_path;
  std::string target_path;
  /// Nothing rules out that some records have their paths in another field.
  bool may_have_other_paths = false;
};

}  // namespace st5800::bulk
