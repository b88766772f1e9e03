// The data directory, and the program st5800-cell.

#include "tests/mock/requests.hpp"
#include "tests/support/process.hpp"

#include <st5800/client.hpp>

#include <algorithm>
#include <csignal>
#include <map>
#include <mutex>

namespace st5800::test::mock_storage_test {
namespace {

namespace fs = std::filesystem;
using mock::Cell;

constexpr std::size_t large = 200'000;  // Too large for the database, so it gets a file.

class CellProgram {
 public:
  /// `launcher` is a command that runs its further arguments.
  explicit CellProgram(std::vector<std::string> arguments, const ProcessOptions& options = {},
                       const std::vector<std::string>& launcher = {})
      : process{command(std::move(arguments), launcher), options},
        first_line{process.read_line()} {}

  static std::vector<std::string> command(std::vector<std::string> arguments,
                                          const std::vector<std::string>& launcher = {}) {
    arguments.insert(arguments.begin(), {program("st5800-cell"), "--port", "0"});
    arguments.insert(arguments.begin(), launcher.begin(), launcher.end());
    return arguments;
  }

  std::string address() const { return first_line.substr(first_line.rfind(' ') + 1); }

  Process process;
  const std::string first_line;
};

/// Of objects, and of their marks.
std::size_t object_files(const fs::path& data) {
  return std::ranges::count_if(fs::recursive_directory_iterator{data}, [](const auto& entry) {
    return entry.path().filename().native().size() == 2 * ObjectId::size;
  });
}

std::string book_schema(const std::string& fields, const std::string& tables = "") {
  return R"(<metadataConfig><schema><namespace name="book">)" + fields +
         "</namespace></schema><tables>" + tables + "</tables></metadataConfig>";
}

/// Stores from eight threads until the cell dies, and returns the sizes of what it acknowledged.
std::map<ObjectId, std::size_t> kill_under_load(CellProgram& cell) {
  std::mutex mutex;
  std::map<ObjectId, std::size_t> sizes;
  const auto keep_storing = [&](RawConnection connection) {
    for (std::size_t n = 0;; ++n) {
      const std::size_t size = n % 5 == 0 ? large + n : n;
      const HttpMessage reply =
          connection.exchange(store_request(pattern(size), Metadata{{"dc.title", "kept"}}));
      if (!reply.complete) return;
      const std::scoped_lock lock{mutex};
      sizes[wire::read_receipt(reply.body).record.id] = size;
    }
  };
  std::vector<std::jthread> writers(8);
  for (std::jthread& writer : writers)
    writer = std::jthread{keep_storing, RawConnection{cell.address()}};
  EXPECT_TRUE(eventually([&] {
    const std::scoped_lock lock{mutex};
    return sizes.size() >= 100;
  }));
  cell.process.signal(SIGKILL);
  writers.clear();
  EXPECT_EQ(cell.process.wait().signal, SIGKILL);
  return sizes;
}

TEST(MockStorage, KeepsEveryAcknowledgedObjectThroughKillsAndReclaimsTheRest) {
  const TempDir data;
  std::map<ObjectId, std::size_t> acknowledged;
  for (int round = 0; round < 3; ++round) {
    CellProgram cell{{"--data", data.path(), "--index-lag", round == 1 ? "1h" : "0s"}};
    const std::size_t before = object_files(data.path());
    RawConnection unfinished{cell.address()};
    unfinished.send(store_request(pattern(2 * large)).substr(0, large));
    ASSERT_TRUE(eventually([&] { return object_files(data.path()) > before; }));
    acknowledged.merge(kill_under_load(cell));
  }

  const Cell cell{{.data = data.path()}};
  for (const auto& [id, size] : acknowledged) {
    EXPECT_TRUE(succeed(cell.address(), about("/retrieve", id)) == pattern(size));
  }
  EXPECT_EQ(find(cell.address(), "dc.title = 'kept'").ids, cell.records());
  EXPECT_EQ(object_files(data.path()),
            find(cell.address(), "system.object_size >= 200000").ids.size());
}

TEST(MockStorage, FreesSharedDataWithItsLastRecord) {
  for (const std::size_t size : {std::size_t{10}, large}) {
    const TempDir data;
    const Cell cell{{.data = data.path()}};
    const wire::Receipt first = store(cell.address(), pattern(size));
    const wire::Receipt second = wire::read_receipt(succeed(
        cell.address(), about("/store-metadata", first.record.id, "", wire::write_metadata({}))));
    EXPECT_EQ(second.data, first.data);
    EXPECT_EQ(ask(cell.address(), about("/delete", first.data)).status(), 400);

    succeed(cell.address(), about("/delete", first.record.id));
    EXPECT_TRUE(succeed(cell.address(), about("/retrieve", second.record.id)) == pattern(size));
    EXPECT_EQ(object_files(data.path()), size == large ? 1 : 0);
    succeed(cell.address(), about("/delete", second.record.id));
    EXPECT_EQ(ask(cell.address(), about("/retrieve", first.data)).status(), 404);
    EXPECT_EQ(object_files(data.path()), 0);
  }
}

TEST(MockStorage, LeavesNoFileOfAStoreThatFails) {
  const TempDir data;
  const Cell cell{{.data = data.path(), .capacity = large}};
  EXPECT_EQ(ask(cell.address(), store_request(pattern(large + 1))).status(), 400);
  EXPECT_EQ(object_files(data.path()), 0);
}

/// Stores until the cell refuses, and returns what it took.
std::vector<ObjectId> fill_disk(const std::string& address) {
  const Client archive{address};
  EXPECT_ERROR(full, "disk is full", archive.store(Source::memory(pattern(3'000'000))));
  std::vector<ObjectId> ids;
  const auto keep_storing = [&] {
    while (ids.size() < 1000) ids.push_back(store(address, pattern(20'000)).record.id);
  };
  EXPECT_THROW(keep_storing(), std::runtime_error);
  EXPECT_ERROR(full, "disk is full", archive.store(Source::memory(pattern(20'000))));
  std::ranges::sort(ids);
  return ids;
}

std::vector<std::string> with_files_of(int blocks) {
  return {"sh", "-c", "ulimit -f " + std::to_string(blocks) + R"( && exec "$@")", "sh"};
}

TEST(MockStorage, IsAFullCellOnAFullDisk) {
  const TempDir data;
  std::vector<std::string> on_small_disk{
      "unshare",  "-rm", "sh", "-c", R"(mount -t tmpfs -o size=1m none "$0" && exec "$@")",
      data.path()};
  std::vector<std::string> probe = on_small_disk;
  probe.emplace_back("true");
  if (run(probe).exit_code != 0) GTEST_SKIP() << "this user cannot mount a disk in a namespace";

  const CellProgram cell{{"--data", data.path()}, {}, on_small_disk};
  const std::vector<ObjectId> ids = fill_disk(cell.address());
  EXPECT_FALSE(ids.empty());
  EXPECT_EQ(find(cell.address()).ids, ids);
}

TEST(MockStorage, StartsAndReadsWhereItCannotWriteAByte) {
  const TempDir data;
  std::vector<ObjectId> ids;
  {
    const CellProgram cell{{"--data", data.path(), "--index-lag", "1h"}, {}, with_files_of(2048)};
    const ObjectId indexed = store(cell.address(), pattern(20'000)).record.id;
    succeed(cell.address(), about("/check-indexed", indexed));
    ids = fill_disk(cell.address());
    ids.insert(std::ranges::lower_bound(ids, indexed), indexed);
  }
  for (const int signal : {SIGTERM, SIGKILL}) {
    CellProgram cell{{"--data", data.path()}, {}, with_files_of(0)};
    for (const ObjectId& id : ids) {
      EXPECT_TRUE(succeed(cell.address(), about("/retrieve", id)) == pattern(20'000));
    }
    EXPECT_EQ(find(cell.address()).ids.size(), 1);
    EXPECT_ERROR(full, "disk is full", Client{cell.address()}.remove(ids.front()));
    cell.process.signal(signal);
    EXPECT_EQ(cell.process.wait().err, "");
  }
  EXPECT_EQ(find(Cell{{.data = data.path()}}.address()).ids, ids);
}

TEST(MockStorage, CorruptsOneByteOnRequest) {
  Cell cell;
  for (const std::size_t size : {std::size_t{10}, large}) {
    std::string data = pattern(size);
    const ObjectId id = store(cell.address(), data).record.id;
    cell.corrupt(id, size - 1);
    data.back() ^= 1;
    EXPECT_TRUE(succeed(cell.address(), about("/retrieve", id)) == data);
    EXPECT_ERROR(invalid_argument, "cannot corrupt", cell.corrupt(id, size));
  }
}

TEST(MockStorage, LocksItsDirectoryAgainstASecondProcess) {
  const TempDir data;
  const Cell cell{{.data = data.path()}};
  const Outcome second = run(CellProgram::command({"--data", data.path()}));
  EXPECT_EQ(second.exit_code, 2);
  EXPECT_TRUE(holds(second.err, "in use by another mock cell"));
  EXPECT_ERROR(invalid_argument, "in use", Cell{{.data = data.path()}});
}

TEST(MockStorage, RefusesADirectoryThatItDoesNotUnderstand) {
  const TempDir data;
  write_file(data / "other/notes.txt", "mine");
  EXPECT_ERROR(invalid_argument, "holds 'notes.txt'", Cell{{.data = data / "other"}});
  EXPECT_EQ(std::distance(fs::directory_iterator{data / "other"}, {}), 1);
  EXPECT_ERROR(invalid_argument, "cannot keep data in", Cell{{.data = data / "other/notes.txt"}});

  write_file(data / "newer/st5800-cell.xml", R"(<st5800-cell format="3"/>)");
  EXPECT_ERROR(invalid_argument, "format version 3", Cell{{.data = data / "newer"}});
  write_file(data / "damaged/st5800-cell.xml", "<st5800-cell");
  EXPECT_ERROR(invalid_argument, "is damaged", Cell{{.data = data / "damaged"}});
}

TEST(MockStorage, KeepsItsSchemaWhichCanOnlyGrow) {
  const TempDir data;
  const std::string title = R"(<field name="title" type="string" length="20"/>)";
  const std::string year = R"(<field name="year" type="long"/>)";
  const auto open = [&](const std::string& xml) {
    return Cell{{.data = data.path(), .schema = SchemaDesign{}.with(xml)}};
  };
  store(open(book_schema(title)).address(), "", {{"book.title", "Emma"}});
  EXPECT_ERROR(invalid_argument, "book.title is string(20)",
               open(book_schema(R"(<field name="title" type="string" length="21"/>)")));
  EXPECT_ERROR(
      invalid_argument, "in the table books",
      open(book_schema(title, R"(<table name="books"><column name="book.title"/></table>)")));
  {
    Cell grown = open(book_schema(title + year));
    grown.extend_schema(book_schema(
        R"(<field name="a" type="date" indexed="true"/><field name="b" type="long"/><field name="c" type="char" queryable="false"/>)",
        R"(<table name="ab"><column name="book.a"/><column name="book.b"/></table>)"));
    store(grown.address(), "", {{"book.title", "Emma"}, {"book.year", 1815}, {"book.b", 2}});
  }
  // Fields that are left out come back from the directory.
  const Cell reopened{{.data = data.path()}};
  EXPECT_EQ(find(reopened.address(), "book.title = 'Emma'").ids.size(), 2);
  EXPECT_EQ(find(reopened.address(), "book.year = 1815 AND book.b = 2").ids.size(), 1);
  EXPECT_TRUE(store(reopened.address(), "", {{"book.c", "note"}, {"dc.title", "new"}}).indexed);
}

TEST(MockStorage, BringsBackAFieldThatTheSchemaHasDroppedFromATable) {
  const TempDir data;
  const std::string a = R"(<field name="a" type="long"/>)";
  const std::string b = R"(<field name="b" type="long"/>)";
  const auto open = [&](const std::string& declared, const std::string& more_columns) {
    const std::string table =
        R"(<table name="t"><column name="book.a"/>)" + more_columns + "</table>";
    return Cell{{.data = data.path(), .schema = SchemaDesign{}.with(book_schema(declared, table))}};
  };
  store(open(a + b, R"(<column name="book.b"/>)").address(), "", {{"book.a", 1}, {"book.b", 2}});
  EXPECT_EQ(find(open(a, "").address(), "book.a = 1 AND book.b = 2").ids.size(), 1);
}

TEST(MockStorage, BringsBackEveryCellAndItsFullness) {
  const TempDir data;
  const ObjectId id = store(Cell{{.data = data.path(), .cells = 2}}.address(2), "12345").record.id;
  const Cell reopened{{.data = data.path(), .capacity = 6}};
  EXPECT_EQ(reopened.cells(), (std::vector{1, 2}));
  EXPECT_EQ(succeed(reopened.address(2), about("/retrieve", id)), "12345");
  EXPECT_EQ(ask(reopened.address(2), store_request("67")).status(), 400);
}

TEST(CellProgram, StopsOnASignalAndRemovesItsTemporaryDirectory) {
  for (const int signal : {SIGINT, SIGTERM}) {
    const TempDir temporary;
    CellProgram cell{{}, {.environment = {{"TMPDIR", temporary.path()}}}};
    EXPECT_TRUE(cell.first_line.starts_with("listening on 127.0.0.1:"));
    store(cell.address(), pattern(large), {{"dc.title", "built in"}});
    const RawConnection idle{cell.address()};
    EXPECT_FALSE(fs::is_empty(temporary.path()));
    cell.process.signal(signal);
    EXPECT_EQ(cell.process.wait().exit_code, 0);
    EXPECT_TRUE(fs::is_empty(temporary.path()));
  }
}

TEST(CellProgram, TakesSchemasFaultsAndCells) {
  const TempDir files;
  write_file(files / "book.xml", book_schema(R"(<field name="year" type="long"/>)"));
  CellProgram hive{{"--schema", files / "book.xml", "--cells", "2", "--nodes", "010", "--fault",
                    "error,status=503", "--fault", "error,node=9,message=tenth, by decimal"}};
  EXPECT_EQ(hive.process.read_line(), "cell 1 on " + hive.address());
  EXPECT_EQ(ask(hive.address(), date_request).status(), 503);
  EXPECT_EQ(store(hive.address(), "", {{"book.year", 1}}).record.id.cell(), 1);
  EXPECT_TRUE(holds(ask(hive.address(), store_request("", Metadata{{"dc.title", "x"}})).start,
                    "does not exist"));
  EXPECT_TRUE(eventually(
      [&] { return ask(hive.address(), date_request).reason() == "tenth, by decimal"; }));
}

TEST(CellProgram, NamesWhatIsWrongWithItsCommandLine) {
  const TempDir files;
  const std::pair<std::vector<std::string>, std::string> cases[] = {
      {{"--nodes", "0"}, "nodes must be from 1"},
      {{"--capacity", "-1"}, "--capacity: '-1' is not a whole number"},
      {{"--index-lag", "5"}, "--index-lag: '5' is not a duration"},
      {{"--fault", "crash"}, "there is no fault 'crash'"},
      {{"--fault", "error", "stray"}, "stray"},
      {{"--schema", files / "missing.xml"}, "missing.xml"},
      {{"--allow-host", "http://cell"}, "cannot allow the host 'http://cell'"},
      {{"--data", ""}, "--data"}};
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = run(CellProgram::command(arguments));
    EXPECT_EQ(outcome.exit_code, 2) << message;
    EXPECT_TRUE(holds(outcome.err, message));
  }

  const Cell holder;
  const Outcome taken = run(
      {program("st5800-cell"), "--port", holder.address().substr(holder.address().find(':') + 1)});
  EXPECT_EQ(taken.exit_code, 1);
  EXPECT_TRUE(holds(taken.err, "choose another port"));
}

}  // namespace
}  // namespace st5800::test::mock_storage_test
