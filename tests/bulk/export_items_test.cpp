// The names that export gives to versions, its renames, and withdrawals in a bag.

#include "sdk/support/digest.hpp"
#include "sdk/support/text/bytes.hpp"
#include "tests/support/versions.hpp"

namespace st5800::test::export_items_test {
namespace {

namespace fs = std::filesystem;
using mock::Effect;
using mock::Operation;

std::string marked(const std::string& stem, const ObjectId& origin) {
  return stem + '~' +
         detail::to_hex(detail::Sha256Hasher::of(to_string(origin) + "1")).substr(0, 8);
}

class ExportItems : public BulkTest {
 protected:
  /// The payload after an export that must be whole.
  Files exported(const Archive& from, bulk::ExportOptions options = {}) {
    notices.clear();
    summary = export_bag(from, std::move(options));
    EXPECT_TRUE(summary.whole()) << failures;
    EXPECT_FALSE(fs::exists(bag / ".st5800-export"));
    return read_tree(bag / "data");
  }

  Files fresh(const Archive& from, const bulk::ExportOptions& options = {}) {
    const TempDir other;
    EXPECT_TRUE(bulk::export_bag(from.client, other / "bag", options).whole());
    return read_tree(other / "bag/data");
  }

  /// Each copy of the bag is what a kill at that moment would leave.
  std::vector<fs::path> export_and_copy_at_each_move(const Archive& from,
                                                     bulk::ExportOptions options = {}) {
    std::vector<fs::path> copies;
    options.run.on_progress = [&](const bulk::Status& status) {
      if (status.stage != "renaming") return;
      copies.push_back(directory / std::to_string(copies.size()));
      fs::copy(bag, copies.back(), fs::copy_options::recursive);
    };
    EXPECT_TRUE(bulk::export_bag(from.client, bag, options).whole());
    return copies;
  }

  std::string withdrawals() const { return read_file(bag / "st5800/withdrawals.jsonl"); }

  bulk::Summary summary;
};

/// The parameter is whether the schema keeps items.
class ExportVersions : public ExportItems, public ::testing::WithParamInterface<bool> {
 protected:
  Archive hive{GetParam() ? mock::Options{} : mock::Options{.schema = schema_without_items()}};
};

INSTANTIATE_TEST_SUITE_P(Schemas, ExportVersions, ::testing::Bool());

TEST_P(ExportVersions, TheNameFollowsTheCurrentVersion) {
  const ObjectId draft = hive.put("draft", at_path("d/a.txt"));
  exported(hive);
  const ObjectId final = next_version(hive, draft, "final");
  const std::string old_name = marked("d/a", draft) + ".txt";
  EXPECT_EQ(exported(hive), (Files{{"d/a.txt", "final"}, {old_name, "draft"}}));
  EXPECT_EQ(notices, "versions that are not current, and so have marked names: 1\n");
  EXPECT_EQ(read_tree(bag / "data"), fresh(hive));
  EXPECT_TRUE(bulk::verify(hive.client, {.bag = bag}).whole());

  hive.client.remove(final);
  hive.cell.reset_counters();
  const Files reverted{{"d/a.txt", "draft"}, {marked("d/a", final) + ".txt", "final"}};
  EXPECT_EQ(exported(hive), reverted);
  EXPECT_EQ(hive.cell.counters().by_operation.at(Operation::retrieve), 0);
}

TEST_P(ExportVersions, AnIncompleteListMovesNothing) {
  const ObjectId kept = hive.put("kept", at_path("a"));
  const ObjectId undone = next_version(hive, kept, "undone");
  next_version(hive, hive.put("old", at_path("b")), "new");
  exported(hive);
  hive.client.remove(undone);
  const Files before = exported(hive);
  hive.cell.inject({.effect = Effect::rebuild_index, .count = mock::Fault::always});
  EXPECT_FALSE(export_bag(hive).whole());
  EXPECT_EQ(read_tree(bag / "data"), before);
}

TEST_P(ExportVersions, ARunThatFetchesNothingLeavesTheBagAsItIs) {
  const ObjectId draft = hive.put("draft", at_path("a"));
  exported(hive);
  const Files before = read_tree(bag);
  const auto written = fs::last_write_time(bag / "bagit.txt");
  exported(hive);
  EXPECT_EQ(fs::last_write_time(bag / "bagit.txt"), written);

  next_version(hive, draft, "final");
  hive.cell.inject({.effect = Effect::refuse, .operation = Operation::retrieve});
  EXPECT_TRUE(export_bag(hive).stopped.has_value());
  EXPECT_EQ(read_tree(bag), before);
}

TEST_P(ExportVersions, AKillAtAnyRenameLosesNothing) {
  const ObjectId deleted = hive.put("only in the bag", at_path("a"));
  const ObjectId file = hive.put("a file", at_path("x"));
  const ObjectId inner = hive.put("in a folder", at_path("y/z"));
  exported(hive);
  next_version(hive, deleted, "new");
  hive.client.remove(deleted);
  put_after(hive, file, "takes x for a folder", at_path("x/1"));
  put_after(hive, inner, "takes y for a file", at_path("y"));

  const std::vector<fs::path> killed = export_and_copy_at_each_move(hive);
  const Files expected{{"a", "new"},
                       {marked("a", deleted), "only in the bag"},
                       {marked("x", file), "a file"},
                       {"x/1", "takes x for a folder"},
                       {"y", "takes y for a file"},
                       {"y~dir1/z", "in a folder"}};
  EXPECT_EQ(read_tree(bag / "data"), expected);
  EXPECT_FALSE(fs::exists(bag / "data/x~dir1"));
  EXPECT_GT(killed.size(), 12);

  const std::string manifest = read_file(bag / "manifest-sha256.txt");
  hive.cell.reset_counters();
  for (const fs::path& left : killed) {
    bag = left;
    EXPECT_EQ(exported(hive), expected) << left;
    EXPECT_EQ(read_file(bag / "manifest-sha256.txt"), manifest);
  }
  EXPECT_EQ(hive.cell.counters().by_operation.at(Operation::retrieve), 0);
}

TEST_P(ExportVersions, ARenameWritesOverNoStrayFile) {
  hive.put("stays");
  const ObjectId old = hive.put("old", at_path("b"));
  exported(hive);
  next_version(hive, old, "new");
  hive.client.remove(old);
  const fs::path blocked = bag / "data" / marked("b", old);
  write_file(blocked, "mine");
  for (int run = 0; run < 2; ++run) EXPECT_EQ(export_bag(hive).failed, 1);
  EXPECT_EQ(read_file(blocked), "mine");
  fs::remove(blocked);
  EXPECT_EQ(exported(hive).at("b"), "new");
  EXPECT_EQ(read_file(blocked), "old");
}

TEST_F(ExportItems, ACopyGivesTheSameNamesInWhateverOrderItWasMade) {
  const ObjectId first = archive.put("1", at_path("old name"));
  const ObjectId second = next_version(archive, first, "2", at_path("a"));
  const ObjectId unlinked = put_after(archive, second, "3", at_path("a"));
  const ObjectId amended = archive.client.amend(second, {.set = {{"dc.title", "T"}}}).id;
  const Archive copy;
  for (const ObjectId& id : {amended, unlinked, second, first}) copy_record(archive, id, copy);
  EXPECT_EQ(exported(copy), (Files{{marked("old name", first), "1"},
                                   {marked("a", second), "2"},
                                   {marked("a", amended), "2"},
                                   {"a", "3"}}));
  EXPECT_EQ(read_tree(bag / "data"), fresh(archive));
}

TEST_F(ExportItems, VersionsWithNoPathAreNamedByTheirIds) {
  const ObjectId first = archive.put("1");
  const ObjectId second = next_version(archive, first, "2");
  EXPECT_EQ(exported(archive), (Files{{to_string(first), "1"}, {to_string(second), "2"}}));
}

TEST_F(ExportItems, AnOldVersionThatAloneMatchesIsMarked) {
  const bulk::ExportOptions drafts{.where = "dc.type = 'draft'"};
  const ObjectId draft = archive.put("draft", at_path("a", {{"dc.type", "draft"}}));
  EXPECT_EQ(exported(archive, drafts), (Files{{"a", "draft"}}));
  next_version(archive, draft, "final", {{"dc.type", "final"}});
  EXPECT_EQ(exported(archive, drafts), (Files{{marked("a", draft), "draft"}}));
  EXPECT_EQ(read_tree(bag / "data"), fresh(archive, drafts));
}

TEST_F(ExportItems, AnItemThatIsAmendedWhileAQueryIsListedHasItsName) {
  for (int turn = 0, queries = 1; turn < queries; ++turn) {
    const std::string path = std::to_string(turn);
    const ObjectId id = archive.put("data", {{"file.path", path}});
    queries = 0;
    const auto interfere = [&](const AttemptReport& attempt) {
      if (attempt.operation == "query" && queries++ == turn)
        archive.client.amend(id, {.set = {{"dc.title", "T"}}});
    };
    const Client client{archive.cell.address(), {.on_attempt = interfere}};
    EXPECT_TRUE(
        bulk::export_bag(client, bag / path, {.query = field("file.path") == path}).whole());
    EXPECT_TRUE(exists(bag / path / "data" / path)) << turn;
  }
}

TEST_F(ExportItems, KeepsAWithdrawnItemUntilItIsToldToRemoveIt) {
  const ObjectId first = archive.put("1", at_path("d/a"));
  const ObjectId second = next_version(archive, first, "2");
  exported(archive);
  const ObjectId withdrawal = archive.client.withdraw(first, "private").withdrawal.id;
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(exported(archive),
              (Files{{marked("d/a", first), "1"}, {marked("d/a", second), "2"}}));
    EXPECT_TRUE(holds(notices, "d/a was withdrawn, and the bag still holds it"));
    EXPECT_EQ(summary.withdrawn, 1);
    EXPECT_EQ(summary.remedies, std::set{Remedy::remove_withdrawn});
  }
  EXPECT_TRUE(holds(withdrawals(), to_string(withdrawal) + R"(","file":null)"));
  EXPECT_TRUE(holds(read_file(bag / "tagmanifest-sha256.txt"), "st5800/withdrawals.jsonl"));

  EXPECT_EQ(exported(archive, {.remove_withdrawn = true}), Files{});
  EXPECT_EQ(summary.removed, 1);
  EXPECT_TRUE(fs::is_empty(bag / "data"));
  EXPECT_EQ(read_file(bag / "st5800/records.jsonl") + read_file(bag / "manifest-sha512.txt"), "");
  EXPECT_TRUE(bulk::verify(archive.client, {.bag = bag}).whole());

  archive.client.remove(withdrawal);
  archive.put("back", at_path("d/a"));
  EXPECT_EQ(exported(archive), (Files{{"d/a", "back"}}));
  EXPECT_EQ(withdrawals(), "");
}

TEST_F(ExportItems, ARemovalThatWasKilledIsFinished) {
  const ObjectId id = next_version(archive, archive.put("1", at_path("d/a")), "2");
  archive.put("stays", at_path("b"));
  exported(archive);
  archive.client.withdraw(id, "no");
  const auto killed = export_and_copy_at_each_move(archive, {.remove_withdrawn = true});
  EXPECT_GT(killed.size(), 2);
  for (const fs::path& left : killed) {
    bag = left;
    // A run that was killed before its commit binds no later one.
    const bool is_committed = !fs::exists(bag / ".st5800-export/drafts");
    EXPECT_EQ(exported(archive).size(), is_committed ? 1 : 3);
    EXPECT_EQ(exported(archive, {.remove_withdrawn = true}), (Files{{"b", "stays"}}));
    EXPECT_TRUE(bulk::verify(archive.client, {.bag = bag}).whole());
  }
}

TEST_F(ExportItems, AQueryGetsOnlyTheWithdrawalsOfItsItems) {
  const bulk::ExportOptions maps{.where = "dc.type = 'map'"};
  const ObjectId map = archive.put("map", at_path("a", {{"dc.type", "map"}}));
  const ObjectId other = archive.client.withdraw(archive.put("other"), "no").withdrawal.id;
  exported(archive, maps);
  const ObjectId withdrawal = archive.client.withdraw(map, "no").withdrawal.id;
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(exported(archive, maps), (Files{{marked("a", map), "map"}}));
    EXPECT_TRUE(holds(withdrawals(), to_string(withdrawal)));
    EXPECT_FALSE(holds(withdrawals(), to_string(other)));
  }
}

TEST_F(ExportItems, LeavesOutAWithdrawnItemThatACopyStillHolds) {
  const Archive copy;
  const ObjectId id = archive.put("private", at_path("a"));
  copy_record(archive, id, copy);
  copy_record(archive, archive.client.withdraw(id, "no").withdrawal.id, copy);
  EXPECT_EQ(exported(copy), Files{});
  EXPECT_EQ(notices, "a was withdrawn, and is left out of the bag\n");
  EXPECT_EQ(summary.withdrawn, 1);
  EXPECT_TRUE(bulk::verify(copy.client, {.bag = bag, .run = listening()}).whole()) << failures;
  EXPECT_TRUE(holds(notices, "only the cell still holds it"));
}

TEST_F(ExportItems, ForgetsWhatWasWithdrawnBeforeAStoppedRunFetchedIt) {
  for (const Operation stops : {Operation::retrieve_metadata, Operation::retrieve}) {
    const ObjectId id = archive.put("private", at_path("a"));
    archive.cell.inject({.effect = Effect::refuse, .operation = stops});
    EXPECT_TRUE(export_bag(archive).stopped.has_value());
    archive.cell.clear_faults();
    archive.client.withdraw(id, "no");
    EXPECT_EQ(exported(archive), Files{});
  }
}

using ExportTool = ToolTest;

TEST_F(ExportTool, NamesTheFlagThatRemovesAWithdrawnItem) {
  const std::string id = store(at_path("a"));
  EXPECT_TRUE(ended(tool({"export", "bag"}), 0, "1 exported"));
  client.withdraw(ObjectId::parse(id), "no");
  EXPECT_TRUE(ended(tool({"export", "bag"}), 0, "--remove-withdrawn"));
  EXPECT_TRUE(ended(tool({"export", "bag", "--remove-withdrawn"}), 0, "1 withdrawn and removed"));
  EXPECT_TRUE(ended(tool({"verify", "--bag", "bag"}), 0, "0 differs"));
  EXPECT_FALSE(holds(tool({"verify"}).err, "differs"));
}

}  // namespace
}  // namespace st5800::test::export_items_test
