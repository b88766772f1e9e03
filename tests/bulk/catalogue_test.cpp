// Syncing a catalogue, and which hive it is of.

#include <st5800/corrections.hpp>

#include "tests/support/catalogues.hpp"

#include <sys/stat.h>

#include <future>
#include <thread>

namespace st5800::test::catalogue_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using bulk::Fate;
using mock::Effect;
using mock::Operation;

class Catalogue : public CatalogueTest {
 protected:
  /// Such as "+a -b".
  std::string take() {
    std::string told;
    const auto tell = [&](const bulk::Change& change) {
      told += (told.empty() ? "" : " ") + std::string{change.fate ? "-" : "+"} + change.path;
    };
    EXPECT_TRUE(bulk::take_changes(file, {.on_change = tell}).whole());
    return told;
  }

  ObjectId put(const std::string& path) const { return archive.put(path, {{"file.path", path}}); }
};

TEST_F(Catalogue, KeepsEveryTypeOfFieldAndARecordThatCannotBeRead) {
  Archive other{{.schema = other_schema()}};
  const ObjectId id = other.put("x", {{"doc.where", "Zürich  "},
                                      {"doc.count", INT64_MIN},
                                      {"doc.ratio", 0.1},
                                      {"doc.blob", Bytes{0, 255}},
                                      {"doc.day", std::chrono::year{1912} / 4 / 10},
                                      {"doc.hour", TimeOfDay{23h}},
                                      {"doc.note", "東京 \"<&>\"\n"}});
  const ObjectId old = other.put("y");
  other.cell.rewrite_record(old, titled("Smith & Sons \xfc"));
  const bulk::Synced synced = sync(other);
  EXPECT_EQ(synced.done, 2);
  EXPECT_EQ(synced.unreadable, 1);
  const Record record = other.client.retrieve_metadata(id);
  EXPECT_EQ(entries().at(id).record.fields, record.fields);
  EXPECT_EQ(entries().at(id).record.system, record.system);
  EXPECT_EQ(entries().at(old).raw_record, titled("Smith & Sons \xfc"));
}

TEST_F(Catalogue, FetchesOnlyWhatIsNew) {
  add_files(archive, 0, 30);
  EXPECT_EQ(sync(archive).done, 30);
  add_files(archive, 30, 20);
  archive.cell.reset_counters();
  EXPECT_EQ(sync(archive).done, 20);
  // A few more are asked for, to recognise the hive.
  EXPECT_LT(archive.cell.counters().by_operation.at(Operation::retrieve_metadata), 35);
  EXPECT_EQ(entries().size(), 50);
}

TEST_F(Catalogue, TellsEachChangeOnceUnlessItsReaderFails) {
  const ObjectId first = put("a");
  sync(archive);
  EXPECT_EQ(take(), "+a");
  put("b");
  sync(archive);
  archive.client.remove(first);
  sync(archive);
  const auto fail = [] { throw Error{ErrorCode::io, "the disk is full"}; };
  EXPECT_ERROR(io, "full", bulk::take_changes(file, {.on_end = fail}).whole());
  EXPECT_EQ(take(), "+b -a");
  sync(archive);
  EXPECT_EQ(take(), "");
}

TEST_F(Catalogue, TellsALossFromAWithdrawalAndARemoval) {
  const ObjectId lost = put("lost");
  const ObjectId removed = put("removed");
  const ObjectId withdrawn = put("withdrawn");
  sync(archive);
  archive.client.remove(lost);
  EXPECT_ERROR(not_found, "", bulk::remove_record(archive.client, lost));
  EXPECT_EQ(bulk::remove_record(archive.client, removed), "");
  EXPECT_ERROR(not_found, "", bulk::remove_record(archive.client, removed));
  const ObjectId withdrawal = archive.client.withdraw(withdrawn, "Asked").withdrawal.id;
  EXPECT_EQ(sync(archive).gone, (Fates{{Fate::lost, 1}, {Fate::removed, 1}, {Fate::withdrawn, 1}}));
  EXPECT_EQ(entries().at(lost).fate, Fate::lost);
  EXPECT_EQ(entries().at(withdrawn).successor, withdrawal);
  EXPECT_GE(entries().at(removed).went, entries().at(removed).appeared);

  archive.client.remove(withdrawal);
  const bulk::Synced later = sync(archive);
  EXPECT_EQ(later.gone, (Fates{{Fate::lost, 1}}));
  EXPECT_EQ(later.lost, 2);
}

TEST_F(Catalogue, AWithdrawalThatIsRemovedBeforeASyncLeavesNoLoss) {
  const ObjectId id = put("a");
  sync(archive);
  EXPECT_TRUE(bulk::withdraw(archive.client, {.ids = {id}, .reason = "Asked"}).whole());
  bulk::remove_record(archive.client, archive.cell.records().at(0));
  EXPECT_EQ(sync(archive).gone, (Fates{{Fate::removed, 1}}));
}

TEST_F(Catalogue, ARecordThatCannotBeFetchedIsTriedAgainAfterTheFeedHasPassedIt) {
  put("a");
  archive.clock->sleep_for(1h, {});
  archive.cell.inject({.operation = Operation::retrieve_metadata, .count = mock::Fault::always});
  EXPECT_EQ(sync(archive).failed, 1);
  EXPECT_EQ(sql("SELECT count(*) FROM unread"), 1);
  archive.cell.clear_faults();
  EXPECT_EQ(sync(archive).done, 1);
  EXPECT_EQ(sql("SELECT count(*) FROM unread"), 0);
  EXPECT_EQ(take(), "+a");
}

TEST_F(Catalogue, TheLossOfARecordThatWasNeverFetchedShows) {
  for (const bool by_verify : {false, true}) {
    const ObjectId id = put("abc");
    archive.cell.inject({.operation = Operation::retrieve_metadata, .count = mock::Fault::always});
    EXPECT_FALSE(by_verify ? bulk::verify(archive.client, {.catalogue = file}).whole()
                           : sync(archive).whole());
    archive.cell.clear_faults();
    archive.client.remove(id);
    EXPECT_EQ(sync(archive).gone, (Fates{{Fate::lost, 1}}));
    EXPECT_EQ(entries().at(id).record.system.size, 3);
    EXPECT_EQ(entries().at(id).fault, "it could not be fetched");
    fs::remove(file);
  }
}

TEST_F(Catalogue, TheDefaultIsNeitherABackupBesideItNorANewOneInPlaceOfADamagedOne) {
  put("a");
  const fs::path own = bulk::sync_catalogue(archive.client).catalogue;
  fs::copy(own, fs::path{own}.replace_extension(".old.db"));
  EXPECT_EQ(bulk::sync_catalogue(archive.client).catalogue, own);
  fs::resize_file(own, 8192);
  EXPECT_ERROR(integrity, "backup", bulk::verify(archive.client).whole());
  fs::resize_file(own, 0);
  EXPECT_ERROR(invalid_argument, "backup", bulk::verify(archive.client).whole());
}

TEST_F(Catalogue, ADamagedIndexIsAnErrorAndHidesNoLoss) {
  const ObjectId id = put("a");
  put("b");
  sync(archive);
  archive.client.remove(id);
  std::string bytes = read_file(file);
  const auto page =
      sql("SELECT rootpage FROM sqlite_master WHERE name = 'sqlite_autoindex_records_1'");
  const std::string key{id.bytes().begin(), id.bytes().end()};
  bytes.at(bytes.find(key, (page - 1) * sql("PRAGMA page_size")) + 10) ^= 1;
  write_file(file, bytes);
  EXPECT_ERROR(integrity, "is damaged", bulk::verify(archive.client, {.catalogue = file}).whole());
  EXPECT_ERROR(integrity, "is damaged", sync(archive, true));
  EXPECT_ERROR(integrity, "is damaged", bulk::compact_catalogue(file).whole());
  EXPECT_FALSE(bulk::read_catalogue(file, [](const auto& /*entry*/) {}).whole());
}

TEST_F(Catalogue, TheRecordsOfAVanishedCellAreLostOnlyOnceItIsGoneAndComeBackWithIt) {
  Archive hive{{.cells = 2}};
  for (const CellId cell : {1, 2}) hive.client.store(Source::memory("x"), {}, {.cell = cell});
  sync(hive);
  hive.cell.inject({.effect = Effect::vanish, .cell = 2});
  const auto sync_anew = [&](std::set<CellId> gone) {
    const Client client{hive.cell.address(), {.gone_cells = std::move(gone), .clock = hive.clock}};
    return bulk::sync_catalogue(client, {.catalogue = file});
  };
  fs::remove_all(directory / "state");
  const bulk::Synced away = sync_anew({});
  EXPECT_EQ(away.missing_cells, std::set{2});
  EXPECT_EQ(away.lost, 0);
  EXPECT_EQ(bulk::verify(hive.client, {.catalogue = file}).counts.at(bulk::Verdict::not_checked),
            1);
  EXPECT_EQ(sync_anew({2}).lost, 1);
  EXPECT_TRUE(sync_anew({}).whole());
  hive.cell.clear_faults();
  EXPECT_EQ(sync_anew({}).lost, 0);
  EXPECT_EQ(take(), "+ + - +");
}

TEST_F(Catalogue, FollowsItsRecordsThroughTwoMigrationsAndFindsWhatWasLeftBehind) {
  const ObjectId first = put("a");
  put("b");
  const Archive second{{.cells = 2}};
  const Archive third;
  EXPECT_TRUE(bulk::mirror(archive.client, second.client).whole());
  const ObjectId left = put("left behind");
  sync(archive);
  EXPECT_EQ(sync(second).gone, (Fates{{Fate::lost, 1}, {Fate::moved, 2}}));
  EXPECT_TRUE(holds(notices, "follows them"));
  EXPECT_EQ(entries().at(first).successor, second.client.resolve({to_string(first)}).at(0));
  EXPECT_EQ(entries().at(left).fate, Fate::lost);

  EXPECT_TRUE(bulk::mirror(archive.client, third.client).whole());
  const bulk::Synced last = sync(third);
  EXPECT_TRUE(last.whole());
  EXPECT_EQ(last.gone, (Fates{{Fate::moved, 2}}));
  EXPECT_EQ(last.lost, 0);
  EXPECT_EQ(sql("SELECT count(*) FROM changes WHERE fate = 4"), 5);  // The lost one is told again.
}

TEST_F(Catalogue, ACopyTakesOverItsOriginalsDigestAndOneThatLacksAFieldIsCounted) {
  const ObjectId id = archive.put("1", {{"dc.title", "Harbour"}});
  archive.put("2");
  EXPECT_TRUE(bulk::verify(archive.client, {.catalogue = file}).whole());
  const Archive copy;
  EXPECT_TRUE(bulk::mirror(archive.client, copy.client, {.fields = {{"dc.title", ""}}}).whole());
  sync(copy);
  EXPECT_TRUE(holds(notices, "another value for it: 1"));
  const bulk::CatalogueEntry original = entries().at(id);
  EXPECT_EQ(original.sha256.size(), 64);
  EXPECT_EQ(entries().at(original.successor.value()).sha256, original.sha256);
}

TEST_F(Catalogue, IsRefusedByAnotherHiveAndAMirrorGetsItsOwnByDefault) {
  put("a");
  sync(archive);
  const Archive other;
  other.put("b");
  expect_remedy(Remedy::catalogue, "none of its records", [&] { sync(other); });
  EXPECT_EQ(entries().size(), 1);

  EXPECT_TRUE(bulk::mirror(archive.client, other.client).whole());
  const fs::path own = bulk::sync_catalogue(archive.client).catalogue;
  EXPECT_NE(bulk::sync_catalogue(other.client).catalogue, own);
  EXPECT_EQ(bulk::find_catalogue(archive.client), own);
}

TEST_F(Catalogue, TheDefaultFollowsItsHiveToAnotherAddressAndNotTheAddressToAnotherHive) {
  const auto sync_at = [&](const std::string& data, int port, bool store) {
    const mock::Cell cell{{.port = port, .data = directory / data}};
    const Client client{cell.address()};
    if (store) client.store(Source::memory(data));
    std::this_thread::sleep_for(2ms);
    const std::string address = cell.address();
    return std::pair{bulk::sync_catalogue(client, {.run = listening()}),
                     std::stoi(address.substr(address.find(':') + 1))};
  };
  {
    const mock::Cell older{{.data = directory / "older"}};
    Client{older.address()}.store(Source::memory("older"));
  }
  const auto [first, old_port] = sync_at("one", 0, true);
  const auto [moved, port] = sync_at("one", 0, false);
  EXPECT_EQ(moved.catalogue, first.catalogue);
  const bulk::Synced stranger = sync_at("older", port, false).first;
  EXPECT_NE(stranger.catalogue, first.catalogue);
  EXPECT_EQ(stranger.lost, 0);
  EXPECT_FALSE(stranger.whole());
  EXPECT_TRUE(holds(failures, "not the hive that was at this address"));
  EXPECT_TRUE(sync_at("older", port, false).first.whole());
  EXPECT_EQ(sync_at("one", port, false).first.catalogue, first.catalogue);
}

TEST_F(Catalogue, RefusesOtherFilesAndANewerFormatAndLeavesThemAlone) {
  write_file(file, "notes, and no database of any kind, though longer than a header is");
  expect_remedy(Remedy::catalogue, "not a catalogue", [&] { sync(archive); });
  EXPECT_TRUE(read_file(file).starts_with("notes"));
  fs::remove(file);
  EXPECT_ERROR(invalid_argument, "No such file", entries());
  EXPECT_FALSE(fs::exists(file));
  sync(archive);
  EXPECT_EQ(sql("PRAGMA user_version"), 1);
  sql("PRAGMA user_version = 2");
  EXPECT_ERROR(invalid_argument, "format version 2", sync(archive));
}

TEST_F(Catalogue, SeveralRunsMayUseItAtOnce) {
  add_files(archive, 0, 150);
  std::vector<std::future<bool>> runs;
  for (int i = 0; i < 2; ++i) {
    runs.push_back(std::async([&] { return bulk::sync_catalogue(archive.client).whole(); }));
    runs.push_back(std::async([&, i] {
      return bulk::verify(archive.client, {.report = directory / std::to_string(i)}).whole();
    }));
  }
  for (auto& each : runs) EXPECT_TRUE(each.get());
  ASSERT_EQ(bulk::default_catalogues().size(), 1);
  file = bulk::default_catalogues().begin()->first;
  EXPECT_EQ(entries().size(), 150);
  EXPECT_EQ(sql("SELECT count(*) FROM changes"), 150);
}

TEST_F(Catalogue, OpeningItLeavesTheLocksOfTheProcessAsTheyAre) {
  sync(archive);
  const detail::sqlite::Database reader{file};
  reader.execute("BEGIN; SELECT count(*) FROM records");
  EXPECT_EQ(entries().size(), 0);
  EXPECT_ERROR(invalid_argument, "no journal",
               bulk::verify(archive.client, {.journal = file, .catalogue = file}).whole());
  struct stat status {};
  ASSERT_EQ(::stat(file.c_str(), &status), 0);
  EXPECT_TRUE(holds(run({"cat", "/proc/locks"}).out, ':' + std::to_string(status.st_ino) + ' '));
}

// Records that are long gone fill the catalogue, and come before every real OID.
TEST_F(Catalogue, ASyncOfManyLooksForASliceAndForWhatItKnowsToBeDeleted) {
  const ObjectId lost = put("lost");
  const ObjectId removed = put("removed");
  const ObjectId withdrawn = put("withdrawn");
  put("kept");
  sync(archive);
  {
    const detail::sqlite::Database database{file};
    detail::sqlite::Transaction transaction{database};
    auto add = database.prepare("INSERT INTO records (id, fate) VALUES (?, 2)");
    auto id = lost.bytes();
    std::fill_n(id.begin() + 3, 8, 0);
    for (int i = 0; i < 60'000; ++i) {
      id[11] = static_cast<std::uint8_t>(i / 256);
      id[12] = static_cast<std::uint8_t>(i % 256);
      add.with(id).step();
    }
    transaction.commit();
  }
  archive.client.remove(lost);
  bulk::remove_record(archive.client, removed);
  archive.client.withdraw(withdrawn, "Asked");
  const bulk::Synced first = sync(archive);
  EXPECT_FALSE(first.looked_for_all);
  EXPECT_EQ(first.gone, (Fates{{Fate::removed, 1}, {Fate::withdrawn, 1}}));
  EXPECT_EQ(sync(archive).gone, (Fates{{Fate::lost, 1}}));
  EXPECT_TRUE(sync(archive, true).looked_for_all);
}

}  // namespace
}  // namespace st5800::test::catalogue_test
