#include "mock-server/adopt/old_schema.hpp"

#include "mock-server/server.hpp"
#include "sdk/support/errors.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace st5800::mock {
namespace {

constexpr std::size_t longest_key = 1024;

const Field* find_field(const Manifest& manifest, std::string_view name) {
  const auto found = std::ranges::find_if(
      manifest.fields, [&](const FieldSpec& spec) { return spec.field.name == name; });
  return found == manifest.fields.end() ? nullptr : &found->field;
}

bool can_stand_for(const Field& field, const Field& old) {
  return field.type == old.type && field.length >= old.length && field.queryable >= old.queryable;
}

/// Whether the old hive has each field that the built-in schema adds, and no file has any of them.
bool needs_built_in_schema(const Manifest& manifest, const Schema& old) {
  const Schema built_in = archive_schema().schema();
  const Schema factory = SchemaDesign{}.schema();
  const Schema declared = manifest.design().schema();
  return std::ranges::all_of(built_in.fields(), [&](const Field& field) {
    const Field* had = find_field(manifest, field.name);
    if (had == nullptr) had = old.find(field.name);
    return factory.find(field.name) != nullptr ||
           (had != nullptr && *had == field && declared.find(field.name) == nullptr);
  });
}

std::string form_of(const Field& field) {
  return fmt::format("{}{}{}", to_string(field.type),
                     field.length > 0 ? fmt::format("({})", field.length) : "",
                     field.queryable ? "" : " and not queryable");
}

}  // namespace

std::vector<std::string> take_schema(Manifest& manifest, const Schema& old,
                                     const std::vector<SchemaFile>& files, std::string_view place) {
  if (!manifest.schema_files) manifest.schema_files.emplace();
  std::vector<std::string> notices = manifest.add_schema_files(files, place);
  if (needs_built_in_schema(manifest, old))
    manifest.add_schema_files({archive_schema_file()}, place);

  std::vector<std::string> unplaced;
  for (const Field& field : old.fields()) {
    if (fields::is_system(field.name)) continue;
    if (const Field* const own = find_field(manifest, field.name)) {
      if (can_stand_for(*own, field)) continue;
      detail::refuse(
          "the field {} is {} in the old hive, and {} in the schema of {}; adopt into an empty "
          "place, with the old hive's own schema files or with none",
          field.name, form_of(field), form_of(*own), place);
    }
    manifest.fields.push_back({field,
                               field.queryable ? FieldSpec::provisional_table(field.name) : "",
                               field.queryable && field.max_bytes() <= longest_key});
    unplaced.push_back(field.name);
  }
  if (const std::size_t count = unplaced.size(); count > 0) {
    constexpr std::size_t shown = 5;
    unplaced.resize(std::min(count, shown));
    notices.push_back(fmt::format(
        "{} of the old hive's fields are in no schema file ({}{}); they are kept and can be "
        "queried, but to have its WebDAV views too, give its schema files with --schema",
        count, fmt::join(unplaced, ", "), count > shown ? ", ..." : ""));
  }
  return notices;
}

}  // namespace st5800::mock
