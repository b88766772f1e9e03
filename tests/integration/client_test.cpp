// The client's calls, sources and sinks, on a healthy cell.

#include "sdk/support/files/file.hpp"
#include "tests/support/recordings.hpp"
#include "tests/support/rig.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <csignal>
#include <fstream>
#include <limits>
#include <sstream>
#include <thread>

namespace st5800::test::client_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using mock::Operation;

Source trickle(std::string_view data) {
  return Source::callback([data](std::span<char> buffer) mutable {
    const std::size_t count = data.copy(buffer.data(), std::min<std::size_t>(buffer.size(), 7919));
    data.remove_prefix(count);
    return count;
  });
}

TEST(Client, KeepsAllNineTypesExactThroughRecordsRowsAndParameters) {
  const Rig rig{{.schema = recorded_schema()}};
  const ObjectId other = rig.put("other").id;
  const std::vector<Metadata> records{
      {{"t.l", std::numeric_limits<std::int64_t>::min()},
       {"t.d", -5e-324},
       {"t.s", "蜂の巣 <&\"'\\u0027\r\n>"},
       {"t.c", "café ÿ"},
       {"t.b", Bytes{0, 255, 0}},
       {"t.dt", 1912y / 4 / 10},
       {"t.tm", 23h + 59min + 59s},
       {"t.ts", Timestamp{-1ms}},
       {"t.oid", other}},
      {{"t.l", -1}, {"t.d", 1.7976931348623157e308}, {"t.s", ""}, {"t.c", ""}, {"t.b", Bytes{}}}};
  for (const Metadata& metadata : records) {
    const ObjectId id = rig.put("x", metadata).id;
    EXPECT_EQ(rig.archive.retrieve_metadata(id).fields, metadata);
    for (const auto& [name, value] : metadata) {
      Results results = rig.archive.query(Query{field(name) == value}.select({name}));
      const Row* row = results.next();
      ASSERT_NE(row, nullptr) << name;
      EXPECT_EQ(row->id(), id);
      EXPECT_EQ(row->at(name), value);
      EXPECT_EQ(results.next(), nullptr);
    }
  }
  const ObjectId zero = rig.put("x", {{"t.d", -0.0}}).id;
  EXPECT_TRUE(std::signbit(rig.archive.retrieve_metadata(zero).get<double>("t.d")));
}

TEST(Client, StoresFromEverySourceAtEverySize) {
  const Rig rig;
  const TempDir directory;
  for (const std::size_t size : {0, 1, 61'440, 61'441, 1 << 20, (17 << 20) + 3}) {
    const std::string data = pattern(size);
    write_file(directory / "in", data);
    std::istringstream stream{"skipped" + data};
    stream.ignore(7).exceptions(std::ios::failbit);
    std::vector<Source> sources;
    sources.push_back(Source::file(directory / "in"));
    sources.push_back(Source::memory(std::as_bytes(std::span{data})));
    sources.push_back(Source::stream(stream));
    sources.push_back(trickle(data));
    sources.push_back(Source::callback(size, [&](std::uint64_t offset, std::span<char> buffer) {
      return data.copy(buffer.data(), buffer.size(), offset);
    }));
    for (Source& source : sources) {
      std::pair<std::uint64_t, std::uint64_t> last{1, 0};
      const Stored stored =
          rig.archive.store(std::move(source), {}, {.progress = [&](auto done, auto total) {
                              last = {done, total};
                            }});
      EXPECT_EQ(last, std::pair(size, size));
      EXPECT_TRUE(rig.get(stored.id) == data) << size;
    }
  }
}

TEST(Client, SpoolsAPipeAndAFileThatClaimsToBeEmpty) {
  const TempDir directory;
  const Rig rig{{}, {.spool_directory = directory / "spool"}};
  ASSERT_EQ(::mkfifo((directory / "pipe").c_str(), 0600), 0);
  Source pipe = Source::file(directory / "pipe");
  const std::jthread writer{[&] { std::ofstream{directory / "pipe"} << "piped"; }};
  EXPECT_EQ(rig.get(rig.archive.store(std::move(pipe)).id), "piped");
  EXPECT_EQ(rig.get(rig.archive.store(Source::file("/proc/version")).id),
            read_file("/proc/version"));

  const std::string large = pattern(3 << 20);
  EXPECT_ERROR(io, "cannot create a spool file in", rig.archive.store(trickle(large)));
  fs::create_directory(directory / "spool");
  EXPECT_EQ(rig.archive.store(trickle(large)).size, large.size());
  EXPECT_TRUE(fs::is_empty(directory / "spool"));
}

TEST(Client, WaitsThroughSignalsForThePipesReader) {
  const Rig rig;
  const TempDir directory;
  const ObjectId id = rig.archive.store(trickle("piped")).id;
  ASSERT_EQ(::mkfifo((directory / "pipe").c_str(), 0600), 0);
  struct sigaction interrupting {};
  struct sigaction before {};
  interrupting.sa_handler = [](int /*signal*/) {};
  ASSERT_EQ(::sigaction(SIGUSR1, &interrupting, &before), 0);
  std::string got;
  std::thread reader{[&, writer = ::pthread_self()] {
    for (int signals = 0; signals < 20; ++signals) {
      std::this_thread::sleep_for(5ms);
      ::pthread_kill(writer, SIGUSR1);
    }
    got = read_file(directory / "pipe");
  }};
  try {
    rig.archive.retrieve(id, Sink::file(directory / "pipe"));
  } catch (const Error& error) {
    // So that the reader ends. A signal can interrupt this open too.
    while (!(std::ofstream{directory / "pipe"} << error.what())) std::this_thread::yield();
  }
  reader.join();
  ::sigaction(SIGUSR1, &before, nullptr);
  EXPECT_EQ(got, "piped");
}

TEST(Client, ReplacesAFileThroughItsLinkAndKeepsItsPermissions) {
  const Rig rig;
  const TempDir directory;
  write_file(directory / "private", "a longer old text");
  fs::permissions(directory / "private", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("private", directory / "link");
  const auto old_until_whole = [&](auto /*done*/, auto /*total*/) {
    EXPECT_EQ(read_file(directory / "private"), "a longer old text");
  };
  rig.archive.retrieve(rig.put("new").id, Sink::file(directory / "link"),
                       {.progress = old_until_whole});
  EXPECT_EQ(read_file(directory / "private"), "new");
  EXPECT_TRUE(fs::is_symlink(directory / "link"));
  EXPECT_EQ(fs::status(directory / "private").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST(Client, AddsToAnOpenDescriptorInsteadOfReplacingItsFile) {
  const Rig rig;
  const TempDir directory;
  const File log{directory / "log", O_WRONLY | O_CREAT};
  log.write("before ");
  rig.archive.retrieve(rig.put("data").id,
                       Sink::file("/dev/fd/" + std::to_string(log.descriptor())));
  log.write(" after");
  EXPECT_EQ(read_file(directory / "log"), "before data after");
}

TEST(Client, CutsARangeAtTheEndOfTheObject) {
  const Rig rig;
  const ObjectId id = rig.put("0123456789").id;
  constexpr auto huge = std::numeric_limits<std::uint64_t>::max();
  const std::vector<std::pair<Range, std::string>> cases{
      {{2, 4}, "234"}, {{0, 0}, "0"}, {{7}, "789"}, {{8, huge}, "89"}, {{10}, ""}, {{huge}, ""}};
  for (const auto& [range, data] : cases) EXPECT_EQ(rig.get(id, {.range = range}), data);
  EXPECT_ERROR(invalid_argument, "5-4 ends before it starts", rig.get(id, {.range = {5, 4}}));
}

TEST(Client, SavesARequestWhenItHasTheSystemRecord) {
  const Rig rig;
  const Stored stored = rig.put("data");
  std::ostringstream out;
  rig.archive.retrieve(stored, Sink::stream(out));
  EXPECT_EQ(out.str(), "data");
  EXPECT_EQ(rig.cell.counters().requests, 2U);
  EXPECT_EQ(rig.cell.counters().connections, 0U);
}

TEST(Client, SharesDataBetweenRecordsAndNeverCopiesAStoreId) {
  const Rig rig;
  const Stored first = rig.put("data", {{"dc.title", "old"}});
  const Record original = rig.archive.retrieve_metadata(first.id);
  const Stored second = rig.archive.store_metadata(first.id, original.fields);
  EXPECT_EQ(second.sha1, first.sha1);
  EXPECT_NE(rig.archive.retrieve_metadata(second.id).at(fields::store_id),
            original.at(fields::store_id));

  rig.archive.remove(first.id);
  EXPECT_EQ(rig.get(second.id), "data");
  EXPECT_ERROR(not_found, "there is no such object", rig.get(first.id));
  EXPECT_ERROR(not_found, "cannot delete", rig.archive.remove(first.id));
  EXPECT_ERROR(not_found, "cannot index", rig.archive.check_indexed(first.id));
  EXPECT_ERROR(not_found, "cannot store metadata", rig.archive.store_metadata(first.id, {}));
}

TEST(Client, RefusesBadInputBeforeSending) {
  const Rig rig;
  const TempDir directory;
  write_file(directory / "scan.tif", "x");
  EXPECT_ERROR(invalid_argument, "scan.tif: dc.title has 300 characters and the schema allows 256",
               rig.archive.store(Source::file(directory / "scan.tif"),
                                 {{"dc.title", std::string(300, 'x')}}));
  EXPECT_ERROR(invalid_argument, "No such file", Source::file(directory / "missing"));
  EXPECT_ERROR(invalid_argument, "is a directory", Source::file(directory.path()));
  EXPECT_ERROR(invalid_argument, "No such file", Sink::file(directory / "missing/copy"));
  EXPECT_ERROR(invalid_argument, "Is a directory", Sink::file(directory.path()));
  std::ifstream unopened{directory / "missing"};
  EXPECT_ERROR(invalid_argument, "was its file opened?", Source::stream(unopened));
  EXPECT_ERROR(invalid_argument, "not the OID of a record", rig.get(ObjectId{}));
  EXPECT_ERROR(invalid_argument, "not the OID of a record",
               rig.archive.remove(ObjectId::parse(
                   "020000000045c2abc403e011f291dbcafecafecafe000000000100000000")));
  EXPECT_ERROR(integrity, "was expected", rig.put("x", {}, {.sha1 = Sha1{}}));
  EXPECT_EQ(rig.cell.counters().requests, 0U);
}

TEST(Client, RefusesBadAddressesAndOptionsByName) {
  for (const char* address : {"", "host:port", "host:99999", "host:0", "ftp://host", "host/path",
                              "two words", "host\r\nX: y", "host?x", "user:secret@host"}) {
    const Error error = expect_error(ErrorCode::invalid_argument, "is not a cell's address",
                                     [&] { Client{address}; });
    EXPECT_EQ(std::string{error.what()}.find("secret"), std::string::npos);
  }
  EXPECT_ERROR(invalid_argument, "nodes is 0", Client{"localhost", {.nodes = 0}});
  EXPECT_ERROR(invalid_argument, "from 1 to 25", Client{"localhost", {.requests_per_node = 26}});
  EXPECT_ERROR(invalid_argument, "byte_limit is 9000", Client{"localhost", {.byte_limit = 9000}});
  EXPECT_ERROR(invalid_argument, "a timeout",
               Client{"localhost", {.timeouts = {.stall = std::chrono::milliseconds::max()}}});
  EXPECT_ERROR(invalid_argument, "CA file", Client{"localhost", {.ca_file = "/no/such.pem"}});
}

TEST(Client, PointsAtTheUsualMistakes) {
  Rig rig;
  EXPECT_ERROR(invalid_argument, "'Harbour' (text goes in single quotes)",
               rig.find(Query{"dc.title = Harbour"}));
  rig.cell.inject({.effect = mock::Effect::refuse});
  EXPECT_ERROR(unavailable, "check the address and port",
               Client{rig.cell.address(), {.retry_for = 0s}}.date());
}

TEST(Client, FetchesTheSchemaAgainOnceForAnUnknownField) {
  Rig rig;
  const Client reader{rig.cell.address()};
  reader.schema();
  rig.cell.reset_counters();
  EXPECT_ERROR(invalid_argument, "no field 'new.n'", rig.put("x", {{"new.n", 1}}));
  EXPECT_EQ(rig.requests(Operation::schema), 1U);

  rig.cell.extend_schema(
      "<metadataConfig><schema><namespace name='new'><field name='n' type='long'/></namespace>"
      "</schema></metadataConfig>");
  const ObjectId id = rig.put("x", {{"new.n", 1}}).id;
  EXPECT_EQ(reader.retrieve_metadata(id).get<std::int64_t>("new.n"), 1);
}

TEST(Client, AsksTheCellToIndexARecordAndSaysHowThatEnded) {
  Rig rig{{.index_lag = 1h}};
  const Stored indexed = rig.put("x");
  EXPECT_TRUE(indexed.indexed);
  rig.cell.inject({.effect = mock::Effect::skip_index, .operation = Operation::check_indexed});
  const Stored unindexed = rig.put("y");
  EXPECT_FALSE(unindexed.indexed);
  EXPECT_EQ(rig.find(), std::vector{indexed.id});
  EXPECT_EQ(rig.archive.check_indexed(unindexed.id), IndexState::indexed_now);
  EXPECT_EQ(rig.archive.check_indexed(unindexed.id), IndexState::already_indexed);

  rig.cell.inject({.operation = Operation::check_indexed, .count = mock::Fault::always});
  EXPECT_FALSE(rig.put("z").indexed);
  EXPECT_LT(rig.elapsed(), 1s);
}

}  // namespace
}  // namespace st5800::test::client_test
