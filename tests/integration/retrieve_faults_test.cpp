// Each byte once and checked, whatever happens to a download.

#include "tests/support/rig.hpp"

#include <gtest/gtest.h>

#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

namespace st5800::test::retrieve_faults_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Fault;
using mock::Operation;

const std::string data = pattern(500'000);

Fault at(Effect effect, std::uint64_t offset, int count = 1) {
  return {.effect = effect, .operation = Operation::retrieve, .count = count, .offset = offset};
}

TEST(Retrieves, ResumeAtTheByteReachedSoAStreamSeesEachByteOnce) {
  for (const Effect effect :
       {Effect::cut_reply, Effect::short_reply, Effect::fail_in_trailer, Effect::stall_reply}) {
    for (const Range range : {Range{}, Range{1000, 400'000}}) {
      SCOPED_TRACE(to_string(effect));
      Rig rig{{}, {.timeouts = {.stall = 250ms}}};
      const Stored stored = rig.put(data);
      const auto first = rig.cell.inject(at(effect, 100'001));
      const auto second = rig.cell.inject(at(effect, 300'003));
      const auto received = rig.archive.counters().bytes_received;
      std::ostringstream out;
      rig.archive.retrieve(stored, Sink::stream(out), {.range = range});
      const std::string expected = range.last ? data.substr(1000, 399'001) : data;
      EXPECT_TRUE(out.str() == expected);
      EXPECT_EQ(rig.archive.counters().bytes_received - received, expected.size());
      EXPECT_EQ(rig.cell.fired(first) + rig.cell.fired(second), 2);
    }
  }
}

TEST(Retrieves, GoOnPastThirtySecondsWhileEachAttemptGetsFurther) {
  Rig rig;
  const Stored stored = rig.put(data);
  for (std::uint64_t offset = 100'000; offset < data.size(); offset += 100'000) {
    rig.cell.inject(at(Effect::cut_reply, offset, 18));
  }
  EXPECT_TRUE(rig.get(stored.id) == data);
  EXPECT_GT(rig.elapsed(), 60s);
}

TEST(Retrieves, GiveUpOnAFaultAtTheSameByteAndLeaveNoFile) {
  for (const Effect effect : {Effect::cut_reply, Effect::short_reply, Effect::fail_in_trailer}) {
    Rig rig;
    const TempDir directory;
    const ObjectId id = rig.put(data).id;
    rig.cell.inject(at(effect, 200'000, Fault::always));
    EXPECT_ERROR(unavailable, "in 30 s", rig.archive.retrieve(id, Sink::file(directory / "copy")));
    EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
  }
}

TEST(Retrieves, FetchAFlippedByteAgainIntoAFileButFailIntoAStream) {
  Rig rig;
  const TempDir directory;
  const ObjectId id = rig.put(data).id;
  const auto fault = rig.cell.inject(at(Effect::flip_reply, 77));
  rig.archive.retrieve(id, Sink::file(directory / "copy"));
  EXPECT_EQ(rig.cell.fired(fault), 1);
  EXPECT_TRUE(read_file(directory / "copy") == data);

  rig.cell.inject(at(Effect::flip_reply, 77));
  std::ostringstream out;
  EXPECT_ERROR(integrity, "its record says", rig.archive.retrieve(id, Sink::stream(out)));
  EXPECT_EQ(out.str().size(), data.size() - 4096);
}

TEST(Retrieves, RestartACallbackUntilTheSameDamageComesTwice) {
  struct Case {
    std::vector<std::uint64_t> flips;
    int restarts;
    bool whole;
  };
  for (const auto& [flips, expected_restarts, whole] : std::vector<Case>{
           {{1}, 1, true}, {{1, 2, 3}, 3, true}, {{1, 2, 2}, 2, false}, {{1, 2, 3, 4}, 3, false}}) {
    Rig rig;
    const Stored stored = rig.put(data);
    std::string got;
    int restarts = 0;
    std::size_t passes = 0;
    const auto damage_next_pass = [&, offsets = flips] {
      if (passes < offsets.size()) rig.cell.inject(at(Effect::flip_reply, offsets[passes++]));
    };
    const auto restart = [&] {
      got.clear();
      ++restarts;
      damage_next_pass();
    };
    const auto retrieve = [&] {
      rig.archive.retrieve(stored,
                           Sink::callback([&](std::string_view part) { got += part; }, restart));
    };
    damage_next_pass();
    if (whole) {
      retrieve();
    } else {
      EXPECT_ERROR(integrity, "its record says", retrieve());
    }
    EXPECT_EQ(got == data, whole);
    EXPECT_EQ(restarts, expected_restarts);
  }
}

TEST(Retrieves, BelieveThatTheCellsCopyIsDamagedOnlyAfterThreeAttempts) {
  Rig rig;
  const ObjectId id = rig.put(data).id;
  rig.cell.inject({.operation = Operation::retrieve, .count = 2, .status = 424});
  EXPECT_TRUE(rig.get(id) == data);
  rig.cell.inject({.operation = Operation::retrieve, .count = 3, .status = 424});
  EXPECT_ERROR(integrity, "found its copy damaged", rig.get(id));
}

TEST(Retrieves, GiveTheDataAndTheBytesOfARecordThatCannotBeRead) {
  Rig rig;
  const Stored stored = rig.put("data", {{"dc.title", "plain"}});
  rig.cell.inject(
      {.effect = Effect::flip_reply, .operation = Operation::retrieve_metadata, .offset = 3});
  EXPECT_EQ(rig.archive.retrieve_raw_metadata(stored.id).fields.value().at("dc.title"), "plain");

  for (const std::string value : {"Smith & Sons", "Z\xfcrich", "12\" disk", "a <![CDATA[",
                                  "<systemMD>", "R&amp;D", "two\nlines"}) {
    const std::string document =
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<relationalMD><attributes><attribute "
        "name=\"dc.title\" value=\"" +
        value + "\"/></attributes></relationalMD>\n";
    rig.cell.rewrite_record(stored.id, document);
    const RawRecord raw = rig.archive.retrieve_raw_metadata(stored.id);
    EXPECT_EQ(raw.document, document);
    EXPECT_EQ(raw.fields, std::nullopt);
    EXPECT_EQ(raw.system.sha1, stored.sha1);
    EXPECT_ERROR(protocol, "1.0 client", rig.archive.retrieve_metadata(stored.id));
    EXPECT_EQ(rig.get(stored.id), "data");
  }
}

TEST(Retrieves, NeverGiveACallbackTheEndOfADamagedObject) {
  Rig rig;
  for (const std::size_t size : {1, 4096, 4097, 300'000}) {
    const std::string whole = data.substr(0, size);
    const ObjectId id = rig.put(whole).id;
    std::string got;
    const auto sink = [&] { return Sink::callback([&](std::string_view part) { got += part; }); };
    rig.archive.retrieve(id, sink());
    EXPECT_TRUE(got == whole);

    got.clear();
    rig.cell.corrupt(id);
    EXPECT_ERROR(integrity, "its record says", rig.archive.retrieve(id, sink()));
    EXPECT_EQ(got.size(), size - std::min<std::size_t>(size, 4096));
  }
}

TEST(Retrieves, ReportDecayAfterASecondMismatchAndKeepWhatWasThere) {
  Rig rig;
  const TempDir directory;
  const ObjectId id = rig.put(data).id;
  rig.cell.corrupt(id, 5);
  write_file(directory / "copy", "old");
  EXPECT_ERROR(integrity, "SHA-1", rig.archive.retrieve(id, Sink::file(directory / "copy")));
  EXPECT_EQ(rig.requests(Operation::retrieve), 2U);
  EXPECT_EQ(read_file(directory / "copy"), "old");
  std::string held = "old";
  EXPECT_ERROR(integrity, "SHA-1", rig.archive.retrieve(id, Sink::memory(held)));
  EXPECT_EQ(held, "old");
}

TEST(Retrieves, PassASinksOwnErrorWithNoRetryAndNoSlotKept) {
  const Rig rig{{}, {.nodes = 1, .requests_per_node = 1}};
  const ObjectId id = rig.put(data).id;
  const auto throwing = [](std::string_view /*data*/) { throw std::domain_error{"mine"}; };
  EXPECT_THROW(rig.archive.retrieve(id, Sink::callback(throwing)), std::domain_error);
  EXPECT_ERROR(io, "No space left", rig.archive.retrieve(id, Sink::file("/dev/full")));
  std::ofstream full{"/dev/full"};
  EXPECT_ERROR(io, "disk full", rig.archive.retrieve(rig.put("x").id, Sink::stream(full)));
  EXPECT_EQ(rig.archive.counters().retries, 0U);
  EXPECT_TRUE(rig.get(id) == data);
}

TEST(Retrieves, LeaveNoFileWhenTheDiskTakesNoMore) {
  const Rig rig;
  const TempDir directory;
  const ObjectId id = rig.put(data).id;
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{100'000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_ERROR(io, "copy: File too large",
               rig.archive.retrieve(id, Sink::file(directory / "copy")));
  ::setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
}

TEST(Retrieves, DoNotTakeASlowSinkForAStall) {
  const Rig rig{{}, {.retry_for = 0s, .timeouts = {.stall = 500ms}}};
  const ObjectId id = rig.put(data).id;
  std::string got;
  rig.archive.retrieve(id, Sink::callback([&](std::string_view piece) {
                         if (got.empty()) std::this_thread::sleep_for(700ms);
                         got += piece;
                       }));
  EXPECT_TRUE(got == data);
}

}  // namespace
}  // namespace st5800::test::retrieve_faults_test
