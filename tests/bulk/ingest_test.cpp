#include "sdk/support/text/bytes.hpp"
#include "tests/support/collections.hpp"

#include <sys/stat.h>

namespace st5800::test::ingest_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

const std::string sha256_of_abc =
    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const std::string md5_of_abc = "900150983cd24fb0d6963f7d28e17f72";
const std::string declaration = "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n";

class Ingest : public BulkTest {
 protected:
  /// Ingests with one job until the first store has reached the cell, and gets no reply to it.
  void interrupt_first_store(Archive& into, const bulk::FieldMap& fields = {}) {
    into.cell.inject({.effect = Effect::lose_reply, .operation = Operation::store});
    const Client impatient{into.cell.address(), {.retry_for = 0s}};
    EXPECT_EQ(bulk::ingest(impatient, tree, {.fields = fields}).failed, 1);
    EXPECT_EQ(into.cell.records().size(), 1);
  }
};

TEST_F(Ingest, DescribesEachFile) {
  write_tree(tree, {{"scans/Harbour.TIF", "abc"}});
  const std::array<timespec, 2> times{{{0, 0}, {1'200'000'000, 123'456'789}}};
  ASSERT_EQ(::utimensat(AT_FDCWD, (tree / "scans/Harbour.TIF").c_str(), times.data(), 0), 0);
  EXPECT_EQ(ingest(archive).bytes, 3);
  EXPECT_EQ(archive.fields_of("abc"), (Metadata{{"file.path", "scans/Harbour.TIF"},
                                                {"file.name", "Harbour.TIF"},
                                                {"file.mtime", Timestamp{1'200'000'000'123ms}},
                                                {"file.media_type", "image/tiff"},
                                                {"file.sha256", *from_hex(sha256_of_abc)}}));
}

TEST_F(Ingest, StoresOnlyWhatHasChanged) {
  write_tree(tree, {{"same", "1"}, {"touched", "2"}, {"edited", "3"}, {"empty", ""}});
  EXPECT_EQ(ingest(archive).done, 4);
  EXPECT_EQ(ingest(archive).unchanged, 4);

  const auto before = fs::last_write_time(tree / "edited");
  write_tree(tree, {{"touched", "2"}, {"edited", "4"}});
  fs::last_write_time(tree / "edited", before);
  EXPECT_EQ(ingest(archive).done, 1);
  EXPECT_EQ(archive.cell.records().size(), 5);
  EXPECT_EQ(archive.fields_of("4").at("file.path"), Value{"edited"});
}

TEST_F(Ingest, ReportsLinksAndSpecialFilesWithoutFollowingThem) {
  write_tree(directory.path(), {{"tree/a", "a"}, {"outside/secret", "s"}});
  fs::create_symlink(directory / "outside", tree / "link");
  ASSERT_EQ(::mkfifo((tree / "pipe").c_str(), 0600), 0);
  const bulk::Summary summary = ingest(archive);
  EXPECT_TRUE(summary.whole());
  EXPECT_EQ(summary.skipped, 2);
  EXPECT_EQ(archive.cell.records().size(), 1);
  EXPECT_TRUE(holds(notices, "skipped link: it is a symbolic link"));
}

TEST_F(Ingest, EscapesOnlyWhatTheCellCannotHoldOrWouldBeMistaken) {
  const Files stored_as{{"caf\xc3\xa9 100%", "caf\xc3\xa9 100%"},
                        {"a%20b", "a%20b"},
                        {"\xf0\x9f\x98\x80/5%", "%F0%9F%98%80/5%"},
                        {"a\n%", "a%0A%25"},
                        {"caf\xe9", "caf%E9"},
                        {"caf%E9", "caf%25E9"},
                        {"caf%25E9", "caf%2525E9"}};
  write_tree(tree, stored_as);
  EXPECT_TRUE(ingest(archive).whole());
  for (const auto& [data, values] : archive.contents())
    EXPECT_EQ(values.at("file.path"), Value{data});
  EXPECT_EQ(archive.cell.records().size(), stored_as.size());
}

TEST_F(Ingest, SaysHowToMapFieldsOnAnotherSchema) {
  const Archive other{{.schema = other_schema()}};
  write_tree(tree, {{"a", "abc"}});
  expect_remedy(Remedy::fields, "no fitting file.path", [&] { ingest(other); });
  EXPECT_ERROR(invalid_argument, "needs text",
               ingest(other, {.fields = {{"file.path", "doc.day"}}}));
  EXPECT_ERROR(invalid_argument, "file.pth",
               ingest(other, {.fields = {{"file.pth", "doc.where"}}}));
  ingest(other,
         {.fields = {{"file.*", ""}, {"file.path", "doc.where"}, {"file.sha256", "doc.sum"}}});
  EXPECT_EQ(other.fields_of("abc"), (Metadata{{"doc.where", "a"}, {"doc.sum", sha256_of_abc}}));
}

TEST_F(Ingest, ADryRunChangesNothing) {
  write_tree(tree, {{"a", "a"}});
  EXPECT_EQ(ingest(archive, {.dry_run = true}).done, 1);
  EXPECT_FALSE(fs::exists(directory / "state"));
  ingest(archive);
  write_tree(tree, {{"b", "b"}});
  const Files state = read_tree(directory / "state");
  const bulk::Summary rehearsal = ingest(archive, {.dry_run = true});
  EXPECT_EQ(rehearsal.done, 1);
  EXPECT_EQ(rehearsal.unchanged, 1);
  EXPECT_EQ(archive.cell.records().size(), 1);
  EXPECT_TRUE(read_tree(directory / "state") == state);
}

TEST_F(Ingest, BelievesAJournalOnlyOfTheCellThatHasTheRecords) {
  write_tree(tree, {{"a", "a"}, {"b", "b"}});
  const Archive second;
  EXPECT_EQ(ingest(archive).done, 2);
  EXPECT_EQ(ingest(second).done, 2);
  const std::string address = archive.cell.address();
  const Client renamed{"localhost" + address.substr(address.find(':'))};
  EXPECT_EQ(bulk::ingest(renamed, tree).unchanged, 2);

  archive.client.remove(archive.cell.records().front());
  EXPECT_EQ(ingest(archive).done, 1);
  for (const ObjectId& id : archive.cell.records()) archive.client.remove(id);
  EXPECT_EQ(ingest(archive).done, 2);
  EXPECT_EQ(ingest(second).unchanged, 2);
}

TEST_F(Ingest, RefusesAJournalThatIsNotForThisRun) {
  write_tree(directory.path(), {{"tree/a", "a"}, {"other/a", "a"}, {"notes.txt", "my notes"}});
  const fs::path journal = directory / "journal";
  EXPECT_ERROR(invalid_argument, "inside the tree", ingest(archive, {.journal = tree / "new/j"}));
  EXPECT_ERROR(invalid_argument, "not a journal",
               ingest(archive, {.journal = directory / "notes.txt"}));
  EXPECT_EQ(read_file(directory / "notes.txt"), "my notes");

  const auto meanwhile = [&](const bulk::IngestedFile& /*file*/) {
    EXPECT_ERROR(invalid_argument, "another run", ingest(archive, {.journal = journal}));
  };
  EXPECT_EQ(ingest(archive, {.journal = journal, .on_file = meanwhile}).done, 1);
  EXPECT_ERROR(invalid_argument, "is the journal of",
               bulk::ingest(archive.client, directory / "other", {.journal = journal}));
  std::string newer = read_file(journal);
  newer.at(63) = 3;  // The last byte of SQLite's user_version.
  write_file(journal, newer);
  EXPECT_ERROR(invalid_argument, "format version 3", ingest(archive, {.journal = journal}));
}

TEST_F(Ingest, FindsAnUnansweredStoreAndNeverTakesAFailedLookForAbsence) {
  write_tree(tree, {{"a", "a"}});
  interrupt_first_store(archive);
  archive.cell.inject({.operation = Operation::query, .count = mock::Fault::always});
  EXPECT_ERROR(unavailable, "query", ingest(archive));
  archive.cell.clear_faults();
  EXPECT_EQ(ingest(archive).unchanged, 1);
  EXPECT_EQ(archive.cell.records().size(), 1);
}

TEST_F(Ingest, FinishesWhileTheCellVouchesForNothingAndReportsWhatMayBeADuplicate) {
  write_tree(tree, {{"a", "a"}});
  archive.cell.inject({.effect = Effect::skip_index});
  interrupt_first_store(archive);
  write_tree(tree, {{"b", "b"}});
  archive.cell.inject({.effect = Effect::rebuild_index, .count = mock::Fault::always});
  const bulk::Summary summary = ingest(archive);
  EXPECT_TRUE(summary.whole());
  EXPECT_EQ(summary.done, 2);
  EXPECT_EQ(summary.duplicates, 1);
  EXPECT_TRUE(holds(notices, "may have a duplicate"));
  EXPECT_TRUE(holds(notices, "12 hours"));
  EXPECT_EQ(ingest(archive).unchanged, 2);
}

TEST_F(Ingest, FindsAnUnansweredStoreWithNoStoreId) {
  Archive other{{.schema = other_schema()}};
  const bulk::FieldMap fields{{"file.*", ""}, {"file.path", "doc.where"}};
  write_tree(tree, {{"a", "a"}});
  interrupt_first_store(other, fields);
  EXPECT_EQ(ingest(other, {.fields = fields}).unchanged, 1);
  EXPECT_EQ(other.cell.records().size(), 1);
}

TEST_F(Ingest, IndexesOnARerunWhatWasLeftUnindexed) {
  write_tree(tree, {{"a", "a"}});
  archive.cell.inject({.effect = Effect::skip_index, .count = mock::Fault::always});
  EXPECT_EQ(ingest(archive).unindexed, 1);
  archive.cell.clear_faults();
  EXPECT_EQ(ingest(archive).unindexed, 0);
  EXPECT_NE(archive.client.query({}).next(), nullptr);
}

TEST_F(Ingest, StopsWhenTheCellIsDownOrTakesNothing) {
  write_tree(tree, numbered_files(100));
  for (const mock::Fault& fault :
       std::vector<mock::Fault>{{.effect = Effect::refuse, .operation = Operation::store},
                                {.effect = Effect::not_ready,
                                .operation = Operation::store,
                                .count = mock::Fault::always}}) {
    Archive failing;
    failing.cell.inject(fault);
    const bulk::Summary summary = ingest(failing);
    EXPECT_TRUE(summary.stopped.has_value());
    EXPECT_GT(summary.left, 60);
    EXPECT_EQ(summary.failed + summary.left, 100);
    failing.cell.clear_faults();
    EXPECT_EQ(ingest(failing).done, 100);
  }
}

TEST_F(Ingest, FindsASheetsPathsHoweverTheyAreSpelt) {
  write_tree(tree, {{"a/one", "1"}, {"a/two", "2"}, {"cafe\xcc\x81", "3"}, {"bare", "4"}});
  const fs::path sheet = directory / "sheet.csv";
  write_file(sheet, "path,dc.title\n./a/one,One\na\\two,Two\ncaf\xc3\xa9,007\n");
  EXPECT_EQ(ingest(archive, {.sheet = sheet}).done, 4);
  EXPECT_EQ(archive.fields_of("2").at("dc.title"), Value{"Two"});
  EXPECT_EQ(archive.fields_of("3").at("dc.title"), Value{"007"});
  EXPECT_EQ(ingest(archive).unchanged, 4);

  write_file(sheet, "path,dc.title\na/one,First\n");
  archive.cell.reset_counters();
  EXPECT_EQ(ingest(archive, {.sheet = sheet}).done, 1);
  EXPECT_EQ(archive.cell.counters().by_operation.at(Operation::store_metadata), 1);
}

TEST_F(Ingest, MakesNoNewRecordForASheetThatChangesNothing) {
  write_tree(tree, {{"a.txt", "abc"}});
  ingest(archive);
  fs::last_write_time(tree / "a.txt", fs::last_write_time(tree / "a.txt") - 1h);
  const fs::path sheet = directory / "sheet.csv";
  write_file(sheet, "path,file.name,file.sha256\na.txt,a.txt," + sha256_of_abc);
  EXPECT_EQ(ingest(archive, {.sheet = sheet, .dry_run = true}).unchanged, 1);
  EXPECT_EQ(ingest(archive, {.sheet = sheet}).unchanged, 1);
  EXPECT_EQ(archive.cell.records().size(), 1);
  write_file(sheet, "path,file.mtime\na.txt,2001-02-03T04:05:06Z");
  EXPECT_EQ(ingest(archive, {.sheet = sheet}).done, 1);
}

TEST_F(Ingest, CorrectsAnUnansweredStoreIfTheSheetHasChanged) {
  write_tree(tree, {{"a", "a"}});
  interrupt_first_store(archive);
  const ObjectId first = archive.cell.records().front();
  const fs::path sheet = directory / "sheet.csv";
  write_file(sheet, "path,dc.title\na,Corrected\n");
  EXPECT_EQ(ingest(archive, {.sheet = sheet}).corrected, 1);
  EXPECT_EQ(archive.client.history(first).versions.size(), 2);
}

TEST_F(Ingest, RemembersAnUnansweredRecordThroughARunWithoutTheSheet) {
  write_tree(tree, {{"a", "a"}});
  ingest(archive);
  const fs::path sheet = directory / "sheet.csv";
  write_file(sheet, "path,dc.title\na,A\n");
  archive.cell.inject({.effect = Effect::lose_reply, .operation = Operation::store_metadata});
  const Client impatient{archive.cell.address(), {.retry_for = 0s}};
  EXPECT_EQ(bulk::ingest(impatient, tree, {.sheet = sheet}).failed, 1);
  EXPECT_EQ(ingest(archive).unchanged, 1);
  EXPECT_EQ(ingest(archive, {.sheet = sheet}).unchanged, 1);
  EXPECT_EQ(archive.cell.records().size(), 2);
}

TEST_F(Ingest, KeepsApartTheHivesThatTakeTurnsAtOneAddress) {
  write_tree(tree, {{"a", "a"}, {"b", "b"}});
  int port = 0;
  const auto ingest_into = [&](const char* name) {
    const Archive hive{{.port = port, .data = directory / name}};
    const std::string address = hive.cell.address();
    port = std::stoi(address.substr(address.find(':') + 1));
    return ingest(hive);
  };
  EXPECT_EQ(ingest_into("first").done, 2);
  EXPECT_EQ(ingest_into("second").done, 2);
  EXPECT_EQ(ingest_into("first").unchanged, 2);
  EXPECT_EQ(ingest_into("second").unchanged, 2);
}

TEST_F(Ingest, FindsAnUnansweredStoreAfterAVisitToAnotherHive) {
  write_tree(tree, {{"a", "a"}});
  interrupt_first_store(archive);
  EXPECT_EQ(ingest(Archive{}).done, 1);
  EXPECT_EQ(ingest(archive).unchanged, 1);
  EXPECT_EQ(archive.cell.records().size(), 1);
}

TEST_F(Ingest, TakesFromASheetNoDigestButTheTrueOne) {
  write_tree(tree, {{"a", "abc"}});
  ingest(archive);
  export_bag(archive);
  const Archive target;
  const fs::path sheet = directory / "sheet.csv";
  for (const std::string& digest : {md5_of_abc, md5_of_abc + md5_of_abc}) {
    write_file(sheet, "path,file.sha256\na," + digest);
    for (const fs::path& source : {tree, bag}) {
      failures.clear();
      EXPECT_EQ(bulk::ingest(target.client, source, {.sheet = sheet, .run = listening()}).failed,
                1);
      EXPECT_TRUE(holds(failures, "its SHA-256 is " + sha256_of_abc));
    }
  }
  EXPECT_TRUE(target.cell.records().empty());
}

TEST_F(Ingest, SaysThatOtherFieldFlagsLeaveEarlierRecordsAsTheyAre) {
  write_tree(tree, {{"a", "a"}});
  ingest(archive);
  ingest(archive);
  EXPECT_EQ(notices.find("field map"), std::string::npos);
  EXPECT_EQ(ingest(archive, {.fields = {{"file.name", "dc.title"}}}).unchanged, 1);
  EXPECT_TRUE(
      holds(notices, "had no field map, and this one has the field map file.name=dc.title"));
}

TEST_F(Ingest, ChecksTheWholeSheetBeforeTheFirstStore) {
  write_tree(directory.path(), {{"tree/caf\xc3\xa9", "1"}, {"outside", "2"}});
  const fs::path sheet = directory / "sheet.csv";
  write_file(sheet, "path,dc.title\ncaf\xc3\xa9,A\ngone,B\n../outside,C\n");
  EXPECT_ERROR(invalid_argument, "row 3, column path: gone", ingest(archive, {.sheet = sheet}));
  EXPECT_ERROR(invalid_argument, "row 4, column path: ../outside",
               ingest(archive, {.sheet = sheet}));
  write_file(sheet, "path,dc.title\ncaf\xc3\xa9,A\ncafe\xcc\x81,B\n");
  EXPECT_ERROR(invalid_argument, "row 2", ingest(archive, {.sheet = sheet}));
  EXPECT_TRUE(archive.cell.records().empty());
}

TEST_F(Ingest, StoresFromABagOnlyWhatMatchesItsManifest) {
  const std::string entry = md5_of_abc + "  data/";
  write_tree(tree, {{"bagit.txt", declaration},
                    {"manifest-md5.txt", entry + "good\n" + entry + "bad\n" + entry + "gone\n"},
                    {"data/good", "abc"},
                    {"data/bad", "abd"},
                    {"data/extra", "x"}});
  EXPECT_EQ(ingest(archive).failed, 3);
  EXPECT_EQ(archive.cell.records().size(), 1);
  EXPECT_EQ(archive.fields_of("abc").at("file.path"), Value{"good"});
  EXPECT_TRUE(holds(failures, "its manifest says " + md5_of_abc));
  EXPECT_TRUE(holds(failures, "gone: the bag lists it"));
  EXPECT_TRUE(holds(failures, "extra: it is in the bag, but in no manifest"));
}

TEST_F(Ingest, ReadsManifestsAsOtherToolsWriteThem) {
  std::string utf16 = "\xff\xfe";
  for (const char c : md5_of_abc + " data/d/\xe9 5%25\r\n") utf16 += {c, '\0'};
  for (const auto& [encoding, manifest] : std::vector<std::pair<std::string, std::string>>{
           {"UTF-8", "\xef\xbb\xbf" + md5_of_abc + "\t./data/d/\xc3\xa9 5%\r\n\r\n"},
           {"UTF-8", "900150983CD24FB0D6963F7D28E17F72 *data\\d\\e\xcc\x81 5%25 \r"},
           {"ISO-8859-1", md5_of_abc + " data/d/\xe9 5%"},
           {"UTF-16", utf16}}) {
    write_tree(tree,
               {{"bagit.txt", "BagIt-Version: 0.97\r\nTag-File-Character-Encoding: " + encoding},
                {"manifest-md5.txt", manifest},
                {"data/d/\xc3\xa9 5%", "abc"}});
    EXPECT_TRUE(ingest(archive).whole()) << failures;
  }
  EXPECT_EQ(archive.cell.records().size(), 1);
}

TEST_F(Ingest, TakesAnyBytesInAUtf8ManifestButRefusesDamagedUtf16) {
  write_tree(tree, {{"bagit.txt", declaration},
                    {"manifest-md5.txt", md5_of_abc + " data/\xe9\n"},
                    {"data/\xe9", "abc"}});
  EXPECT_TRUE(ingest(archive).whole()) << failures;

  std::string utf16 = "\xff\xfe";
  for (const char c : "\n" + md5_of_abc + " data/") utf16 += {c, '\0'};
  for (const std::string damage : {"x", "\x01\xd8xx"}) {
    write_file(tree / "manifest-md5.txt", utf16 + damage);
    expect_remedy(Remedy::plain, "manifest-md5.txt, line 2: it has bytes that are not UTF-16LE",
                  [&] { ingest(archive); });
  }
  write_tree(tree, {{"bagit.txt", "BagIt-Version: 1.0\nTag-File-Character-Encoding: klingon\n"},
                    {"manifest-md5.txt", md5_of_abc + " data/a\n"}});
  EXPECT_ERROR(invalid_argument, "'klingon' names no encoding", ingest(archive));
}

TEST_F(Ingest, RefusesABagThatCannotBeTrusted) {
  write_tree(tree, {{"bagit.txt", declaration}, {"data/a", "abc"}});
  EXPECT_ERROR(invalid_argument, "no manifest", ingest(archive));
  write_file(tree / "manifest-md5.txt", "\nabc data/a\n");
  EXPECT_ERROR(invalid_argument, "line 2: expected 32 hex digits", ingest(archive));
  write_file(tree / "manifest-md5.txt", md5_of_abc + " ../a\n");
  EXPECT_ERROR(invalid_argument, "not under data/", ingest(archive));
  write_file(tree / "tagmanifest-md5.txt", md5_of_abc + " bagit.txt\n");
  EXPECT_ERROR(integrity, "bagit.txt does not match", ingest(archive));
  EXPECT_TRUE(archive.cell.records().empty());
  EXPECT_EQ(ingest(archive, {.plain = true}).done, 4);
}

}  // namespace
}  // namespace st5800::test::ingest_test
