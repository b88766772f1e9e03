// What ingest makes of files that the cell already has some version of.

#include "tests/support/collections.hpp"

#include <st5800/corrections.hpp>

namespace st5800::test::versions_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

/// The parameter is whether the schema keeps items.
class Versions : public BulkTest, public ::testing::WithParamInterface<bool> {
 protected:
  static mock::Options schema() {
    return {.schema = GetParam() ? mock::archive_schema() : schema_without_items(false),
            .cells = 2};
  }

  bulk::Summary run(bulk::IngestOptions options = {}) {
    notices.clear();
    bulk::Summary summary = ingest(hive, std::move(options));
    EXPECT_TRUE(summary.whole()) << failures;
    return summary;
  }

  bulk::Summary run_with(const std::string& rows, const std::string& name = "usual.csv") {
    write_file(directory / name, rows);
    return run({.sheet = directory / name});
  }

  /// The record that has the name.
  static Record named(const Archive& in, const std::string& path = "a") {
    std::optional<Place> best;
    ObjectId id;
    const Query query = with_places(field("file.path") == path, in.client.schema());
    for (const Row& row : in.client.query(query, {.current = GetParam()})) {
      if (best && best->data_time > place_of(row).data_time) continue;
      best = place_of(row);
      id = row.id();
    }
    return in.client.retrieve_metadata(id);
  }

  static std::string data_of(const Archive& in, const std::string& path = "a") {
    std::string data;
    in.client.retrieve(named(in, path).system, Sink::memory(data));
    return data;
  }

  std::string title() const { return to_string(named(hive).at("dc.title")); }
  void edit(const std::string& data) const { write_file(tree / "a", data); }
  void lose_journals() const { fs::remove_all(directory / "state"); }

  Archive hive{schema()};
};

INSTANTIATE_TEST_SUITE_P(Schemas, Versions, ::testing::Bool());

TEST_P(Versions, KeepTheFieldsThatARunDoesNotGive) {
  edit("1");
  run_with("path,dc.title,dc.date\na,Harbour,1912-04-10\n");
  const bulk::Summary correction = run_with("path,dc.creator\na,Wilse\n", "fix.csv");
  EXPECT_EQ(correction.corrected, 1);
  EXPECT_EQ(correction.bytes, 0);
  edit("22");
  const bulk::Summary replacement = run();
  EXPECT_EQ(replacement.done, 1);
  EXPECT_EQ(replacement.corrected, 0);

  EXPECT_EQ(data_of(hive), "22");
  EXPECT_EQ(title(), "Harbour");
  EXPECT_EQ(named(hive).at("dc.creator"), Value{"Wilse"});
  EXPECT_EQ(place_of(named(hive)).version, GetParam() ? 3 : 1);
  EXPECT_TRUE(bulk::verify(hive.client).whole());
}

TEST_P(Versions, ACorrectionOutlivesTheUsualSheet) {
  edit("1");
  const std::string usual = "path,dc.title,dc.type\na,Harbor,scan\n";
  run_with(usual);
  hive.client.amend(named(hive).system.id, {{{"dc.title", "Harbour"}}, {"dc.type"}});
  EXPECT_EQ(run_with(usual).unchanged, 1);
  edit("2");
  EXPECT_EQ(run_with(usual).done, 1);
  lose_journals();
  EXPECT_EQ(run_with(usual).unchanged, 1);
  EXPECT_TRUE(holds(notices, "a keeps its corrected dc.title, dc.type"));
  EXPECT_EQ(run_with("path,dc.title,dc.type\na,Harbor,map\n").corrected, 1);
  EXPECT_EQ(title(), "Harbour");
  EXPECT_EQ(named(hive).at("dc.type"), Value{"map"});
}

TEST_P(Versions, ACorrectionStandsWhenTheRecordBeforeItIsDeleted) {
  edit("1");
  const std::string usual = "path,dc.title\na,Harbor\n";
  run_with(usual);
  const ObjectId first = named(hive).system.id;
  hive.client.amend(first, {{{"dc.title", "Harbour"}}});
  hive.client.remove(first);
  EXPECT_EQ(run_with(usual).unchanged, 1);
  EXPECT_EQ(title(), "Harbour");
}

TEST_P(Versions, ASheetsCorrectionThatWasDeletedIsMadeAgainAndSaid) {
  edit("1");
  run_with("path,dc.title\na,One\n");
  run_with("path,dc.title\na,Two\n");
  hive.client.remove(named(hive).system.id);
  EXPECT_EQ(run_with("path,dc.title\na,Two\n").corrected, 1);
  EXPECT_TRUE(holds(notices, "is stored again"));
}

TEST_P(Versions, ACorrectionStandsInAHiveThatHasTheItemFields) {
  edit("1");
  const std::string usual = "path,dc.title\na,Harbor\n";
  run_with(usual);
  hive.client.amend(named(hive).system.id, {{{"dc.title", "Harbour"}}});
  edit("2");
  run_with(usual);
  EXPECT_TRUE(bulk::mirror(hive.client, archive.client).whole());
  lose_journals();
  EXPECT_EQ(ingest(archive, {.sheet = directory / "usual.csv"}).unchanged, 1);
}

TEST_P(Versions, TheSameFileOfAnotherTreeChangesNoFieldInSilence) {
  edit("blank");
  run({.metadata = {{"dc.source", "box 1"}}});
  tree = directory / "box2";
  edit("blank");
  EXPECT_EQ(run({.metadata = {{"dc.source", "box 2"}}}).remedies, std::set{Remedy::prefix});
}

TEST_P(Versions, ACellThatIsChangedBackOrClearedInItsOwnSheetCounts) {
  edit("1");
  run_with("path,dc.title\na,One\n");
  run_with("path,dc.title\na,Two\n", "fix.csv");
  EXPECT_EQ(run_with("path,dc.title\na,One\n").unchanged, 1);
  run_with("path,dc.title\na,Three\n");
  EXPECT_EQ(run_with("path,dc.title\na,One\n").corrected, 1);
  EXPECT_EQ(title(), "One");

  EXPECT_EQ(run_with("path,dc.title,dc.type\na,,\n", "sparse.csv").unchanged, 1);
  EXPECT_TRUE(holds(notices, "keeps its dc.title, though"));
  EXPECT_EQ(run_with("path,dc.title\na,\n").corrected, 1);
  EXPECT_EQ(named(hive).find("dc.title"), nullptr);
}

TEST_P(Versions, AFileThatGoesBackIsCurrentAgainButAStaleTreeChangesNothing) {
  for (const char* data : {"1", "2", "1", "3"}) {
    edit(data);
    EXPECT_EQ(run().done, 1);
    EXPECT_EQ(data_of(hive), data);
  }
  write_file(directory / "stale/a", "2");
  EXPECT_EQ(bulk::ingest(hive.client, directory / "stale", {.run = listening()}).unchanged, 1);
  EXPECT_TRUE(holds(notices, "a is in the cell as an older version"));
  EXPECT_EQ(data_of(hive), "3");
}

TEST_P(Versions, NothingIsStoredTwiceWhateverBecomesOfTheJournal) {
  write_tree(tree, numbered_files(20));
  run();
  lose_journals();
  EXPECT_EQ(run().unchanged, 20);
  fs::rename(tree, directory / "renamed");
  tree = directory / "renamed";
  EXPECT_EQ(run({.dry_run = true}).unchanged, 20);
  EXPECT_EQ(run().unchanged, 20);
  EXPECT_EQ(hive.cell.records().size(), 20);
}

TEST_P(Versions, AnEditFollowsItsItemToAnotherHive) {
  edit("1");
  run_with("path,dc.title\na,Harbour\n");
  const Archive next{schema()};
  EXPECT_TRUE(bulk::mirror(hive.client, next.client).whole());
  edit("2");
  EXPECT_EQ(ingest(next).done, 1);
  EXPECT_EQ(named(next).at("dc.title"), Value{"Harbour"});
  EXPECT_EQ(place_of(named(next)).version, GetParam() ? 2 : 1);
}

TEST_P(Versions, OtherDataOfAnotherTreeIsAnItemOfItsOwnUnlessAsked) {
  edit("box 1");
  run({.metadata = {{"dc.title", "First"}}});
  tree = directory / "box2";
  edit("box 2");
  EXPECT_EQ(run().remedies, std::set{Remedy::prefix});
  EXPECT_TRUE(holds(notices, "a becomes an item of its own"));
  EXPECT_EQ(place_of(named(hive)).version, 1);
  EXPECT_EQ(named(hive).find("dc.title"), nullptr);

  hive.client.remove(named(hive).system.id);
  tree = directory / "retouched";
  edit("box 1, retouched");
  run({.as_versions = true});
  EXPECT_EQ(title(), "First");
}

TEST_P(Versions, APrefixKeepsTreesApartAndIsNotForgotten) {
  edit("box 1");
  run({.prefix = "./box1/"});
  edit("box 2");
  EXPECT_TRUE(run({.prefix = "box2"}).remedies.empty());
  EXPECT_EQ(data_of(hive, "box1/a"), "box 1");
  EXPECT_EQ(data_of(hive, "box2/a"), "box 2");
  EXPECT_ERROR(invalid_argument, "had the prefix box2/", ingest(hive));
  EXPECT_ERROR(invalid_argument, "'..'", ingest(hive, {.prefix = "../x"}));
  EXPECT_EQ(run({.prefix = "."}).done, 1);
}

TEST_P(Versions, StoringAgainAfterADeleteIsSaid) {
  edit("1");
  run();
  const ObjectId id = named(hive).system.id;
  hive.client.remove(id);
  EXPECT_EQ(run().done, 1);
  EXPECT_TRUE(holds(notices,
                    "a is stored again, since the cell no longer has its record " + to_string(id)));
}

TEST_P(Versions, AnUnansweredStoreAndAnEditOfTheSameSizeMakeTwo) {
  edit("100");
  hive.cell.inject({.effect = Effect::lose_reply, .operation = Operation::store});
  EXPECT_EQ(bulk::ingest(Client{hive.cell.address(), {.retry_for = 0s}}, tree).failed, 1);
  edit("999");
  EXPECT_EQ(run().duplicates, 0);
  EXPECT_EQ(data_of(hive), "999");
  EXPECT_EQ(place_of(named(hive)).version, GetParam() ? 2 : 1);
  EXPECT_EQ(bulk::verify(hive.client).duplicates, 0);
}

TEST_P(Versions, ResumingDoesNotReadEveryRecordOfTheSameData) {
  for (int i = 0; i < 100; ++i) write_file(tree / std::to_string(i), "");
  hive.cell.inject({.operation = Operation::store,
                    .skip = 50,
                    .count = mock::Fault::always,
                    .status = 403,
                    .message = "forbidden"});
  EXPECT_EQ(ingest(hive).failed, 50);
  hive.cell.clear_faults();
  hive.cell.reset_counters();
  EXPECT_EQ(run().done, 50);
  EXPECT_LT(hive.cell.counters().by_operation.at(Operation::retrieve_metadata), 60);
}

using Boxes = BulkTest;

TEST_F(Boxes, EachGetsAFieldThatTheOtherHasAlready) {
  for (const Metadata& given : {Metadata{}, Metadata{{"dc.rights", "open"}}}) {
    for (const char* box : {"one", "two"}) {
      tree = directory / box;
      write_file(tree / "001", box);
      EXPECT_EQ(ingest(archive, {.metadata = given}).done, 1);
    }
  }
}

using Withdrawn = BulkTest;

TEST_F(Withdrawn, AFileStaysOutUntilItsWithdrawalIsRemoved) {
  for (const char* data : {"1", "2"}) {
    write_file(tree / "a", data);
    ingest(archive);
  }
  const ObjectId withdrawal =
      archive.client.withdraw(archive.cell.records()[0], "law").withdrawal.id;
  const auto expect_skipped = [&](const char* data) {
    write_file(tree / "a", data);
    const bulk::Summary summary = ingest(archive);
    EXPECT_TRUE(summary.whole());
    EXPECT_EQ(summary.withdrawn, 1) << data;
    EXPECT_TRUE(
        holds(std::exchange(notices, {}), "remove the withdrawal " + to_string(withdrawal)));
  };
  expect_skipped("2");
  expect_skipped("edited");
  fs::remove_all(directory / "state");
  expect_skipped("1");
  expect_skipped("edited again");
  EXPECT_EQ(archive.cell.records().size(), 1);

  archive.client.remove(withdrawal);
  EXPECT_EQ(ingest(archive).done, 1);
}

TEST_F(Withdrawn, ItsDataUnderAnotherPathIsStoredAndSaid) {
  archive.client.withdraw(archive.put("1", {{"file.path", "a"}}), "a duplicate");
  archive.client.withdraw(archive.put("2"), "law");
  write_tree(tree, {{"a", "another file"}, {"b", "1"}, {"c", "2"}});
  const bulk::Summary summary = ingest(archive);
  EXPECT_EQ(summary.done, 2);
  EXPECT_TRUE(holds(notices, "b has data that was withdrawn under another path"));
  EXPECT_TRUE(holds(notices, "c is skipped"));
}

class Renamed : public BulkTest {
 protected:
  void rename(const std::string& from, const std::string& to) const {
    const auto row = archive.client.query(field("file.path") == from, {.current = true}).next();
    archive.client.amend(row->id(), {{{"file.path", to}}});
  }
};

TEST_F(Renamed, AnItemKeepsItsCorrectedPathThroughAnEdit) {
  write_file(tree / "a", "1");
  ingest(archive);
  const ObjectId first = archive.cell.records()[0];
  archive.client.amend(first, {{{"file.path", "b"}}});
  write_file(tree / "a", "2");
  ingest(archive);
  archive.client.remove(first);
  write_file(tree / "a", "3");
  ingest(archive);
  const History history = archive.client.history(first);
  ASSERT_EQ(history.versions.size(), 3);
  EXPECT_EQ(history.versions.back().place.version, 4);
  EXPECT_EQ(history.versions.back().record.at("file.path"), Value{"b"});
}

TEST_F(Renamed, ItemsGoWithTheirFiles) {
  write_tree(tree, {{"p1", "one"}, {"p2", "two"}});
  ingest(archive);
  for (const auto& [from, to] : {std::pair{"p2", "p3"}, {"p1", "p2"}}) {
    rename(from, to);
    fs::rename(tree / from, tree / to);
  }
  EXPECT_EQ(ingest(archive).unchanged, 2);
  write_tree(tree, {{"p1", "cover"}, {"p2", "one, cleaned"}});
  EXPECT_EQ(ingest(archive).done, 2);
  EXPECT_EQ(archive.fields_of("cover").at("file.path"), Value{"p1"});
  EXPECT_EQ(archive.fields_of("one, cleaned").at("file.path"), Value{"p2"});
  EXPECT_EQ(std::ranges::distance(archive.client.query({}, {.current = true})), 3);
}

TEST_F(Renamed, ItemsStayWithFilesThatStay) {
  write_tree(tree, {{"1", "one"}, {"2", "two"}});
  ingest(archive);
  rename("2", "3");
  rename("1", "2");
  EXPECT_EQ(ingest(archive).unchanged, 2);
  write_file(tree / "1", "one, cleaned");
  EXPECT_EQ(ingest(archive).done, 1);
  EXPECT_EQ(archive.fields_of("one, cleaned").at("file.path"), Value{"2"});
}

TEST_F(Renamed, ByASheetIsACorrection) {
  write_file(tree / "a", "1");
  ingest(archive);
  write_file(directory / "sheet.csv", "path,file.path\na,letters/a\n");
  EXPECT_EQ(ingest(archive, {.sheet = directory / "sheet.csv"}).corrected, 1);
  EXPECT_EQ(ingest(archive, {.sheet = directory / "sheet.csv"}).unchanged, 1);
}

TEST_F(Renamed, AnItemLeavesItsFormerPathForGood) {
  write_file(tree / "a", "1");
  ingest(archive);
  rename("a", "b");
  fs::rename(tree / "a", tree / "b");
  ingest(archive);
  fs::remove(tree / "b");
  write_file(tree / "a", "unrelated");
  ingest(archive);
  EXPECT_EQ(archive.fields_of("unrelated").at("file.path"), Value{"a"});
}

TEST_F(Renamed, AWithdrawnItemIsKnownUnderItsFormerPath) {
  write_file(tree / "a", "1");
  ingest(archive);
  const ObjectId first = archive.cell.records()[0];
  archive.client.amend(first, {{{"file.path", "b"}}});
  write_file(tree / "a", "2");
  ingest(archive);
  archive.client.withdraw(first, "law");
  fs::remove_all(directory / "state");
  EXPECT_EQ(ingest(archive).withdrawn, 1);
}

TEST_F(Renamed, AnUnlinkedCorrectionIsWhatAnEditFollows) {
  write_file(tree / "a", "1");
  ingest(archive, {.metadata = {{"dc.title", "Old"}}});
  Record record = archive.client.retrieve_metadata(archive.cell.records()[0]);
  record.fields.at("dc.title") = "New";
  archive.client.store_metadata(record.system.id, record.fields);
  write_file(tree / "a", "2");
  ingest(archive, {.metadata = {{"dc.title", "Old"}}});
  EXPECT_EQ(archive.fields_of("2").at("dc.title"), Value{"New"});
}

TEST(Remains, AreFoundByAClientThatKnewTheSchemaBeforeItKeptItems) {
  mock::Cell cell{{.schema = schema_without_items(false)}};
  const Client old{cell.address()};
  const ObjectId first = old.store(Source::memory("1")).id;
  cell.extend_schema(item_schema());
  const ObjectId second = Client{cell.address()}.replace(first, Source::memory("2")).id;

  const std::vector<bulk::Outline> deleted = bulk::outline(old, {first});
  old.remove(first);
  const bulk::Remains remains = bulk::find_remains(old, deleted);
  ASSERT_EQ(remains.records.size(), 1U);
  EXPECT_EQ(remains.records[0].system.id, second);
}

using Excluded = BulkTest;

TEST_F(Excluded, ArePassedOverByNameOrByPath) {
  for (const char* path : {"keep", "d/Thumbs.db", "d/x.tmp", ".git/x", "d/raw/x", "e/d/raw/keep",
                           "cache/x", "d/cache", "cafe\xcc\x81"}) {
    write_file(tree / path, path);
  }
  write_file(directory / "sheet.csv", "path,dc.title\nd/x.tmp,Draft\n");
  const bulk::Summary summary = ingest(
      archive, {.sheet = directory / "sheet.csv",
                .exclude = {"Thumbs.db", "*.tmp", ".git", "./d/raw", "cache/", "caf\xc3\xa9"}});
  EXPECT_TRUE(summary.whole());
  std::set<std::string> stored;
  for (const auto& entry : archive.contents()) stored.insert(entry.first);
  EXPECT_EQ(stored, (std::set<std::string>{"keep", "e/d/raw/keep", "d/cache"}));
  EXPECT_TRUE(holds(notices, "left out: 6"));
}

}  // namespace
}  // namespace st5800::test::versions_test
