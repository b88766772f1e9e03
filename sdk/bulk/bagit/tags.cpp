#include "sdk/bulk/bagit/tags.hpp"

#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/hive/record_json.hpp"

namespace st5800::bulk {
namespace {

constexpr int bag_format = 2;
constexpr std::string_view payload_prefix = "data/";

std::optional<Timestamp> time_or_null(const Json& json, const char* key) {
  if (json.value(key, Json()).is_null()) return std::nullopt;
  return Value::parse(Type::timestamp, text(json, key)).as<Timestamp>();
}

}  // namespace

std::string to_json(const Provenance& provenance) {
  Json json = write_provenance(provenance, bag_format);
  json["hive"] = write_hive(provenance.hive);
  return line(json);
}

Provenance parse_provenance(std::string_view json) {
  return parse(json, [](const Json& provenance) {
    check_format("the bag", provenance.at("format").get<std::int64_t>(), bag_format);
    const Json query = provenance.value("query", Json());
    const Json fields = provenance.value("fields", Json::object());
    return Provenance{
        .cell = text(provenance, "cell"),
        .selection = {text(provenance, "where"), query.is_null() ? "" : query.dump()},
        .fields = fields.is_string() ? parse_old_field_map(fields.get<std::string>())
                                     : fields.get<FieldMap>(),
        .coverage = {.began = time_or_null(provenance, "began"),
                     .integrity_time = time_or_null(provenance, "integrity_time")},
        .whole =
            provenance.at("complete").get<bool>() || time_or_null(provenance, "complete_until"),
        .hive = provenance.contains("hive") ? read_hive(provenance.at("hive")) : KnownHive{}};
  });
}

std::string to_json(const Field& field) {
  return line({{"name", field.name},
               {"type", to_string(field.type)},
               {"length", field.length},
               {"queryable", field.queryable},
               {"writable", field.writable}});
}

Field parse_field(std::string_view json) {
  return parse(json, [](const Json& field) {
    return Field{text(field, "name"), type_of(field), field.at("length").get<std::size_t>(),
                 field.at("queryable").get<bool>(), field.at("writable").get<bool>()};
  });
}

std::string to_json(const BagRecord& entry) {
  const Json file = entry.file.empty() ? Json() : Json(std::string{payload_prefix} + entry.file);
  Json json = write_record(entry.record, {{"id", nullptr}, {"file", file}});
  if (entry.path != entry.file) json["path_hex"] = hex(entry.path);
  return line(json);
}

BagRecord parse_record(std::string_view json) {
  return parse(json, [](const Json& source) {
    BagRecord entry;
    if (!source.at("file").is_null()) {
      entry.file = text(source, "file");
      if (!entry.file.starts_with(payload_prefix)) refuse("{} is not under data/", entry.file);
      entry.file.erase(0, payload_prefix.size());
    }
    entry.path = source.contains("path_hex") ? unhex(source, "path_hex") : entry.file;
    entry.record = record_from(source);
    return entry;
  });
}

std::string failure_json(std::string_view id, std::string_view message) {
  return line({{"id", id}, {"error", message}});
}

ObjectId parse_failure(std::string_view json) {
  return parse(json, [](const Json& failure) { return ObjectId::parse(text(failure, "id")); });
}

}  // namespace st5800::bulk
