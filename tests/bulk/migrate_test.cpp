// export, verify and mirror.

#include "tests/support/collections.hpp"

#include <set>
#include <thread>

namespace st5800::test::migrate_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using bulk::Verdict;
using mock::Effect;
using mock::Operation;

Metadata every_type(const ObjectId& parent) {
  return {
      {"doc.where", "\xc3\xa9 "},       {"doc.count", INT64_MIN},    {"doc.ratio", 0.1 + 0.2},
      {"doc.blob", Bytes{0, 255}},      {"doc.day", 1912y / 4 / 10}, {"doc.hour", 86'399s},
      {"doc.instant", Timestamp{-1ms}}, {"doc.parent", parent},      {"doc.note", "\"a\"\r\n\\ "}};
}

using Export = BulkTest;

TEST_F(Export, WritesABagOfTheFiles) {
  write_tree(tree, {{"a/b.txt", "abc"}});
  fs::last_write_time(tree / "a/b.txt", std::chrono::floor<std::chrono::seconds>(
                                            fs::file_time_type::clock::now() - 99h));
  ingest(archive);
  const bulk::Summary summary = export_bag(archive);
  EXPECT_TRUE(summary.whole());
  const Files files = read_tree(bag);
  EXPECT_EQ(files.at("bagit.txt"), "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n");
  EXPECT_EQ(files.at("manifest-sha256.txt"),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  data/a/b.txt\n");
  EXPECT_TRUE(files.at("manifest-sha512.txt").starts_with("ddaf35a193617abacc417349ae204131"));
  EXPECT_TRUE(holds(files.at("bag-info.txt"), "Payload-Oxum: 3.1\n"));
  EXPECT_TRUE(holds(files.at("bag-info.txt"), to_string(summary.integrity_time.value())));
  EXPECT_TRUE(holds(files.at("st5800/records.jsonl"), to_string(archive.cell.records().at(0))));
  EXPECT_TRUE(holds(files.at("st5800/schema.jsonl"), R"("name":"dc.date","type":"date")"));
  EXPECT_EQ(fs::last_write_time(bag / "data/a/b.txt"), fs::last_write_time(tree / "a/b.txt"));
  EXPECT_FALSE(fs::exists(bag / ".st5800-export"));
}

TEST_F(Export, KeepsEveryNameThatAManifestCanHoldAndEscapesTheRest) {
  Files written_as{{"caf\xe9", "caf~E9"},         {"end ", "end~20"},
                   {"a%0Ab", "a~250Ab"},          {"1\n2\n3\n4", "1~0A2~0A3~0A4"},
                   {"form\ffeed", "form~0Cfeed"}, {"a\\b", "a~5Cb"},
                   {"old~/x", "old~7E/x"}};
  for (const char* name : {"\xf0\x9f\x98\x80/\xf0\x9f\x98\x80", "two\r\nlines", "100%", "caf%E9",
                           "x~", " x", "README", "readme"}) {
    written_as[name] = name;
  }
  write_tree(tree, written_as);
  ingest(archive);
  EXPECT_EQ(export_bag(archive).renamed, 7);
  for (const auto& [name, data] : read_tree(bag / "data")) EXPECT_EQ(name, data);
  EXPECT_TRUE(holds(read_file(bag / "manifest-sha256.txt"), "  data/two%0D%0Alines\n"));
  EXPECT_TRUE(holds(read_file(bag / "st5800/records.jsonl"), R"("path_hex":"636166e9")"));

  const Archive restored;
  EXPECT_TRUE(bulk::ingest(restored.client, bag).whole());
  EXPECT_EQ(restored.contents(), archive.contents());
}

TEST_F(Export, KeepsEveryObjectAndStaysInsideWhateverTheNames) {
  std::string deep;
  for (int i = 0; i < 12; ++i)
    deep += std::string(240, 'd') + "\xe2\x82\xac\xe2\x82\xac\xe2\x82\xac\xe2\x82\xac/";
  std::set<std::string> all;
  for (const std::string& path : std::vector<std::string>{
           "../../escaped", (directory / "absolute").string(), "..", ".", "/", "", "a", "a/b",
           "a/b/c", "a", "a", "x//y/", "caf\xc3\xa9", "cafe\xcc\x81",
           std::string(300, 'n') + ".txt", std::string(300, 'n') + "2.txt", "nul%00", deep + "z"}) {
    archive.put(*all.insert(std::to_string(all.size())).first, {{"file.path", path}});
  }
  const ObjectId nameless = archive.put(*all.insert("nameless").first);
  EXPECT_TRUE(export_bag(archive).whole()) << failures;

  std::set<std::string> found;
  const Files payload = read_tree(bag / "data");
  for (const auto& entry : payload) found.insert(entry.second);
  EXPECT_EQ(found, all);
  EXPECT_EQ(payload.at(to_string(nameless)), "nameless");
  EXPECT_NE(payload.contains("caf\xc3\xa9"), payload.contains("cafe\xcc\x81"));
  EXPECT_EQ(std::distance(fs::directory_iterator{directory.path()}, {}), 1);
}

TEST_F(Export, GivesTheNameToTheNewestVersion) {
  archive.put("old", {{"file.path", "a.txt"}});
  archive.clock->sleep_for(1s, {});
  std::this_thread::sleep_for(2ms);
  archive.put("new", {{"file.path", "a.txt"}});
  EXPECT_EQ(export_bag(archive).renamed, 1);
  EXPECT_EQ(read_file(bag / "data/a.txt"), "new");
}

TEST_F(Export, RestoresEveryTypeOnAnySchema) {
  const Archive from{{.schema = other_schema()}};
  const Archive to{{.schema = other_schema()}};
  from.put("child", every_type(from.put("parent")));
  EXPECT_TRUE(export_bag(from).whole());
  EXPECT_ERROR(invalid_argument, "doc.blob is missing", bulk::ingest(archive.client, bag));
  EXPECT_EQ(bulk::ingest(to.client, bag).done, 2);
  EXPECT_EQ(to.contents(), from.contents());
}

TEST_F(Export, RepairsAndAddsToItsOwnBagButTakesNothingOut) {
  const ObjectId deleted = archive.put("1", {{"file.path", "deleted"}});
  archive.put("2", {{"file.path", "damaged"}});
  export_bag(archive);
  archive.client.remove(deleted);
  archive.put("3", {{"file.path", "added"}});
  write_file(bag / "data/damaged", "x");
  const bulk::Summary summary = export_bag(archive);
  EXPECT_TRUE(summary.whole());
  EXPECT_EQ(summary.done, 2);
  EXPECT_EQ(read_tree(bag / "data"), (Files{{"deleted", "1"}, {"damaged", "2"}, {"added", "3"}}));
  EXPECT_TRUE(holds(read_file(bag / "manifest-sha256.txt"), "data/deleted"));
}

TEST_F(Export, LeavesAloneWhatIsNotItsOwn) {
  archive.put("1", {{"dc.type", "map"}});
  archive.put("2");
  write_file(tree / "mine", "mine");
  EXPECT_ERROR(invalid_argument, "neither empty", bulk::export_bag(archive.client, tree));
  EXPECT_EQ(read_tree(tree), (Files{{"mine", "mine"}}));
  EXPECT_ERROR(invalid_argument, "dc.typo", export_bag(archive, {.where = "dc.typo = 'map'"}));
  EXPECT_FALSE(fs::exists(bag));

  EXPECT_EQ(export_bag(archive, {.where = "dc.type = 'map'"}).done, 1);
  const Files before = read_tree(bag);
  expect_remedy(Remedy::as_before, "where dc.type", [&] { export_bag(archive); });
  EXPECT_ERROR(invalid_argument, "another cell",
               export_bag(Archive{}, {.where = "dc.type = 'map'"}));
  EXPECT_EQ(read_tree(bag), before);
  write_file(bag / "st5800/export.json", R"({"format":3})");
  EXPECT_ERROR(invalid_argument, "format version 3", export_bag(archive));
}

TEST_F(Export, FollowsNoLinkThatIsPlantedInTheBag) {
  archive.put("1", {{"file.path", "file"}});
  archive.put("2", {{"file.path", "folder/file"}});
  write_file(tree / "file", "mine");
  export_bag(archive);
  fs::remove(bag / "data/file");
  fs::remove_all(bag / "data/folder");
  fs::create_symlink(tree / "file", bag / "data/file");
  fs::create_symlink(tree, bag / "data/folder");
  EXPECT_EQ(export_bag(archive).failed, 2);
  EXPECT_TRUE(holds(failures, "data/folder is no part of the export"));
  EXPECT_EQ(read_tree(tree), (Files{{"file", "mine"}}));
  EXPECT_TRUE(fs::is_symlink(bag / "data/file") && fs::is_symlink(bag / "data/folder"));
  EXPECT_EQ(read_file(bag / "data/folder~dir1/file"), "2");

  fs::remove(bag / "data/file");
  fs::remove(bag / "data/folder");
  EXPECT_TRUE(export_bag(archive).whole());
  EXPECT_EQ(read_tree(bag / "data"), (Files{{"file", "1"}, {"folder/file", "2"}}));
}

TEST_F(Export, SaysInTheBagWhatItLacks) {
  const ObjectId bad = archive.put("bad data", {{"file.path", "bad"}});
  archive.put("good", {{"file.path", "good"}});
  archive.cell.corrupt(bad);
  EXPECT_EQ(export_bag(archive).failed, 1);
  EXPECT_EQ(read_tree(bag / "data"), (Files{{"good", "good"}}));
  EXPECT_TRUE(holds(read_file(bag / "st5800/failures.jsonl"), to_string(bad)));

  archive.client.remove(bad);
  archive.cell.inject({.effect = Effect::rebuild_index, .count = mock::Fault::always});
  EXPECT_FALSE(export_bag(archive).whole());
  EXPECT_TRUE(holds(read_file(bag / "bag-info.txt"), "St5800-Complete: no"));
}

TEST_F(Export, StartsAFileAgainThatWasDamagedOnTheWay) {
  const std::string data = pattern(300'000);
  archive.put(data, {{"file.path", "a"}});
  const auto flip =
      archive.cell.inject({.effect = Effect::flip_reply, .operation = Operation::retrieve});
  EXPECT_TRUE(export_bag(archive).whole()) << failures;
  EXPECT_EQ(archive.cell.fired(flip), 1);
  EXPECT_TRUE(read_file(bag / "data/a") == data);
  EXPECT_TRUE(bulk::verify(archive.client, {.bag = bag}).whole());
}

TEST_F(Export, RefusesOtherFieldFlagsOnARerun) {
  archive.put("1", {{"dc.title", "title"}});
  const bulk::ExportOptions by_title{.fields = {{"file.path", "dc.title"}}};
  archive.cell.inject({.effect = Effect::refuse, .operation = Operation::retrieve});
  EXPECT_TRUE(export_bag(archive, by_title).stopped.has_value());
  archive.cell.clear_faults();
  expect_remedy(Remedy::as_before, "map file.path=dc.title", [&] { export_bag(archive); });
  EXPECT_TRUE(export_bag(archive, by_title).whole());
  expect_remedy(Remedy::as_before, "map file.path=dc.title", [&] { export_bag(archive); });
}

class Verify : public BulkTest {
 protected:
  /// The verdicts other than `good`, by path.
  using Faults = std::multimap<std::string, Verdict>;

  Faults verify(const Archive& of, bulk::VerifyOptions options = {}) {
    Faults faults;
    std::uint64_t told = 0;
    options.run = listening(1);
    options.run.on_failure = [&, keep = options.run.on_failure](const Error& error) {
      ++told;
      keep(error);
    };
    options.on_finding = [&](const bulk::Finding& finding) {
      if (finding.verdict != Verdict::good) faults.emplace(finding.path, finding.verdict);
    };
    result = bulk::verify(of.client, options);
    EXPECT_EQ(result.whole(), faults.empty());
    EXPECT_EQ(told, result.failed);
    if (result.left == 0) {
      EXPECT_EQ(told, faults.size());
    }
    return faults;
  }

  bulk::Verification result;
};

TEST_F(Verify, TellsDamageFromABadTransferAndFromNoAnswer) {
  archive.put("good", {{"file.path", "good"}});
  archive.cell.inject({.effect = Effect::flip_reply, .operation = Operation::retrieve});
  EXPECT_EQ(verify(archive), Faults{});
  archive.cell.inject({.operation = Operation::retrieve, .count = mock::Fault::always});
  EXPECT_EQ(verify(archive), (Faults{{"good", Verdict::not_checked}}));
  archive.cell.clear_faults();

  const ObjectId decayed = archive.put("decayed", {{"file.path", "decayed"}});
  archive.cell.corrupt(decayed);
  archive.put("wrong", {{"file.path", "wrong"}, {"file.sha256", Bytes(32, 1)}});
  EXPECT_EQ(verify(archive), (Faults{{"decayed", Verdict::corrupt}, {"wrong", Verdict::corrupt}}));
  EXPECT_TRUE(holds(failures, "wrong: its data has the SHA-256"));
  const std::string report = read_file(result.report);
  EXPECT_TRUE(holds(report, R"("good":1,"corrupt":2)"));
  EXPECT_TRUE(holds(report, to_string(decayed) + R"(","verdict":"corrupt","checked":"2)"));
  EXPECT_ERROR(invalid_argument, "exists", verify(archive, {.report = result.report}));
}

TEST_F(Verify, ReportsAListedObjectThatIsGone) {
  for (int i = 0; i < 20; ++i) archive.put("data");
  bool removed = false;
  const auto remove_last = [&](const bulk::Status& /*status*/) {
    if (!std::exchange(removed, true)) archive.client.remove(archive.cell.records().back());
  };
  EXPECT_EQ(bulk::verify(archive.client, {.run = {.on_progress = remove_last}})
                .counts.at(Verdict::missing),
            1);
}

TEST_F(Verify, ReadsEverythingAfterAnUnfinishedRun) {
  for (int i = 0; i < 10; ++i) archive.put("data");
  archive.cell.inject({.effect = Effect::refuse, .operation = Operation::retrieve, .skip = 4});
  EXPECT_EQ(verify(archive).size(), 6);
  archive.cell.clear_faults();
  for (const ObjectId& id : archive.cell.records()) archive.cell.corrupt(id);
  verify(archive);
  EXPECT_EQ(result.counts.at(Verdict::corrupt), 10);
}

TEST_F(Verify, ResumesOnRequestAndCountsOldVerdictsApart) {
  for (int i = 0; i < 10; ++i) archive.put("data");
  archive.cell.inject({.effect = Effect::refuse, .operation = Operation::retrieve, .skip = 4});
  verify(archive);
  EXPECT_TRUE(result.stopped.has_value());
  archive.cell.clear_faults();
  EXPECT_EQ(verify(archive, {.restart = false}), Faults{});
  EXPECT_EQ(result.counts.at(Verdict::good), 6);
  EXPECT_EQ(result.unchanged, 4);
  EXPECT_TRUE(holds(read_file(result.report), R"("good earlier":4)"));
  verify(archive, {.restart = false});
  EXPECT_EQ(result.counts.at(Verdict::good), 10);
}

TEST_F(Verify, FindsDuplicates) {
  const StoreOptions same{.store_id = random_store_id()};
  const std::set both{archive.client.store(Source::memory("a"), {}, same).id,
                      archive.client.store(Source::memory("a"), {}, same).id};
  archive.put("a");
  std::set<ObjectId> found;
  const auto keep = [&](const bulk::Finding& finding) {
    if (finding.twin_of) found = {*finding.id, *finding.twin_of};
  };
  EXPECT_EQ(bulk::verify(archive.client, {.on_finding = keep}).duplicates, 1);
  EXPECT_EQ(found, both);
}

TEST_F(Verify, ReconcilesCellAndBagBothWays) {
  const ObjectId deleted = archive.put("1", {{"file.path", "deleted"}});
  archive.put("2", {{"file.path", "damaged"}});
  archive.put("3", {{"file.path", "caf%E9"}});
  archive.put("4");
  export_bag(archive);
  EXPECT_EQ(verify(archive, {.bag = bag}), Faults{});
  const Archive migrated;
  EXPECT_EQ(bulk::mirror(archive.client, migrated.client).done, 4);
  EXPECT_EQ(verify(migrated, {.bag = bag}), Faults{});

  archive.client.remove(deleted);
  archive.put("5", {{"file.path", "added"}});
  write_file(bag / "data/damaged", "x");
  EXPECT_EQ(verify(archive, {.bag = bag}), (Faults{{"added", Verdict::not_in_bag},
                                                   {"damaged", Verdict::corrupt},
                                                   {"deleted", Verdict::missing}}));
  archive.cell.inject({.effect = Effect::rebuild_index, .count = mock::Fault::always});
  EXPECT_EQ(verify(archive, {.bag = bag}).find("deleted")->second, Verdict::missing);
  // The bag alone cannot tell, since a copy may be there unlisted.
  EXPECT_EQ(verify(archive, {.bag = bag, .catalogue = directory / "new"}).find("deleted")->second,
            Verdict::not_checked);
}

TEST_F(Verify, NeitherARestoreNorACheckOfAnIncompleteBagIsWhole) {
  archive.cell.corrupt(archive.put("bad data"));
  archive.put("good");
  export_bag(archive);
  const Archive restored;
  const bulk::Summary summary = bulk::ingest(restored.client, bag, {.run = listening()});
  EXPECT_EQ(summary.done, 1);
  EXPECT_FALSE(summary.whole());
  EXPECT_TRUE(holds(failures, "was incomplete"));
  EXPECT_EQ(verify(restored, {.bag = bag}), (Faults{{"", Verdict::not_checked}}));
  EXPECT_TRUE(holds(read_file(result.report), "was incomplete"));
}

using Mirror = BulkTest;

TEST_F(Mirror, CopiesEveryFieldAndMapsTheIds) {
  const Archive from{{.schema = other_schema(), .cells = 2}};
  const Archive to{{.schema = other_schema(), .cells = 3}};
  from.put(pattern(300'000), every_type(from.put("")));
  std::map<ObjectId, ObjectId> ids;
  const bulk::MirrorOptions options{
      .on_copy = [&](auto& original, auto& copy) { ids[original] = copy; }};
  EXPECT_EQ(bulk::mirror(from.client, to.client, options).done, 2);
  EXPECT_TRUE(to.contents() == from.contents());
  const auto first = std::exchange(ids, {});
  EXPECT_EQ(bulk::mirror(from.client, to.client, options).unchanged, 2);
  EXPECT_EQ(ids, first);
  for (const ObjectId& id : from.cell.records()) {
    EXPECT_EQ(to.client.retrieve_metadata(ids.at(id)).system.sha1,
              from.client.retrieve_metadata(id).system.sha1);
  }
}

TEST_F(Mirror, CopiesOnARerunWhatWasIndexedLateAndNothingTwice) {
  const Archive target;
  archive.cell.inject({.effect = Effect::skip_index, .count = mock::Fault::always});
  const ObjectId late = archive.put("late");
  archive.cell.clear_faults();
  archive.put("prompt");
  EXPECT_EQ(bulk::mirror(archive.client, target.client).done, 1);
  archive.client.check_indexed(late);
  EXPECT_EQ(bulk::mirror(archive.client, target.client).done, 1);
  fs::remove_all(directory / "state");
  EXPECT_EQ(bulk::mirror(archive.client, target.client).unchanged, 2);
  EXPECT_EQ(target.contents(), archive.contents());
}

TEST_F(Mirror, FindsCopiesThatItsJournalLacksAndReadsEachOnce) {
  const Archive from{{.schema = other_schema()}};
  Archive to{{.schema = other_schema()}};
  for (int i = 0; i < 10; ++i) from.put("same", {{"doc.count", i}});
  to.put("same", {{"doc.count", -1}});
  const bulk::MirrorOptions first{.journal = directory / "first"};
  EXPECT_EQ(bulk::mirror(from.client, to.client, first).done, 10);
  to.cell.reset_counters();
  EXPECT_EQ(bulk::mirror(from.client, to.client, {.run = listening()}).unchanged, 10);
  EXPECT_LT(to.cell.counters().by_operation.at(Operation::retrieve_metadata), 20);
}

TEST_F(Mirror, SaysThatOtherFieldFlagsLeaveEarlierCopiesAsTheyAre) {
  const Archive target;
  archive.put("a", {{"dc.title", "T"}});
  EXPECT_EQ(bulk::mirror(archive.client, target.client, {.fields = {{"dc.*", ""}}}).done, 1);
  EXPECT_EQ(bulk::mirror(archive.client, target.client, {.run = listening()}).unchanged, 1);
  EXPECT_TRUE(holds(notices, "had the field map dc.*=, and this one has no field map"));
}

TEST_F(Mirror, ComparesSchemasBeforeTheFirstWrite) {
  const Archive target{{.schema = other_schema()}};
  archive.put("a", {{"dc.date", 1912y / 4 / 10}, {"dc.title", "T"}});
  const auto mirror = [&](const bulk::FieldMap& fields) {
    return bulk::mirror(archive.client, target.client, {.fields = fields});
  };
  EXPECT_ERROR(invalid_argument, "dc.title is missing", mirror({}));
  EXPECT_ERROR(invalid_argument, "doc.count is a long, not a date",
               mirror({{"dc.date", "doc.count"}}));
  EXPECT_ERROR(invalid_argument, "same hive", bulk::mirror(archive.client, archive.client));
  EXPECT_TRUE(target.cell.records().empty());
  EXPECT_TRUE(mirror({{"file.*", ""}, {"dc.*", ""}, {"dc.date", "doc.day"}}).whole());
  EXPECT_EQ(target.fields_of("a"), (Metadata{{"doc.day", 1912y / 4 / 10}}));
}

TEST_F(Mirror, PassesOnNoDamageFromEitherEnd) {
  Archive target;
  archive.cell.corrupt(archive.put(pattern(300'000)));
  archive.put("good");
  const auto flip = target.cell.inject({.effect = Effect::flip_upload});
  EXPECT_EQ(bulk::mirror(archive.client, target.client).failed, 1);
  EXPECT_EQ(target.cell.fired(flip), 1);
  EXPECT_EQ(target.contents(), (std::multimap<std::string, Metadata>{{"good", {}}}));
}

TEST_F(Mirror, FetchesAgainWhatWasDamagedOnTheWay) {
  const Archive target;
  for (const std::size_t size : {100, 300'000}) {
    archive.put(pattern(size));
    const auto flip =
        archive.cell.inject({.effect = Effect::flip_reply, .operation = Operation::retrieve});
    EXPECT_EQ(bulk::mirror(archive.client, target.client).done, 1);
    EXPECT_EQ(archive.cell.fired(flip), 1);
  }
  EXPECT_TRUE(target.contents() == archive.contents());
}

TEST_F(Mirror, GoesOnPastACellOfTheHiveThatServesNothing) {
  Archive hive{{.cells = 2}};
  for (int i = 0; i < 80; ++i) hive.client.store(Source::memory("x"), {}, {.cell = 1 + i % 2});
  hive.cell.inject({.effect = Effect::not_ready,
                    .operation = Operation::retrieve,
                    .cell = 1,
                    .count = mock::Fault::always});
  const bulk::Summary summary = bulk::mirror(hive.client, archive.client, {.run = listening(2)});
  EXPECT_EQ(summary.done, 40);
  EXPECT_GT(summary.left, 10);
  EXPECT_EQ(summary.failed + summary.left, 40);
}

}  // namespace
}  // namespace st5800::test::migrate_test
