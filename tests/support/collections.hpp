#pragma once

#include <st5800/bulk.hpp>
#include <st5800/mock.hpp>

#include "tests/support/tool.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

namespace st5800::test {

/// The data of regular files, by their paths.
using Files = std::map<std::string, std::string>;

inline void write_tree(const std::filesystem::path& top, const Files& files) {
  for (const auto& [path, data] : files) write_file(top / path, data);
}

inline Files read_tree(const std::filesystem::path& top) {
  Files files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{top}) {
    if (entry.is_symlink() || !entry.is_regular_file()) continue;
    files[entry.path().lexically_relative(top).string()] = read_file(entry.path());
  }
  return files;
}

/// Different files, of which every fiftieth is too large to be held in memory.
inline Files numbered_files(int count) {
  Files files;
  for (int i = 0; i < count; ++i) {
    const std::string number = std::to_string(i);
    files[std::to_string(i % 7) + "/" + number + ".txt"] =
        number + pattern(i % 50 == 9 ? 300'000 : 200);
  }
  return files;
}

/// A cell and its client, on a clock that makes retries take no time.
struct Archive {
  explicit Archive(mock::Options options = {})
      : cell{[&] {
          options.clock = clock;
          options.quirks = true;
          return options;
        }()} {}

  ObjectId put(std::string_view data, Metadata fields = {}) const {
    return client.store(Source::memory(data), std::move(fields)).id;
  }

  /// The fields of each record but those that the library fills in, by its data.
  std::multimap<std::string, Metadata> contents() const {
    std::multimap<std::string, Metadata> all;
    for (const ObjectId& id : cell.records()) {
      std::string data;
      client.retrieve(id, Sink::memory(data));
      Metadata values = client.retrieve_metadata(id).fields;
      std::erase_if(values, [](const auto& field) { return fields::is_automatic(field.first); });
      all.emplace(data, values);
    }
    return all;
  }

  /// The fields of the record that has `data`.
  Metadata fields_of(const std::string& data) const {
    const auto all = contents();
    EXPECT_EQ(all.count(data), 1) << data;
    return all.contains(data) ? all.find(data)->second : Metadata{};
  }

  std::shared_ptr<mock::SimulatedClock> clock = std::make_shared<mock::SimulatedClock>();
  mock::Cell cell;
  Client client{cell.address(), {.clock = clock}};
};

/// A schema with a field of every type under `doc`, and none of the usual ones.
inline SchemaDesign other_schema() {
  return SchemaDesign{}.with(R"(<metadataConfig><schema><namespace name="doc">
    <field name="where" type="char" length="200"/><field name="sum" type="string" length="64"/>
    <field name="count" type="long"/><field name="ratio" type="double"/>
    <field name="blob" type="binary" length="8"/><field name="day" type="date"/>
    <field name="hour" type="time"/><field name="instant" type="timestamp"/>
    <field name="parent" type="objectid"/>
    <field name="note" type="string" length="100" queryable="false"/>
    </namespace></schema></metadataConfig>)",
                             "other.xml");
}

/// The built-in schema as release 1.0.0 had it, with no fields that link records into items.
inline SchemaDesign schema_without_items(bool with_store_id = true) {
  std::string xml = read_file(source_file("sdk/schema/archive.xml"));
  const std::size_t first = xml.find(R"(<namespace name="st5800">)");
  const std::size_t last = xml.find(R"(<namespace name="file">)");
  xml.replace(first, last - first,
              with_store_id ? R"(<namespace name="st5800">
                <field name="store_id" type="binary" length="16" indexed="true"/></namespace>)"
                            : "");
  return SchemaDesign{}.with(xml, "archive.xml");
}

/// Expects a refusal whose message holds `part`, and whose one remedy is `remedy`.
inline void expect_remedy(Remedy remedy, std::string_view part, const std::function<void()>& call) {
  EXPECT_EQ(expect_error(ErrorCode::invalid_argument, part, call).detail().remedies,
            std::set{remedy});
}

class BulkTest : public ::testing::Test {
 protected:
  BulkTest() { ::setenv("XDG_STATE_HOME", (directory / "state").c_str(), 1); }

  /// Options that keep what a run says.
  bulk::RunOptions listening(int jobs = 4) {
    return {
        .jobs = jobs,
        .on_failure = [this](const Error& error) { failures += error.what() + std::string{"\n"}; },
        .on_notice = [this](const std::string& text) { notices += text + '\n'; }};
  }

  bulk::Summary ingest(const Archive& into, bulk::IngestOptions options = {}) {
    options.run = listening();
    return bulk::ingest(into.client, tree, options);
  }

  bulk::Summary export_bag(const Archive& from, bulk::ExportOptions options = {}) {
    options.run = listening();
    return bulk::export_bag(from.client, bag, options);
  }

  TempDir directory;
  std::filesystem::path tree = directory / "tree";
  std::filesystem::path bag = directory / "bag";
  Archive archive;
  std::string failures;
  std::string notices;
};

}  // namespace st5800::test
