// What each command of the tool does and prints. For failures and signals, see cli_failure_test.

#include "tests/support/test_server.hpp"
#include "tests/support/tool.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace st5800::test::cli_test {
namespace {

using Cli = ToolTest;
using nlohmann::json;

constexpr const char* everything = "system.object_id IS NOT NULL";

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }
std::string last_line(const std::string& text) {
  return first_line(text.substr(text.rfind('\n', text.size() - 2) + 1));
}

TEST_F(Cli, PutsAndGetsFilesStreamsAndRanges) {
  const std::string data = pattern(300'000);
  write_file(directory / "status", data);  // A file may be named like a command.
  const std::string id = first_line(output({"put", "status"}));
  EXPECT_EQ(output({"get", id, "copy"}), "");
  EXPECT_TRUE(read_file(directory / "copy") == data);

  const std::string piped = first_line(output({"put", "-"}, {.input = data}));
  EXPECT_TRUE(output({"get", piped}) == data);
  EXPECT_EQ(output({"get", piped, "-", "--range", "010-12"}), data.substr(10, 3));
  EXPECT_EQ(output({"get", "--range", "299990-", piped}), data.substr(299'990));

  const json empty = json::parse(output({"put", "-", "--format", "json"}));
  EXPECT_EQ(output({"get", empty["id"]}), "");
}

TEST_F(Cli, WritesToDevStdoutWithoutReplacingTheFileBehindIt) {
  write_file(directory / "log", "");
  std::filesystem::create_hard_link(directory / "log", directory / "same");
  output({"get", store(), "/dev/stdout"}, {.output = directory / "log"});
  EXPECT_EQ(read_file(directory / "same"), "data");
}

TEST_F(Cli, PrintsARecordInEachFormat) {
  const std::string id = first_line(output(
      {"put", "-m", "dc.title=a=b, c", "-", "-m", "dc.date=1912-04-10", "--field", "file.*="},
      {.input = "hello"}));
  const Timestamp created = client.retrieve_metadata(ObjectId::parse(id)).system.created;
  const std::int64_t millis = created.time_since_epoch().count();
  const std::string sha1 = "aaf4c61ddcc5e8a2dabede0f3b482cd9aea9434d";

  json record = json::parse(output({"meta", id, "--format", "json"}));
  const std::string store_id = record["st5800.store_id"];
  EXPECT_EQ(record, (json{{"id", id},
                          {"dc.date", "1912-04-10"},
                          {"dc.title", "a=b, c"},
                          {"st5800.store_id", store_id},
                          {"system.object_ctime", millis},
                          {"system.object_hash", sha1},
                          {"system.object_size", 5}}));
  EXPECT_EQ(output({"--format", "csv", "meta", id}),
            "id,dc.date,dc.title,st5800.store_id,system.object_ctime,system.object_hash,"
            "system.object_size\n" +
                id + ",1912-04-10,\"a=b, c\"," + store_id + ',' + std::to_string(millis) + ',' +
                sha1 + ",5\n");
  const std::string table = output({"meta", id});
  EXPECT_TRUE(holds(table, "\ndc.title             a=b, c\n"));
  EXPECT_TRUE(holds(table, "\nsystem.object_ctime  " + to_string(Value{created}) + '\n'));
}

TEST_F(Cli, AnnotatesANewRecordWithTheOldFieldsAndData) {
  const std::string old_id = store({{"dc.title", "Old"}, {"dc.creator", "Ann  "}});
  const std::string id =
      first_line(output({"annotate", old_id, "-m", "dc.title=New", "-m", "dc.subject=ships"}));
  const Record record = client.retrieve_metadata(ObjectId::parse(id));
  EXPECT_EQ(record.at("dc.title"), "New");
  EXPECT_EQ(record.at("dc.creator"), "Ann  ");
  EXPECT_EQ(record.at("dc.subject"), "ships");
  EXPECT_EQ(output({"get", id}), "data");
  EXPECT_EQ(client.retrieve_metadata(ObjectId::parse(old_id)).at("dc.title"), "Old");
}

TEST_F(Cli, RemovesWhatItCanAndSaysHowFarItGot) {
  const Words ids{store({}, "a"), store({}, "b"), store({}, "c")};
  EXPECT_TRUE(ended(tool({"rm", ids[0], "nonsense"}), 2, "nonsense"));
  EXPECT_EQ(cell.records().size(), 3U);
  EXPECT_EQ(output({"rm", ids[0], ids[1], ids[0]}), "");
  EXPECT_TRUE(ended(tool({"rm", ids[0]}), 3, ids[0]));
  EXPECT_TRUE(ended(tool({"rm", ids[1], ids[2]}), 6, "1 of 2 failed"));
  EXPECT_TRUE(cell.records().empty());
}

TEST_F(Cli, ReportsAnUnindexedStoreAndReindexesIt) {
  cell.inject({.effect = mock::Effect::skip_index, .count = mock::Fault::always});
  const Outcome put = tool({"put", "-"});
  const std::string id = first_line(put.out);
  EXPECT_TRUE(ended(put, 0, "st5800 reindex " + id));
  EXPECT_TRUE(ended(tool({"reindex", id}), 6, "could not index"));
  cell.clear_faults();
  EXPECT_EQ(output({"reindex", id, "--format", "csv"}), "id,state\n" + id + ",indexed now\n");
  EXPECT_TRUE(holds(output({"reindex", id}), "already indexed"));
  EXPECT_EQ(output({"query", everything}), id + '\n');
}

TEST_F(Cli, ListsEveryMatchAcrossPagesOrUpToTheLimit) {
  for (int i = 0; i < 230; ++i) store({{"filesystem.uid", i}});
  std::string all;
  for (const ObjectId& id : cell.records()) all += to_string(id) + '\n';
  cell.reset_counters();
  EXPECT_EQ(output({"query", "filesystem.uid > ?", "-p", "-1", "--page-size", "70"}), all);
  EXPECT_EQ(cell.counters().largest_page, 70U);
  EXPECT_EQ(output({"query", everything, "--limit", "010"}), all.substr(0, std::size_t{10} * 61));
  EXPECT_EQ(output({"query", "filesystem.uid < 0"}), "");
  // More rows than a table holds back to measure its columns.
  EXPECT_EQ(std::ranges::count(output({"query", everything, "-s", "filesystem.uid"}), '\n'), 231);
}

TEST_F(Cli, ListsAnObjectThatLacksASelectedFieldWithAnEmptyCell) {
  const std::string id = store({{"dc.date", "1912-04-10"}, {"dc.type", "港"}, {"dc.title", ""}});
  const auto in = [&](const char* format) {
    return output({"query", "-p", "1912-4-10", "dc.date = ?", "-s", "dc.type", "-s", "file.name",
                   "-s", "dc.title", "-s", "system.object_size", "--format", format});
  };
  EXPECT_EQ(in("table"), "id" + std::string(60, ' ') +
                             "dc.type  file.name  dc.title  system.object_size\n" + id + "  港" +
                             std::string(45, ' ') + "4\n");
  EXPECT_EQ(in("csv"), "id,dc.type,file.name,dc.title,system.object_size\n" + id + ",港,,\"\",4\n");
  EXPECT_EQ(in("json"), R"({"id":")" + id +
                            R"(","dc.type":"港","file.name":null,"dc.title":"",)"
                            "\"system.object_size\":4}\n");
}

TEST_F(Cli, ReadsAQueryFileAsEditorsSaveIt) {
  const std::string id = store({{"dc.title", "two\nlines"}});
  const std::string saved = "dc.title =\r\n'two\r\nlines'\r\n";
  std::string utf16;
  for (const char character : saved) utf16 += {character, '\0'};
  const auto run_file = [&](const std::string& bytes) {
    write_file(directory / "q.sql", bytes);
    return tool({"query", "@q.sql"});
  };
  for (const std::string& bytes : {saved, "\xef\xbb\xbf" + saved, "\xff\xfe" + utf16}) {
    EXPECT_EQ(run_file(bytes).out, id + '\n');
  }
  EXPECT_EQ(output({"query", "@-"}, {.input = saved}), id + '\n');
  EXPECT_TRUE(ended(run_file(utf16), 2, "UTF-16"));
  EXPECT_TRUE(ended(run_file("dc.title = 'caf\xe9'"), 2, "q.sql is not UTF-8"));
}

TEST_F(Cli, SpellsOutWhatATerminalWouldObeyButKeepsJsonExact) {
  const std::string right_to_left{'\xe2', '\x80', '\xae'};
  const std::string text = "a\x1b[2J\xc2\x9b" + right_to_left + "\r\n\x7fé";
  const std::string id = store({{"dc.title", text}});
  const std::string spelt = R"(a\u001b[2J\u009b\u202e\r\n\u007f)";
  EXPECT_EQ(last_line(output({"query", everything, "-s", "dc.title"})), id + "  " + spelt + "é");
  EXPECT_TRUE(holds(output({"meta", id}), spelt));
  const std::string line = output({"meta", id, "--format", "json"});
  EXPECT_TRUE(holds(line, spelt));
  EXPECT_EQ(json::parse(line)["dc.title"], text);

  EXPECT_TRUE(ended(tool({"put", text + "\xff"}), 2, spelt + "é\\xff"));
  cell.inject({.status = 400, .message = "bad \x1b[2J"});
  const Outcome refused = tool({"meta", id, "--retry-for", "0"});
  EXPECT_TRUE(holds(refused.err, "[2J"));
  EXPECT_EQ(refused.err.find('\x1b'), std::string::npos);
}

TEST_F(Cli, DisarmsFormulasInCsvButLeavesNumbers) {
  cell.extend_schema(R"(<metadataConfig><schema><field name="=x" type="double"/></schema>
                        </metadataConfig>)");
  const std::vector<std::pair<Metadata, std::string>> cases{
      {{{"dc.title", "=1+1"}}, ",'=1+1,"},     {{{"dc.title", "+A1"}}, ",'+A1,"},
      {{{"dc.title", "-2+3"}}, ",'-2+3,"},     {{{"dc.title", " @SUM(A1)"}}, ",' @SUM(A1),"},
      {{{"dc.title", "\t=1"}}, ",\"'\t=1\","}, {{{"dc.title", "a;=\"b\""}}, R"(,"a;=""b""",)"},
      {{{"dc.title", "-5"}}, ",-5,"},          {{{"filesystem.uid", -5}}, ",-5,"},
      {{{"=x", -1.5e200}}, ",-1.5E200,"},      {{{"=x", 1}}, "id,'=x,"},
  };
  for (const auto& [metadata, expected] : cases) {
    EXPECT_TRUE(holds(output({"meta", store(metadata), "--format", "csv"}), expected));
  }
}

TEST_F(Cli, KeepsEveryNumberAndTheOidExactInJson) {
  cell.extend_schema(R"(<metadataConfig><schema><field name="id" type="long"/>
      <field name="x" type="double" queryable="false"/></schema></metadataConfig>)");
  const auto printed = [&](const Value& x) {
    return json::parse(output({"meta", store({{"x", x}}), "--format", "json"}))["x"];
  };
  using Double = std::numeric_limits<double>;
  for (const double x : {0.1 + 0.2, Double::max(), Double::denorm_min()}) EXPECT_EQ(printed(x), x);
  EXPECT_TRUE(std::signbit(printed(-0.0).get<double>()));
  EXPECT_EQ(printed(Double::quiet_NaN()), "NaN");
  EXPECT_EQ(printed(-Double::infinity()), "-Infinity");

  const std::string id = store({{"id", std::numeric_limits<std::int64_t>::min() + 1}});
  const std::string both = R"({"id":")" + id + R"(",".id":-9223372036854775807)";
  EXPECT_EQ(output({"query", "\"id\" < 0", "-s", "id", "--format", "json"}), both + "}\n");
  EXPECT_TRUE(holds(output({"meta", id, "--format", "json"}), both));
}

TEST_F(Cli, ExplainsTheBudgetWithOrWithoutACell) {
  const json online = json::parse(
      output({"explain", "system.test.type_string=?", "-p", "Hello", "--format", "json"}));
  EXPECT_EQ(online["bytes"], 12);
  EXPECT_EQ(online["limit"], 8000);
  EXPECT_EQ(online["requests"], 1);
  EXPECT_EQ(online["values"][0]["type"], "string");

  cell.reset_counters();
  const auto offline = [&](const std::string& where, const char* format) {
    return tool({"explain", where, "--schema", source_file("examples/schemas/archive.xml"),
                 "--format", format});
  };
  EXPECT_TRUE(holds(offline("dc.title LIKE 'Harb%'", "table").out, "bytes     12\n"));
  EXPECT_TRUE(holds(offline("dc.title LIKE 'Harb%'", "csv").out, ",string,12\n"));

  std::string list = "(0";
  for (int i = 1; i < 1000; ++i) list += ',' + std::to_string(i);
  const Outcome split = offline("filesystem.uid IN " + list + ')', "table");
  EXPECT_EQ(split.exit_code, 0);
  EXPECT_TRUE(holds(split.out, "20 largest of 1000"));
  EXPECT_TRUE(holds(split.out, "requests  2\n"));
  const Outcome too_large = offline("filesystem.uid NOT IN " + list + ')', "json");
  EXPECT_TRUE(ended(too_large, 2, "8000"));
  EXPECT_EQ(json::parse(too_large.out)["bytes"], 10'000);
  EXPECT_EQ(json::parse(too_large.out)["requests"], 0);
  EXPECT_EQ(cell.counters().requests, 0U);
}

TEST_F(Cli, ListsTheSchemaAndTheCells) {
  EXPECT_TRUE(holds(output({"schema", "--format", "csv"}), "\ndc.date,date,,true,true\n"));
  EXPECT_TRUE(holds(output({"schema", "--format", "json"}),
                    R"({"name":"system.object_hash","type":"binary","length":20,)"
                    R"("queryable":true,"writable":false})"));
  const json status =
      json::parse(output({"status", "--format", "json"}, {.environment = {{"ST5800_NODES", "3"}}}));
  EXPECT_TRUE(holds(status["address"].get<std::string>(), cell.address()));
  EXPECT_EQ(status["request_limit"], 75);
}

TEST_F(Cli, ChecksASchemaFileAndItsPlannedQueries) {
  write_file(directory / "a.xml", R"(<metadataConfig><schema><namespace name="p">
      <field name="a" type="string" length="3000" indexed="true"/>
      <field name="b" type="string" length="1000"/></namespace></schema></metadataConfig>)");
  const Outcome fits = tool({"schema", "check", "a.xml", "--query", "p.a = ?", "--format", "csv"});
  EXPECT_TRUE(ended(fits, 0, "warning: a.xml: line 2: a cell builds no index"));
  EXPECT_EQ(fits.out,
            "kind,name,bytes,limit,note\ntable,p_a,6080,8080,1 column\n"
            "table,p_b,2080,8080,1 column\nindex,p.a,6080,1024,not built\n"
            "query,p.a = ?,6002,8000,1 request\n");

  const Outcome over = tool({"schema", "check", "--query", "p.a = ? AND p.b = ?", "a.xml"});
  EXPECT_TRUE(ended(over, 2, "8004"));
  EXPECT_TRUE(holds(over.out, "8004   8000  refused\n"));

  write_file(directory / "b.xml", R"(<metadataConfig><tables><table name="t">
      <column name="p.a"/></table></tables></metadataConfig>)");
  EXPECT_TRUE(ended(tool({"schema", "check", "a.xml", "b.xml"}), 2, "b.xml: line 2: 'p.a' is in"));
}

TEST_F(Cli, HasHelpWithAnExampleForEachCommand) {
  const std::string overview = output({"--help"});
  for (const std::string name : {"put", "get", "meta", "annotate", "history", "withdraw", "resolve",
                                 "rm", "reindex", "query", "explain", "schema", "status"}) {
    EXPECT_TRUE(holds(overview, "\n  " + name + "  "));
    EXPECT_TRUE(holds(output({name, "--help"}), "Examples:\n  st5800 " + name));
  }
  EXPECT_TRUE(holds(output({"help", "schema", "check"}), "Examples:\n  st5800 schema check"));
  EXPECT_TRUE(output({"--version"}).starts_with("st5800 1."));
}

TEST_F(Cli, TakesTheCellFromAFlagOnEitherSideBeforeTheEnvironment) {
  const ProcessOptions wrong{.environment = {{"ST5800_CELL", "not an address"}}};
  EXPECT_TRUE(holds(output({"--cell", cell.address(), "status"}, wrong), cell.address()));
  EXPECT_TRUE(holds(output({"status", "--cell=" + cell.address()}, wrong), cell.address()));
  EXPECT_TRUE(ended(tool({"status"}, wrong), 2, "not an address"));
  EXPECT_TRUE(ended(tool({"status"}, {.environment = {{"ST5800_CELL", ""}}}), 2,
                    "pass --cell HOST:PORT, or set ST5800_CELL"));
}

TEST_F(Cli, StatusSaysWhenACellDoesNotReportItsCapacity) {
  const TestServer server{[](TestServer::Peer& peer) {
    const std::string descriptor =
        "<Multicell-Descriptor version-major='1' version-minor='0'><Cell id='0' "
        "data-vip='127.0.0.1' used-capacity='0' total-capacity='0'/></Multicell-Descriptor>";
    std::string reply = ok_reply(descriptor + std::string(8, '\0'));
    reply.insert(reply.find("Content-Length"),
                 "Expect-Multicell-Config: " + std::to_string(descriptor.size()) + "\r\n");
    while (peer.read_request()) peer.send(reply);
  }};
  EXPECT_TRUE(holds(output({"status", "--cell", server.address()}), "not reported"));
  EXPECT_TRUE(holds(output({"status", "--cell", server.address(), "--format", "json"}),
                    "\"percent_used\":null"));
}

}  // namespace
}  // namespace st5800::test::cli_test
