#include "sdk/bulk/bagit/tags.hpp"

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/journal/json.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/bytes.hpp"
#include "sdk/support/unicode.hpp"

namespace st5800::bulk {
namespace {

constexpr int bag_format = 2;
constexpr int hive_format = 1;
constexpr std::string_view payload_prefix = "data/";

std::string text(const Json& json, const char* key) { return json.at(key).get<std::string>(); }

std::string unhex(const Json& json, const char* key) {
  const auto bytes = detail::from_hex(text(json, key));
  if (!bytes) refuse("{} is not hex", key);
  return std::string{detail::as_chars(*bytes)};
}

Type type_of(const Json& json) {
  const auto type = parse_type(text(json, "type"));
  if (!type) refuse("'{}' is not a type", text(json, "type"));
  return *type;
}

Json write_value(const Value& value) {
  const std::string canonical = to_string(value);
  Json json{{"type", to_string(value.type())}};
  if (detail::is_utf8(canonical)) {
    json["value"] = canonical;
  } else {
    json["value_hex"] = detail::to_hex(detail::as_bytes(canonical));
  }
  return json;
}

Value read_value(const Json& json) {
  if (json.contains("value_hex")) return unhex(json, "value_hex");
  return Value::parse(type_of(json), text(json, "value"));
}

std::optional<Timestamp> time_or_null(const Json& json, const char* key) {
  if (json.value(key, Json()).is_null()) return std::nullopt;
  return Value::parse(Type::timestamp, text(json, key)).as<Timestamp>();
}

Json write_known(const KnownHive& hive) {
  Json cells = Json::array();
  for (const auto& [id, cell] : hive.cells) {
    Json samples = Json::array();
    for (const ObjectId& sample : cell.samples) samples.push_back(to_string(sample));
    cells.push_back({{"cell", id}, {"address", cell.address}, {"samples", samples}});
  }
  return {{"format", hive_format},
          {"first_address", hive.first_address},
          {"cells", cells},
          {"gone", hive.gone}};
}

KnownHive read_known(const Json& json) {
  check_format("the list of cells", json.at("format").get<std::int64_t>(), hive_format);
  KnownHive hive{.first_address = text(json, "first_address"),
                 .gone = json.at("gone").get<std::set<CellId>>()};
  for (const Json& cell : json.at("cells")) {
    hive.cells[cell.at("cell").get<CellId>()].address = text(cell, "address");
    for (const Json& sample : cell.at("samples")) {
      hive.add(ObjectId::parse(sample.get<std::string>()));
    }
  }
  return hive;
}

}  // namespace

std::string to_json(const Provenance& provenance) {
  Json json = write_provenance(provenance, bag_format);
  json["hive"] = write_known(provenance.hive);
  return line(json);
}

Provenance parse_provenance(std::string_view json) {
  return parse(json, [](const Json& provenance) {
    check_format("the bag", provenance.at("format").get<std::int64_t>(), bag_format);
    const Json fields = provenance.value("fields", Json::object());
    return Provenance{
        .cell = text(provenance, "cell"),
        .where = text(provenance, "where"),
        .fields = fields.is_string() ? parse_old_field_map(fields.get<std::string>())
                                     : fields.get<FieldMap>(),
        .coverage = {.began = time_or_null(provenance, "began"),
                     .integrity_time = time_or_null(provenance, "integrity_time")},
        .whole =
            provenance.at("complete").get<bool>() || time_or_null(provenance, "complete_until"),
        .hive = provenance.contains("hive") ? read_known(provenance.at("hive")) : KnownHive{}};
  });
}

std::string to_json(const KnownHive& hive) { return line(write_known(hive)); }

KnownHive parse_hive(std::string_view json) { return parse(json, read_known); }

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
  const SystemRecord& system = entry.record.system;
  Json json{{"id", to_string(system.id)},
            {"file", std::string{payload_prefix} + entry.file},
            {"size", system.size},
            {"sha1", to_string(system.sha1)},
            {"created", to_string(system.created)}};
  if (entry.path != entry.file) json["path_hex"] = detail::to_hex(detail::as_bytes(entry.path));
  Json& values = json["fields"] = Json::object();
  for (const auto& [name, value] : entry.record.fields) values[name] = write_value(value);
  if (const auto& raw = entry.record.unreadable) {
    json["unreadable"] = raw->fault;
    json["raw_hex"] = detail::to_hex(detail::as_bytes(raw->document));
  }
  return line(json);
}

BagRecord parse_record(std::string_view json) {
  return parse(json, [](const Json& source) {
    BagRecord entry{.file = text(source, "file")};
    if (!entry.file.starts_with(payload_prefix)) refuse("{} is not under data/", entry.file);
    entry.file.erase(0, payload_prefix.size());
    entry.path = source.contains("path_hex") ? unhex(source, "path_hex") : entry.file;

    SystemRecord& system = entry.record.system;
    system.id = ObjectId::parse(text(source, "id"));
    system.size = source.at("size").get<std::uint64_t>();
    system.created = Value::parse(Type::timestamp, text(source, "created")).as<Timestamp>();
    system.sha1 = parse_sha1(text(source, "sha1"));
    for (const auto& field : source.at("fields").items()) {
      entry.record.fields.emplace(field.key(), read_value(field.value()));
    }
    if (source.contains("unreadable")) {
      entry.record.unreadable = {unhex(source, "raw_hex"), text(source, "unreadable")};
    }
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
