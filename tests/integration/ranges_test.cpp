// A large object comes as ranges from several nodes.

#include "tests/support/rig.hpp"

#include <gtest/gtest.h>

#include <set>
#include <sstream>
#include <thread>

namespace st5800::test::ranges_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

constexpr std::size_t mebibyte = 1 << 20;

class Ranges : public testing::Test {
 protected:
  explicit Ranges(ClientOptions options = {})
      : rig{{.node_rate = 100'000'000}, watching(std::move(options))}, stored{rig.put(data)} {
    // However slow this machine is, the first range then has to be waited for.
    rig.cell.inject({.effect = Effect::delay,
                     .operation = Operation::retrieve,
                     .probability = 1.0,
                     .delay = 20ms});
    rig.cell.reset_counters();
  }

  ClientOptions watching(ClientOptions options) {
    options.on_attempt = [this](const AttemptReport& attempt) {
      threads.insert(std::this_thread::get_id());
      if (attempt.operation == "retrieve") nodes.insert(attempt.node);
    };
    return options;
  }

  /// No two ranges are alike.
  const std::string data = pattern(21 * mebibyte + 5);
  std::set<std::string> nodes;
  std::set<std::thread::id> threads;
  Rig rig;
  Stored stored;
};

TEST_F(Ranges, ReachEveryKindOfSinkInOrderAndOnTheCallersThread) {
  EXPECT_TRUE(rig.get(stored.id) == data);
  EXPECT_EQ(rig.requests(Operation::retrieve), 6U);
  EXPECT_GT(nodes.size(), 1U);

  const TempDir directory;
  rig.archive.retrieve(stored, Sink::file(directory / "file"));
  EXPECT_TRUE(read_file(directory / "file") == data);

  std::ostringstream stream;
  rig.archive.retrieve(stored, Sink::stream(stream));
  EXPECT_TRUE(stream.view() == data);

  std::string got;
  std::uint64_t reached = 0;
  const auto write = [&](std::string_view part) {
    threads.insert(std::this_thread::get_id());
    got += part;
  };
  const auto progress = [&](std::uint64_t done, std::uint64_t /*total*/) {
    threads.insert(std::this_thread::get_id());
    EXPECT_GT(done, std::exchange(reached, done));
  };
  rig.archive.retrieve(stored, Sink::callback(write), {.progress = progress});
  EXPECT_TRUE(got == data);
  EXPECT_EQ(reached, data.size());
  EXPECT_EQ(threads, std::set{std::this_thread::get_id()});

  EXPECT_TRUE(rig.get(stored.id, {.range = {7, 20 * mebibyte}}) ==
              data.substr(7, 20 * mebibyte - 6));
}

TEST_F(Ranges, EachGoesOnFromItsOwnFault) {
  std::uint64_t offset = mebibyte;
  for (const Effect effect : {Effect::cut_reply, Effect::short_reply, Effect::fail_in_trailer}) {
    rig.cell.inject(
        {.effect = effect, .operation = Operation::retrieve, .offset = offset += 5 * mebibyte});
  }
  std::ostringstream stream;
  rig.archive.retrieve(stored, Sink::stream(stream));
  EXPECT_TRUE(stream.view() == data);
  EXPECT_EQ(rig.archive.counters().retries, 3U);
}

TEST_F(Ranges, AreCheckedByTheWholeDigest) {
  const mock::Fault flip{
      .effect = Effect::flip_reply, .operation = Operation::retrieve, .offset = 13 * mebibyte};
  rig.cell.inject(flip);
  std::ostringstream stream;
  EXPECT_ERROR(integrity, "SHA-1", rig.archive.retrieve(stored, Sink::stream(stream)));
  EXPECT_EQ(stream.view().size(), data.size() - 4096);

  rig.cell.inject(flip);
  EXPECT_TRUE(rig.get(stored.id) == data);
}

TEST_F(Ranges, OneThatKeepsFailingFailsTheCallWithNoGapInTheSink) {
  rig.cell.inject({.effect = Effect::cut_reply,
                   .operation = Operation::retrieve,
                   .count = mock::Fault::always,
                   .offset = 13 * mebibyte});
  std::ostringstream stream;
  EXPECT_ERROR(unavailable, "", rig.archive.retrieve(stored, Sink::stream(stream)));
  EXPECT_GE(stream.view().size(), 12 * mebibyte);
  EXPECT_TRUE(data.starts_with(stream.view()));
}

TEST_F(Ranges, EndWithASinkThatThrowsOrAStop) {
  rig.cell.inject({.effect = Effect::stall_reply, .count = 2, .offset = 17 * mebibyte});
  std::stop_source stop;
  for (const bool throws : {true, false}) {
    std::size_t got = 0;
    int late_calls = 0;
    const auto write = [&](std::string_view part) {
      late_calls += got > 6 * mebibyte ? 1 : 0;
      got += part.size();
      if (got <= 6 * mebibyte) return;
      if (throws) throw Error{ErrorCode::cancelled, "by the sink"};
      stop.request_stop();
    };
    EXPECT_ERROR(cancelled, throws ? "by the sink" : "cannot retrieve",
                 rig.archive.retrieve(stored, Sink::callback(write),
                                      {.context = {.stop = stop.get_token()}}));
    EXPECT_EQ(late_calls, 0);
  }
}

TEST_F(Ranges, AreUsedThoughTheSinkIsSlowToBegin) {
  const Stored longer = rig.put(pattern(44 * mebibyte));
  rig.cell.clear_faults();
  bool has_begun = false;
  const auto write = [&](std::string_view /*data*/) {
    if (!std::exchange(has_begun, true)) std::this_thread::sleep_for(200ms);
  };
  rig.archive.retrieve(longer, Sink::callback(write));
  EXPECT_GT(rig.requests(Operation::retrieve), 2U);
}

TEST_F(Ranges, AreNotUsedWhereTheGovernorAllowsFew) {
  const Client narrow{rig.cell.address(), {.nodes = 1, .requests_per_node = 2}};
  std::string got;
  narrow.retrieve(stored, Sink::memory(got));
  EXPECT_TRUE(got == data);
  EXPECT_EQ(rig.requests(Operation::retrieve), 1U);
}

TEST(NodeRate, IsSharedByANodesConnections) {
  const mock::Cell cell{{.nodes = 1, .node_rate = 1'000'000}};
  const Client archive{cell.address()};
  const auto start = std::chrono::steady_clock::now();
  {
    const auto store = [&] { archive.store(Source::memory(pattern(100'000))); };
    const std::jthread one{store};
    const std::jthread other{store};
  }
  std::string got;
  archive.retrieve(cell.records().at(0), Sink::memory(got));
  EXPECT_GE(std::chrono::steady_clock::now() - start, 270ms);
  EXPECT_ERROR(invalid_argument, "rate", mock::Cell{{.node_rate = 0}});
}

}  // namespace
}  // namespace st5800::test::ranges_test
