// How the tool behaves with bad input, a failing cell, signals and terminals.

#include "tests/support/tool.hpp"

#include <sys/ioctl.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <thread>

namespace st5800::test::cli_failure_test {
namespace {

using CliFailure = ToolTest;
using mock::Effect;
using mock::Fault;
using mock::Operation;
using namespace std::chrono_literals;

constexpr const char* everything = "system.object_id IS NOT NULL";

void wait_until(const std::function<bool()>& condition) {
  for (int tries = 0; !condition(); ++tries) {
    ASSERT_LT(tries, 12'000) << "it never happened";
    std::this_thread::sleep_for(5ms);
  }
}

/// A pseudo-terminal, which holds a few KiB until they are read.
class Terminal {
 public:
  Terminal() {
    EXPECT_EQ(::grantpt(master_.descriptor()), 0);
    EXPECT_EQ(::unlockpt(master_.descriptor()), 0);
  }

  std::filesystem::path path() const { return ::ptsname(master_.descriptor()); }

  /// All that a program which has ended wrote to it.
  std::string text() const {
    std::string shown;
    std::array<char, 4096> buffer{};
    ssize_t count = 0;
    while ((count = ::read(master_.descriptor(), buffer.data(), buffer.size())) > 0) {
      shown.append(buffer.data(), count);
    }
    return shown;
  }

 private:
  File master_{"/dev/ptmx", O_RDWR | O_NOCTTY};
};

TEST_F(CliFailure, SaysWhatToTypeOnceForManyFaults) {
  std::filesystem::create_directory(directory / "tree");
  for (const char* name : {"tree/a", "tree/b"}) write_file(directory / name, name);
  write_file(directory / "sheet.csv", "path,dc.date\na,03/04/2007\nb,05/06/2007\n");
  const Outcome outcome = tool({"ingest", "tree", "--sheet", "sheet.csv"});
  EXPECT_TRUE(ended(outcome, 2, "05/06/2007"));
  EXPECT_TRUE(holds(outcome.err, "st5800: hint: pass --date-order dmy"));
  EXPECT_EQ(outcome.err.find("hint:"), outcome.err.rfind("hint:"));
}

TEST_F(CliFailure, KeepsARepeatedFlagFromBothSidesOfTheCommand) {
  EXPECT_TRUE(ended(tool({"--address-map", "a=b", "status", "--address-map", "a=c"}), 2,
                    "--address-map is given twice for a"));
}

TEST_F(CliFailure, ASwitchThatIsSetToFalseIsOff) {
  EXPECT_EQ(tool({"verify", "--resume=false", "--restart"}).exit_code, 0);
  EXPECT_TRUE(ended(tool({"verify", "--resume=true", "--restart"}), 2, "contradict"));
  EXPECT_TRUE(ended(tool({"verify", "--resume=perhaps"}), 2, "--resume"));
}

TEST_F(CliFailure, RefusesADirectoryOnStandardInput) {
  const Outcome outcome =
      run({"sh", "-c", R"("$0" --cell "$1" put - </)", program("st5800"), cell.address()});
  EXPECT_TRUE(ended(outcome, 2, "standard input is a directory"));
}

TEST_F(CliFailure, RefusesBadUsageByNameAndChangesNothing) {
  const std::string id = store();
  const std::vector<std::pair<Words, std::string>> cases{
      {{}, "give a command"},
      {{"fetch"}, "no command 'fetch'"},
      {{"schema", "chek", "a.xml"}, "no command 'chek'"},
      {{"put"}, "FILE is required"},
      {{"put", "-", "--force"}, "no flag --force"},
      {{"put", "none.tif"}, "none.tif"},
      {{"put", "."}, "directory"},
      {{"put", "-", "-m", "dc.title"}, "NAME=VALUE"},
      {{"put", "-", "-m", "dc.title=a", "-m", "dc.title=b"}, "given twice"},
      {{"put", "-", "-m", "dc.titel=a"}, "dc.title"},
      {{"put", "-", "-m", "dc.date=1912-02-31"}, "dc.date"},
      {{"put", "-", "--format", "xml"}, "table, csv or json"},
      {{"annotate", id}, "--meta is required"},
      {{"annotate", id, "-m", "system.object_size=1"}, "system.object_size"},
      {{"get", "abc"}, "abc"},
      {{"get", id, "none/copy"}, "none"},
      {{"get", id, "--range", "5"}, "FIRST-LAST"},
      {{"get", id, "--range", "-5"}, "FIRST-LAST"},
      {{"get", id, "--range", "5-x"}, "FIRST-LAST"},
      {{"get", id, "--range", "5-4"}, "ends before it begins"},
      {{"query", "dc.title", "=", "x"}, "put quotes"},
      {{"query", "dc.titel = 'x'"}, "dc.title"},
      {{"query", "dc.date = ?", "-p", "soon"}, "soon"},
      {{"query", "@none.sql"}, "none.sql"},
      {{"query", everything, "--limit", "-1"}, "--limit must be a whole number"},
      {{"query", everything, "--limit", "1", "--limit", "2"}, "--limit"},
      {{"query", everything, "--page-size", "5001"}, "from 1 to 5000"},
      {{"status", "--nodes", "0"}, "--nodes must be"},
      {{"status", "--retry-for", "nan"}, "--retry-for must be"},
  };
  for (const auto& [words, cause] : cases) {
    const Outcome outcome = tool(words);
    EXPECT_TRUE(ended(outcome, 2, cause)) << ::testing::PrintToString(words);
    EXPECT_EQ(outcome.out, "");
  }
  EXPECT_TRUE(ended(tool({"status"}, {.environment = {{"ST5800_NODES", "x"}}}), 2, "ST5800_NODES"));
  EXPECT_EQ(cell.records().size(), 1U);
}

TEST_F(CliFailure, LeavesAnOlderFileAloneWhenTheObjectIsCorruptOrMissing) {
  const std::string id = store();
  write_file(directory / "copy", "older");
  cell.corrupt(ObjectId::parse(id));
  EXPECT_TRUE(ended(tool({"get", id, "copy"}), 5, id));
  EXPECT_TRUE(ended(tool({"get", id}), 5, id));
  client.remove(ObjectId::parse(id));
  EXPECT_TRUE(ended(tool({"get", id, "copy"}), 3, id));
  EXPECT_TRUE(ended(tool({"meta", id}), 3, id));
  EXPECT_EQ(read_file(directory / "copy"), "older");
}

TEST_F(CliFailure, SaysWhenItRetriesAndGivesUpWhenToldTo) {
  const Words ids{store(), store()};
  cell.inject({.effect = Effect::not_ready, .operation = Operation::retrieve});
  const Outcome recovered = tool({"get", ids[0]});
  EXPECT_TRUE(ended(recovered, 0, "retry"));
  EXPECT_EQ(recovered.out, "data");

  cell.inject({.effect = Effect::not_ready, .count = Fault::always});
  EXPECT_TRUE(ended(tool({"status", "--retry-for", "0.1"}), 4, "attempts"));
  // Those that are not under way when the first fails are not tried.
  Words many{"rm", "--retry-for", "0"};
  for (int i = 0; i < 401; ++i)
    many.push_back(ids[0].substr(0, 10) + std::to_string(1000 + i) + ids[0].substr(14));
  EXPECT_TRUE(ended(tool(many), 4, "skipped " + many.back()));
}

TEST_F(CliFailure, NamesThePossibleDuplicateOfAStoreWhoseReplyWasLost) {
  mock::Cell plain{{.schema = SchemaDesign{}}};
  plain.inject({.effect = Effect::lose_reply, .operation = Operation::store});
  const Outcome outcome = tool({"put", "-", "--cell", plain.address()}, {.input = "data"});
  ASSERT_EQ(plain.records().size(), 2U);
  for (const ObjectId& id : plain.records()) {
    if (outcome.out == to_string(id) + '\n') continue;
    EXPECT_TRUE(ended(outcome, 0, "possible duplicate: " + to_string(id)));
  }
}

TEST_F(CliFailure, PrintsTheRowsOfAnIncompleteIndexAndSaysThatTheyAreNotAll) {
  const std::string id = store();
  cell.inject({.effect = Effect::rebuild_index, .count = Fault::always});
  const Outcome outcome = tool({"query", everything, "-s", "system.object_size"});
  EXPECT_TRUE(ended(outcome, 6, "index"));
  EXPECT_TRUE(holds(outcome.out, id));
}

TEST_F(CliFailure, FailsWhenItsOutputCannotBeWritten) {
  const std::string id = store({}, pattern(200'000));
  for (const Words& words : {Words{"get", id}, Words{"query", everything}, Words{"--help"}}) {
    EXPECT_TRUE(ended(tool(words, {.output = "/dev/full"}), 1, "standard output: No space left"));
  }
  EXPECT_TRUE(ended(tool({"put", "-"}, {.output = "/dev/full"}), 1, "the record is stored, as 0"));
}

TEST_F(CliFailure, EndsQuietlyWhenItsReaderGoes) {
  Process get = start({"get", store({}, pattern(2'000'000))});
  get.close_output();
  const Outcome outcome = get.wait();
  EXPECT_EQ(outcome.signal, SIGPIPE);
  EXPECT_EQ(outcome.err, "");
}

TEST_F(CliFailure, LeavesNoPartialFileWhenASignalStopsADownload) {
  const std::string id = store({}, pattern(300'000));
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const mock::FaultId stall = cell.inject(
        {.effect = Effect::stall_reply, .operation = Operation::retrieve, .offset = 200'000});
    Process get = start({"get", id, "copy"});
    wait_until([&] { return cell.fired(stall) > 0; });
    get.signal(signal);
    const Outcome outcome = get.wait();
    EXPECT_EQ(outcome.signal, signal);
    EXPECT_EQ(outcome.err, "");
    EXPECT_TRUE(std::filesystem::is_empty(directory.path()));
  }
}

TEST_F(CliFailure, StopsOnCtrlCWhileItWaitsToRetry) {
  cell.inject({.effect = Effect::not_ready, .count = Fault::always});
  Process status = start({"status", "--retry-for", "3600"});
  EXPECT_TRUE(holds(status.read_error_line(), "retry"));
  status.signal(SIGINT);
  EXPECT_EQ(status.wait().signal, SIGINT);
}

TEST_F(CliFailure, StoresNothingWhenCtrlCFindsItWaitingForInput) {
  Process put = start({"put", "-", "-m", "dc.title=x"}, {.input = std::nullopt});
  wait_until([&] { return cell.counters().requests > 0; });
  std::this_thread::sleep_for(100ms);  // It must pass at any moment, but this is the one to test.
  put.signal(SIGINT);
  EXPECT_EQ(put.wait().signal, SIGINT);
  EXPECT_TRUE(cell.records().empty());
}

TEST_F(CliFailure, StopsOnCtrlCWhileNobodyReadsItsOutput) {
  ASSERT_EQ(::mkfifo((directory / "pipe").c_str(), 0600), 0);
  const File pipe{directory / "pipe", O_RDWR};
  Process get = start({"get", store({}, pattern(2'000'000))}, {.output = pipe.path()});
  wait_until([&] {
    int waiting = 0;
    return ::ioctl(pipe.descriptor(), FIONREAD, &waiting) == 0 && waiting > 0;
  });
  get.signal(SIGINT);
  EXPECT_EQ(get.wait().signal, SIGINT);
}

TEST_F(CliFailure, StopsOnCtrlCWhileANamedPipeKeepsItWaiting) {
  const std::string id = store({}, pattern(2'000'000));
  const std::string pipe = directory / "st5800/profiles.toml";
  std::filesystem::create_directory(directory / "st5800");
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  for (const bool has_other_end : {false, true}) {
    for (const Words& words : {Words{"put", pipe}, Words{"get", id, pipe},
                               Words{"query", "@" + pipe}, Words{"status", "--cell", "profile"}}) {
      SCOPED_TRACE(words.front());
      std::optional<File> silent;
      if (has_other_end) silent.emplace(pipe, O_RDWR);
      ProcessOptions options;
      if (words.front() == "status") options.environment["XDG_CONFIG_HOME"] = directory.path();
      Process waiting = start(words, options);
      std::this_thread::sleep_for(200ms);  // Time to reach the pipe.
      waiting.signal(SIGINT);
      EXPECT_EQ(waiting.wait().signal, SIGINT);
    }
  }
  EXPECT_EQ(cell.records().size(), 1U);
}

TEST_F(CliFailure, ShowsProgressOnATerminalAndErasesIt) {
  const Terminal terminal;
  output({"put", "-"},
         {.input = "data", .environment = {{"TERM", "xterm"}}, .errors = terminal.path()});
  const std::string shown = terminal.text();
  EXPECT_TRUE(holds(shown, "storing [################] 100% of 4 B"));
  EXPECT_TRUE(shown.ends_with("\r\x1b[K"));
}

TEST_F(CliFailure, LetsNeitherDataNorCsvDriveATerminal) {
  const std::string id = store({{"dc.title", "a\x1b[2J"}}, "a\x1b[2J");
  for (const Words& words : {Words{"get", id}, Words{"meta", id, "--format", "csv"}}) {
    const Terminal terminal;
    output(words, {.output = terminal.path()});
    EXPECT_TRUE(holds(terminal.text(), "a\\u001b[2J"));
  }
}

}  // namespace
}  // namespace st5800::test::cli_failure_test
