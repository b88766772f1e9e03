#include "examples/cli/commands/inputs.hpp"

#include "examples/cli/output/console.hpp"
#include "examples/cli/failure.hpp"
#include "examples/cli/system/files.hpp"

namespace st5800::cli {

std::string read_where(const std::string& argument) {
  if (argument == "@") refuse("give the name of a file after @, or @- for standard input");
  return argument.starts_with('@') ? read_text(argument.substr(1)) : argument;
}

SchemaDesign read_schema_files(const std::vector<std::string>& names) {
  SchemaDesign design;
  for (const std::string& name : names) design = design.with(read_whole(name), name);
  for (const std::string& warning : design.warnings()) note("warning: " + warning);
  return design;
}

}  // namespace st5800::cli
