// The change feed.

#include "tests/support/assertions.hpp"
#include "tests/support/rig.hpp"

#include <set>

namespace st5800::test::changes_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using Ids = std::set<ObjectId>;

/// A reader that keeps its position.
struct Follower {
  Ids read(const Client& client, const Query& query = {}) {
    Results rows = client.changes(query, {.since = position, .accept_partial = true});
    Ids ids;
    for (const Row& row : rows) EXPECT_TRUE(ids.insert(row.id()).second);
    position = rows.position();
    return ids;
  }

  std::string position;
};

/// Reads until the position has passed all that there is.
Follower caught_up(const Rig& rig) {
  Follower follower;
  rig.clock->sleep_for(2min, {});
  follower.read(rig.archive);
  EXPECT_EQ(follower.read(rig.archive), Ids{});
  return follower;
}

TEST(Changes, GivesOnlyWhatIsNewAndRepeatsItForAMinute) {
  const Rig rig{{.cells = 2}};
  rig.fill(20);
  Follower follower = caught_up(rig);
  const ObjectId id = rig.put("new").id;
  EXPECT_EQ(follower.read(rig.archive), Ids{id});
  rig.clock->sleep_for(61s, {});
  EXPECT_EQ(follower.read(rig.archive), Ids{id});
  EXPECT_EQ(follower.read(rig.archive), Ids{});
}

TEST(Changes, TakesAConditionAndColumnsAndRefusesAnotherQuerysPosition) {
  const Rig rig;
  const Query maps = Query{field("dc.type") == "map"}.select({"dc.title"});
  rig.put("a", {{"dc.type", "map"}, {"dc.title", "Oslo"}});
  rig.put("b", {{"dc.type", "letter"}});
  Results rows = rig.archive.changes(maps);
  EXPECT_EQ(rows.next()->get<std::string>("dc.title"), "Oslo");
  EXPECT_EQ(rows.next(), nullptr);
  EXPECT_NE(rig.archive.changes(maps.select({"dc.date"}), {.since = rows.position()}).next(),
            nullptr);
  EXPECT_ERROR(invalid_argument, "another query",
               rig.archive.changes({}, {.since = rows.position()}).next());
  EXPECT_ERROR(invalid_argument, "another query", rig.find(maps, {.resume_from = rows.position()}));
  EXPECT_ERROR(invalid_argument, "verbatim", rig.archive.changes(Query::verbatim("1 = 1")).next());
}

TEST(Changes, FindsARecordThatIsIndexedAfterLaterOnes) {
  Rig rig;
  rig.fill(3);
  Follower follower = caught_up(rig);
  rig.cell.inject({.effect = Effect::skip_index, .count = mock::Fault::always});
  const ObjectId late = rig.put("late").id;
  rig.cell.clear_faults();
  rig.clock->sleep_for(5h, {});
  const ObjectId later = rig.put("later").id;
  rig.clock->sleep_for(5h, {});
  EXPECT_EQ(follower.read(rig.archive), Ids{later});
  rig.archive.check_indexed(late);
  EXPECT_TRUE(follower.read(rig.archive).contains(late));
}

TEST(Changes, ACellThatVouchesForNothingThrowsAndKeepsItsPlace) {
  Rig rig;
  rig.fill(3);
  Follower follower = caught_up(rig);
  const ObjectId id = rig.put("new").id;
  rig.clock->sleep_for(1h, {});
  rig.cell.inject({.effect = Effect::rebuild_index});
  Results rows = rig.archive.changes({}, {.since = follower.position});
  EXPECT_EQ(rows.next()->id(), id);
  EXPECT_ERROR(incomplete, "does not vouch", rows.next());
  follower.position = rows.position();
  EXPECT_EQ(follower.read(rig.archive), Ids{id});
}

TEST(Changes, AVanishedCellIsMissedByANewClientAndKeepsItsPlace) {
  Rig rig{{.cells = 2}};
  for (const CellId cell : {1, 2}) rig.put("old", {}, {.cell = cell});
  Follower follower = caught_up(rig);
  const ObjectId away = rig.put("away", {}, {.cell = 2}).id;
  rig.cell.inject({.effect = Effect::vanish, .cell = 2});
  rig.clock->sleep_for(1h, {});
  const auto fresh = [&] { return Client{rig.cell.address(), {.clock = rig.clock}}; };
  EXPECT_ERROR(incomplete, "cell 2", fresh().changes({}, {.since = follower.position}).next());
  EXPECT_EQ(fresh().changes({}, {.since = follower.position, .expect_cells = false}).next(),
            nullptr);
  EXPECT_EQ(follower.read(fresh()), Ids{});
  rig.cell.clear_faults();
  EXPECT_EQ(follower.read(fresh()), Ids{away});
}

TEST(Changes, AClockThatIsSetBackHidesNothingEvenOnceItHasCaughtUp) {
  for (const auto wait : {0h, 5h}) {
    Rig rig;
    rig.fill(3);
    Follower follower = caught_up(rig);
    rig.cell.set_clock_offset(0, -2h);
    const ObjectId id = rig.put("backdated").id;
    rig.clock->sleep_for(wait, {});
    EXPECT_TRUE(follower.read(rig.archive).contains(id)) << wait.count();
  }
}

TEST(Changes, APositionOfAnotherHiveSkipsNothing) {
  const Rig other;
  const std::vector<ObjectId> there = other.fill(3);
  const Rig rig;
  rig.fill(3);
  Follower follower = caught_up(rig);
  other.clock->sleep_for(1h, {});
  EXPECT_EQ(follower.read(other.archive), Ids(there.begin(), there.end()));
}

TEST(Changes, AReaderThatStopsWithinACellGetsThatCellAgain) {
  const Rig rig{{.cells = 2}};
  for (const CellId cell : {1, 1, 2, 2}) rig.put("x", {}, {.cell = cell});
  rig.clock->sleep_for(1h, {});
  Results rows = rig.archive.changes();
  for (int i = 0; i < 3; ++i) rows.next();
  const Ids rest = Follower{rows.position()}.read(rig.archive);
  EXPECT_EQ(rest.size(), 2);
  EXPECT_EQ(rest.begin()->cell(), 2);
}

}  // namespace
}  // namespace st5800::test::changes_test
