// What a run claims of a cell whose index is late, or that vouches for nothing.

#include <st5800/stats.hpp>

#include "tests/support/collections.hpp"

#include <thread>

namespace st5800::test::coverage_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;

TEST(Caveat, GivesTheLagInWordsUnlessThereIsNone) {
  const auto caveat = [](std::chrono::milliseconds lag) {
    return bulk::Coverage{.began = Timestamp{1h + lag}, .integrity_time = Timestamp{1h}}.caveat();
  };
  EXPECT_EQ(caveat(-1ms), "");
  EXPECT_EQ(caveat(0ms), "");
  EXPECT_EQ(caveat(1ms), "until 1970-01-01T01:00:00.000Z, a moment before the run began");
  EXPECT_TRUE(holds(caveat(5s), ", 5 seconds before"));
  EXPECT_TRUE(holds(caveat(90min), ", 90 minutes before"));
  EXPECT_TRUE(holds(caveat(12h), ", 12 hours before"));
  EXPECT_TRUE(holds(caveat(72h), ", 3 days before"));
}

class LateIndex : public BulkTest {
 protected:
  LateIndex() {
    archive.put("prompt");
    archive.cell.inject({.effect = Effect::skip_index, .count = mock::Fault::always});
    late = archive.put("late");
    archive.cell.clear_faults();
    archive.clock->sleep_for(3h, {});
    std::this_thread::sleep_for(2ms);
  }

  ObjectId late;
};

TEST_F(LateIndex, ABagClaimsOnlyWhatTheCellVouchesFor) {
  const bulk::Summary summary = export_bag(archive);
  EXPECT_TRUE(summary.whole());
  const std::string until = to_string(summary.complete_until().value());
  EXPECT_TRUE(holds(read_file(bag / "bag-info.txt"), "St5800-Complete: until " + until + ", "));
  EXPECT_TRUE(holds(read_file(bag / "st5800/export.json"),
                    R"("complete":false,"complete_until":")" + until));

  const Archive restored;
  EXPECT_TRUE(bulk::ingest(restored.client, bag, {.run = listening()}).whole());
  EXPECT_TRUE(holds(std::exchange(notices, {}), "export was complete until " + until));
  EXPECT_TRUE(bulk::verify(restored.client, {.bag = bag, .run = listening()}).whole());
  EXPECT_TRUE(holds(notices, "export was complete until " + until));

  archive.client.check_indexed(late);
  EXPECT_EQ(export_bag(archive).complete_until(), std::nullopt);
  EXPECT_TRUE(holds(read_file(bag / "bag-info.txt"), "St5800-Complete: yes\n"));
  EXPECT_TRUE(
      holds(read_file(bag / "st5800/export.json"), R"("complete":true,"complete_until":null)"));
}

TEST_F(LateIndex, AReportClaimsOnlyWhatTheCellVouchesFor) {
  const bulk::Verification result = bulk::verify(archive.client);
  EXPECT_TRUE(holds(read_file(result.report), R"("complete":false,"complete_until":")" +
                                                  to_string(result.complete_until().value())));
}

TEST_F(LateIndex, NoRunIsWholeUntilTheCellVouchesForTheTimeGiven) {
  const Archive target;
  const Timestamp time = archive.client.date();
  const auto whole_runs = [&] {
    return std::vector{export_bag(archive, {.until = time}).whole(),
                       bulk::verify(archive.client, {.until = time}).whole(),
                       bulk::mirror(archive.client, target.client, {.until = time}).whole()};
  };
  EXPECT_EQ(whole_runs(), std::vector(3, false));
  EXPECT_EQ(target.cell.records().size(), 1);
  EXPECT_ERROR(incomplete, "not yet until",
               bulk::collect_stats(archive.client, {}, {.until = time}));
  archive.client.check_indexed(late);
  EXPECT_EQ(whole_runs(), std::vector(3, true));
  EXPECT_EQ(bulk::collect_stats(archive.client, {}, {.until = time}).total.objects, 2);
}

using PowerOn = BulkTest;

TEST_F(PowerOn, ABagKeepsWhatWasVouchedForBefore) {
  archive.put("a");
  const Timestamp vouched = export_bag(archive).integrity_time.value();
  archive.cell.inject({.effect = Effect::rebuild_index, .count = mock::Fault::always});
  std::this_thread::sleep_for(2ms);
  archive.clock->sleep_for(3h, {});
  for (int run = 0; run < 2; ++run) {
    EXPECT_FALSE(export_bag(archive).whole());
    EXPECT_TRUE(holds(read_file(bag / "bag-info.txt"), "Complete: until " + to_string(vouched)));
  }
  EXPECT_TRUE(bulk::ingest(Archive{}.client, bag).whole());
}

TEST_F(PowerOn, EachRunDoesWhatItCanAndSaysWhenToTryAgain) {
  const Archive target;
  archive.put("a");
  archive.cell.inject({.effect = Effect::rebuild_index, .count = mock::Fault::always});
  const auto check = [](const bulk::Summary& summary) {
    EXPECT_EQ(summary.done, 1);
    EXPECT_FALSE(summary.whole());
    EXPECT_EQ(summary.complete_until(), std::nullopt);
    EXPECT_TRUE(holds(summary.shortfall, "12 hours"));
  };
  check(export_bag(archive));
  check(bulk::verify(archive.client));
  check(bulk::mirror(archive.client, target.client));
}

TEST_F(PowerOn, AnInterruptedMirrorFinishesAndReportsOnlyWhatItMayHaveSent) {
  Archive target;
  archive.put("a");
  target.cell.inject({.effect = Effect::skip_index});
  target.cell.inject({.effect = Effect::lose_reply, .operation = mock::Operation::store});
  EXPECT_EQ(bulk::mirror(archive.client, Client{target.cell.address(), {.retry_for = 0s}}).failed,
            1);
  archive.put("b");
  target.cell.inject({.effect = Effect::rebuild_index, .count = mock::Fault::always});
  const bulk::Summary summary = bulk::mirror(archive.client, target.client, {.run = listening()});
  EXPECT_TRUE(summary.whole());
  EXPECT_EQ(summary.done, 2);
  EXPECT_EQ(summary.duplicates, 1);
  EXPECT_TRUE(holds(notices, "12 hours"));
}

}  // namespace
}  // namespace st5800::test::coverage_test
