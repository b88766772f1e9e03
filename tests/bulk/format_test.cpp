// Field maps in bags, reports and journals, and as format 1 wrote them.

#include "sdk/support/files/sqlite.hpp"
#include "tests/support/collections.hpp"

namespace st5800::test::format_test {
namespace {

namespace fs = std::filesystem;

class StoredFieldMap : public BulkTest {
 protected:
  StoredFieldMap() { write_tree(tree, {{"a", "abc"}}); }

  const Archive spaced{{.schema = SchemaDesign{}.with(
                            R"(<metadataConfig><schema><namespace name="doc">
                               <field name="shelf mark" type="string" length="64"/>
                               </namespace></schema></metadataConfig>)",
                            "spaced.xml")}};
  const bulk::FieldMap fields{{"file.*", ""}, {"file.path", "doc.shelf mark"}};
  const std::string json = R"({"file.*":"","file.path":"doc.shelf mark"})";
  const std::string old_text = "--field file.*= --field file.path=doc.shelf mark";
  const fs::path journal = directory / "journal";
};

TEST_F(StoredFieldMap, IsAnObjectInABagAndAReport) {
  ingest(spaced, {.fields = fields});
  export_bag(spaced, {.fields = fields});
  const fs::path report = bulk::verify(spaced.client, {.fields = fields}).report;
  for (const fs::path& file : {bag / "st5800/export.json", report}) {
    EXPECT_TRUE(read_file(file).starts_with(R"({"format":2,)"));
    EXPECT_TRUE(holds(read_file(file), R"("fields":)" + json));
  }
}

TEST_F(StoredFieldMap, IsReadFromAnOldBag) {
  ingest(spaced, {.fields = fields});
  export_bag(spaced, {.fields = fields});
  write_file(bag / "st5800/export.json",
             R"({"format":1,"cell":"","where":"","fields":")" + old_text + R"(","complete":true})");
  fs::remove(bag / "tagmanifest-sha256.txt");
  fs::remove(bag / "tagmanifest-sha512.txt");
  expect_remedy(Remedy::as_before, "file.*=, file.path=doc.shelf mark;",
                [&] { export_bag(spaced); });
  EXPECT_EQ(export_bag(spaced, {.fields = fields}).unchanged, 1);
  EXPECT_TRUE(holds(read_file(bag / "st5800/export.json"), json));
}

TEST_F(StoredFieldMap, IsReadFromTheJournalOfAnOldUnfinishedBag) {
  Archive refusing;
  refusing.put("1", {{"dc.title", "title"}});
  const bulk::ExportOptions by_title{.fields = {{"file.path", "dc.title"}}};
  refusing.cell.inject({.effect = mock::Effect::refuse, .operation = mock::Operation::retrieve});
  EXPECT_TRUE(export_bag(refusing, by_title).stopped.has_value());
  refusing.cell.clear_faults();
  sqlite::Database{bag / ".st5800-export/journal.db"}.execute(
      "UPDATE settings SET value = '--field file.path=dc.title' WHERE name = 'fields';"
      "DELETE FROM settings WHERE name = 'query'; PRAGMA user_version = 1");
  expect_remedy(Remedy::as_before, "file.path=dc.title", [&] { export_bag(refusing); });
  EXPECT_TRUE(export_bag(refusing, by_title).whole());
}

TEST_F(StoredFieldMap, IsUpgradedInAnOldJournalButNotByADryRun) {
  ingest(spaced, {.journal = journal, .fields = fields});
  sqlite::Database{journal}.execute("UPDATE mappings SET flags = '" + old_text +
                                    "'; INSERT INTO mappings VALUES (0, 'no --field');"
                                    "PRAGMA user_version = 1");
  const std::string before = read_file(journal);
  for (const bool dry_run : {true, false, false}) {
    EXPECT_EQ(ingest(spaced, {.journal = journal, .fields = fields, .dry_run = dry_run}).unchanged,
              1);
    EXPECT_TRUE(holds(notices, "an earlier run had no field map"));
    EXPECT_FALSE(holds(std::exchange(notices, {}), "an earlier run had the field map"));
    EXPECT_EQ(read_file(journal) == before, dry_run);
    EXPECT_EQ(read_file(journal).at(63), dry_run ? 1 : 2);  // The last byte of user_version.
  }
}

TEST_F(StoredFieldMap, IsNotUpgradedByARunThatIsRefused) {
  ingest(spaced, {.journal = journal, .fields = fields});
  sqlite::Database{journal}.execute("PRAGMA user_version = 1");
  const std::string before = read_file(journal);
  write_tree(directory / "other", {{"b", "bcd"}});
  expect_remedy(Remedy::journal, "is the journal of", [&] {
    std::ignore =
        bulk::ingest(spaced.client, directory / "other", {.journal = journal, .fields = fields});
  });
  EXPECT_TRUE(read_file(journal) == before);
}

}  // namespace
}  // namespace st5800::test::format_test
