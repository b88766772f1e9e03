#pragma once

#include <st5800/files.hpp>

#include "examples/cli/inputs.hpp"

namespace st5800::cli {

/// The flags that say which records are shown as files, and where.
struct TreeFlags {
  FlagSet& command;
  const WhereFlags where{command, "Only the current versions that match; or @FILE"};
  const Flag& view = command.flag("--view", "NAME", "Lay files out by this view, not by file.path");
  const Flag& schemas =
      command.flag("--schema", "FILE", "The schema file that has the view", Occurs::any_number);

  bool given() const {
    return where.text.given() || where.params.given() || view.given() || schemas.given();
  }

  /// `fields` is from fields_flag().
  bulk::FileTree read(const Flag& fields) const {
    if (view.given() && !schemas.given()) {
      refuse(
          "a cell does not tell its views; pass --schema FILE, with the file that declares it, "
          "such as share/st5800/schemas/archive.xml for the built-in ones");
    }
    if (schemas.given() && !view.given()) refuse("--schema is for --view, which is not given");
    bulk::FileTree tree{.fields = read_fields(fields)};
    if (view.given()) tree.view = merge_schema_files(schemas).view(view.text());
    tree.query = where.query();
    return tree;
  }
};

}  // namespace st5800::cli
