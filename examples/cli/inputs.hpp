#pragma once

// Flags and operands that several commands take.

#include <st5800/bulk.hpp>
#include <st5800/query.hpp>
#include <st5800/schema_design.hpp>

#include "examples/cli/command.hpp"

#include <optional>
#include <string>
#include <vector>

namespace st5800::cli {

/// Each once, in the order given. One bad OID refuses them all, before anything is changed.
std::vector<ObjectId> read_ids(const Flag& oids);

/// `WHERE` itself, or the text of the file for `@FILE`.
std::string read_where(const std::string& argument);

/// `-p`. Its values are text, which the SDK converts to the type of the field that each meets.
const Flag& param_flag(FlagSet& command);
Query read_query(const Flag& where, const Flag& params);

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

/// `-m`. Its values are text, which the SDK converts to each field's type.
const Flag& metadata_flag(FlagSet& command, Occurs occurs = Occurs::any_number);
Metadata read_metadata(const Flag& pairs);

const Flag& until_flag(FlagSet& command);
std::optional<Timestamp> read_until(const Flag& until);

/// The factory schema with each file merged on top. Warnings go to standard error.
SchemaDesign read_schema_files(const Flag& files);

}  // namespace st5800::cli
