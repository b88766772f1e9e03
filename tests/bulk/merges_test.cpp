// Copies between hives that got some of the same versions in different ways.

#include "tests/support/versions.hpp"

namespace st5800::test::merges_test {
namespace {

using Texts = std::vector<std::string>;

class Merges : public BulkTest {
 protected:
  /// Stores records at the path `a`, as versions of one item or with no links, and later than all
  /// that it stored before in any hive. Returns the last.
  ObjectId put(const Archive& in, const Texts& versions, bool linked = true) {
    StoreOptions how{.sha256_field = "file.sha256"};
    Stored stored;
    for (const std::string& data : versions) {
      in.clock->sleep_for(std::chrono::minutes{++minutes_} - slept_[&in], {});
      slept_[&in] = std::chrono::minutes{minutes_};
      stored = in.client.store(Source::memory(data), at_path("a"), how);
      if (linked && keeps_items(in.client.schema())) {
        how.place = place_of(in.client.retrieve_metadata(stored.id)).replaced();
      }
    }
    return stored.id;
  }

  bulk::Summary mirror(const Archive& from, const Archive& to) {
    bulk::Summary summary = bulk::mirror(from.client, to.client, {.run = listening()});
    EXPECT_TRUE(summary.whole()) << failures;
    return summary;
  }

  /// The data that has the name `a`.
  static std::string named(const Archive& in) {
    const TempDir fresh;
    EXPECT_TRUE(bulk::export_bag(in.client, fresh / "bag").whole());
    return read_tree(fresh / "bag/data")["a"];
  }

  Archive other;
  Archive plain{{.schema = schema_without_items(false)}};

 private:
  int minutes_ = 0;
  std::map<const Archive*, std::chrono::minutes> slept_;
};

TEST_F(Merges, AnOlderVersionThatWasStoredLaterTakesNoName) {
  put(archive, {"2", "3"});
  put(plain, {"1", "2"});
  EXPECT_EQ(mirror(plain, archive).done, 1);
  EXPECT_EQ(named(archive), "3");
}

TEST_F(Merges, ALaterVersionThatWasStoredEarlierGetsTheName) {
  put(plain, {"1", "2"});
  put(archive, {"1"});
  EXPECT_EQ(mirror(plain, archive).done, 1);
  EXPECT_EQ(named(archive), "2");
}

TEST_F(Merges, OlderVersionsInAnotherOrderAreNotCopiedAgain) {
  put(archive, {"1", "2", "3"});
  put(plain, {"2", "1", "3"});
  EXPECT_EQ(mirror(archive, plain).done, 0);
  EXPECT_EQ(mirror(plain, archive).done, 0);
}

TEST_F(Merges, OfTwoCurrentVersionsThatCrossTheLaterWinsInBothHives) {
  put(archive, {"1", "2"});
  put(other, {"2", "1"}, false);
  EXPECT_EQ(mirror(archive, other).done, 1);
  EXPECT_EQ(mirror(other, archive).done, 1);
  EXPECT_EQ(named(archive) + named(other), "11");
  EXPECT_EQ(mirror(archive, other).done + mirror(other, archive).done, 0);
}

TEST_F(Merges, WithdrawnDataComesBackInNoOtherItem) {
  archive.client.withdraw(put(archive, {"private"}), "law");
  put(archive, {"1"});
  put(other, {"1", "private"});
  EXPECT_EQ(mirror(other, archive).withdrawn, 1);
  mirror(archive, other);
  mirror(other, archive);
  EXPECT_FALSE(archive.contents().contains("private"));
}

TEST_F(Merges, AWithdrawnVersionInAnItemThatStaysIsToldOfAndRemovedOnRequest) {
  put(archive, {"1"});
  const ObjectId apart = put(archive, {"private"});
  const Place first = place_of(other.client.retrieve_metadata(put(other, {"1"})));
  Place next = first.replaced();
  next.origin = place_of(archive.client.retrieve_metadata(apart)).origin;
  other.client.store(Source::memory("private"), at_path("a"), {.place = next});
  archive.client.withdraw(apart, "law");

  EXPECT_TRUE(mirror(archive, other).remedies.contains(Remedy::remove_withdrawn));
  EXPECT_EQ(named(other), "private");
  EXPECT_EQ(bulk::mirror(archive.client, other.client, {.remove_withdrawn = true}).removed, 1);
  EXPECT_EQ(named(other), "1");
}

TEST_F(Merges, AnItemIsNotTakenForAWithdrawnOneThatItResembles) {
  const ObjectId kept = put(archive, {"1"});
  const ObjectId twin = put(archive, {"1", "2"});
  mirror(archive, other);
  const ObjectId withdrawal = archive.client.withdraw(twin, "a duplicate").withdrawal.id;
  copy_record(archive, withdrawal, other);
  const ObjectId corrected = archive.client.amend(kept, {{{"dc.title", "T"}}}).id;
  archive.client.amend(corrected, {.unset = {"dc.title"}});
  EXPECT_EQ(mirror(archive, other).done, 2);
}

TEST_F(Merges, ARecordThatABagHasTwiceIsRestoredOnce) {
  put(archive, {"1"});
  const ObjectId deleted = put(archive, {"2"});
  export_bag(archive);
  archive.client.remove(deleted);
  EXPECT_EQ(bulk::ingest(archive.client, bag).done, 1);
  export_bag(archive);
  EXPECT_EQ(read_tree(bag / "data").size(), 3);

  EXPECT_EQ(bulk::ingest(archive.client, bag).unchanged, 3);
  EXPECT_EQ(bulk::ingest(other.client, bag).done, 2);
  EXPECT_TRUE(bulk::verify(other.client, {.bag = bag, .run = listening()}).whole()) << failures;
}

TEST_F(Merges, AFileThatGoesBackFromAWithdrawnItemIsAlreadyThere) {
  write_file(tree / "a", "1");
  ingest(archive);
  write_file(tree / "a", "2");
  other.clock->sleep_for(std::chrono::minutes{1}, {});
  ingest(other);
  mirror(other, archive);
  other.client.withdraw(other.cell.records().at(0), "law");
  mirror(other, archive);
  write_file(tree / "a", "1");
  EXPECT_EQ(ingest(archive).unchanged, 1);
}

TEST_F(Merges, CopiesOutOfOrderAreNoFaultOnceTheTargetHasGonePastThem) {
  const ObjectId first = put(archive, {"1"});
  const ObjectId second = put(archive, {"2"});
  for (const auto& [id, data] : {std::pair{second, "2"}, std::pair{first, "1"}}) {
    other.client.store(Source::memory(data), at_path("a"), {.store_id = store_id_of_copy(id)});
  }
  put(other, {"3"});
  EXPECT_EQ(mirror(archive, other).unchanged, 2);
}

TEST_F(Merges, AnEditStaysOutOfAHiveThatGotAndWithdrewTheFileByItself) {
  write_file(tree / "a", "1");
  ingest(archive);
  other.client.withdraw(put(other, {"1"}), "law");
  write_file(tree / "a", "2");
  EXPECT_EQ(ingest(other).withdrawn, 1);
}

TEST_F(Merges, AnEditKeepsACorrectionThatHasNoLinkToItsItem) {
  const ObjectId first = put(plain, {"1"});
  mirror(plain, archive);
  write_file(tree / "a", "2");
  ingest(archive, {.as_versions = true});
  plain.client.amend(first, {{{"dc.title", "Harbour"}}});
  EXPECT_EQ(ingest(plain).done, 1);
  EXPECT_EQ(plain.fields_of("2").at("dc.title"), Value{"Harbour"});
}

}  // namespace
}  // namespace st5800::test::merges_test
