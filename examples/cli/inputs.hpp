#pragma once

// Flags and operands that several commands take.

#include <st5800/query.hpp>
#include <st5800/schema_design.hpp>

#include "examples/cli/command.hpp"

#include <optional>
#include <string>

namespace st5800::cli {

/// `WHERE` itself, or the text of the file for `@FILE`.
std::string read_where(const std::string& argument);

/// `-p`. Its values are text, which the SDK converts to the type of the field that each meets.
const Flag& param_flag(FlagSet& command);
Query read_query(const Flag& where, const Flag& params);

/// `-m`. Its values are text, which the SDK converts to each field's type.
const Flag& metadata_flag(FlagSet& command, Occurs occurs = Occurs::any_number);
Metadata read_metadata(const Flag& pairs);

const Flag& until_flag(FlagSet& command);
std::optional<Timestamp> read_until(const Flag& until);

/// The factory schema with each file merged on top. Warnings go to standard error.
SchemaDesign read_schema_files(const Flag& files);

}  // namespace st5800::cli
