// What mirror and the restore of a bag make of items.

#include "tests/support/collections.hpp"

#include <ranges>

namespace st5800::test::copies_test {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

mock::Options unlinked() { return {.schema = schema_without_items(false)}; }

/// The parameter is whether the copy goes through a bag.
class Copies : public BulkTest, public ::testing::WithParamInterface<bool> {
 protected:
  /// With no journal to help.
  bulk::Summary copy(const Archive& from, const Archive& to, const bulk::FieldMap& fields = {},
                     bool remove = false) {
    fs::remove_all(directory / "state");
    fs::remove_all(bag);
    notices.clear();
    if (!GetParam()) {
      return bulk::mirror(from.client, to.client,
                          {.fields = fields, .run = listening(), .remove_withdrawn = remove});
    }
    EXPECT_TRUE(export_bag(from).whole()) << failures;
    return bulk::ingest(to.client, bag,
                        {.fields = fields, .run = listening(), .remove_withdrawn = remove});
  }

  /// Makes an item at the path `a`, and returns its last version.
  static ObjectId item(const Archive& in, const Texts& versions) {
    ObjectId id = in.client
                      .store(Source::memory(versions[0]), {{"file.path", "a"}},
                             {.sha256_field = "file.sha256"})
                      .id;
    for (std::size_t i = 1; i < versions.size(); ++i) {
      id = in.client.replace(id, Source::memory(versions[i])).id;
    }
    return id;
  }

  /// The data of each record but withdrawals: in order of version, and then of data time.
  static Texts in_order(const Archive& in) {
    std::map<std::pair<std::int64_t, Timestamp>, std::string> all;
    for (const ObjectId& id : in.cell.records()) {
      const Record record = in.client.retrieve_metadata(id);
      if (withdrawal_of(record)) continue;
      const Place place = place_of(record);
      in.client.retrieve(id, Sink::memory(all[{place.version, place.data_time}]));
    }
    const auto data = std::views::values(all);
    return {data.begin(), data.end()};
  }

  static std::ptrdiff_t current(const Archive& in) {
    return std::ranges::distance(in.client.query({}, {.current = true}));
  }

  Archive other;
};

INSTANTIATE_TEST_SUITE_P(Ways, Copies, ::testing::Bool());

TEST_P(Copies, KeepOriginsAndVersionsAndComeBackAsNothingNew) {
  const ObjectId last = item(archive, {"1", "2", "1"});
  const Archive third;
  EXPECT_EQ(copy(archive, other).done, 3);
  EXPECT_EQ(copy(other, third).done, 3);
  const ObjectId there = third.client.resolve({to_string(last)}).at(0).value();
  EXPECT_EQ(place_of(third.client.retrieve_metadata(there)),
            place_of(archive.client.retrieve_metadata(last)));
  EXPECT_EQ(copy(third, archive).unchanged, 3);

  third.client.amend(there, {{{"dc.title", "New"}}});
  EXPECT_EQ(copy(third, archive).done, 1);
  EXPECT_EQ(archive.client.history(last).versions.size(), 4);
}

TEST_P(Copies, JoinAnItemThatTheTargetBeganByItself) {
  const ObjectId last = item(archive, {"1", "2", "3"});
  item(other, {"3"});
  EXPECT_EQ(copy(archive, other).done, 2);
  archive.client.replace(last, Source::memory("4"));
  EXPECT_EQ(copy(archive, other).done, 1);
  EXPECT_EQ(in_order(other), (Texts{"1", "2", "3", "4"}));
  EXPECT_EQ(current(other), 1);
  EXPECT_EQ(copy(other, archive).done, 0);
}

TEST_P(Copies, ShowAConflictAndSettleItAlike) {
  const ObjectId first = item(archive, {"1"});
  copy(archive, other);
  archive.client.replace(first, Source::memory("here"));
  other.client.replace(other.cell.records()[0], Source::memory("there"));
  copy(archive, other);
  EXPECT_TRUE(holds(notices, "were made apart"));
  copy(other, archive);
  EXPECT_EQ(archive.client.history(first).versions.back().place,
            other.client.history(first).versions.back().place);
}

TEST_P(Copies, WithoutLinksAreMadeOldestFirstAndNeverOutOfOrder) {
  const Archive plain{unlinked()};
  const Texts versions{"1", "2", "1", "3", "4", "5", "6", "7"};
  item(archive, versions);
  EXPECT_EQ(copy(archive, plain).done, 8);
  EXPECT_EQ(in_order(plain), versions);
  EXPECT_EQ(copy(plain, archive).unchanged, 8);

  plain.client.remove(
      plain.client
          .query(Query{"system.object_hash = ?", {"da4b9237bacccdf19c0760cab7aec4a8359010b0"}})
          .next()
          ->id());
  EXPECT_EQ(copy(archive, plain).failed, 1);
  EXPECT_TRUE(holds(failures, "the target has the later version"));
  EXPECT_EQ(copy(archive, plain, {{"st5800.*", ""}}).done, 1);
}

TEST_P(Copies, KeepTheirOrderWhereNoFieldIsKnownToHoldPaths) {
  const Archive from{{.schema = other_schema()}};
  const Texts versions{"1", "2", "3", "4", "5", "6"};
  for (const std::string& data : versions) from.put(data, {{"doc.where", "a"}});
  for (const bulk::FieldMap& fields : {bulk::FieldMap{}, {{"file.path", "doc.where"}}}) {
    const Archive to{{.schema = other_schema()}};
    EXPECT_EQ(copy(from, to, fields).remedies.contains(Remedy::path_field), fields.empty());
    EXPECT_EQ(in_order(to), versions);
  }
}

TEST_P(Copies, OfAWithdrawnItemAreToldOfAndRemovedOnlyOnRequest) {
  const ObjectId last = item(archive, {"1", "2"});
  copy(archive, other);
  const Archive apart;
  item(apart, {"2"});
  archive.client.withdraw(last, "law");

  for (const Archive* holder : {&std::as_const(other), &apart}) {
    EXPECT_EQ(copy(*holder, archive).done, 0);
    EXPECT_TRUE(holds(notices, "withdrawn in the target"));
    for (int run = 0; run < 2; ++run) {
      const bulk::Summary told = copy(archive, *holder);
      EXPECT_TRUE(told.whole());
      EXPECT_EQ(told.withdrawn, 1);
      EXPECT_TRUE(told.remedies.contains(Remedy::remove_withdrawn));
    }
    EXPECT_FALSE(in_order(*holder).empty());
    EXPECT_EQ(current(*holder), 0);
    const Archive further;
    copy(*holder, further);
    EXPECT_EQ(in_order(further), Texts{});

    EXPECT_EQ(copy(archive, *holder, {}, true).removed, 1);
    EXPECT_FALSE(holder->client.history(last).withdrawals.empty());
    EXPECT_EQ(in_order(*holder), Texts{});
  }
  EXPECT_EQ(archive.cell.records().size(), 1);
}

TEST_P(Copies, OfAWithdrawalTakeNoOtherDataFromAnItemThatOnlyLooksLikeIt) {
  archive.client.withdraw(item(archive, {"template"}), "unused");
  item(other, {"template", "notes"});
  EXPECT_EQ(copy(archive, other).withdrawn, 1);
  EXPECT_EQ(current(other), 1);
  const fs::path kept = directory / "kept";
  EXPECT_TRUE(bulk::export_bag(other.client, kept).whole());
  EXPECT_EQ(copy(archive, other, {}, true).removed, 1);
  EXPECT_EQ(in_order(other), Texts{"notes"});
  EXPECT_TRUE(bulk::export_bag(other.client, kept, {.remove_withdrawn = true}).whole());
  EXPECT_EQ(read_tree(kept / "data"), (Files{{"a", "notes"}}));
}

TEST_P(Copies, DoNotBringBackAWithdrawnRecordThatHasNoPath) {
  const Archive plain{unlinked()};
  const ObjectId id = archive.put("secret");
  copy(archive, plain);
  archive.client.withdraw(id, "law");
  EXPECT_EQ(copy(plain, archive).withdrawn, 1);
  EXPECT_EQ(in_order(archive), Texts{});
  copy(archive, plain);
  EXPECT_TRUE(holds(notices, "have data that was withdrawn"));
}

TEST_P(Copies, PassOnARecordThatWasStoredAfterItsDataWasWithdrawn) {
  const Archive third;
  archive.client.withdraw(archive.put("x", {{"dc.title", "Wrong"}}), "wrong");
  for (int round = 0; round < 2; ++round) {
    copy(archive, other);
    copy(other, third);
    if (round == 0) archive.put("x", {{"dc.title", "Right"}});
  }
  EXPECT_EQ(in_order(third), Texts{"x"});
}

TEST_P(Copies, TellOfAForkOfAnyLength) {
  const ObjectId first = item(archive, {"draft"});
  copy(archive, other);
  ObjectId there = other.cell.records()[0];
  for (const char* title : {"A", "B"})
    there = other.client.amend(there, {{{"dc.title", title}}}).id;
  archive.client.replace(first, Source::memory("final"));
  copy(archive, other);
  EXPECT_TRUE(holds(
      notices, "the second is current, and lacks the changes of the other, which has other data"));
}

TEST_P(Copies, OfAFormerPathFailWhereTheyWouldBeAFileOfTheirOwn) {
  const Archive plain{unlinked()};
  archive.client.amend(item(archive, {"1"}), {{{"file.path", "b"}}});
  EXPECT_EQ(copy(archive, plain).failed, 1);
  EXPECT_EQ(plain.fields_of("1").at("file.path"), Value{"b"});
}

TEST_P(Copies, KeepTheOrderOfPathsThatAreInAnotherFieldThanTheUsual) {
  const Archive from{unlinked()};
  const Texts versions{"1", "2", "3", "4", "5", "6"};
  for (const std::string& data : versions) from.put(data, {{"dc.source", "a"}});
  for (const bulk::FieldMap& fields : {bulk::FieldMap{}, {{"file.path", "dc.source"}}}) {
    const Archive to{unlinked()};
    EXPECT_EQ(copy(from, to, fields).remedies.contains(Remedy::path_field), fields.empty());
    EXPECT_EQ(in_order(to), versions);
  }
}

TEST_P(Copies, OfAWithdrawalFailWhereItCannotBeKept) {
  const Archive plain{unlinked()};
  const ObjectId last = item(archive, {"1", "2"});
  copy(archive, plain);
  plain.put("another file", {{"file.path", "a"}});
  archive.client.withdraw(last, "law");
  EXPECT_EQ(copy(archive, plain).failed, 1);
  EXPECT_TRUE(holds(failures, "nothing there keeps its item from coming back"));
  EXPECT_TRUE(copy(archive, plain, {{"st5800.*", ""}}, true).whole());
  EXPECT_EQ(in_order(plain), Texts{"another file"});
}

using UnlinkedCopies = BulkTest;

TEST_F(UnlinkedCopies, InTheWrongOrderAreReportedUntilTheyAreMended) {
  const Archive target;
  const ObjectId older = archive.put("old", {{"file.path", "a"}});
  const ObjectId newer = archive.put("new", {{"file.path", "a"}});
  const auto copy = [&](const ObjectId& id, std::string_view data) {
    return target.client
        .store(Source::memory(data), {{"file.path", "a"}}, {.store_id = store_id_of_copy(id)})
        .id;
  };
  copy(newer, "new");
  const ObjectId misplaced = copy(older, "old");
  EXPECT_EQ(bulk::mirror(archive.client, target.client, {.run = listening()}).failed, 1);
  EXPECT_TRUE(holds(failures, to_string(misplaced) + ", the copy of an older version of a"));
  target.client.remove(misplaced);
  EXPECT_TRUE(bulk::mirror(archive.client, target.client).whole());
  EXPECT_TRUE(export_bag(target).whole());
  EXPECT_EQ(read_file(bag / "data/a"), "new");
}

TEST_F(UnlinkedCopies, ThatOnlyTheirTimesTellFromAFileGoneBackAreReportedToo) {
  const Archive target;
  const auto put = [](const Archive& into, const std::string& data) {
    const Timestamp mtime{std::chrono::milliseconds{data.size()}};
    return into.put(data, {{"file.path", "a"}, {"file.mtime", mtime}});
  };
  put(archive, "old");
  put(archive, "newer");
  put(target, "newer");
  const ObjectId misplaced = put(target, "old");
  for (int run = 0; run < 2; ++run)
    EXPECT_EQ(bulk::mirror(archive.client, target.client).failed, 1);
  target.client.remove(misplaced);
  EXPECT_EQ(bulk::mirror(archive.client, target.client).done, 1);
  EXPECT_TRUE(export_bag(target).whole());
  EXPECT_EQ(read_file(bag / "data/a"), "newer");
}

using DryMirror = BulkTest;

TEST_F(DryMirror, ChangesNeitherTheTargetNorTheJournal) {
  const Archive target;
  const ObjectId id = archive.put("1", {{"file.path", "a"}});
  EXPECT_TRUE(bulk::mirror(archive.client, target.client).whole());
  archive.client.withdraw(id, "law");
  archive.put("2");
  const Files state = read_tree(directory / "state");
  const bulk::Summary summary =
      bulk::mirror(archive.client, target.client, {.remove_withdrawn = true, .dry_run = true});
  EXPECT_EQ(summary.done, 2);
  EXPECT_EQ(summary.removed, 1);
  EXPECT_EQ(target.cell.records().size(), 1);
  EXPECT_TRUE(read_tree(directory / "state") == state);
}

using Restored = BulkTest;

TEST_F(Restored, AVersionThatItsCellDeletedIsSaidToBeCurrentAgain) {
  const ObjectId first = archive.put("good", {{"file.path", "a"}});
  const ObjectId second = archive.client.replace(first, Source::memory("wrong")).id;
  export_bag(archive);
  EXPECT_EQ(bulk::ingest(archive.client, bag, {.run = listening()}).unchanged, 2);
  EXPECT_EQ(notices.find("will be current"), std::string::npos);
  archive.client.remove(second);
  export_bag(archive);
  EXPECT_EQ(bulk::ingest(archive.client, bag, {.run = listening()}).done, 1);
  EXPECT_TRUE(holds(notices, "is later than data/a, and was deleted"));
}

TEST_F(Restored, GivenFieldsAddNoVersionToAWithdrawnItem) {
  const ObjectId id = archive.put("1", {{"file.path", "a"}});
  export_bag(archive);
  const Archive target;
  EXPECT_TRUE(bulk::mirror(archive.client, target.client).whole());
  archive.client.withdraw(id, "law");
  EXPECT_TRUE(bulk::mirror(archive.client, target.client).whole());
  EXPECT_EQ(bulk::ingest(target.client, bag, {.metadata = {{"dc.title", "New"}}}).done, 0);
}

TEST_F(Restored, RecordsGiveTheirOldIdsAndTakeGivenFieldsAsCorrections) {
  const ObjectId original = archive.put("1", {{"file.path", "a"}, {"dc.title", "Harbour"}});
  export_bag(archive);
  const Archive target;
  std::vector<bulk::IngestedFile> files;
  const bulk::IngestOptions options{.on_file = [&](const auto& file) { files.push_back(file); },
                                    .metadata = {{"dc.rights", "open"}}};
  EXPECT_EQ(bulk::ingest(target.client, bag, options).corrected, 1);
  EXPECT_EQ(files.at(0).old_id, original);
  EXPECT_EQ(target.client.resolve({to_string(original)}).at(0), files.at(0).id);
  EXPECT_EQ(target.client.history(original).versions.at(1).record.at("dc.title"), Value{"Harbour"});
  EXPECT_EQ(bulk::ingest(target.client, bag, options).done, 0);
  EXPECT_ERROR(invalid_argument, "no prefix", bulk::ingest(target.client, bag, {.prefix = "x"}));
}

}  // namespace
}  // namespace st5800::test::copies_test
