#include "sdk/bulk/hive/record_json.hpp"

#include "sdk/bulk/files/digests.hpp"

namespace st5800::bulk {

Json write_record(const AnyRecord& record, Json json) {
  json["id"] = to_string(record.system.id);
  json["size"] = record.system.size;
  json["sha1"] = to_string(record.system.sha1);
  json["created"] = to_string(record.system.created);
  Json& values = json["fields"] = Json::object();
  for (const auto& [name, value] : record.fields) values[name] = write_value(value);
  if (const auto& raw = record.unreadable) {
    json["unreadable"] = raw->fault;
    json["raw_hex"] = hex(raw->document);
  }
  return json;
}

AnyRecord record_from(const Json& json) {
  AnyRecord record{
      {{.id = ObjectId::parse(text(json, "id")),
        .size = json.at("size").get<std::uint64_t>(),
        .sha1 = parse_sha1(text(json, "sha1")),
        .created = Value::parse(Type::timestamp, text(json, "created")).as<Timestamp>()}}};
  for (const auto& field : json.at("fields").items()) {
    record.fields.emplace(field.key(), read_value(field.value()));
  }
  if (json.contains("unreadable")) {
    record.unreadable = {unhex(json, "raw_hex"), text(json, "unreadable")};
  }
  return record;
}

}  // namespace st5800::bulk
