#include "sdk/bulk/corrections/outlines.hpp"

#include "sdk/bulk/files/field_map.hpp"

namespace st5800::bulk {
namespace {

Condition has_link(std::string_view name, const std::set<ObjectId>& ids) {
  std::vector<Value> links;
  links.reserve(ids.size());
  for (const ObjectId& id : ids) links.emplace_back(Bytes{id.bytes().begin(), id.bytes().end()});
  return field(name).in(std::move(links));
}

}  // namespace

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

Condition linked_to(const std::set<ObjectId>& items) { return has_link(fields::item, items); }

Condition originating_in(const std::set<ObjectId>& origins) {
  return field(fields::object_id).in(origins) || has_link(fields::origin_id, origins);
}

Condition holding(const std::set<Sha1>& digests) {
  std::vector<Value> values;
  values.reserve(digests.size());
  for (const Sha1& digest : digests) values.emplace_back(to_string(digest));
  return field(fields::object_hash).in(std::move(values));
}

}  // namespace st5800::bulk
