#pragma once

// Arguments that several commands take.

#include <st5800/schema_design.hpp>

#include <string>
#include <vector>

namespace st5800::cli {

/// `WHERE` itself, or the text of the file for `@FILE`.
std::string read_where(const std::string& argument);

/// The factory schema with each file merged on top. Warnings go to standard error.
SchemaDesign read_schema_files(const std::vector<std::string>& names);

}  // namespace st5800::cli
