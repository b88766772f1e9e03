#pragma once

// What the tag files and the report of verify have in common.

#include "sdk/bulk/bagit/tags.hpp"
#include "sdk/bulk/run/errors.hpp"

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

inline Json write_provenance(const Provenance& provenance, int format) {
  const Coverage& coverage = provenance.coverage;
  const std::optional<Timestamp> until =
      provenance.whole ? coverage.complete_until() : std::nullopt;
  return {{"format", format},
          {"cell", provenance.cell},
          {"where", provenance.where},
          {"fields", provenance.fields},
          {"integrity_time", text_or_null(coverage.integrity_time)},
          {"complete", provenance.whole && !until},
          {"complete_until", text_or_null(until)},
          {"caveat", until ? Json("complete " + coverage.caveat()) : Json()},
          {"began", text_or_null(coverage.began)},
          {"cells", coverage.cells},
          {"missing_cells", coverage.missing_cells}};
}

}  // namespace st5800::bulk
