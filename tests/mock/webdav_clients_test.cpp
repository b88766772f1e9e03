// The mock's views, as rclone and cadaver use them.

#include "tests/support/collections.hpp"
#include "tests/support/recordings.hpp"

#include <gtest/gtest.h>

namespace st5800::test::webdav_clients_test {
namespace {

struct WebDavClients : testing::Test {
  Outcome use(Words words, const std::string& input = "") const {
    return run(std::move(words),
               {.input = input,
                .environment = {{"HOME", directory.path()}, {"no_proxy", "*"}, {"NO_PROXY", "*"}},
                .directory = directory.path()});
  }

  Outcome rclone(const mock::Cell& cell, Words words) const {
    words.insert(words.begin(), {"rclone", "--config", "/dev/null", "--retries", "1",
                                 "--webdav-url", "http://" + cell.address() + "/webdav/"});
    return use(std::move(words));
  }

  TempDir directory;
};

TEST_F(WebDavClients, RcloneCopiesAViewWithItsOddNamesAndTimes) {
  const mock::Cell cell{{.cells = 2}};
  const Client client{cell.address()};
  const Timestamp mtime{std::chrono::seconds{1'000'000'000}};
  Files expected;
  for (const std::string name : {"a+b c.txt", "50%.txt", "Björk & <co>.txt", "a#b?.txt"}) {
    const std::string& data = expected["text%2Fplain/" + name] = name + pattern(200'000);
    client.store(Source::memory(data),
                 {{"file.name", name}, {"file.media_type", "text/plain"}, {"file.mtime", mtime}});
  }
  EXPECT_TRUE(ended(rclone(cell, {"copy", ":webdav:byMediaType", "out"}), 0, ""));
  EXPECT_TRUE(read_tree(directory / "out") == expected);
  EXPECT_EQ(File(directory / "out/text%2Fplain/50%.txt", O_RDONLY).status().st_mtime,
            1'000'000'000);
  EXPECT_EQ(rclone(cell, {"cat", "--offset", "2", "--count", "5",
                          ":webdav:byMediaType/text%2Fplain/50%.txt"})
                .out,
            "%.txt");

  EXPECT_TRUE(ended(rclone(cell, {"delete", ":webdav:byMediaType"}), 1, "read-only"));
  EXPECT_EQ(cell.records().size(), expected.size());
}

TEST_F(WebDavClients, RcloneFillsAWritableView) {
  const mock::Cell cell{{.schema = recorded_views()}};
  const Files files{
      {"Rush/Signals/Analog.mp3", "a"}, {"Rush/Signals/b.tar.gz", ""}, {"AC+DC/50% é/c.mp3", "c"}};
  write_tree(directory / "in", files);
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(ended(rclone(cell, {"copy", "in", ":webdav:byArtist"}), 0, ""));
    EXPECT_EQ(cell.records().size(), files.size());
  }
  EXPECT_TRUE(ended(rclone(cell, {"check", "--download", "in", ":webdav:byArtist"}), 0,
                    "3 matching files"));
  EXPECT_EQ(
      Client{cell.address()}.count(field("m.artist") == "AC+DC" && field("m.album") == "50% é"),
      1U);
}

TEST_F(WebDavClients, RcloneDoesNotLoseAFileThatItFailsToOverwrite) {
  const auto clock = std::make_shared<mock::SimulatedClock>();
  const mock::Cell cell{{.schema = recorded_views(), .clock = clock}};
  const ObjectId id =
      Client{cell.address()}.store(Source::memory("original"), {{"g.name", "a"}}).id;
  write_file(directory / "in/a", "edited, and longer");
  EXPECT_TRUE(
      ended(rclone(cell, {"copy", "in", ":webdav:tree"}), 1, "nothing is ever overwritten"));
  EXPECT_EQ(cell.records(), std::vector{id});

  clock->sleep_for(std::chrono::minutes{1}, {});
  EXPECT_TRUE(ended(rclone(cell, {"delete", ":webdav:tree"}), 0, ""));
  EXPECT_EQ(cell.records().size(), 0U);
}

TEST_F(WebDavClients, CadaverListsStoresFetchesAndDeletes) {
  const mock::Cell cell{{.schema = recorded_views()}};
  write_file(directory / "song.mp3", pattern(100'000));
  const Outcome outcome =
      use({"cadaver", "http://" + cell.address() + "/webdav/"},
          "cd byYear\nmkcol 1982\ncd 1982\nput song.mp3\nput song.mp3 spare.mp3\n"
          "delete spare.mp3\nls\nget song.mp3 copy.mp3\n");
  EXPECT_EQ(outcome.out.find("failed"), std::string::npos) << outcome.out;
  EXPECT_TRUE(holds(outcome.out, " 100000 "));
  EXPECT_TRUE(read_file(directory / "copy.mp3") == pattern(100'000));
  EXPECT_EQ(cell.records().size(), 1U);
}

}  // namespace
}  // namespace st5800::test::webdav_clients_test
