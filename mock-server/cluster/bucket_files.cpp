#include "mock-server/cluster/bucket_files.hpp"

#include "mock-server/store/archive.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/wire/documents.hpp"
#include "sdk/wire/values.hpp"

#include <nlohmann/json.hpp>

namespace st5800::mock {
namespace {

namespace wire = detail::wire;

constexpr int record_file_format = 1;
constexpr std::size_t hex_size = 2 * ObjectId::size;

/// The id that starts `text`, which it removes with the character after it.
std::optional<ObjectId> take_id(std::string_view& text) {
  const auto bytes = detail::from_hex(text.substr(0, hex_size));
  text.remove_prefix(std::min(hex_size + 1, text.size()));
  return ObjectId::from_bytes(bytes.value_or(Bytes{}));
}

std::string_view last_name(std::string_view key) { return key.substr(key.rfind('/') + 1); }

std::string suffix_for(std::int64_t nonce) { return nonce != 0 ? fmt::format(".{}", nonce) : ""; }

std::int64_t nonce_in(std::string_view text) {
  return detail::parse_number<std::int64_t>(text.substr(0, text.find('.'))).value_or(0);
}

}  // namespace

// The cell makes every id of data, and its layout map is then a hash.
std::string data_key(const ObjectId& data) {
  return fmt::format("objects/{:04}/{}", data.layout_map(), to_string(data));
}

std::string file_key(const FileName& name) {
  return fmt::format("{}{}{}.json", data_key(name.data),
                     name.record ? '.' + to_string(*name.record) : "", suffix_for(name.nonce));
}

std::string tombstone_key(const Tombstone& tombstone) {
  const std::string id = to_string(tombstone.record);
  return fmt::format("deleted/{:02x}/{}{}", detail::Sha1Hasher::of(id).front(), id,
                     suffix_for(tombstone.nonce));
}

std::optional<ObjectId> read_data_key(std::string_view key) {
  std::string_view rest = last_name(key);
  const auto id = take_id(rest);
  return id && data_key(*id) == key ? id : std::nullopt;
}

std::optional<FileName> read_file_key(std::string_view key) {
  std::string_view rest = last_name(key);
  const FileName name{take_id(rest).value_or(ObjectId{}), take_id(rest), nonce_in(rest)};
  return file_key(name) == key ? std::optional{name} : std::nullopt;
}

std::optional<Tombstone> read_tombstone_key(std::string_view key) {
  std::string_view rest = last_name(key);
  const Tombstone tombstone{take_id(rest).value_or(ObjectId{}), nonce_in(rest)};
  return tombstone_key(tombstone) == key ? std::optional{tombstone} : std::nullopt;
}

std::string write_record_file(const RecordFile& file) {
  using Json = nlohmann::ordered_json;
  Json json{{"format", record_file_format},
            {"id", to_string(file.system.id)},
            {"data", to_string(file.name.data)},
            {"size", file.system.size},
            {"sha1", st5800::to_string(file.system.sha1)},
            {"created", file.system.created.time_since_epoch().count()}};
  if (file.name.record) {
    Json& fields = json["fields"] = Json::object();
    for (const auto& [name, value] : file.fields) fields[name] = to_string(value);
    json["document"] = wire::encode_base64(file.document);
    const std::string indexed = wire::write_metadata(file.fields);
    if (indexed != file.document) json["indexed"] = wire::encode_base64(indexed);
  }
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

RecordFile read_record_file(const FileName& name, std::string_view text) {
  const auto damaged = [&](std::string_view cause) {
    return detail::make_error(ErrorCode::integrity, "{} is damaged: {}", file_key(name), cause);
  };
  try {
    const auto json = nlohmann::json::parse(text);
    if (const int format = json.at("format"); format != record_file_format) {
      detail::refuse("{} has format version {}, and this release reads version {}; use a newer one",
                     file_key(name), format, record_file_format);
    }
    RecordFile file{name, {.id = name.record.value_or(name.data), .size = json.at("size")}};
    file.system.created += std::chrono::milliseconds{json.at("created").get<std::int64_t>()};
    const Bytes sha1 = detail::from_hex(json.at("sha1").get<std::string>()).value_or(Bytes{});
    if (sha1.size() != file.system.sha1.size()) throw damaged("it has no SHA-1");
    std::ranges::copy(sha1, file.system.sha1.begin());
    if (json.at("id") != to_string(file.system.id) || json.at("data") != to_string(name.data)) {
      throw damaged("it is another record's");
    }
    if (!name.record) return file;
    file.document = wire::decode_base64(json.at("document").get<std::string>());
    file.fields = read_document(json.contains("indexed")
                                    ? wire::decode_base64(json.at("indexed").get<std::string>())
                                    : file.document);
    return file;
  } catch (const nlohmann::json::exception& error) {
    throw damaged(error.what());
  } catch (const wire::Malformed& error) {
    throw damaged(error.what());
  }
}

}  // namespace st5800::mock
