// Several cells behind one client.

#include "tests/support/rig.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

namespace st5800::test::hive_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

std::ptrdiff_t count_in(CellId cell, const std::vector<ObjectId>& ids) {
  return std::ranges::count(ids, cell, &ObjectId::cell);
}

TEST(Hive, SpreadsStoresAndRoutesEveryCallByItsOid) {
  const Rig rig{{.cells = 3}};
  const auto ids = rig.fill(90);
  for (const CellId cell : {1, 2, 3}) EXPECT_GT(count_in(cell, ids), 15);
  EXPECT_EQ(rig.find({}, {.page_size = 7}), ids);

  const std::vector some{ids.front(), ids[45], ids.back()};
  EXPECT_EQ(rig.find(field(fields::object_id).in(some)), some);
  EXPECT_EQ(rig.find(field(fields::object_id) > ids[45]), std::vector(ids.begin() + 46, ids.end()));

  const Client through_last{rig.cell.address(3)};
  for (const ObjectId& id : some) {
    const ObjectId linked = through_last.store_metadata(id, {}).id;
    through_last.remove(id);
    EXPECT_EQ(linked.cell(), id.cell());
    EXPECT_FALSE(rig.get(linked).empty());
  }
  EXPECT_EQ(through_last.counters().retries, 0U);
}

TEST(Hive, FavoursTheCellWithMoreRoom) {
  Rig rig{{.cells = 2, .capacity = 1'000'000}};
  rig.put(pattern(400'000), {}, {.cell = 1});
  rig.archive.cells();
  const auto ids = rig.fill(200);
  EXPECT_GT(count_in(2, ids), 160);
  EXPECT_GT(count_in(1, ids), 0);
}

TEST(Hive, StoresAwayFromAFullCellUntilAllAreFull) {
  Rig rig{{.cells = 2}};
  const auto fill_up = [&](CellId cell) {
    return rig.cell.inject({.operation = Operation::store,
                            .cell = cell,
                            .count = mock::Fault::always,
                            .status = 400,
                            .message = "capacity limit reached, cannot store object"});
  };
  const auto full = fill_up(1);
  EXPECT_EQ(count_in(2, rig.fill(20)), 20);
  EXPECT_EQ(rig.cell.fired(full), 1);
  EXPECT_ERROR(full, "the cell is full", rig.put("x", {}, {.cell = 1}));
  fill_up(2);
  EXPECT_ERROR(full, "the cell is full", rig.put("x"));
  EXPECT_EQ(rig.elapsed(), 0s);
}

TEST(Hive, AStoreTooLargeForOneCellGoesToAnother) {
  Rig rig{{.cells = 2}};
  rig.cell.set_capacity(1, 1000);
  for (int i = 0; i < 6; ++i) EXPECT_EQ(rig.put(pattern(200'000)).id.cell(), 2);
}

TEST(Hive, LearnsOfACellThatJoinsInMidRun) {
  Rig rig{{.cells = 2}};
  rig.fill(10);
  const Client stale_reader{rig.cell.address()};
  const Client stale_finder{rig.cell.address()};
  stale_reader.schema();
  stale_finder.schema();
  Results running = rig.archive.query({}, {.page_size = 2});
  running.next();

  const CellId added = rig.cell.add_cell();
  const ObjectId id =
      Client{rig.cell.address()}.store(Source::memory("new"), {}, {.cell = added}).id;
  EXPECT_EQ(std::ranges::distance(running), 10);
  EXPECT_EQ(stale_reader.retrieve_metadata(id).system.size, 3U);
  EXPECT_EQ(std::ranges::distance(stale_finder.query(field(fields::object_id) == id)), 1);
  EXPECT_GT(count_in(added, rig.fill(30)), 0);
}

TEST(Hive, AResumedStoreLooksInACellThatItHasYetToHearOf) {
  Rig rig{{.cells = 2}};
  rig.archive.schema();
  const StoreId id = random_store_id();
  const CellId added = rig.cell.add_cell();
  const Stored first =
      Client{rig.cell.address()}.store(Source::memory("x"), {}, {.cell = added, .store_id = id});
  EXPECT_EQ(rig.put("x", {}, {.store_id = id, .resume = true}).id, first.id);
  EXPECT_EQ(rig.cell.records(), std::vector{first.id});
}

TEST(Hive, AResumedStoreLooksInACellThatIsBack) {
  Rig rig{{.cells = 2}};
  const Client archive{rig.cell.address(2)};
  const StoreId id = random_store_id();
  const Stored first = archive.store(Source::memory("x"), {}, {.cell = 1, .store_id = id});
  rig.cell.inject({.effect = Effect::vanish, .cell = 1, .count = mock::Fault::always});
  ASSERT_EQ(archive.missing_cells(), std::set{1});
  rig.cell.clear_faults();
  const StoreOptions resume{.store_id = id, .resume = true, .at_most_once = true};
  EXPECT_EQ(archive.store(Source::memory("x"), {}, resume).id, first.id);
  EXPECT_EQ(rig.cell.records(), std::vector{first.id});
}

TEST(Hive, AResumedStoreGoesOnWithoutTheCellAtTheClientsAddress) {
  Rig rig{{.cells = 2}};
  const StoreId id = random_store_id();
  const Stored first = rig.put("x", {}, {.cell = 2, .store_id = id});
  rig.cell.inject({.effect = Effect::vanish, .cell = 1, .count = mock::Fault::always});
  rig.archive.retrieve_metadata(first.id);
  ASSERT_EQ(rig.archive.last_known().missing_cells, std::set{1});
  EXPECT_EQ(rig.put("x", {}, {.store_id = id, .resume = true}).id, first.id);
}

TEST(Hive, ALostListOfCellsIsNotTakenForALostDelete) {
  Rig rig{{.cells = 2}};
  const ObjectId id = rig.put("x", {}, {.cell = 2}).id;
  rig.archive.remove(id);
  rig.cell.inject({.effect = Effect::vanish, .cell = 2, .count = mock::Fault::always});
  ASSERT_EQ(rig.archive.missing_cells(), std::set{2});
  // The first request for the list is the check of the OID, and the second is part of the delete.
  const auto lost = rig.cell.inject({.operation = Operation::date, .skip = 1});
  const auto come_back = [&](const AttemptReport& attempt) {
    if (attempt.http_status != 500) return;
    EXPECT_EQ(rig.cell.fired(lost), 1);
    rig.cell.clear_faults();
  };
  const Client archive{rig.cell.address(), {.clock = rig.clock, .on_attempt = come_back}};
  archive.expect_cells({2});
  archive.schema();
  EXPECT_ERROR(not_found, "no such object", archive.remove(id));
}

TEST(Hive, ADeadCellFailsAQueryButNotAStore) {
  Rig rig{{.cells = 3}};
  rig.fill(20);
  rig.cell.inject({.effect = Effect::refuse, .cell = 2});
  EXPECT_ERROR(unavailable, rig.cell.address(2), rig.find());
  const auto before = rig.elapsed();
  EXPECT_EQ(count_in(2, rig.fill(20)), 0);
  EXPECT_EQ(rig.elapsed(), before);
}

TEST(Hive, TwoAddressesThatLeadToOneCellFailAQuery) {
  const Rig rig{{.cells = 2}};
  rig.fill(10);
  const Client crossed{rig.cell.address(),
                       {.address_map = {{rig.cell.address(2), rig.cell.address(1)}}}};
  EXPECT_ERROR(protocol, "another cell's rows", std::ranges::distance(crossed.query({})));
}

/// Reads what there is, and expects to be told that it is not all.
std::vector<ObjectId> read_until_incomplete(Results& results, std::string_view words) {
  std::vector<ObjectId> ids;
  EXPECT_ERROR(incomplete, words, [&] {
    for (const Row& row : results) ids.push_back(row.id());
  }());
  return ids;
}

TEST(Hive, IsIncompleteWithoutAKnownCellUntilItIsBackOrGone) {
  Rig rig{{.cells = 2}};
  const auto ids = rig.fill(20);
  const std::vector first(ids.begin(), ids.begin() + count_in(1, ids));
  rig.cell.inject({.effect = Effect::vanish, .cell = 2, .count = mock::Fault::always});

  Results results = rig.archive.query({});
  EXPECT_EQ(read_until_incomplete(results, "no longer lists cell 2"), first);
  EXPECT_EQ(results.cells(), std::set{1});
  EXPECT_EQ(results.missing_cells(), std::set{2});
  EXPECT_FALSE(results.complete());
  EXPECT_EQ(results.integrity_time(), std::nullopt);
  EXPECT_EQ(rig.find({}, {.accept_partial = true}), first);
  EXPECT_ERROR(unavailable, "no longer lists cell 2", rig.get(ids.back()));
  EXPECT_ERROR(incomplete, "cell 2", rig.archive.query_system_cache("queryHold x"));
  const StoreOptions resume{.store_id = random_store_id(), .resume = true};
  const Stored resumed = rig.put("x", {}, resume);
  EXPECT_EQ(resumed.unsettled_attempts, 1);
  rig.archive.remove(resumed.id);

  const Client told{rig.cell.address()};
  EXPECT_EQ(told.missing_cells(), std::set<CellId>{});
  told.expect_cells({1, 2});
  EXPECT_EQ(told.missing_cells(), std::set{2});

  const Client resigned{rig.cell.address(), {.gone_cells = {2}}};
  resigned.expect_cells({1, 2});
  EXPECT_EQ(std::ranges::distance(resigned.query({})), std::ssize(first));
  EXPECT_ERROR(not_found, "cell 2", resigned.retrieve_metadata(ids.back()));

  rig.cell.clear_faults();
  EXPECT_EQ(told.retrieve_metadata(ids.back()).system.id, ids.back());
  EXPECT_EQ(std::ranges::distance(results), count_in(2, ids));
  EXPECT_TRUE(results.complete());
}

TEST(Hive, ALateReplyDoesNotTakeAwayACellThatIsBack) {
  mock::Cell cell{{.cells = 2}};
  const Client archive{cell.address()};
  archive.schema();
  cell.inject({.effect = Effect::vanish, .cell = 2, .count = mock::Fault::always});
  const auto slow = cell.inject({.effect = Effect::trickle_reply, .delay = 50ms});
  std::jthread asker{[&] { archive.cells(); }};
  ASSERT_TRUE(eventually([&] { return cell.fired(slow) > 0; }));
  cell.clear_faults();
  EXPECT_EQ(archive.cells().size(), 2U);
  asker.join();
  EXPECT_EQ(archive.last_known().missing_cells, std::set<CellId>{});
}

TEST(Hive, NorDoesOneWhoseRequestBeganAfterTheUploadThatBroughtTheNews) {
  mock::Cell cell{{.cells = 2}};
  const Client archive{cell.address()};
  archive.schema();
  cell.inject({.effect = Effect::vanish, .cell = 2, .count = mock::Fault::always});
  const auto slow =
      cell.inject({.effect = Effect::trickle_reply, .operation = Operation::date, .delay = 50ms});
  std::jthread asker;
  const auto ask = [&](std::uint64_t /*done*/, auto /*total*/) {
    if (asker.joinable()) return;
    asker = std::jthread{[&] { archive.cells(); }};
    EXPECT_TRUE(eventually([&] { return cell.fired(slow) > 0; }));
    cell.clear_faults();
  };
  archive.store(Source::memory(pattern(1 << 20)), {}, {.cell = 1, .progress = ask});
  asker.join();
  EXPECT_EQ(archive.last_known().missing_cells, std::set<CellId>{});
}

TEST(Hive, ResolveDoesNotPassOverACellThatVanishesAfterItsQueries) {
  mock::Cell cell{{.cells = 2}};
  const auto vanish = [&](const AttemptReport& attempt) {
    if (attempt.http_status != 503) return;
    cell.inject({.effect = Effect::vanish, .cell = 2, .count = mock::Fault::always});
  };
  const Client archive{cell.address(), {.retry_for = 1s, .on_attempt = vanish}};
  cell.inject({.effect = Effect::skip_index, .count = mock::Fault::always});
  const Stored stored = archive.store(Source::memory("x"), {}, {.cell = 2});
  cell.inject({.effect = Effect::error, .operation = Operation::date, .status = 503});
  EXPECT_ERROR(unavailable, "cell 2", archive.resolve({to_string(stored.id)}));
}

TEST(Hive, APositionKeepsItsPlaceInACellThatVanishes) {
  Rig rig{{.cells = 3}};
  // Cell 2 has more pages than can be read ahead while the first rows are read.
  for (int i = 0; i < 45; ++i) rig.put("x", {}, {.cell = i < 2 ? 1 : i < 40 ? 2 : 3});
  const auto ids = rig.cell.records();
  Results results = rig.archive.query({}, {.page_size = 2});
  std::vector<ObjectId> got;
  while (std::ssize(got) < count_in(1, ids) + 2) got.push_back(results.next()->id());
  rig.cell.inject({.effect = Effect::vanish, .cell = 2, .count = mock::Fault::always});
  std::ranges::copy(read_until_incomplete(results, "cell 2"), std::back_inserter(got));
  EXPECT_EQ(count_in(3, got), count_in(3, ids));

  const QueryOptions resume{.resume_from = results.position()};
  Results elsewhere = Client{rig.cell.address()}.query({}, resume);
  EXPECT_THAT(read_until_incomplete(elsewhere, "cell 2"), testing::IsEmpty());

  rig.cell.clear_faults();
  for (const Row& row : Client{rig.cell.address()}.query({}, resume)) got.push_back(row.id());
  std::ranges::sort(got);
  EXPECT_EQ(got, ids);
}

TEST(Hive, GoesOnFromAPositionOfVersion1) {
  const Rig rig{{.cells = 3}};
  const auto last = ObjectId::parse("0200022f86e880268cd5c84870493ea02469d82193000005350200000000");
  auto ids = rig.fill(30);
  std::erase_if(ids, [&](const ObjectId& id) { return id <= last; });
  const std::string position =
      "st5800-position-1/1,/" + to_string(last) + "/1798695718075/5698a84ecc8d299b";
  EXPECT_EQ(rig.find(Query{"system.object_size > ?", {0}}, {.resume_from = position}), ids);
}

TEST(Hive, RefusesACellThatItDoesNotHave) {
  const Rig rig{{.cells = 2}};
  std::string text = to_string(rig.put("x").id);
  text.replace(4, 2, "09");
  EXPECT_ERROR(not_found, "cell 9, which this hive does not list", rig.get(ObjectId::parse(text)));
  EXPECT_ERROR(invalid_argument, "the hive has no cell 9", rig.put("x", {}, {.cell = 9}));
}

}  // namespace
}  // namespace st5800::test::hive_test
