// fuzz_seeds [DIRECTORY]: makes the fuzzers' first inputs from the repository's files, and runs
// each through its target. With DIRECTORY it writes them there instead, in a folder for each
// target.

#include "tests/fuzz/target.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/raw_http.hpp"
#include "tests/support/recordings.hpp"

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>
#include <string>
#include <vector>

namespace st5800::fuzz {
namespace {

namespace fs = std::filesystem;
using Inputs = std::set<std::string>;

/// Longer inputs slow a fuzzer down, and reach no more code.
constexpr std::size_t longest = 4096;

struct Target {
  std::string name;
  bool (*run)(std::string_view);
  Inputs inputs;
};

std::vector<nlohmann::json> json_lines(std::string_view file) {
  std::vector<nlohmann::json> lines;
  std::ifstream stream{test::recording_path(file)};
  for (std::string line; std::getline(stream, line);) lines.push_back(nlohmann::json::parse(line));
  return lines;
}

void add_exchanges(Inputs& replies, Inputs& documents) {
  for (const char* file : {"java.jsonl", "c.jsonl", "raw.jsonl"}) {
    for (const test::RecordedCase& recorded : test::load_recording(file)) {
      for (const test::RecordedExchange& exchange : recorded.exchanges) {
        const test::HttpMessage message = test::parse_http(exchange.response);
        std::string bytes = exchange.response.substr(0, exchange.response.find("\r\n\r\n"));
        bytes.append("\r\n\r\n").append(message.body);
        for (const auto& [name, value] : message.trailers) {
          bytes.append(name).append(": ").append(value).append("\r\n");
        }
        replies.insert(bytes.substr(0, longest));
        documents.insert(
            {message.descriptor(), message.content(), test::parse_http(exchange.request).body});
      }
    }
  }
  std::erase_if(documents, [](const std::string& bytes) { return bytes.size() > longest; });
}

Inputs queries() {
  Inputs inputs;
  for (const auto& line : json_lines("queries.jsonl")) inputs.insert(line.value("where", ""));
  return inputs;
}

/// A sheet of one row for each recorded record.
Inputs sheets() {
  Inputs inputs;
  for (const auto& line : json_lines("records.jsonl")) {
    const char separator = inputs.size() % 2 == 0 ? ',' : ';';
    std::string header = "path";
    std::string row = "\r\nscans/1.tif";
    for (const auto& [name, value] : line.at("fields").items()) {
      header += separator + name;
      row += separator + value.dump();
    }
    inputs.insert(header + row);
  }
  return inputs;
}

std::vector<Target> targets() {
  Inputs replies;
  Inputs documents;
  add_exchanges(replies, documents);
  const Inputs schemas{test::read_file(test::recording_path("schema.xml")),
                       test::read_file(test::source_file("examples/schemas/archive.xml"))};
  std::vector<Target> all{{"reply", reply, replies},
                          {"document", document, documents},
                          {"query_text", query_text, queries()},
                          {"schema_file", schema_file, schemas},
                          {"sheet", sheet, sheets()}};
  for (Target& target : all) {
    const fs::path findings = test::source_file("tests/fuzz/findings") / target.name;
    if (!fs::exists(findings)) continue;
    for (const auto& file : fs::directory_iterator{findings}) {
      target.inputs.insert(test::read_file(file.path()));
    }
  }
  return all;
}

void replay(const Target& target) {
  std::size_t accepted = 0;
  for (const std::string& input : target.inputs) accepted += target.run(input) ? 1 : 0;
  std::cout << target.name << ": " << accepted << " of " << target.inputs.size() << " accepted\n";
  require(accepted * 4 > target.inputs.size(), "the seeds get past the first checks");
}

void write(const Target& target, const fs::path& directory) {
  std::size_t count = 0;
  for (const std::string& input : target.inputs) {
    test::write_file(directory / target.name / std::to_string(++count), input);
  }
}

}  // namespace
}  // namespace st5800::fuzz

int main(int argc, char** argv) try {
  using namespace st5800::fuzz;
  for (const Target& target : targets()) argc > 1 ? write(target, argv[1]) : replay(target);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "fuzz_seeds: " << error.what() << '\n';
  return 1;
}
