// The tool's ways of finding things without an OID.

#include "tests/support/collections.hpp"

#include <nlohmann/json.hpp>

#include <csignal>

namespace st5800::test::cli_browse_test {
namespace {

using nlohmann::json;

struct CliBrowse : ToolTest {
  std::string add(const std::string& path, const std::string& creator,
                  const std::string& date) const {
    return store({{"file.path", path},
                  {"file.name", path.substr(path.rfind('/') + 1)},
                  {"file.mtime", "2001-09-09T01:46:40Z"},
                  {"dc.creator", creator},
                  {"dc.date", date}},
                 path);
  }

  std::string a = add("scans/a.tif", "Bob", "1912-04-10");
  std::string b = add("scans/old/b.tif", "Ann", "1905-01-01");
  std::string c = add("c.txt", "Bob", "1930-01-01");
  std::string schema = source_file("examples/schemas/archive.xml");
};

TEST_F(CliBrowse, CountsAndSorts) {
  const std::string bare = store();
  EXPECT_EQ(output({"query", "--count"}), "4\n");
  EXPECT_EQ(output({"query", "dc.creator = ?", "-p", "Bob", "--count", "--format", "json"}), "2\n");
  EXPECT_EQ(output({"query", "--count-by", "dc.creator", "--format", "json"}),
            "{\"dc.creator\":\"Bob\",\"count\":2}\n{\"dc.creator\":\"Ann\",\"count\":1}\n{\"dc."
            "creator\":null,\"count\":1}\n");
  EXPECT_EQ(output({"query", "--count-by", "dc.creator", "--sort", "dc.creator", "--limit", "1",
                    "--format", "csv"}),
            "dc.creator,count\nAnn,1\n");
  EXPECT_EQ(output({"query", "--sort", "dc.date"}), b + '\n' + a + '\n' + c + '\n' + bare + '\n');
  EXPECT_EQ(output({"query", "--sort", "dc.date:desc", "--limit", "1"}), c + '\n');

  cell.inject({.effect = mock::Effect::rebuild_index, .count = mock::Fault::always});
  for (const Words& words : {Words{"query", "--count"},
                             {"query", "--count-by", "dc.date"},
                             {"query", "--sort", "dc.date"},
                             {"ls"}}) {
    const Outcome outcome = tool(words);
    EXPECT_TRUE(ended(outcome, 6, "does not vouch"));
    EXPECT_EQ(outcome.out, "");
  }
}

TEST_F(CliBrowse, SelectsWholeNamespaces) {
  const auto row = [&](const char* pattern) {
    return json::parse(output({"query", "dc.creator = 'Ann'", "-s", pattern, "--format", "json"}));
  };
  EXPECT_EQ(row("dc.*").size(), 17U);
  EXPECT_EQ(row("dc.*").at("dc.date"), "1905-01-01");
  EXPECT_EQ(row("*").size(), client.schema().fields().size());
  EXPECT_EQ(row("*").at("file.name"), "b.tif");

  cell.extend_schema(R"(<metadataConfig><schema><namespace name="dc">
      <field name="notes" type="string" queryable="false"/></namespace></schema></metadataConfig>)");
  EXPECT_TRUE(ended(tool({"query", "-s", "dc.*"}), 0, "dc.notes"));
}

TEST_F(CliBrowse, PrintsSeveralRecords) {
  const std::string bare = store({{"dc.title", "t"}});
  EXPECT_EQ(output({"meta", a, b}), output({"meta", a}) + '\n' + output({"meta", b}));
  EXPECT_EQ(output({"meta", bare, a, "--format", "json"}),
            output({"meta", bare, "--format", "json"}) + output({"meta", a, "--format", "json"}));
  const std::string csv = output({"meta", bare, a, "--format", "csv"});
  EXPECT_TRUE(csv.starts_with("id,dc.creator,dc.date,dc.title,file.mtime,"));
  EXPECT_TRUE(holds(csv, '\n' + bare + ",,,t,,"));
  EXPECT_TRUE(holds(csv, '\n' + a + ",Bob,1912-04-10,,2001"));

  client.remove(ObjectId::parse(a));
  const Outcome some = tool({"meta", a, b});
  EXPECT_TRUE(ended(some, 6, "1 of 2 failed"));
  EXPECT_EQ(some.out, output({"meta", b}));
}

TEST_F(CliBrowse, ListsByPathAndByView) {
  EXPECT_EQ(output({"ls"}), "c.txt\nscans/\n");
  EXPECT_EQ(output({"ls", "-R", "scans"}), "a.tif\nold/\nold/b.tif\n");
  EXPECT_TRUE(
      holds(output({"ls", "-lR"}), b + "    15  2001-09-09T01:46:40.000Z  scans/old/b.tif\n"));
  EXPECT_EQ(json::parse(output({"ls", "scans/old", "--format", "json"})),
            (json{{"id", b},
                  {"size", 15},
                  {"mtime", "2001-09-09T01:46:40.000Z"},
                  {"name", "b.tif"},
                  {"path", "scans/old/b.tif"},
                  {"shared", false}}));
  EXPECT_EQ(output({"ls", "-R", "--view", "byCreator", "--schema", schema}),
            "Ann/\nAnn/b.tif\nBob/\nBob/a.tif\nBob/c.txt\n");
  EXPECT_TRUE(ended(tool({"ls", "absent"}), 3, "absent"));

  add("\x1b[2J", "Bob", "1912-04-10");
  add("c.txt", "Bob", "1912-04-10");
  store();
  const Outcome outcome = tool({"ls"});
  EXPECT_EQ(outcome.out, "\\u001b[2J\nc.txt\nc.txt\nscans/\n");
  EXPECT_TRUE(ended(outcome, 0, "2 of these files share their name"));
  EXPECT_TRUE(ended(outcome, 0, "since they have no path: 1"));
}

TEST_F(CliBrowse, FetchesByPathByViewAndByQuery) {
  EXPECT_EQ(output({"get", "--path", "scans/a.tif", "--range", "0-4"}), "scans");
  EXPECT_EQ(output({"get", "--view", "byCreator", "--schema", schema, "--path", "Ann/b.tif"}),
            "scans/old/b.tif");
  EXPECT_EQ(output({"get", a, "one/"}), "one/a.tif\n");
  EXPECT_EQ(output({"get", "--path", "scans/old/b.tif", "one"}), "one/b.tif\n");
  EXPECT_EQ(output({"get", "--path", "c.txt", "one/copy"}), "");
  EXPECT_EQ(read_tree(directory / "one"),
            (Files{{"a.tif", "scans/a.tif"}, {"b.tif", "scans/old/b.tif"}, {"copy", "c.txt"}}));

  const Words bobs{"get", "--where", "dc.creator = ?", "-p", "Bob", "--to", "bob"};
  EXPECT_TRUE(ended(tool(bobs), 0, "2 fetched"));
  EXPECT_TRUE(ended(tool(bobs), 0, "0 fetched (0 B), 2 unchanged"));
  EXPECT_EQ(read_tree(directory / "bob"),
            (Files{{"c.txt", "c.txt"}, {"scans/a.tif", "scans/a.tif"}}));

  const std::string other = add("c.txt", "Ann", "1912-04-10");
  const Outcome shared = tool({"get", "--path", "c.txt", "none"});
  EXPECT_TRUE(ended(shared, 2, c) && ended(shared, 2, other));
  EXPECT_FALSE(exists(directory / "none"));
}

TEST_F(CliBrowse, AKilledGetLeavesNoPartialFileAndIsFinishedByTheNext) {
  store({{"file.path", "large"}}, pattern(400'000));
  const auto stall = cell.inject({.effect = mock::Effect::stall_reply,
                                  .operation = mock::Operation::retrieve,
                                  .offset = 300'000});
  Process first = start({"get", "--to", "out"}, {.environment = {{"ST5800_STALL_TIMEOUT", "600"}}});
  ASSERT_TRUE(eventually([&] { return cell.fired(stall) == 1; }));
  EXPECT_TRUE(ended(tool({"get", "--to", "out"}), 2, "is writing"));
  first.signal(SIGKILL);
  first.wait();
  EXPECT_FALSE(exists(directory / "out/large"));
  EXPECT_TRUE(ended(tool({"get", "--to", "out"}), 0, "0 failed"));
  EXPECT_EQ(read_tree(directory / "out").size(), 4U);
  EXPECT_TRUE(read_file(directory / "out/large") == pattern(400'000));
}

TEST_F(CliBrowse, RefusesFlagsThatDoNotGoTogether) {
  const std::pair<Words, const char*> cases[] = {
      {{"query", "--count", "--limit", "1"}, "--limit does not go with --count"},
      {{"query", "--count-by", "dc.date", "-s", "dc.title"}, "--select does not go"},
      {{"query", "--count-by", "dc.date", "--sort", "dc.title"}, "takes only dc.date"},
      {{"query", "--sort", "dc.date:down"}, "FIELD:desc"},
      {{"query", "-p", "1"}, "WHERE, which is not given"},
      {{"query", ""}, "empty"},
      {{"query", "-s", "none.*"}, "no queryable field like none.*"},
      {{"get"}, "give an OID"},
      {{"get", "--where", "dc.title = 'a'"}, "go with --to"},
      {{"get", "--where", "", "--to", "out"}, "empty"},
      {{"get", "--path", "", "--to", "out"}, "--path is empty"},
      {{"get", a, "--to", "out"}, "takes no OID"},
      {{"get", a, "out/", "--range", "0-1"}, "a name of its own"},
      {{"get", "--path", "scans"}, "--to DIR fetches all"},
      {{"ls", "--view", "byCreator"}, "--schema FILE"},
      {{"ls", "--view", "none", "--schema", schema}, "it has byCreator, byMediaType"}};
  for (const auto& [words, message] : cases) EXPECT_TRUE(ended(tool(words), 2, message));
  EXPECT_FALSE(exists(directory / "out"));
}

}  // namespace
}  // namespace st5800::test::cli_browse_test
