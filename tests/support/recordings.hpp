#pragma once

#include <st5800/schema_design.hpp>

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

/// The traffic in tests/conformance/recordings, whose README describes it.
namespace st5800::test {

struct RecordedExchange {
  int number = 0;  ///< From 1, as the case's calls refer to it.
  int port = 0;    ///< Tells the cells of a hive apart. 0 in raw.jsonl.
  std::string request;
  std::string response;
};

/// Canonical strings by the names of their fields.
using RecordedFields = std::map<std::string, std::string>;

struct RecordedObject {
  std::string id;
  std::string data;
  RecordedFields fields;
};

struct RecordedCase {
  std::string name;
  std::vector<RecordedExchange> exchanges;
  /// The case's `calls` array as JSON text, so that this header needs no JSON library.
  std::string calls;
  std::vector<RecordedObject> objects;  ///< Stored beforehand.
  RecordedFields stored;                ///< By a PUT.
};

std::filesystem::path recording_path(std::string_view file);

/// The cases of a file such as "java.jsonl", in order, with their bytes as on the wire.
std::vector<RecordedCase> load_recording(std::string_view file);

/// The schema of the cell that was recorded.
SchemaDesign recorded_schema();
/// The same for views and values.
SchemaDesign recorded_views();

}  // namespace st5800::test
