#include "sdk/bulk/corrections/outlines.hpp"

#include "sdk/bulk/files/field_map.hpp"

namespace st5800::bulk {

std::string queryable_path(const Schema& schema, const FieldMap& map) {
  const std::string name = FileFields{schema, map}.name_of("file.path");
  return !name.empty() && schema.at(name).queryable ? name : "";
}

Query with_outlines(const Query& query, const Schema& schema, const std::string& path_field) {
  std::vector<std::string> names{std::string{fields::object_size},
                                 std::string{fields::object_hash}};
  if (!path_field.empty()) names.push_back(path_field);
  if (keeps_items(schema)) names.emplace_back(fields::withdrawn);
  return with_places(query, schema).select(names);
}

Outline outline_of(const Held& held) {
  return {held.system, held.place, held.path, held.is_withdrawal};
}

Condition holding(const std::set<Sha1>& digests) {
  std::vector<Value> values;
  values.reserve(digests.size());
  for (const Sha1& digest : digests) values.emplace_back(to_string(digest));
  return field(fields::object_hash).in(std::move(values));
}

}  // namespace st5800::bulk
