#pragma once

// What the JSON of bags, reports and journals has in common. Readers throw invalid_argument.

#include <st5800/value.hpp>

#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/unicode.hpp"

#include <nlohmann/json.hpp>

namespace st5800::bulk {

using Json = nlohmann::ordered_json;

// Only messages can hold bytes that are not UTF-8. Names and values that do are written in hex.
inline std::string line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <typename Read>
auto parse(std::string_view source, Read read) {
  try {
    return read(Json::parse(source));
  } catch (const Json::exception& error) {
    refuse("{}", error.what());
  }
}

template <typename T>
Json text_or_null(const std::optional<T>& value) {
  return value ? Json(to_string(*value)) : Json();
}

inline std::string text(const Json& json, const char* key) {
  return json.at(key).get<std::string>();
}

inline std::string hex(std::string_view bytes) { return detail::to_hex(detail::as_bytes(bytes)); }

inline std::string unhex(const Json& json, const char* key) {
  const auto bytes = detail::from_hex(text(json, key));
  if (!bytes) refuse("{} is not hex", key);
  return std::string{detail::as_chars(*bytes)};
}

inline Type type_of(const Json& json) {
  const auto type = parse_type(text(json, "type"));
  if (!type) refuse("'{}' is not a type", text(json, "type"));
  return *type;
}

inline Json write_value(const Value& value) {
  const std::string canonical = to_string(value);
  Json json{{"type", to_string(value.type())}};
  if (detail::is_utf8(canonical)) {
    json["value"] = canonical;
  } else {
    json["value_hex"] = hex(canonical);
  }
  return json;
}

inline Value read_value(const Json& json) {
  if (json.contains("value_hex")) return unhex(json, "value_hex");
  return Value::parse(type_of(json), text(json, "value"));
}

}  // namespace st5800::bulk
