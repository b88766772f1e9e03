#include "examples/cli/inputs.hpp"

#include "examples/cli/output/console.hpp"
#include "examples/cli/system/files.hpp"
#include "sdk/support/unicode.hpp"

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
  return lines;
}

}  // namespace

std::string read_where(const std::string& argument) {
  if (argument == "@") refuse("give the name of a file after @, or @- for standard input");
  return argument.starts_with('@') ? read_text(argument.substr(1)) : argument;
}

const Flag& param_flag(FlagSet& command) {
  return command.flag("-p,--param", "VALUE", "The value of the next ?", Occurs::any_number);
}

Query read_query(const Flag& where, const Flag& params) {
  return Query{read_where(where.text()), {params.values.begin(), params.values.end()}};
}

const Flag& metadata_flag(FlagSet& command, Occurs occurs) {
  return command.flag("-m,--meta", "NAME=VALUE", "A field and its value", occurs);
}

Metadata read_metadata(const Flag& pairs) {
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

const Flag& until_flag(FlagSet& command) {
  return command.flag("--until", "TIME",
                      "Exit with 6 unless the cell vouches for all stored before TIME");
}

std::optional<Timestamp> read_until(const Flag& until) {
  return until.as(
      [](const std::string& text) { return Value::parse(Type::timestamp, text).as<Timestamp>(); });
}

SchemaDesign read_schema_files(const Flag& files) {
  SchemaDesign design;
  for (const std::string& name : files.values) design = design.with(read_whole(name), name);
  for (const std::string& warning : design.warnings()) note("warning: " + warning);
  return design;
}

}  // namespace st5800::cli
