#include "tests/support/collections.hpp"

#include <algorithm>
#include <csignal>
#include <thread>

namespace st5800::test::cli_collections_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;

class Collections : public ToolTest {
 protected:
  /// Runs the tool until `victim` leaves a request of `operation` unanswered, and signals it.
  Outcome interrupt(const Words& words, mock::Cell& victim, Operation operation, int signal) const {
    const auto hang =
        victim.inject({.effect = Effect::silence, .operation = operation, .skip = 60});
    Process process = start(words, {.output = "/dev/null", .errors = "/dev/null"});
    for (int waited = 0; victim.fired(hang) == 0 && waited < 60'000; ++waited) {
      std::this_thread::sleep_for(1ms);
    }
    EXPECT_EQ(victim.fired(hang), 1);
    process.signal(signal);
    return process.wait();
  }
};

TEST_F(Collections, ATreeComesThroughFaultsAndAKillInEachStep) {
  const Files files = numbered_files(200);
  write_tree(directory / "tree", files);
  mock::Cell target{{.cells = 2, .quirks = true}};
  std::vector<std::pair<mock::Cell*, mock::FaultId>> faults;
  for (mock::Cell* each : {&cell, &target}) {
    for (const char* fault :
         {"lose_reply,operation=store,skip=5,count=3", "not_ready,probability=0.03",
          "reset_upload,offset=100,skip=30", "flip_reply,operation=retrieve,skip=10",
          "cut_reply,operation=retrieve,offset=100,probability=0.05"}) {
      faults.emplace_back(each, each->inject(mock::parse_fault(fault)));
    }
  }
  // Only once the kill is past: a damaged copy that a killed run leaves is reported, not deleted.
  const auto damage_an_upload = [&](mock::Cell& where) {
    faults.emplace_back(&where, where.inject(mock::parse_fault("flip_upload,skip=20")));
  };
  const Words ingest{"ingest", "tree"};
  const Words mirror{"mirror", "--to", target.address()};
  // So that the stores which the cell has yet to read at the kill are among the 20 skipped.
  const auto few_at_once = [](Words words) {
    words.insert(words.end(), {"--jobs", "16"});
    return words;
  };
  const Words export_bag{"export", "bag", "--cell", target.address()};

  EXPECT_EQ(interrupt(few_at_once(ingest), cell, Operation::store, SIGKILL).signal, SIGKILL);
  damage_an_upload(cell);
  EXPECT_TRUE(ended(tool(ingest), 0, "0 failed"));
  EXPECT_EQ(interrupt(few_at_once(mirror), target, Operation::store, SIGKILL).signal, SIGKILL);
  damage_an_upload(target);
  const Outcome mirrored = tool(mirror);
  EXPECT_TRUE(ended(mirrored, 0, "0 failed"));
  EXPECT_EQ(interrupt(export_bag, target, Operation::retrieve, SIGKILL).signal, SIGKILL);
  EXPECT_TRUE(ended(tool({"ingest", "bag"}), 2, "unfinished bag"));
  EXPECT_TRUE(ended(tool(export_bag), 0, "0 failed"));

  EXPECT_EQ(cell.records().size(), files.size());
  EXPECT_EQ(target.records().size(), files.size());
  EXPECT_EQ(std::ranges::count(mirrored.out, '\n'), 1 + files.size());
  EXPECT_TRUE(read_tree(directory / "bag/data") == files);
  EXPECT_TRUE(ended(tool({"verify", "--bag", "bag"}), 0, "200 good, 0 corrupt"));
  for (const auto& [where, fault] : faults) EXPECT_GT(where->fired(fault), 0) << fault;
}

TEST_F(Collections, CtrlCStopsARunAndTheNextGoesOn) {
  write_tree(directory / "tree", numbered_files(100));
  EXPECT_EQ(interrupt({"ingest", "tree"}, cell, Operation::store, SIGINT).signal, SIGINT);
  EXPECT_TRUE(ended(tool({"ingest", "tree"}), 0, "0 failed"));
  EXPECT_TRUE(ended(tool({"ingest", "tree"}), 0, "0 stored (0 B), 100 unchanged"));
  EXPECT_EQ(cell.records().size(), 100);
}

TEST_F(Collections, VerifyResumesOnlyWhenAsked) {
  for (int i = 0; i < 70; ++i) store();
  const Words verify{"verify", "--jobs", "1"};
  interrupt(verify, cell, Operation::retrieve, SIGINT);
  EXPECT_TRUE(ended(tool({"verify", "--resume"}), 0,
                    "10 good, 0 corrupt, 0 missing, 0 not checked, 60 good in an earlier run"));
  interrupt(verify, cell, Operation::retrieve, SIGINT);
  cell.corrupt(cell.records().front());
  EXPECT_TRUE(ended(tool(verify), 5, "69 good, 1 corrupt"));
  EXPECT_TRUE(ended(tool({"verify", "--restart"}), 5, "69 good, 1 corrupt"));
  EXPECT_TRUE(ended(tool({"verify", "--restart", "--resume"}), 2, "give one"));
}

TEST_F(Collections, UntilWaitsForTheCellToVouch) {
  const mock::Cell target;
  store();
  cell.inject({.effect = Effect::skip_index, .count = mock::Fault::always});
  const ObjectId late = ObjectId::parse(store());
  cell.clear_faults();
  std::this_thread::sleep_for(5ms);
  const std::string time = to_string(client.date());
  const std::vector<Words> steps{
      {"stats"}, {"verify"}, {"export", "bag"}, {"mirror", "--to", target.address()}};
  const auto until = [&](Words words) {
    words.insert(words.end(), {"--until", time});
    return tool(words);
  };
  for (const Words& step : steps) {
    EXPECT_TRUE(ended(tool(step), 0, "is complete until 2"));
    EXPECT_TRUE(ended(until(step), 6, "not yet until " + time));
  }
  client.check_indexed(late);
  for (const Words& step : steps) {
    const Outcome outcome = until(step);
    EXPECT_EQ(outcome.exit_code, 0);
    EXPECT_FALSE(holds(outcome.err, "until"));
  }
  EXPECT_EQ(target.records().size(), 2);
  EXPECT_TRUE(ended(tool({"verify", "--until", "noon"}), 2, "--until"));
}

TEST_F(Collections, TheExitCodeTellsHowItWent) {
  write_tree(
      directory.path(),
      {{"tree/a\x1b[2J", "aaa"}, {"tree/b", "b"}, {"sheet.csv", "path,dc.date\nb,03/04/2007\n"}});
  EXPECT_TRUE(ended(tool({"ingest", "nowhere"}), 2, "nowhere"));
  EXPECT_TRUE(ended(tool({"export", "bag", "--where", ""}), 2, "--where is empty"));
  EXPECT_TRUE(ended(tool({"ingest", "tree", "--sheet", "sheet.csv"}), 2, "--date-order"));
  const Outcome stored = tool({"ingest", "tree", "--sheet", "sheet.csv", "--date-order", "mdy"});
  EXPECT_TRUE(ended(stored, 0, "the journal is"));
  EXPECT_TRUE(holds(stored.out, "a%1B[2J"));
  EXPECT_NE(client.query(Query{"dc.date = ?", {2007y / 3 / 4}}).next(), nullptr);

  cell.corrupt(cell.records().front());
  const Outcome verified = tool({"verify", "--format", "json"});
  EXPECT_TRUE(ended(verified, 5, "1 good, 1 corrupt"));
  EXPECT_TRUE(holds(verified.out, R"("verdict":"corrupt")"));
  EXPECT_TRUE(ended(tool({"export", "bag"}), 6, "1 failed"));
  cell.inject({.effect = Effect::refuse, .operation = Operation::retrieve});
  EXPECT_TRUE(ended(tool({"export", "bag2", "--retry-for", "0"}), 4, "stopped early"));
}

TEST_F(Collections, SaysWhatToTypeForEachWayOut) {
  write_tree(directory.path(),
             {{"tree/a", "a"},
              {"legacy.csv", "path,dc.title\na,Caf\xe9\n"},
              {"vague.csv", "path,dc.date,file.mtime\na,03/04/2007,2007-04-25 12:00\n"}});
  EXPECT_TRUE(ended(tool({"ingest", "tree", "--sheet", "legacy.csv"}), 2, "--encoding"));
  for (const char* flag : {"--date-order dmy", "--time-zone"}) {
    EXPECT_TRUE(ended(tool({"ingest", "tree", "--sheet", "vague.csv"}), 2, flag));
  }
  EXPECT_TRUE(ended(tool({"ingest", "tree", "--journal", "tree/j"}), 2, "--journal"));
  EXPECT_TRUE(ended(tool({"ingest", "tree", "--field", "file.pth="}), 2, "--field NAME="));

  cell.inject({.effect = Effect::not_ready, .operation = Operation::store});
  EXPECT_NE(tool({"ingest", "tree", "--retry-for", "0"}).exit_code, 0);
  cell.inject({.effect = Effect::rebuild_index, .count = mock::Fault::always});
  EXPECT_TRUE(ended(tool({"ingest", "tree"}), 0, "`st5800 verify`"));
  cell.clear_faults();
  EXPECT_EQ(tool({"export", "bag", "--where", "file.path = 'a'"}).exit_code, 0);
  EXPECT_TRUE(ended(tool({"export", "bag"}), 2, "--where"));
  std::filesystem::remove(directory / "bag/st5800/export.json");
  for (const char* name : {"sha256", "sha512"}) {
    std::filesystem::remove(directory / ("bag/tagmanifest-" + std::string{name} + ".txt"));
  }
  EXPECT_TRUE(ended(tool({"ingest", "bag"}), 0, "--plain"));
  EXPECT_TRUE(ended(tool({"mirror", "--to", cell.address()}), 2, "--to"));

  mock::Cell target{{.cells = 2}};
  EXPECT_EQ(tool({"mirror", "--to", target.address()}).exit_code, 0);
  target.inject({.effect = Effect::vanish, .cell = 2});
  EXPECT_TRUE(ended(tool({"mirror", "--to", target.address()}), 6, "--gone-cell"));
}

}  // namespace
}  // namespace st5800::test::cli_collections_test
