#pragma once

#include <st5800/catalogue.hpp>

#include "sdk/support/files/sqlite.hpp"
#include "tests/support/collections.hpp"

#include <map>
#include <string>
#include <vector>

namespace st5800::test {

/// A hive, and a catalogue of it that is not the default one.
class CatalogueTest : public BulkTest {
 protected:
  using Fates = std::map<bulk::Fate, std::uint64_t>;

  bulk::Synced sync(const Archive& hive, bool full = false) {
    return bulk::sync_catalogue(hive.client, {.catalogue = file, .full = full, .run = listening()});
  }

  std::map<ObjectId, bulk::CatalogueEntry> entries() {
    std::map<ObjectId, bulk::CatalogueEntry> all;
    const auto keep = [&](const bulk::CatalogueEntry& entry) {
      all[entry.record.system.id] = entry;
    };
    const bulk::Summary summary = bulk::read_catalogue(file, keep, listening());
    EXPECT_EQ(summary.done, all.size());
    return all;
  }

  /// The first column of the first row, or 0.
  std::int64_t sql(const std::string& statement) const {
    const detail::sqlite::Database database{file};
    detail::sqlite::Statement rows = database.prepare(statement);
    return rows.step() ? rows.integer(0) : 0;
  }

  /// Records like those of an ingest.
  static void add_files(const Archive& hive, int first, int count) {
    for (int i = first; i < first + count; ++i) {
      const std::string name = "scan-" + std::to_string(i) + ".tif";
      hive.client.store(Source::memory(name),
                        {{"file.path", "box-" + std::to_string(i / 20) + '/' + name},
                         {"file.name", name},
                         {"file.media_type", "image/tiff"},
                         {"file.mtime", Timestamp{std::chrono::days{i}}}},
                        {.sha256_field = "file.sha256"});
    }
  }

  /// A document for mock::Cell::rewrite_record(), with only a title.
  static std::string titled(const std::string& title) {
    return R"(<?xml version="1.0" encoding="UTF-8"?><relationalMD><version value="1.1"/><attributes>)"
           R"(<attribute name="dc.title" value=")" +
           title + R"("/></attributes></relationalMD>)";
  }

  std::filesystem::path file = directory / "catalogue";
};

}  // namespace st5800::test
