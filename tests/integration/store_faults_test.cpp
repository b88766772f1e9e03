// One whole object or none, whatever happens to an upload or its reply.

#include "tests/support/process.hpp"
#include "tests/support/recordings.hpp"
#include "tests/support/rig.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>

namespace st5800::test::store_faults_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Fault;
using mock::Operation;

const std::string large = pattern(3 << 20);
const Fault lose_store_reply{.effect = Effect::lose_reply, .operation = Operation::store};

mock::Options without_store_id() { return {.schema = recorded_schema()}; }

/// Waits until the cell has finished with every connection but the one that this makes.
std::vector<ObjectId> settled_records(const Rig& rig) {
  rig.archive.date();
  std::this_thread::sleep_for(100ms);
  return rig.cell.records();
}

TEST(Stores, ABrokenUploadLeavesOneWholeObjectAndAStreamRestartsWhereItBegan) {
  for (const Effect effect : {Effect::reset_upload, Effect::close_upload}) {
    Rig rig;
    const auto fault = rig.cell.inject({.effect = effect, .count = 2, .offset = 100'000});
    std::istringstream stream{"head" + large};
    stream.ignore(4);
    const Stored stored = rig.archive.store(Source::stream(stream));
    EXPECT_EQ(rig.cell.fired(fault), 2);
    EXPECT_EQ(rig.cell.records(), std::vector{stored.id});
    EXPECT_TRUE(rig.get(stored.id) == large);
  }
}

TEST(Stores, AFaultAtTheSameByteOfEveryUploadEndsInThirtySeconds) {
  Rig rig;
  rig.cell.inject({.effect = Effect::reset_upload, .count = Fault::always, .offset = 1000});
  // Too large for socket buffers, so the client knows that no attempt was sent whole.
  const auto zeros = [](auto /*offset*/, std::span<char> buffer) {
    std::ranges::fill(buffer, 0);
    return buffer.size();
  };
  EXPECT_ERROR(unavailable, "in 30 s", rig.archive.store(Source::callback(1 << 30, zeros)));
  EXPECT_TRUE(rig.cell.records().empty());
}

TEST(Stores, ACancelledUploadLeavesNoObjectEvenAtItsLastByte) {
  for (const std::size_t size : {std::size_t{10}, large.size()}) {
    for (const std::size_t cancel_at : {size / 2, size}) {
      const Rig rig;
      std::stop_source stop;
      const auto progress = [&](std::uint64_t done, std::uint64_t /*total*/) {
        if (done >= cancel_at) stop.request_stop();
      };
      const Error error = expect_error(ErrorCode::cancelled, "cancelled", [&] {
        rig.put(large.substr(0, size), {}, {.progress = progress, .context = {stop.get_token()}});
      });
      EXPECT_FALSE(error.detail().may_have_stored);
      EXPECT_TRUE(settled_records(rig).empty());
    }
  }
}

TEST(Stores, AKilledProcessLeavesNoObject) {
  // With no field for a digest, the tool does not read the whole file before it sends any.
  Rig rig{{.schema = recorded_schema()}};
  const TempDir directory;
  write_file(directory / "sparse", "x");
  std::filesystem::resize_file(directory / "sparse", std::uint64_t{8} << 30);
  Process put{{program("st5800"), "--cell", rig.cell.address(), "put", directory / "sparse"}};
  while (rig.requests(Operation::store) == 0) std::this_thread::sleep_for(1ms);
  put.signal(SIGKILL);
  EXPECT_EQ(put.wait().signal, SIGKILL);
  EXPECT_TRUE(settled_records(rig).empty());
}

TEST(Stores, AFileThatChangesWhileItIsReadIsNotStored) {
  const TempDir directory;
  const auto path = directory / "busy";
  const std::vector<std::function<void()>> changes{
      [&] { std::fstream{path} << "same size"; },
      [&] {
        std::ofstream{path, std::ios::app} << "longer";
      },
      [&] { std::filesystem::resize_file(path, 1 << 20); }};
  for (const auto& change : changes) {
    const Rig rig;
    write_file(path, large);
    bool changed = false;
    const auto progress = [&](auto /*done*/, auto /*total*/) {
      if (!std::exchange(changed, true)) change();
    };
    EXPECT_ERROR(io, "busy: it changed while it was being read",
                 rig.archive.store(Source::file(path), {}, {.progress = progress}));
    EXPECT_TRUE(settled_records(rig).empty());
  }
}

TEST(Stores, ASourcesOwnErrorPassesWithNoRetryAndNoSlotKept) {
  const Rig rig{{}, {.nodes = 1, .requests_per_node = 1}};
  // It looks like a passing fault, and still is not retried.
  const auto failing = [](std::uint64_t offset, std::span<char> buffer) {
    if (offset > 0) throw Error{ErrorCode::unavailable, "the tape broke"};
    return large.copy(buffer.data(), buffer.size());
  };
  EXPECT_ERROR(unavailable, "the tape broke",
               rig.archive.store(Source::callback(large.size(), failing)));
  const auto ends_early = [](auto /*offset*/, auto /*buffer*/) { return std::size_t{0}; };
  EXPECT_ERROR(io, "it ended after 0 of its",
               rig.archive.store(Source::callback(1 << 20, ends_early)));
  EXPECT_EQ(rig.archive.counters().retries, 0U);
  EXPECT_TRUE(settled_records(rig).empty());
}

TEST(Stores, ADamagedCopyIsDeletedAndStoredAgainOnce) {
  Rig rig;
  rig.cell.inject({.effect = Effect::flip_upload, .offset = 2});
  const Stored stored = rig.put("data");
  EXPECT_EQ(rig.cell.records(), std::vector{stored.id});
  EXPECT_EQ(rig.get(stored.id), "data");

  const auto fault = rig.cell.inject({.effect = Effect::flip_upload, .count = Fault::always});
  EXPECT_ERROR(integrity, "both copies were deleted", rig.put("data"));
  EXPECT_EQ(rig.cell.fired(fault), 2);
  EXPECT_EQ(rig.cell.records(), std::vector{stored.id});

  rig.cell.inject({.operation = Operation::remove, .count = Fault::always});
  EXPECT_ERROR(unavailable, "a damaged copy is left as 0200", rig.put("data"));
}

TEST(Stores, ALostReplyIsSettledByTheStoreIdWithoutSendingAgain) {
  Rig rig;
  rig.cell.inject(lose_store_reply);
  const Stored stored = rig.put(large);
  EXPECT_EQ(rig.cell.records(), std::vector{stored.id});
  EXPECT_EQ(rig.requests(Operation::store), 1U);
  EXPECT_TRUE(stored.indexed);
  EXPECT_FALSE(stored.found);
  EXPECT_EQ(stored.unsettled_attempts, 0);
}

TEST(Stores, ATwinThatIsIndexedJustTooLateIsDeletedAfterwards) {
  Rig rig{{.index_lag = 20ms}};
  rig.cell.inject(lose_store_reply);
  // The second attempt is turned away, and the pause before the third lets the index catch up.
  rig.cell.inject({.effect = Effect::not_ready, .operation = Operation::store, .skip = 1});
  const Stored stored = rig.put("data");
  EXPECT_EQ(rig.requests(Operation::remove), 1U);
  EXPECT_EQ(rig.cell.records(), std::vector{stored.id});
  EXPECT_EQ(stored.unsettled_attempts, 0);
}

TEST(Stores, ATwinThatIsNotIndexedYetIsReportedAndSharesTheStoreId) {
  Rig rig{{.index_lag = 1h}};
  rig.cell.inject(lose_store_reply);
  EXPECT_EQ(rig.put("data").unsettled_attempts, 1);
  const auto ids = rig.cell.records();
  ASSERT_EQ(ids.size(), 2U);
  EXPECT_EQ(rig.archive.retrieve_metadata(ids[0]).fields,
            rig.archive.retrieve_metadata(ids[1]).fields);
}

TEST(Stores, ALostReplyForADamagedCopyLeavesOnlyTheGoodOne) {
  Rig rig;
  rig.cell.inject({.effect = Effect::flip_upload});
  rig.cell.inject(lose_store_reply);
  const Stored stored = rig.put("data");
  EXPECT_EQ(rig.cell.records(), std::vector{stored.id});
  EXPECT_EQ(rig.get(stored.id), "data");
}

TEST(Stores, AFailedLookUpNeverCountsAsAbsent) {
  Rig rig{{.index_lag = 1h}};
  rig.cell.inject(lose_store_reply);
  rig.cell.inject({.operation = Operation::query, .count = Fault::always});
  const Error error =
      expect_error(ErrorCode::outcome_unknown, "may have been stored", [&] { rig.put("data"); });
  EXPECT_TRUE(error.detail().may_have_stored);
  EXPECT_EQ(rig.cell.records().size(), 1U);
}

TEST(Stores, GoOnWhileTheCellVouchesForNothingAndReportWhatIsUnsettled) {
  Rig rig{{.index_lag = 1h}};
  rig.cell.inject({.effect = Effect::rebuild_index, .count = Fault::always});
  rig.cell.inject(lose_store_reply);
  EXPECT_EQ(rig.put("reply lost").unsettled_attempts, 1);
  EXPECT_EQ(rig.cell.records().size(), 2U);

  StoreOptions resume{.store_id = random_store_id(), .resume = true};
  EXPECT_EQ(rig.put("resumed", {}, resume).unsettled_attempts, 1);
  const Stored again = rig.put("resumed", {}, resume);
  EXPECT_TRUE(again.found);
  EXPECT_EQ(again.unsettled_attempts, 0);

  resume = {.store_id = random_store_id(), .resume = true, .at_most_once = true};
  EXPECT_ERROR(outcome_unknown, "12 hours", rig.put("once", {}, resume));
  EXPECT_EQ(rig.cell.records().size(), 3U);
}

TEST(Stores, WithoutAStoreIdTheDuplicateIsReportedAndKept) {
  Rig rig{without_store_id()};
  const ObjectId other_fields = rig.put("data", {{"t.k", 2}}).id;
  rig.cell.inject(lose_store_reply);
  const Stored stored = rig.put("data", {{"t.k", 1}});
  auto twins = rig.cell.records();
  std::erase(twins, stored.id);
  std::erase(twins, other_fields);
  ASSERT_EQ(twins.size(), 1U);
  EXPECT_EQ(stored.possible_duplicates, twins);

  rig.cell.inject({.effect = Effect::lose_reply, .operation = Operation::store_metadata});
  EXPECT_EQ(rig.archive.store_metadata(other_fields, {{"t.k", 2}}).possible_duplicates.size(), 1U);
}

TEST(Stores, WithoutAStoreIdACallerCanAskForOutcomeUnknown) {
  Rig rig{without_store_id()};
  rig.cell.inject({.effect = Effect::not_ready});
  rig.cell.inject(lose_store_reply);
  EXPECT_ERROR(outcome_unknown, "may have been stored",
               rig.put("data", {}, {.at_most_once = true}));
  EXPECT_EQ(rig.cell.records().size(), 1U);
}

TEST(Stores, EndlessLostRepliesDoNotFillTheCellWithCopies) {
  Rig rig{without_store_id()};
  Fault always = lose_store_reply;
  always.count = Fault::always;
  rig.cell.inject(always);
  EXPECT_ERROR(outcome_unknown, "there are copies such as 0200", rig.put("data"));
  EXPECT_EQ(rig.cell.records().size(), 3U);
}

TEST(Stores, AResumedStoreFindsWhatAnEarlierRunMade) {
  const Rig rig{{.cells = 2}};
  const StoreOptions resume{.store_id = random_store_id(), .resume = true};
  const Stored first = rig.put(large, {{"dc.title", "x"}}, resume);
  EXPECT_FALSE(first.found);
  const Stored again = rig.put(large, {{"dc.title", "x"}}, resume);
  EXPECT_TRUE(again.found);
  EXPECT_EQ(again.id, first.id);

  // The file has changed since, so the old record is neither adopted nor deleted.
  const Stored changed = rig.put("other data", {{"dc.title", "x"}}, resume);
  EXPECT_EQ(changed.possible_duplicates, std::vector{first.id});
  EXPECT_EQ(rig.cell.records().size(), 2U);
}

TEST(Stores, AStoreNeverDeletesAnEarlierRecordWithTheCallersId) {
  for (const bool resume : {false, true}) {
    Rig rig;
    const StoreOptions reused{.store_id = random_store_id(), .resume = resume};
    const Stored earlier = rig.put("old data", {}, reused);
    // It leaves the outcome unknown, yet stores nothing.
    rig.cell.inject({.operation = Operation::store});
    const Stored stored = rig.put("new data", {}, reused);
    EXPECT_EQ(rig.get(earlier.id), "old data");
    EXPECT_EQ(stored.possible_duplicates, std::vector{earlier.id});
  }
}

TEST(Stores, AResumedStoreReportsWhatItSawEvenIfTheIndexThenFails) {
  Rig rig{without_store_id()};
  const Stored earlier = rig.put("data");
  rig.cell.inject({.operation = Operation::query, .skip = 1, .count = Fault::always});
  const Stored stored = rig.put("data", {}, {.store_id = random_store_id(), .resume = true});
  EXPECT_EQ(stored.possible_duplicates, std::vector{earlier.id});
}

TEST(Stores, ACrashAfterTheWholeUploadMayHaveStored) {
  Rig rig;
  rig.cell.inject({.effect = Effect::error_after, .message = "java.lang.NullPointerException"});
  EXPECT_ERROR(rejected, "may have been stored", rig.put("data"));
}

TEST(Stores, StandardInputThatFailsIsNotTakenToHaveEnded) {
  const Rig rig;
  const File saved{::dup(STDIN_FILENO), "standard input"};
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe2(ends.data(), O_NONBLOCK), 0);
  const File reader{ends[0], "a pipe"};
  const File writer{ends[1], "a pipe"};
  writer.write("the first part");
  ::dup2(reader.descriptor(), STDIN_FILENO);
  EXPECT_ERROR(io, "standard input failed", rig.archive.store(Source::stream(std::cin)));
  ::dup2(saved.descriptor(), STDIN_FILENO);
  std::clearerr(stdin);
  EXPECT_TRUE(rig.cell.records().empty());
}

}  // namespace
}  // namespace st5800::test::store_faults_test
