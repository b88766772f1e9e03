#pragma once

#include <st5800/schema_design.hpp>

#include <filesystem>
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

struct RecordedCase {
  std::string name;
  std::vector<RecordedExchange> exchanges;
  /// The case's `calls` array as JSON text, so that this header needs no JSON library.
  std::string calls;
};

std::filesystem::path recording_path(std::string_view file);

/// The cases of "java.jsonl", "c.jsonl" or "raw.jsonl", in order, with their bytes as on the wire.
std::vector<RecordedCase> load_recording(std::string_view file);

/// The schema of the cell that was recorded.
SchemaDesign recorded_schema();

}  // namespace st5800::test
