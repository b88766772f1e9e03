#include "mock-server/store/manifest.hpp"

#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/xml.hpp"
#include "sdk/wire/values.hpp"

#include <algorithm>
#include <map>

namespace st5800::mock {
namespace {

using detail::escape_xml;

constexpr int newest_manifest_format = 2;

std::vector<FieldSpec> fields_of(const SchemaDesign& design) {
  std::map<std::string_view, std::string_view> tables;
  for (const Table& table : design.tables()) {
    for (const std::string& column : table.columns) tables[column] = table.name;
  }
  std::vector<FieldSpec> fields;
  for (const Field& field : design.schema().fields()) {
    const bool indexed = std::ranges::any_of(design.indexes(), [&](const auto& index) {
      return !index.columns.empty() && index.columns.front() == field.name;
    });
    fields.push_back({field, std::string{tables[field.name]}, indexed});
  }
  return fields;
}

std::string describe(const FieldSpec& kept) {
  const Field& field = kept.field;
  return fmt::format("{}{} {}", to_string(field.type),
                     field.length > 0 ? fmt::format("({})", field.length) : "",
                     !field.queryable        ? "and not queryable"
                     : kept.is_provisional() ? "and queryable"
                                             : "in the table " + kept.table);
}

bool can_become(const FieldSpec& old, const FieldSpec& now) {
  if (now.field.type != old.field.type || now.field.length != old.field.length) return false;
  if (old.is_provisional()) return now.field.queryable;
  return !old.field.queryable || now.table == old.table;
}

template <typename Found>
auto present(const Found& found, std::string_view name) {
  if (!found) throw detail::XmlError{fmt::format("its {} is missing or wrong", name)};
  return *found;
}

void read_entry(const detail::XmlElement& element, Manifest& manifest) {
  const auto text = [&](std::string_view name) { return present(element.find(name), name); };
  if (element.name == "cell") {
    manifest.cells.push_back(present(detail::parse_number<CellId>(text("id")), "id"));
  } else if (element.name == "adopting") {
    manifest.adopting.insert(detail::wire::decode_base64(text("base64")));
  } else if (element.name == "schema" && manifest.schema_files) {
    manifest.schema_files->push_back(detail::wire::decode_base64(text("base64")));
  } else {
    const Field field{
        .name = text("name"),
        .type = present(parse_type(text("type")), "type"),
        .length = present(detail::parse_number<std::size_t>(text("length")), "length"),
        .queryable = text("queryable") == "true",
        .writable = text("writable") == "true"};
    manifest.fields.push_back({field, text("table"), text("indexed") == "true"});
  }
}

}  // namespace

Schema Manifest::schema() const {
  std::vector<Field> all(fields.size());
  std::ranges::transform(fields, all.begin(), &FieldSpec::field);
  return Schema{std::move(all)};
}

SchemaDesign Manifest::design() const {
  SchemaDesign design;
  for (const std::string& text : schema_files.value()) design = design.with(text, "a kept schema");
  return design;
}

std::vector<std::string> Manifest::add_schema_files(const std::vector<SchemaFile>& files,
                                                    std::string_view place) {
  SchemaDesign grown = design();
  const std::vector<std::string> known{grown.warnings().begin(), grown.warnings().end()};
  for (const auto& [name, text] : files) {
    if (std::ranges::count(schema_files.value(), text) > 0) continue;
    grown = grown.with(text, name);
    schema_files->push_back(text);
  }
  merge(grown, place);
  std::vector<std::string> warnings{grown.warnings().begin(), grown.warnings().end()};
  std::erase_if(warnings,
                [&](const std::string& one) { return std::ranges::count(known, one) > 0; });
  return warnings;
}

void Manifest::merge(const SchemaDesign& design, std::string_view place) {
  std::vector<FieldSpec> merged = fields_of(design);
  for (const FieldSpec& old : fields) {
    const auto now = std::ranges::find(merged, old.field.name,
                                       [](const FieldSpec& one) { return one.field.name; });
    if (now == merged.end()) {
      merged.push_back(old);
    } else if (!can_become(old, *now)) {
      detail::refuse(
          "the schema conflicts with the one kept in {}: {} is {} there, and cannot become {}; a "
          "schema can only grow, so restore the field or use a new {}",
          place, old.field.name, describe(old), describe(*now),
          id.empty() ? "directory" : "database and bucket");
    }
  }
  fields = std::move(merged);
}

std::string write_manifest(const Manifest& manifest) {
  std::string text = "<st5800-cell format=\"1\">\n";
  if (manifest.schema_files) {
    text =
        fmt::format("<st5800-cell format=\"{}\" id=\"{}\">\n", newest_manifest_format, manifest.id);
    for (const std::string& source : manifest.adopting) {
      text += fmt::format("  <adopting base64=\"{}\"/>\n", detail::wire::encode_base64(source));
    }
    for (const CellId cell : manifest.cells) text += fmt::format("  <cell id=\"{}\"/>\n", cell);
    for (const std::string& file : *manifest.schema_files) {
      text += fmt::format("  <schema base64=\"{}\"/>\n", detail::wire::encode_base64(file));
    }
  }
  for (const auto& [field, table, indexed] : manifest.fields) {
    text += fmt::format(
        R"(  <field name="{}" type="{}" length="{}" queryable="{}" writable="{}" indexed="{}" table="{}"/>)"
        "\n",
        escape_xml(field.name), to_string(field.type), field.length, field.queryable,
        field.writable, indexed, escape_xml(table));
  }
  return text + "</st5800-cell>\n";
}

Manifest read_manifest(std::string_view text, std::string_view place) {
  const auto damaged = [&](const std::exception& error) {
    return detail::make_error(ErrorCode::invalid_argument, "{}/{} is damaged: {}", place,
                              Manifest::file_name, error.what());
  };
  try {
    const detail::XmlElement root = detail::parse_xml(text);
    const int format =
        present(detail::parse_number<int>(present(root.find("format"), "format")), "format");
    if (format < 1 || format > newest_manifest_format) {
      detail::refuse(
          "{} has format version {}, and this release reads up to version {}; use a newer one",
          place, format, newest_manifest_format);
    }
    Manifest manifest;
    if (format > 1) {
      manifest.schema_files.emplace();
      manifest.id = present(root.find("id"), "id");
    }
    for (const detail::XmlElement& element : root.children) read_entry(element, manifest);
    return manifest;
  } catch (const detail::XmlError& error) {
    throw damaged(error);
  } catch (const detail::wire::Malformed& error) {
    throw damaged(error);
  }
}

}  // namespace st5800::mock
