// Records whose fields cannot be read.

#include "sdk/support/text/bytes.hpp"
#include "tests/support/collections.hpp"

namespace st5800::test::unreadable_test {
namespace {

class UnreadableRecord : public BulkTest {
 protected:
  UnreadableRecord() {
    archive.put("new", {{"file.path", "new"}});
    archive.cell.rewrite_record(old, document);
  }

  const std::string document =
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<relationalMD>\n  <version value=\"1.1\"/>\n"
      "  <attributes>\n    <attribute name=\"dc.title\" value=\"Smith & Sons, Z\xfcrich\"/>\n"
      "  </attributes>\n</relationalMD>\n";
  const std::string raw_hex = R"("raw_hex":")" + to_hex(as_bytes(document)) + '"';
  const ObjectId old = archive.put("old");
  const std::multimap<std::string, Metadata> copies{{"new", {{"file.path", "new"}}}, {"old", {}}};
};

TEST_F(UnreadableRecord, GoesIntoABagBesideItsDataAndTheDataComesOutAgain) {
  for (int run = 0; run < 2; ++run) {
    const bulk::Summary summary = export_bag(archive);
    EXPECT_TRUE(summary.whole()) << failures;
    EXPECT_EQ(summary.unreadable, 1);
    EXPECT_TRUE(holds(std::exchange(notices, {}), to_string(old) + " cannot be read"));
    EXPECT_EQ(read_tree(bag / "data"), (Files{{"new", "new"}, {to_string(old), "old"}}));
    EXPECT_TRUE(holds(read_file(bag / "st5800/records.jsonl"), raw_hex));
    EXPECT_TRUE(holds(read_file(bag / "st5800/export.json"), R"({"format":2,)"));
  }
  EXPECT_TRUE(bulk::verify(archive.client, {.bag = bag}).whole());

  const Archive restored;
  const bulk::Summary summary = bulk::ingest(restored.client, bag, {.run = listening()});
  EXPECT_TRUE(summary.whole());
  EXPECT_EQ(summary.unreadable, 1);
  EXPECT_TRUE(holds(notices, "is stored without its fields"));
  EXPECT_EQ(restored.contents(), copies);
  EXPECT_TRUE(bulk::verify(restored.client, {.bag = bag}).whole());
}

TEST_F(UnreadableRecord, IsReadAgainByALaterExportOrMirror) {
  const Archive target;
  const auto mirror = [&] { return bulk::mirror(archive.client, target.client); };
  EXPECT_EQ(export_bag(archive).unreadable, 1);
  EXPECT_EQ(mirror().unreadable, 1);

  std::string mended = document;
  archive.cell.rewrite_record(old, mended.replace(mended.find('&'), 14, "and Sons"));
  EXPECT_EQ(export_bag(archive).unreadable, 0);
  EXPECT_TRUE(holds(read_file(bag / "st5800/records.jsonl"), "Smith and Sons"));
  const bulk::Summary again = mirror();
  EXPECT_EQ(again.done, 1);
  EXPECT_EQ(again.duplicates, 1);
  EXPECT_EQ(std::ranges::distance(target.client.query(Query{"dc.title = 'Smith and Sons'"})), 1);
  EXPECT_EQ(mirror().unchanged, 2);
}

TEST_F(UnreadableRecord, StaysInABagOnceItIsDeleted) {
  EXPECT_EQ(export_bag(archive).unreadable, 1);
  archive.client.remove(old);
  EXPECT_TRUE(export_bag(archive).whole());
  EXPECT_TRUE(holds(read_file(bag / "st5800/records.jsonl"), raw_hex));
}

TEST_F(UnreadableRecord, HasItsDataVerifiedAndGoesIntoTheReport) {
  const bulk::Verification result = bulk::verify(archive.client, {.run = listening()});
  EXPECT_TRUE(result.whole());
  EXPECT_EQ(result.unreadable, 1);
  EXPECT_TRUE(holds(notices, "its fields cannot be read"));
  EXPECT_TRUE(holds(read_file(result.report), raw_hex));

  archive.cell.corrupt(old);
  const bulk::Verification later = bulk::verify(archive.client);
  EXPECT_EQ(later.counts.at(bulk::Verdict::corrupt), 1);
  EXPECT_TRUE(holds(read_file(later.report), raw_hex));
}

TEST_F(UnreadableRecord, IsKeptBesideAMirrorsJournalByEveryRun) {
  const Archive target;
  for (int run = 0; run < 2; ++run) {
    const bulk::Summary summary = bulk::mirror(archive.client, target.client,
                                               {.journal = directory / "j", .run = listening()});
    EXPECT_TRUE(summary.whole()) << failures;
    EXPECT_EQ(summary.unreadable, 1);
    EXPECT_TRUE(holds(std::exchange(notices, {}), "is copied without its fields"));
    EXPECT_EQ(read_tree(directory / "j.records"), (Files{{to_string(old) + ".xml", document}}));
    EXPECT_EQ(target.contents(), copies);
    std::filesystem::remove_all(directory / "j.records");
  }
}

}  // namespace
}  // namespace st5800::test::unreadable_test
