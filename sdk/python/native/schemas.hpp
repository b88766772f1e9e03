#pragma once

// Schema files as an option. See convert.hpp.

#include "sdk/python/native/convert.hpp"

#include <st5800/mock.hpp>

namespace st5800::python {

/// The factory fields with a list of files on top, or for None the built-in schema.
inline SchemaDesign read_special(std::type_identity<SchemaDesign> /*tag*/, py::handle files,
                                 std::string_view name, Here /*tag*/) {
  if (files.is_none()) return mock::archive_schema();
  SchemaDesign design;
  for (const auto& path : from_python<std::vector<std::filesystem::path>>(files, name)) {
    design = design.with_file(path);
  }
  return design;
}

/// From `(name, files)`.
inline View read_special(std::type_identity<View> /*tag*/, py::handle given, std::string_view name,
                         Here /*tag*/) {
  const auto pair = given.cast<py::tuple>();
  return from_python<SchemaDesign>(pair[1], "schema").view(read_text(pair[0], name));
}

}  // namespace st5800::python
