#pragma once

// What the tag files and the report of verify have in common.

#include "sdk/bulk/tags.hpp"

#include <nlohmann/json.hpp>

namespace st5800::bulk {

using Json = nlohmann::ordered_json;

// Only messages can hold bytes that are not UTF-8. Names and values that do are written in hex.
inline std::string line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <typename T>
Json text_or_null(const std::optional<T>& value) {
  return value ? Json(to_string(*value)) : Json();
}

inline Json write_origin(const Origin& origin, int format) {
  return {{"format", format},
          {"cell", origin.cell},
          {"where", origin.where},
          {"fields", origin.fields},
          {"integrity_time", text_or_null(origin.integrity_time)},
          {"complete", origin.complete}};
}

}  // namespace st5800::bulk
