#include "tests/support/recordings.hpp"

#include "sdk/support/text/text.hpp"
#include "tests/support/helpers.hpp"

#include <nlohmann/json.hpp>

#include <sstream>

namespace st5800::test {
namespace {

/// The files have a code point for each byte.
std::string to_bytes(const nlohmann::json& text) {
  const std::u32string points = decode_utf8(text.get_ref<const std::string&>()).value();
  return {points.begin(), points.end()};
}

}  // namespace

std::filesystem::path recording_path(std::string_view file) {
  return source_file("tests/conformance/recordings") / file;
}

std::vector<RecordedCase> load_recording(std::string_view file) {
  std::vector<RecordedCase> cases;
  std::istringstream lines{read_file(recording_path(file))};
  for (std::string line; std::getline(lines, line);) {
    const auto json = nlohmann::json::parse(line);
    RecordedCase& added = cases.emplace_back();
    added.name = json.at("name");
    added.calls = json.value("calls", nlohmann::json::array()).dump();
    added.stored = json.value("stored", RecordedFields{});
    for (const auto& object : json.value("objects", nlohmann::json::array())) {
      added.objects.push_back(
          {object.at("oid"), object.at("data").at("text"), object.at("fields")});
    }
    for (const auto& exchange : json.value("exchanges", nlohmann::json::array())) {
      added.exchanges.push_back({exchange.at("n"), exchange.value("port", 0),
                                 to_bytes(exchange.at("request")),
                                 to_bytes(exchange.at("response"))});
    }
  }
  return cases;
}

SchemaDesign recorded_schema() { return SchemaDesign{}.with_file(recording_path("schema.xml")); }

SchemaDesign recorded_views() {
  return SchemaDesign{}.with_file(recording_path("views-schema.xml"));
}

}  // namespace st5800::test
