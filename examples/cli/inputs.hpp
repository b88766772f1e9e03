#pragma once

// Flags and operands that several commands take.

#include <st5800/bulk.hpp>
#include <st5800/query.hpp>
#include <st5800/schema_design.hpp>

#include "examples/cli/command.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace st5800::cli {

/// An OID, with whatever blanks and invisible characters came along with it.
ObjectId read_id(std::string_view text);
/// Each once, in the order given. One bad OID refuses them all, before anything is changed.
std::vector<ObjectId> read_ids(const Flag& oids);

/// `argument` itself, or the text of the file for `@FILE`, which then ends with a line break.
std::string read_argument(const std::string& argument);

/// Gives the schema that says what type each value has. It is called only if that is needed.
using SchemaSource = std::function<Schema()>;
/// The schema of the cell that the user gave.
Schema cell_schema();

const Flag& param_flag(FlagSet& command);
/// An error in a file names the file.
Query read_query(const Flag& where, const Flag& params, const SchemaSource& schema = cell_schema);

/// `--where`, and `-p` for it.
struct WhereFlags {
  FlagSet& command;
  const char* help = "Only the objects that match; or @FILE";
  const Flag& text = command.flag("--where", "WHERE", help);
  const Flag& params = param_flag(command);

  /// Nothing if `--where` is absent.
  std::optional<Query> query() const;

  /// For a run that records a plain clause as it was typed: the first has it if there is no `-p`,
  /// and the second if there is.
  std::string text_alone() const;
  std::optional<Query> bound_query() const { return params.given() ? query() : std::nullopt; }
};

const Flag& fields_flag(FlagSet& command);
bulk::FieldMap read_fields(const Flag& fields);

const Flag& accept_partial_flag(FlagSet& command);

const Flag& metadata_flag(FlagSet& command);
/// Each value is still text.
Metadata read_pairs(const Flag& pairs);
/// Each value has its field's type in the cell.
Metadata read_metadata(const Flag& pairs);

const Flag& until_flag(FlagSet& command);
std::optional<Timestamp> read_until(const Flag& until);

/// The factory schema with each file merged on top.
SchemaDesign merge_schema_files(const Flag& files);
/// The same, with its warnings on standard error.
SchemaDesign read_schema_files(const Flag& files);

}  // namespace st5800::cli
