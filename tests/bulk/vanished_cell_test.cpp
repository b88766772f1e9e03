// Runs on a hive that no longer lists one of its cells.

#include <st5800/files.hpp>

#include "sdk/support/files/sqlite.hpp"
#include "tests/support/collections.hpp"

#include <algorithm>

namespace st5800::test::vanished_cell_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using bulk::Verdict;
using mock::Effect;
using Cells = std::set<CellId>;

class VanishedCell : public BulkTest {
 protected:
  /// A client that has seen nothing, as that of a new process.
  Client fresh(Cells gone = {}) const {
    return Client{hive.cell.address(2), {.gone_cells = std::move(gone), .clock = hive.clock}};
  }

  /// Three objects in each cell.
  void fill() const {
    for (int i = 0; i < 9; ++i) {
      hive.client.store(Source::memory(std::to_string(i)), {}, {.cell = 1 + i % 3});
    }
  }

  std::uint64_t records_in(CellId cell) const {
    return std::ranges::count(hive.cell.records(), cell, &ObjectId::cell);
  }

  /// It is the first cell, so the hive's address changes too.
  void vanish() { hive.cell.inject({.effect = Effect::vanish, .cell = 1}); }

  /// Leaves only what journals and bags know, as on another machine.
  void forget_hives() const { EXPECT_GT(fs::remove_all(directory / "state/st5800/hives"), 0); }

  Archive hive{{.cells = 3}};
  const fs::path journal = directory / "journal";
};

/// The parameter is whether journals and bags are as st5800 1.0 wrote them, with no list of cells.
class KnownCell : public VanishedCell, public ::testing::WithParamInterface<bool> {
 protected:
  void move_journal() const {
    forget_hives();
    if (!GetParam()) return;
    sqlite::Database{journal}.execute(
        "DELETE FROM settings WHERE name LIKE 'hive%' OR name = 'source'");
  }

  void move_bag() const {
    forget_hives();
    if (!GetParam()) return;
    write_file(bag / "st5800/export.json",
               R"({"format":1,"cell":"http://)" + hive.cell.address() +
                   R"(","where":"","fields":"no --field",)"
                   R"("integrity_time":"2008-06-10T17:26:59.000Z","complete":true})");
    fs::remove(bag / "tagmanifest-sha256.txt");
    fs::remove(bag / "tagmanifest-sha512.txt");
  }
};

INSTANTIATE_TEST_SUITE_P(Format, KnownCell, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "Old" : "New"; });

TEST_P(KnownCell, KeepsItsObjectsInABagThatIsIncompleteUntilItIsGone) {
  fill();
  EXPECT_EQ(bulk::export_bag(fresh(), bag).cells, (Cells{1, 2, 3}));
  const std::string records = read_file(bag / "st5800/records.jsonl");
  vanish();
  for (int run = 0; run < 2; ++run) {
    run == 0 ? move_bag() : forget_hives();
    const bulk::Summary summary = bulk::export_bag(fresh(), bag);
    EXPECT_FALSE(summary.whole());
    EXPECT_EQ(summary.missing_cells, Cells{1});
    EXPECT_TRUE(holds(read_file(bag / "bag-info.txt"), "St5800-Complete: no"));
  }
  EXPECT_TRUE(bulk::export_bag(fresh({1}), bag).whole());
  forget_hives();
  EXPECT_TRUE(bulk::export_bag(fresh(), bag).whole());
  EXPECT_EQ(read_file(bag / "st5800/records.jsonl"), records);
}

TEST_P(KnownCell, HasNoObjectCalledMissingUntilItIsGone) {
  fill();
  EXPECT_TRUE(bulk::export_bag(fresh(), bag).whole());
  move_bag();
  vanish();
  const bulk::Verification result = bulk::verify(fresh(), {.bag = bag});
  EXPECT_EQ(result.counts.at(Verdict::good), 6);
  EXPECT_EQ(result.counts.at(Verdict::not_checked), 3);
  EXPECT_EQ(result.counts.at(Verdict::missing), 0);
  EXPECT_TRUE(holds(read_file(result.report), R"("cells":[2,3],"missing_cells":[1])"));
  EXPECT_EQ(bulk::verify(fresh({1}), {.bag = bag}).counts.at(Verdict::missing), 3);
}

TEST_P(KnownCell, IsNotExpectedOfAnotherHive) {
  fill();
  EXPECT_TRUE(bulk::export_bag(fresh(), bag).whole());
  move_bag();
  const Archive smaller{{.cells = 2}};
  EXPECT_TRUE(bulk::ingest(smaller.client, bag).whole());
  EXPECT_TRUE(bulk::verify(smaller.client, {.bag = bag}).whole());
  EXPECT_ERROR(invalid_argument, "another cell", bulk::export_bag(smaller.client, bag));
  EXPECT_EQ(smaller.client.missing_cells(), Cells{});
}

TEST_P(KnownCell, HasNoFileStoredAgainUntilItIsGone) {
  write_tree(tree, numbered_files(60));
  const Client seeded{hive.cell.address(), {.seed = 1}};
  EXPECT_TRUE(bulk::ingest(seeded, tree, {.journal = journal}).whole());
  const std::uint64_t lost = records_in(1);
  ASSERT_GT(lost, 0);
  move_journal();
  vanish();
  write_tree(tree, {{"new", "new"}});
  const bulk::Summary summary = bulk::ingest(fresh(), tree, {.journal = journal});
  EXPECT_TRUE(holds(summary.shortfall, "cell 1 has vanished"));
  EXPECT_EQ(summary.missing_cells, Cells{1});
  EXPECT_EQ(summary.done, 0);
  EXPECT_EQ(summary.left, lost + 1);
  EXPECT_EQ(summary.failed, 0);

  EXPECT_EQ(bulk::ingest(fresh({1}), tree, {.journal = journal}).done, lost + 1);
  forget_hives();
  EXPECT_EQ(bulk::ingest(fresh(), tree, {.journal = journal}).unchanged, 61);
}

TEST_P(KnownCell, OfASourceMakesAMirrorIncomplete) {
  fill();
  EXPECT_TRUE(bulk::mirror(fresh(), archive.client, {.journal = journal}).whole());
  move_journal();
  vanish();
  EXPECT_FALSE(bulk::mirror(fresh(), archive.client, {.journal = journal}).whole());
  EXPECT_TRUE(bulk::mirror(fresh({1}), archive.client, {.journal = journal}).whole());
  EXPECT_EQ(archive.cell.records().size(), 9);
}

TEST_P(KnownCell, OfATargetHasNothingCopiedAgain) {
  for (int i = 0; i < 60; ++i) archive.put("data");
  EXPECT_TRUE(bulk::mirror(archive.client, fresh(), {.journal = journal}).whole());
  move_journal();
  vanish();
  const bulk::Summary summary = bulk::mirror(archive.client, fresh(), {.journal = journal});
  EXPECT_TRUE(holds(summary.shortfall, "cell 1 has vanished"));
  EXPECT_EQ(summary.done, 0);
  EXPECT_EQ(bulk::mirror(archive.client, fresh(), {.journal = directory / "other"}).done, 0);
  hive.cell.clear_faults();
  EXPECT_EQ(bulk::mirror(archive.client, fresh(), {.journal = journal}).unchanged, 60);
}

TEST_P(KnownCell, IsMissedAfterTheOldestObjectsOfTheOthersAreDeleted) {
  for (int i = 0; i < 30; ++i) hive.client.store(Source::memory("x"), {}, {.cell = 1 + i % 3});
  EXPECT_TRUE(bulk::export_bag(fresh(), bag).whole());
  const std::vector<ObjectId> ids = hive.cell.records();
  for (std::size_t i = 10; i < ids.size(); ++i) {
    if (i % 10 != 9) hive.client.remove(ids[i]);
  }
  vanish();
  EXPECT_EQ(bulk::export_bag(fresh(), directory / "new").missing_cells, Cells{1});
  move_bag();
  EXPECT_EQ(bulk::export_bag(fresh(), bag).missing_cells, Cells{1});
}

TEST_P(KnownCell, DoesNotHideTheDefaultJournalOfAMirror) {
  fill();
  EXPECT_TRUE(bulk::mirror(fresh(), archive.client).whole());
  for (const auto& file : fs::directory_iterator{bulk::state_directory()}) {
    if (file.path().extension() == ".db") fs::create_hard_link(file, journal);
  }
  move_journal();
  vanish();
  EXPECT_EQ(bulk::mirror(fresh(), archive.client).missing_cells, Cells{1});
}

TEST_F(VanishedCell, IsMissedByALastCellThatIsEmptyAndReachedByName) {
  mock::Cell two{{.cells = 2}};
  const std::string name = "localhost" + two.address().substr(two.address().find(':'));
  EXPECT_EQ(bulk::remember_cells(Client{name}).missing_cells, Cells{});
  two.inject({.effect = Effect::vanish, .cell = 2});
  EXPECT_EQ(bulk::export_bag(Client{name}, bag).missing_cells, Cells{2});
}

TEST_F(VanishedCell, IsAskedAfterBeforeItIsCalledMissing) {
  const Client client = fresh();
  client.schema();
  vanish();
  ASSERT_EQ(client.missing_cells(), Cells{1});
  hive.cell.clear_faults();
  EXPECT_EQ(bulk::remember_cells(client).missing_cells, Cells{});
}

TEST_F(VanishedCell, IsStillMissedIfTheHiveCannotBeAskedAgain) {
  const Client client{hive.cell.address(2), {.retry_for = 0s}};
  client.schema();
  vanish();
  ASSERT_EQ(client.missing_cells(), Cells{1});
  const auto fault = hive.cell.inject({.operation = mock::Operation::date});
  EXPECT_EQ(bulk::remember_cells(client).missing_cells, Cells{1});
  EXPECT_EQ(hive.cell.fired(fault), 1);
}

TEST_F(VanishedCell, ThatReturnsInMidRunIsNamedAsTheReasonForWhatIsLeft) {
  bulk::remember_cells(fresh());
  fs::create_directories(tree);
  write_file(tree / "new", "new");
  vanish();
  const auto come_back = [&](const AttemptReport& attempt) {
    if (attempt.operation == "query") hive.cell.clear_faults();
  };
  const Client client{hive.cell.address(2), {.clock = hive.clock, .on_attempt = come_back}};
  EXPECT_EQ(bulk::ingest(client, tree, {.run = listening()}).left, 1);
  EXPECT_TRUE(holds(notices, "cell 1 had vanished when this run began, and is back")) << notices;
  EXPECT_EQ(bulk::ingest(fresh(), tree).done, 1);
}

TEST_F(VanishedCell, ThatIsDeclaredGoneAndReturnsInMidListingIsMissedAgain) {
  bulk::remember_cells(fresh());
  vanish();
  bool is_back = false;
  const auto come_back = [&](const AttemptReport& attempt) {
    if (attempt.operation != "query" || is_back) return;
    for (const auto& [name, text] : read_tree(directory / "state/st5800/hives"))
      is_back = is_back || holds(text, R"("gone":[1])");
    if (is_back) hive.cell.clear_faults();
  };
  const Client client{hive.cell.address(2),
                      {.gone_cells = {1}, .clock = hive.clock, .on_attempt = come_back}};
  EXPECT_ERROR(not_found, "absent", bulk::list_files(client, "absent", [](const auto&) {}));
  ASSERT_TRUE(is_back);
  ASSERT_EQ(client.last_known().cells.size(), 3U);
  vanish();
  EXPECT_EQ(bulk::remember_cells(fresh()).missing_cells, Cells{1});
}

TEST_F(VanishedCell, ThatWasGoneAndReturnsOnlyForAPartOfARunIsMissedAgain) {
  bulk::remember_cells(fresh());
  vanish();
  bulk::remember_cells(fresh({1}));
  hive.cell.clear_faults();
  hive.cell.inject({.effect = Effect::vanish, .operation = mock::Operation::query, .cell = 1});
  for (int run = 0; run < 2; ++run) {
    EXPECT_ERROR(incomplete, "cell 1", bulk::list_files(fresh(), "", [](const auto&) {}));
  }
}

TEST_F(VanishedCell, IsNotLookedForAtTheCostOfARun) {
  fill();
  EXPECT_TRUE(bulk::verify(fresh()).whole());
  hive.cell.inject({.operation = mock::Operation::retrieve_metadata,
                    .cell = 1,
                    .count = mock::Fault::always,
                    .status = 424});
  EXPECT_EQ(bulk::verify(fresh()).counts.at(Verdict::corrupt), 3);

  hive.cell.clear_faults();
  hive.cell.inject({.effect = Effect::not_ready,
                    .operation = mock::Operation::retrieve_metadata,
                    .cell = 1,
                    .count = mock::Fault::always});
  write_tree(tree, numbered_files(5));
  EXPECT_EQ(bulk::ingest(fresh(), tree).done, 5);
}

TEST_F(VanishedCell, IsNoticedByAnIngestThatItVanishesUnder) {
  write_tree(tree, numbered_files(60));
  hive.cell.inject(
      {.effect = Effect::vanish, .operation = mock::Operation::store, .cell = 3, .skip = 2});
  const bulk::Summary summary = bulk::ingest(fresh(), tree, {.run = listening(1)});
  EXPECT_EQ(summary.missing_cells, Cells{3});
  EXPECT_FALSE(summary.whole());
  EXPECT_EQ(bulk::ingest(fresh({3}), tree, {.run = listening()}).done, 2);
  EXPECT_TRUE(holds(notices, "since their cell is gone: 2"));
}

TEST_F(VanishedCell, IsSaidToBeAtRiskIfTheStateDirectoryFails) {
  write_file(directory / "state", "");
  EXPECT_TRUE(holds(bulk::export_bag(fresh(), bag).unrecorded, "state"));

  fs::remove(directory / "state");
  write_file(directory / "state/st5800/hives/torn.json", "{");
  EXPECT_TRUE(holds(bulk::remember_cells(fresh()).unrecorded, "torn.json"));
}

TEST_F(VanishedCell, IsKeptApartFromASmallerHiveAtTheSameAddress) {
  // On a loopback address of this process's own, the ports are free.
  const std::string host = "127.58." + std::to_string(::getpid() / 250 % 250) + '.' +
                           std::to_string(1 + ::getpid() % 250);
  const std::string address = host + ":25800";
  std::optional<mock::Cell> cell;
  const auto switch_to = [&](const char* name, int cells) {
    cell.emplace(
        mock::Options{.host = host, .port = 25800, .data = directory / name, .cells = cells});
  };
  switch_to("a", 3);
  write_tree(tree, numbered_files(30));
  EXPECT_TRUE(bulk::ingest(Client{address}, tree).whole());
  EXPECT_TRUE(bulk::export_bag(Client{address}, bag).whole());

  switch_to("b", 2);
  EXPECT_EQ(bulk::remember_cells(Client{address}).missing_cells, Cells{3});
  EXPECT_EQ(bulk::ingest(Client{address, {.gone_cells = {3}}}, tree).done, 30);
  EXPECT_ERROR(invalid_argument, "another cell", bulk::export_bag(Client{address}, bag));

  switch_to("a", 3);
  cell->inject({.effect = Effect::vanish, .cell = 3});
  EXPECT_EQ(bulk::remember_cells(Client{address}).missing_cells, Cells{3});
  cell->clear_faults();
  EXPECT_EQ(bulk::ingest(Client{address}, tree).unchanged, 30);
  switch_to("b", 2);
  EXPECT_TRUE(bulk::ingest(Client{address}, tree).whole());
}

TEST_F(VanishedCell, IsNotForgottenByARunThatBeganBeforeItJoined) {
  write_tree(tree, {{"a", "a"}});
  bulk::IngestOptions options{.on_file = [&](auto& /*file*/) {
    const CellId added = hive.cell.add_cell();
    bulk::remember_cells(fresh());
    hive.cell.inject({.effect = Effect::vanish, .cell = added});
  }};
  EXPECT_EQ(bulk::ingest(fresh(), tree, options).done, 1);
  EXPECT_EQ(bulk::remember_cells(fresh()).missing_cells, Cells{4});
}

TEST_F(VanishedCell, ThatReturnsIsNotCoveredByWhatTheOthersVouchedFor) {
  fill();
  vanish();
  EXPECT_TRUE(bulk::export_bag(fresh(), bag).whole());
  hive.cell.clear_faults();
  hive.cell.inject({.effect = Effect::rebuild_index, .cell = 1, .count = mock::Fault::always});
  EXPECT_FALSE(bulk::export_bag(fresh(), bag).whole());
  EXPECT_TRUE(holds(read_file(bag / "bag-info.txt"), "St5800-Complete: no"));
}

using VanishedCellTool = ToolTest;

TEST_F(VanishedCellTool, IsMissedByEveryCommandOnceOneHasSeenIt) {
  mock::Cell hive{{.cells = 2}};
  const std::string id =
      to_string(Client{hive.address()}.store(Source::memory("x"), {}, {.cell = 2}).id);
  const auto on_hive = [&](Words words) {
    words.insert(words.end(), {"--cell", hive.address(), "--retry-for", "0"});
    return tool(words);
  };
  const Words everything{"query", "system.object_size > 0"};
  EXPECT_EQ(on_hive({"put", "-"}).exit_code, 0);
  hive.inject({.effect = Effect::vanish, .cell = 2});
  EXPECT_TRUE(ended(on_hive(everything), 6, "--gone-cell"));
  EXPECT_TRUE(ended(on_hive({"status"}), 6, "cell 2 has vanished"));
  for (const char* command : {"get", "meta", "rm", "reindex"}) {
    EXPECT_TRUE(ended(on_hive({command, id}), 4, "no longer lists cell 2")) << command;
  }
  EXPECT_EQ(on_hive({"status", "--gone-cell", "2"}).exit_code, 0);
  EXPECT_EQ(on_hive(everything).exit_code, 0);
  EXPECT_EQ(on_hive({"get", id}).exit_code, 3);
}

TEST_F(VanishedCell, IsKnownToAVerifysJournal) {
  fill();
  EXPECT_TRUE(bulk::verify(fresh(), {.journal = journal}).whole());
  forget_hives();
  vanish();
  EXPECT_EQ(bulk::verify(fresh(), {.journal = journal}).missing_cells, Cells{1});
}

TEST_F(VanishedCell, IsKnownToEveryLaterRunOnTheMachineAndSoIsItsGoing) {
  fill();
  EXPECT_TRUE(bulk::mirror(fresh(), archive.client, {.run = listening()}).whole());
  const std::string first_notices = std::exchange(notices, {});
  vanish();
  EXPECT_FALSE(bulk::export_bag(fresh(), bag).whole());
  EXPECT_FALSE(bulk::mirror(fresh(), archive.client, {.run = listening()}).whole());
  EXPECT_TRUE(holds(first_notices, "the journal is"));
  EXPECT_EQ(notices, first_notices);

  EXPECT_TRUE(bulk::verify(fresh({1})).whole());
  EXPECT_TRUE(bulk::export_bag(fresh(), bag).whole());
  hive.cell.clear_faults();
  EXPECT_EQ(bulk::export_bag(fresh(), bag).done, 3);
  vanish();
  EXPECT_FALSE(bulk::verify(fresh()).whole());
}

TEST_F(VanishedCell, IsNoticedThoughItHeldEveryObject) {
  hive.client.store(Source::memory("only"), {}, {.cell = 1});
  EXPECT_TRUE(bulk::export_bag(fresh(), bag).whole());
  forget_hives();
  vanish();
  EXPECT_EQ(bulk::export_bag(fresh(), bag).missing_cells, Cells{1});
  EXPECT_EQ(read_tree(bag / "data").size(), 1);
}

TEST_F(VanishedCell, MayHoldAStoreThatGotNoAnswer) {
  write_tree(tree, {{"a", "aa"}});
  for (const CellId cell : {2, 3}) hive.cell.set_capacity(cell, 1);
  hive.cell.inject({.effect = Effect::lose_reply, .operation = mock::Operation::store, .cell = 1});
  EXPECT_EQ(bulk::ingest(Client{hive.cell.address(), {.retry_for = 0s}}, tree).failed, 1);
  forget_hives();
  vanish();
  EXPECT_EQ(bulk::ingest(fresh(), tree).left, 1);
  hive.cell.clear_faults();
  EXPECT_EQ(bulk::ingest(fresh(), tree).unchanged, 1);
}

}  // namespace
}  // namespace st5800::test::vanished_cell_test
