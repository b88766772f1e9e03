// What ingest makes of files and disks that do not keep still, or are not as usual.

#include "sdk/support/files/sqlite.hpp"
#include "tests/support/collections.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <fstream>
#include <thread>

namespace st5800::test::intake_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

class Intake : public BulkTest {
 protected:
  /// Runs the tool's ingest after the shell's `setup`.
  Outcome ingest_after(const std::string& setup, const Words& flags = {}) const {
    Words words{"sh",
                "-c",
                setup + R"( && exec "$0" "$@")",
                program("st5800"),
                "--cell",
                archive.cell.address(),
                "ingest",
                tree};
    words.insert(words.end(), flags.begin(), flags.end());
    return run(words);
  }
};

bool set_mtime(const fs::path& path, time_t seconds) {
  const std::array<timespec, 2> times{{{seconds, 0}, {seconds, 0}}};
  return ::utimensat(AT_FDCWD, path.c_str(), times.data(), 0) == 0 &&
         File{path, O_RDONLY}.status().st_mtim.tv_sec == seconds;
}

std::uint64_t bytes_read_so_far() {
  std::string label;
  std::uint64_t bytes = 0;
  std::ifstream{"/proc/self/io"} >> label >> bytes;
  return bytes;
}

TEST_F(Intake, ReadsAFileAgainOnlyIfItMayBeAnother) {
  const std::string large = pattern(4 << 20);
  write_tree(tree, {{"large", large}, {"box/note", "one"}});
  write_file(directory / "box/note", "two");
  // Within one tick of the clock, the two get the same ctime.
  for (const fs::path& top : {tree, directory.path()}) ASSERT_TRUE(set_mtime(top / "box/note", 1));
  std::this_thread::sleep_for(2100ms);
  ASSERT_EQ(ingest(archive).done, 2);

  fs::remove_all(tree / "box");
  fs::rename(directory / "box", tree / "box");
  EXPECT_EQ(ingest(archive, {.dry_run = true}).done, 1);
  const std::uint64_t before = bytes_read_so_far();
  EXPECT_EQ(ingest(archive).done, 1);
  struct statfs disk {};
  if (::statfs(tree.c_str(), &disk) == 0 && disk.f_type == EXT4_SUPER_MAGIC) {
    EXPECT_LT(bytes_read_so_far() - before, large.size());
  }
  EXPECT_EQ(archive.contents().count("two"), 1);
}

/// Does something in each pause between attempts.
struct BusyClock : Clock {
  TimePoint now() const override { return time.now(); }
  void sleep_for(Duration duration, const std::stop_token& stop) override {
    meanwhile();
    time.sleep_for(duration, stop);
  }

  mock::SimulatedClock time;
  std::function<void()> meanwhile;
};

TEST_F(Intake, ReportsAFileThatChangesDuringItsStore) {
  const fs::path path = tree / "busy";
  const std::vector<std::function<void()>> changes{[&] { std::fstream{path} << "same size"; },
                                                   [&] { fs::resize_file(path, 400'000); },
                                                   [&] { fs::resize_file(path, 200'000); }};
  for (const auto& change : changes) {
    mock::Cell cell;
    const auto clock = std::make_shared<BusyClock>();
    clock->meanwhile = change;
    const Client client{cell.address(), {.clock = clock}};
    cell.inject(
        {.effect = mock::Effect::not_ready, .operation = mock::Operation::store, .count = 2});
    write_file(path, pattern(300'000));
    failures.clear();
    EXPECT_EQ(bulk::ingest(client, tree, {.run = listening()}).failed, 1);
    EXPECT_TRUE(holds(failures, "busy: it changed while it was being read"));

    EXPECT_TRUE(bulk::ingest(client, tree).whole());
    ASSERT_EQ(cell.records().size(), 1);
    std::string data;
    client.retrieve(cell.records().front(), Sink::memory(data));
    EXPECT_TRUE(data == read_file(path));
  }
}

TEST_F(Intake, StoresAFileWithAnImpossibleTime) {
  // Most disks cannot hold such times.
  std::string memory = "/dev/shm/st5800-XXXXXX";
  if (::mkdtemp(memory.data()) == nullptr) GTEST_SKIP() << "there is no /dev/shm";
  const std::shared_ptr<void> tidy{nullptr, [&](void*) { fs::remove_all(memory); }};
  tree = memory;
  for (const time_t seconds : {-62'167'219'200, 910'692'730'085, INT64_MAX / 2}) {
    write_file(tree / std::to_string(seconds), std::to_string(seconds));
    if (!set_mtime(tree / std::to_string(seconds), seconds)) GTEST_SKIP() << "it has no such times";
  }
  EXPECT_EQ(ingest(archive).done, 3) << failures;
  EXPECT_TRUE(holds(notices, "910692730085 is stored without its time"));
  for (const auto& [data, fields] : archive.contents()) EXPECT_FALSE(fields.contains("file.mtime"));
  EXPECT_EQ(ingest(archive).unchanged, 3);

  const std::string old = to_string(archive.put("old", {{"file.mtime", Timestamp{}}}));
  EXPECT_TRUE(ended(run({program("st5800"), "--cell", archive.cell.address(), "put",
                         tree / "910692730085", "--replace", old}),
                    0, "is stored without its time"));
}

TEST_F(Intake, WalksEveryBranchOfADeepTreeWithFewDescriptors) {
  Files files;
  std::string way;
  for (int depth = 0; depth < 80; ++depth, way += "m/") {
    if (depth % 8 == 0) files[way + "a/b/file"] = files[way + "z/file"] = std::to_string(depth);
  }
  write_tree(tree, files);
  write_tree(tree, {{way + "x.tmp", ""}, {"m/m/out/file", ""}});
  EXPECT_TRUE(ended(ingest_after("ulimit -n 32", {"--exclude", "*.tmp", "--exclude", "m/*/out"}), 0,
                    "20 stored"));
}

TEST_F(Intake, MatchesAsManyMarksAsANameHoldsAndRefusesAnEndlessPath) {
  const auto times = [](int count, std::string_view part) {
    std::string text;
    while (count-- > 0) text += part;
    return text;
  };
  write_file(tree / ("a" + times(63, "\u0323") + times(63, "\u0301")), "data");
  const fs::path sheet = directory / "sheet.csv";
  write_file(sheet, "path,dc.title\na" + times(63, "\u0301\u0323") + ",Marks\n");
  EXPECT_EQ(ingest(archive, {.sheet = sheet}).done, 1);
  for (const std::string& path : {"a" + times(20'000, "\u0301\u0323"), "%" + times(20'000, "25")}) {
    write_file(sheet, "path,dc.title\n" + path + ",Marks\n");
    EXPECT_ERROR(invalid_argument, "row 2", ingest(archive, {.sheet = sheet}));
  }
}

TEST_F(Intake, NamesTheCauseAndThePlaceOfALocalFailure) {
  write_tree(tree, {{"file", "data"}});
  const std::string journal = directory / "journal.db";
  EXPECT_TRUE(ended(ingest_after("ulimit -f 1", {"--journal", journal}), 1,
                    "cannot write " + journal + ": File too large"));
  write_file(directory / "plain", "");
  EXPECT_TRUE(ended(ingest_after("true", {"--journal", directory / "plain/journal.db"}), 1,
                    "plain/journal.db: Not a directory"));
  EXPECT_ERROR(io, "absent/index.db: No such file or directory",
               sqlite::Database{directory / "absent/index.db"});
}

TEST(Interruption, EndsAStatementThatWouldNeverEnd) {
  const sqlite::Database database{""};
  const std::stop_source source;
  detail::Interruption interruption{{.stop = source.get_token()}};
  {
    const detail::Interruption::Scope scope{interruption};
    source.request_stop();
    EXPECT_ERROR(cancelled, "cancelled",
                 database.execute("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) "
                                  "SELECT count(*) FROM n"));
    EXPECT_ERROR(cancelled, "cancelled", database.prepare("SELECT 1").step());
  }
  EXPECT_TRUE(database.prepare("SELECT 1").step());
}

}  // namespace
}  // namespace st5800::test::intake_test
