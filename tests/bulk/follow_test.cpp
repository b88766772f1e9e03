// A mirror that goes by the change feed, and one that follows it.

#include "tests/support/catalogues.hpp"

#include <csignal>

namespace st5800::test::follow_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

class MirrorAgain : public CatalogueTest {
 protected:
  bulk::Summary mirror(bulk::MirrorOptions options = {}) {
    copies.clear();
    options.on_copy = [&](const ObjectId& from, const ObjectId& to) {
      EXPECT_TRUE(copies.emplace(from, to).second);
    };
    options.run = listening();
    return bulk::mirror(archive.client, target.client, options);
  }

  /// Until the feed has passed all that the source has.
  void catch_up() {
    archive.clock->sleep_for(1h, {});
    EXPECT_TRUE(mirror().whole());
  }

  /// Follows until `step` returns false. That is called after each pass, with its number.
  void follow(const std::function<bool(int, const bulk::Summary&)>& step) {
    std::stop_source stop;
    bulk::MirrorOptions options{
        .on_copy = [&](const ObjectId& from,
                       const ObjectId& to) { EXPECT_TRUE(copies.emplace(from, to).second); },
        .run = listening()};
    options.run.context = {stop.get_token(), std::chrono::steady_clock::now() + 2min};
    int passes = 0;
    const auto on_pass = [&](const bulk::Summary& summary) {
      if (!step(++passes, summary)) stop.request_stop();
    };
    bulk::follow(archive.client, target.client, options, {0ms, on_pass});
    EXPECT_TRUE(stop.stop_requested());
  }

  Archive target;
  std::map<ObjectId, ObjectId> copies;
};

TEST_F(MirrorAgain, ReadsLittleOfTheSourceAndStillGivesTheWholeMap) {
  add_files(archive, 0, 300);
  catch_up();
  const auto received = [&](const bulk::MirrorOptions& options) {
    const std::uint64_t before = archive.client.counters().bytes_received;
    const bulk::Summary summary = mirror(options);
    EXPECT_EQ(summary.done + summary.unchanged, 301);
    EXPECT_EQ(copies.size(), 301);
    return archive.client.counters().bytes_received - before;
  };
  add_files(archive, 300, 1);
  const std::uint64_t by_changes = received({});
  const auto map = copies;
  EXPECT_LT(5 * by_changes, received({.full = true}));
  EXPECT_EQ(copies, map);
  EXPECT_EQ(target.contents(), archive.contents());
}

TEST_F(MirrorAgain, CopiesWhatFailedWasDeletedThereOrIsNoLongerWithdrawnThere) {
  add_files(archive, 0, 5);
  const std::vector<ObjectId> ids = archive.cell.records();
  archive.cell.corrupt(ids[0]);
  archive.clock->sleep_for(1h, {});
  EXPECT_EQ(mirror().failed, 1);
  archive.cell.corrupt(ids[0]);  // Back again.
  target.client.remove(copies.at(ids[1]));
  const ObjectId withdrawal = target.client.withdraw(copies.at(ids[2]), "Asked").withdrawal.id;
  const bulk::Summary second = mirror();
  EXPECT_EQ(second.done, 2);
  EXPECT_EQ(second.withdrawn, 1);
  target.client.remove(withdrawal);
  EXPECT_EQ(mirror().done, 1);
  EXPECT_EQ(target.contents(), archive.contents());
}

TEST_F(MirrorAgain, ANewRecordThatIsLikeAnOldOneGetsACopyOfItsOwn) {
  archive.put("same");
  catch_up();
  archive.put("same");
  EXPECT_EQ(mirror().done, 1);
  archive.put("in both");
  target.put("in both");
  EXPECT_EQ(mirror().done, 0);
}

TEST_F(MirrorAgain, OnlyAFullRunNoticesWhatWasDeletedFromTheSource) {
  add_files(archive, 0, 10);
  catch_up();
  archive.client.remove(archive.cell.records().back());
  EXPECT_EQ(mirror().unchanged, 10);
  EXPECT_EQ(mirror({.full = true}).unchanged, 9);
  EXPECT_EQ(mirror().unchanged, 9);
}

TEST_F(MirrorAgain, AFollowerCopiesVersionsAndWithdrawalsAndWaitsOutAnOutage) {
  const ObjectId first = archive.put("1", {{"file.path", "a"}});
  const ObjectId other = archive.put("2", {{"file.path", "b"}});
  follow([&](int pass, const bulk::Summary& summary) {
    if (pass == 1) archive.client.replace(first, Source::memory("3"));
    if (pass == 2) archive.client.withdraw(other, "Asked");
    if (pass == 3) {
      archive.put("4");
      target.cell.inject({.effect = Effect::not_ready, .duration = 5min});
    }
    EXPECT_EQ(summary.done, pass == 1 ? 2 : pass <= 4 ? 1 : 0);
    return pass < 6;
  });
  EXPECT_EQ(copies.size(), 5);
  EXPECT_EQ(target.client.count({}, {.current = true}), 2);
  EXPECT_TRUE(holds(notices, "goes on when the cell is back"));
  EXPECT_EQ(notices.find("still holds"), notices.rfind("still holds"));
}

TEST_F(MirrorAgain, AFollowerTriesAFailureEverMoreRarelyAndTellsItOnce) {
  const ObjectId id = archive.put("1");
  archive.cell.corrupt(id);
  std::vector<int> tries;
  follow([&](int pass, const bulk::Summary& summary) {
    if (summary.failed + summary.done != 0) tries.push_back(pass);
    if (pass == 10) archive.cell.corrupt(id);
    return summary.done == 0;
  });
  EXPECT_EQ(tries, (std::vector{1, 3, 7, 15}));
  EXPECT_EQ(std::ranges::count(failures, '\n'), 1);
}

TEST_F(MirrorAgain, AFollowerHasACopyIndexedThatWasNot) {
  archive.put("1");
  target.cell.inject({.effect = Effect::skip_index, .count = mock::Fault::always});
  follow([&](int pass, const bulk::Summary& /*summary*/) {
    target.cell.clear_faults();
    copies.clear();
    return pass < 3;
  });
  EXPECT_EQ(target.client.count(), 1);
}

class MirrorTool : public ToolTest {};

TEST_F(MirrorTool, FollowsUntilItIsStopped) {
  const mock::Cell target;
  const std::string first = store();
  Process follower = start({"mirror", "--to", target.address(), "--follow", "--interval", "20ms"});
  EXPECT_TRUE(follower.read_line().starts_with("old_id"));
  EXPECT_TRUE(follower.read_line().starts_with(first));
  const std::string second = store();
  EXPECT_TRUE(follower.read_line().starts_with(second));
  follower.signal(SIGTERM);
  EXPECT_EQ(follower.wait().signal, SIGTERM);
  EXPECT_TRUE(ended(tool({"mirror", "--to", target.address()}), 0, "2 unchanged"));
  EXPECT_TRUE(
      ended(tool({"mirror", "--to", target.address(), "--follow", "--dry-run"}), 2, "never ends"));
}

}  // namespace
}  // namespace st5800::test::follow_test
