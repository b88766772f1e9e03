#include "examples/cli/inputs.hpp"

#include <st5800/typed_text.hpp>

#include "examples/cli/output/console.hpp"
#include "examples/cli/system/files.hpp"
#include "examples/cli/system/interrupt.hpp"
#include "sdk/support/text/unicode.hpp"

#include <set>

namespace st5800::cli {
namespace {

std::string read_whole(const std::string& name) {
  constexpr std::size_t most_mebibytes = 16;
  return detail::read_all(open_input(name), most_mebibytes, read_some);
}

/// As UTF-8, with LF line ends.
std::string read_text(const std::string& name) {
  const std::string text = detail::decode_text(read_whole(name), name);
  if (text.find('\0') != std::string::npos) {
    refuse("{} holds NUL bytes, as UTF-16 with no byte order mark does; save it as UTF-8", name);
  }
  std::string lines;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.compare(i, 2, "\r\n") != 0) lines += text[i];
  }
  if (!lines.empty() && !lines.ends_with('\n')) lines += '\n';
  return lines;
}

/// The query that `text` spells, which came from `argument`.
Query checked_query(const std::string& argument, const std::string& text, const Flag& params,
                    const SchemaSource& get_schema) {
  const bool in_file = argument.starts_with('@');
  const auto naming_the_file = [&](const auto& read) -> Query {
    try {
      return read();
    } catch (const Error& error) {
      if (!in_file) throw;
      const std::string file = argument == "@-" ? "standard input" : argument.substr(1);
      throw Error{error.code(), fmt::format("{}: {}", file, error.what()), error.detail()};
    }
  };
  // A syntax error needs no cell.
  Query query = naming_the_file([&] {
    return Query{text, {params.values.begin(), params.values.end()}};
  });
  if (!in_file && !params.given()) return query;
  const Schema schema = get_schema();
  return naming_the_file([&] { return bulk::parse_query(text, params.values, schema); });
}

}  // namespace

ObjectId read_id(std::string_view text) {
  return bulk::parse_value(Type::object_id, text).as<ObjectId>();
}

std::vector<ObjectId> read_ids(const Flag& oids) {
  std::vector<ObjectId> ids;
  std::set<ObjectId> seen;
  for (const std::string& text : oids.values) {
    const ObjectId id = read_id(text);
    if (seen.insert(id).second) ids.push_back(id);
  }
  return ids;
}

std::string read_argument(const std::string& argument) {
  if (argument == "@") refuse("give the name of a file after @, or @- for standard input");
  return argument.starts_with('@') ? read_text(argument.substr(1)) : argument;
}

Schema cell_schema() { return connect().schema(interruptible()); }

const Flag& param_flag(FlagSet& command) {
  return command.flag("-p,--param", "VALUE", "The value of the next ?", Occurs::any_number);
}

Query read_query(const Flag& where, const Flag& params, const SchemaSource& schema) {
  where.nonempty_text();
  return checked_query(where.text(), read_argument(where.text()), params, schema);
}

std::optional<Query> WhereFlags::query() const {
  if (text.given()) return read_query(text, params);
  if (params.given()) refuse("--param fills a ? in --where, which is not given");
  return std::nullopt;
}

std::string WhereFlags::text_alone() const {
  if (params.given()) return "";
  std::string clause = read_argument(text.text());
  if (text.given() && clause.empty()) refuse("--where is empty; leave it out for all");
  if (text.given()) checked_query(text.text(), clause, params, cell_schema);
  return clause;
}

const Flag& fields_flag(FlagSet& command) {
  return command.flag("--field", "NAME=FIELD",
                      "The cell's field for NAME, or nothing to leave it out", Occurs::any_number);
}

bulk::FieldMap read_fields(const Flag& fields) { return fields.pairs("NAME=FIELD"); }

const Flag& accept_partial_flag(FlagSet& command) {
  return command.flag("--accept-partial", "", "Go on even if a later version cannot be ruled out");
}

const Flag& metadata_flag(FlagSet& command) {
  return command.flag("-m,--meta", "NAME=VALUE", "A field and its value", Occurs::any_number);
}

Metadata read_pairs(const Flag& pairs) {
  Metadata metadata;
  for (const std::string& pair : pairs.values) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) refuse("-m takes NAME=VALUE, not '{}'", pair);
    const std::string name = pair.substr(0, equals);
    if (fields::is_automatic(name)) refuse("{} is filled in automatically", name);
    if (!metadata.emplace(name, pair.substr(equals + 1)).second) {
      refuse("{} is given twice, and a field has one value", name);
    }
  }
  return metadata;
}

Metadata read_metadata(const Flag& pairs) {
  Metadata texts = read_pairs(pairs);
  return texts.empty() ? texts : bulk::parse_values(std::move(texts), cell_schema());
}

const Flag& until_flag(FlagSet& command) {
  return command.flag("--until", "TIME",
                      "Exit with 6 unless the cell vouches for all stored before TIME");
}

std::optional<Timestamp> read_until(const Flag& until) {
  return until.as([](const std::string& text) {
    return bulk::parse_value(Type::timestamp, text).as<Timestamp>();
  });
}

SchemaDesign merge_schema_files(const Flag& files) {
  SchemaDesign design;
  for (const std::string& name : files.values) design = design.with(read_whole(name), name);
  return design;
}

SchemaDesign read_schema_files(const Flag& files) {
  const SchemaDesign design = merge_schema_files(files);
  for (const std::string& warning : design.warnings()) note("warning: " + warning);
  return design;
}

}  // namespace st5800::cli
