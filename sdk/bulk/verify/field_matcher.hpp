#pragma once

#include "sdk/bulk/bagit/bag_reader.hpp"
#include "sdk/bulk/files/field_map.hpp"

#include <set>
#include <string>
#include <vector>

namespace st5800::bulk {

/// What verify's field map means. It says where the cell keeps the fields that describe a file,
/// and, if st5800 exported the bag, what the cell calls the bag's fields.
class FieldMatcher {
 public:
  /// `bag` may be null. Refuses a map with a name that means nothing.
  FieldMatcher(const Schema& schema, FieldMap map, const BagReader* bag);

  const FileFields& files() const noexcept { return files_; }
  /// Whether the cell need not have the bag's order and withdrawals.
  bool without_items() const noexcept { return without_items_; }

  /// The fields that a cell may have for these of the bag: through the map, or as they are.
  std::vector<Metadata> forms_of(const Metadata& in_bag) const;
  /// By any name that either side has for it.
  Metadata without_mtime(Metadata fields) const;
  /// The names whose values keep the cell's fields from being the nearest of those forms.
  std::set<std::string> differences(const Metadata& in_bag, const Metadata& in_cell) const;

 private:
  FieldMap map_;
  bool without_items_;
  FileFields files_;
  std::set<std::string> mtime_names_;
};

}  // namespace st5800::bulk
