#include "mock-server/adopt/old_schema.hpp"

#include "mock-server/server.hpp"
#include "sdk/support/errors.hpp"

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

bool has_built_in_schema(const Manifest& manifest, const Schema& old) {
  const Schema built_in = archive_schema().schema();
  const Schema factory = SchemaDesign{}.schema();
  return std::ranges::all_of(built_in.fields(), [&](const Field& field) {
    const Field* had = find_field(manifest, field.name);
    if (had == nullptr) had = old.find(field.name);
    return factory.find(field.name) != nullptr || (had != nullptr && *had == field);
  });
}

std::string form_of(const Field& field) {
  return fmt::format("{}{}{}", to_string(field.type),
                     field.length > 0 ? fmt::format("({})", field.length) : "",
                     field.queryable ? "" : " and not queryable");
}

}  // namespace

std::vector<std::string> take_schema(Manifest& manifest, const Schema& old,
                                     const std::vector<std::string>& files,
                                     std::string_view place) {
  if (!files.empty()) {
    manifest.schema_files = files;
  } else if (!manifest.schema_files || manifest.fields.empty()) {
    manifest.schema_files.emplace();
    if (has_built_in_schema(manifest, old))
      manifest.schema_files->emplace_back(archive_schema_file());
  }
  manifest.merge(manifest.design(), place);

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
  return unplaced;
}

}  // namespace st5800::mock
