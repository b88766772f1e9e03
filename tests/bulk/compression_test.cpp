// A catalogue's entries and dictionaries.

#include "tests/support/catalogues.hpp"

#include <random>

namespace st5800::test::compression_test {
namespace {

class Compression : public CatalogueTest {
 protected:
  bulk::Compacted compact() { return bulk::compact_catalogue(file, listening()); }

  /// Records that have little in common with those of add_files().
  void add_letters(int count) const {
    for (int i = 0; i < count; ++i) {
      archive.put("letter", {{"dc.creator", "The harbour master of Kristiansund"},
                             {"dc.rights", "Free for research; ask the estate before publishing"},
                             {"dc.description",
                              "A letter about pilotage dues, number " + std::to_string(i)}});
    }
  }

  std::map<ObjectId, Metadata> fields() {
    std::map<ObjectId, Metadata> all;
    for (const auto& [id, entry] : entries()) all[id] = entry.record.fields;
    return all;
  }
};

TEST_F(Compression, RecordsTakeAtMostAThirdOfTheirJson) {
  add_files(archive, 0, 400);
  sync(archive);
  const bulk::Compacted result = compact();
  EXPECT_FALSE(result.trained);
  EXPECT_EQ(result.unchanged, 400);
  EXPECT_EQ(result.dictionaries, 1);
  EXPECT_LE(3 * result.stored_bytes, result.json_bytes);
}

TEST_F(Compression, TooFewRecordsToTrainOnAreStoredWithoutADictionary) {
  add_files(archive, 0, 3);
  sync(archive);
  const bulk::Compacted result = compact();
  EXPECT_TRUE(result.whole());
  EXPECT_EQ(result.dictionaries, 0);
  EXPECT_EQ(entries().size(), 3);
}

TEST_F(Compression, DriftGetsANewDictionaryAndTheOldStaysWhileAnEntryNeedsIt) {
  add_files(archive, 0, 150);
  sync(archive);
  add_letters(300);
  sync(archive);
  const auto before = fields();
  const std::int64_t bytes = sql("SELECT sum(length(data)) FROM entries");
  EXPECT_TRUE(compact().trained);
  EXPECT_LT(sql("SELECT sum(length(data)) FROM entries"), bytes);
  EXPECT_EQ(sql("SELECT count(DISTINCT dictionary) FROM entries"), 2);
  EXPECT_EQ(fields(), before);

  sql("INSERT INTO dictionaries SELECT 3, digest, data FROM dictionaries WHERE version = 2");
  sql("UPDATE entries SET dictionary = 3 WHERE dictionary = 2");
  const bulk::Compacted again = compact();
  EXPECT_FALSE(again.trained);
  EXPECT_EQ(again.dropped, 1);
  EXPECT_EQ(fields(), before);
}

TEST_F(Compression, NoDamageToAnEntryGivesAWrongRecord) {
  add_files(archive, 0, 120);
  sync(archive);
  const auto right = fields();
  std::mt19937 random{5800};
  {
    const detail::sqlite::Database database{file};
    database.execute(
        "BEGIN; UPDATE entries SET record = -1 WHERE record = 101;"
        "UPDATE entries SET record = 101 WHERE record = 102;"
        "UPDATE entries SET dictionary = 0 WHERE record = 103;"
        "UPDATE entries SET data = x'' WHERE record = 104");
    for (int number = 1; number <= 100; ++number) {
      auto row = database.prepare("SELECT data FROM entries WHERE record = ?");
      row.with(number).step();
      Bytes data{row.blob(0).begin(), row.blob(0).end()};
      data.at(random() % data.size()) ^= static_cast<std::uint8_t>(1U << (random() % 8));
      database.prepare("UPDATE entries SET data = ? WHERE record = ?").with(data, number).step();
    }
    database.execute("COMMIT");
  }
  const auto read = fields();
  EXPECT_GE(read.size(), 16);
  EXPECT_LT(read.size(), 25);
  for (const auto& [id, values] : right) {
    if (read.contains(id)) {
      EXPECT_EQ(read.at(id), values);
    } else {
      EXPECT_TRUE(holds(failures, "the record " + to_string(id) + " cannot be read"));
    }
  }
  EXPECT_EQ(compact().failed, right.size() - read.size());
}

TEST_F(Compression, ADamagedDictionaryNamesItsRecordsAndVerifyWritesThemAnew) {
  add_files(archive, 0, 120);
  sync(archive);
  const auto right = fields();
  sql("UPDATE dictionaries SET data = CAST(replace(data, 'image', 'imago') AS BLOB)");
  EXPECT_EQ(fields().size(), 0);
  EXPECT_TRUE(holds(failures, to_string(right.begin()->first)));
  EXPECT_TRUE(holds(failures, "dictionary 1 is damaged"));
  EXPECT_EQ(compact().dropped, 0);

  const ObjectId added = archive.put("added");
  sync(archive);
  EXPECT_TRUE(fields().contains(added));
  const ObjectId changed = right.begin()->first;
  archive.cell.rewrite_record(changed, titled("Changed"));
  const bulk::Verification result =
      bulk::verify(archive.client, {.run = listening(), .catalogue = file});
  EXPECT_EQ(result.counts.at(bulk::Verdict::differs), 1);
  EXPECT_TRUE(holds(notices, "written anew from the hive: 119"));
  EXPECT_EQ(fields().size(), 120);
  EXPECT_FALSE(fields().contains(changed));
}

}  // namespace
}  // namespace st5800::test::compression_test
