#include "tests/support/collections.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <cstdlib>
#include <sstream>
#include <thread>

namespace st5800::test::cli_items_test {
namespace {

using namespace std::chrono_literals;
using mock::Effect;
using mock::Operation;
using nlohmann::json;

std::vector<json> rows_of(const std::string& text) {
  std::vector<json> rows;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) rows.push_back(json::parse(line));
  return rows;
}

std::string line_of(const std::string& text) { return text.substr(0, text.find('\n')); }

/// The 56 digits that release 1.0 had for it.
std::string before_upgrade(const std::string& id) { return "010000" + id.substr(10); }

class CliItems : public ToolTest {
 protected:
  std::string amend(const std::string& id, const Metadata& values) const {
    return to_string(client.amend(ObjectId::parse(id), {values}).id);
  }

  Record record(const std::string& id) const {
    return client.retrieve_metadata(ObjectId::parse(id));
  }

  void kill_during(const Words& words, Operation operation, int skip) {
    const auto hang =
        cell.inject({.effect = Effect::silence, .operation = operation, .skip = skip});
    Process process = start(words, {.output = "/dev/null", .errors = "/dev/null"});
    for (int waited = 0; cell.fired(hang) == 0 && waited < 60'000; ++waited) {
      std::this_thread::sleep_for(1ms);
    }
    process.signal(SIGKILL);
    EXPECT_EQ(process.wait().signal, SIGKILL);
  }
};

TEST_F(CliItems, AnnotatePrintsOldAndNewOids) {
  const std::string first = store({{"dc.title", "One"}});
  const json row =
      json::parse(output({"annotate", first, "--unset", "dc.title", "--format", "json"}));
  const std::string second = row["id"];
  EXPECT_EQ(row,
            (json{{"id", second}, {"old_id", first}, {"new_id", second}, {"state", "corrected"}}));
  EXPECT_EQ(output({"annotate", first, "--unset", "dc.title"}), second + '\n');
  EXPECT_TRUE(ended(tool({"annotate", first, "-m", "dc.type=x"}), 1, second));
  EXPECT_EQ(output({"query", "system.object_id IS NOT NULL", "--current"}), second + '\n');

  const Outcome many =
      tool({"annotate", "--where", "system.object_size = ?", "-p", "4", "-m", "dc.type=x"});
  EXPECT_TRUE(ended(many, 0, "1 corrected, 0 unchanged, 0 failed"));
  EXPECT_TRUE(many.out.starts_with("old_id") && holds(many.out, second));
  EXPECT_TRUE(ended(tool({"annotate", first, "--where", "x", "-m", "dc.type=x"}), 2, "one way"));
}

TEST_F(CliItems, AKilledSheetOfAQueryCanBeRunAgain) {
  for (int i = 0; i < 20; ++i) store({{"dc.title", "-Old"}}, std::to_string(i));
  std::string sheet = output({"query", "dc.title = '-Old'", "-s", "dc.title", "--format", "csv"});
  for (std::size_t at = 0; (at = sheet.find("Old")) != std::string::npos;)
    sheet.replace(at, 3, "New");
  write_file(directory / "sheet.csv", sheet);
  const Words words{"annotate", "--sheet", "sheet.csv", "--jobs", "1"};
  kill_during(words, Operation::store_metadata, 7);
  EXPECT_TRUE(ended(tool(words), 0, "13 corrected, 7 unchanged"));
  EXPECT_EQ(rows_of(output({"query", "dc.title = '-New'", "--format", "json"})).size(), 20);
}

TEST_F(CliItems, HistoryShowsChangesConflictsAndNamesakes) {
  const std::string first = store({{"file.path", "a"}, {"dc.title", "One"}});
  const std::string second = amend(first, {{"dc.title", "Two"}});
  const std::string third =
      to_string(client.replace(ObjectId::parse(second), Source::memory("new")).id);
  const std::vector<json> rows = rows_of(output({"history", second, "--format", "json"}));
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0]["id"], first);
  EXPECT_EQ(rows[0]["current"], false);
  EXPECT_EQ(rows[1]["changed"], "dc.title");
  EXPECT_EQ(rows[2]["changed"], "data file.sha256");
  EXPECT_EQ(rows[2]["version"], 3);
  EXPECT_EQ(rows[2]["current"], true);

  const std::string namesake = store({{"file.path", "a"}});
  EXPECT_TRUE(ended(tool({"history", third}), 0, namesake));
  client.amend(ObjectId::parse(second), {{{"dc.title", "Rival"}}}, {.known_current = true});
  EXPECT_TRUE(ended(tool({"history", third}), 0, "conflict"));

  client.withdraw(ObjectId::parse(first), "Asked");
  EXPECT_EQ(json::parse(output({"history", first, "--format", "json"}))["reason"], "Asked");
}

TEST_F(CliItems, HistoryNumbersFromOne) {
  const ObjectId own = ObjectId::parse(store());
  client.store(Source::memory("earlier"), {}, {.place = Place{.item = own, .version = -1}});
  const std::vector<json> rows = rows_of(output({"history", to_string(own), "--format", "json"}));
  EXPECT_EQ(rows.at(0)["version"], 1);
  EXPECT_EQ(rows.at(1)["version"], 3);
}

TEST_F(CliItems, WithdrawDeletesEveryVersionAndNamesWhatIsLikeThem) {
  const std::string first = store({{"file.path", "a"}}, "secret");
  const std::string second = amend(first, {{"dc.title", "Two"}});
  const std::string same_data = store({}, "secret");
  const std::string same_path = store({{"file.path", "a"}}, "other");
  EXPECT_TRUE(ended(tool({"withdraw", first, "--reason", "Asked"}), 2, "--yes"));
  EXPECT_TRUE(holds(tool({"withdraw", first, "--reason", "Asked", "--dry-run"}).out, second));
  EXPECT_EQ(cell.records().size(), 4);

  for (const std::size_t rows : {3, 1}) {
    const Outcome outcome =
        tool({"withdraw", first, "--reason", "Asked", "--yes", "--format", "json"});
    EXPECT_TRUE(ended(outcome, 0, same_data));
    EXPECT_TRUE(holds(outcome.err, same_path));
    ASSERT_EQ(rows_of(outcome.out).size(), rows);
    EXPECT_EQ(rows_of(outcome.out).back()["state"], "withdrawal");
    EXPECT_EQ(cell.records().size(), 3);
  }
  EXPECT_TRUE(ended(tool({"annotate", second, "-m", "dc.title=x"}), 3, "was withdrawn"));
  EXPECT_TRUE(ended(tool({"resolve", before_upgrade(second)}), 3, "was withdrawn"));
}

TEST_F(CliItems, WithdrawByQueryGoesByCurrentVersionsAndFinishesAfterAKill) {
  amend(store({{"dc.rights", "closed"}}, "opened"), {{"dc.rights", "open"}});
  amend(amend(store({}, "closed"), {{"dc.title", "x"}}), {{"dc.rights", "closed"}});
  const Words words{"withdraw", "--where",  "dc.rights = ?", "-p",
                    "closed",   "--reason", "Closed",        "--yes"};
  kill_during(words, Operation::remove, 1);
  EXPECT_TRUE(ended(tool(words), 0, "older version, and are left: 1"));
  EXPECT_EQ(cell.records().size(), 3);
  EXPECT_TRUE(ended(tool(words), 0, "0 withdrawn"));
}

TEST_F(CliItems, WithdrawAsksOnATerminal) {
  const std::string id = store();
  for (const std::string answer : {"n\n", "yes\n"}) {
    const detail::File terminal{::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "terminal"};
    ASSERT_EQ(::unlockpt(terminal.descriptor()), 0);
    ASSERT_GT(::write(terminal.descriptor(), answer.data(), answer.size()), 0);
    const Outcome outcome =
        run({"sh", "-c", R"("$0" withdraw "$1" --reason x --cell "$2" <"$3" 2>"$3")",
             program("st5800"), id, cell.address(), ::ptsname(terminal.descriptor())});
    EXPECT_EQ(outcome.exit_code, answer == "n\n" ? 1 : 0);
    EXPECT_EQ(to_string(cell.records().at(0)) == id, answer == "n\n");
  }
}

TEST_F(CliItems, ResolvesOriginsAndOidsOfReleaseOne) {
  const Archive source;
  const Record original = source.client.retrieve_metadata(source.put("a"));
  const std::string origin = to_string(original.system.id);
  const std::string copy =
      to_string(client.store(Source::memory("a"), {}, {.place = place_of(original)}).id);
  const std::string absent = to_string(source.put("b"));
  EXPECT_EQ(output({"resolve", origin}), copy + '\n');
  EXPECT_TRUE(ended(tool({"resolve", absent}), 3, absent + " is not in this hive"));

  write_file(directory / "oids", "id\r\n\"" + before_upgrade(origin) + "\"\r\n\r\n" + absent);
  const Outcome outcome = tool({"resolve", "@oids", "--format", "json"});
  EXPECT_TRUE(ended(outcome, 6, absent));
  EXPECT_EQ(json::parse(outcome.out), (json{{"old_id", before_upgrade(origin)}, {"id", copy}}));
  EXPECT_TRUE(ended(tool({"resolve", "@-"}, {.input = copy + "\nnonsense\n"}), 2, "line 2"));
}

TEST_F(CliItems, EveryCommandPointsToResolveForAnOidOfReleaseOne) {
  const std::string old = before_upgrade(store());
  write_file(directory / "sheet.csv", "id,dc.title\n" + old + ",x\n");
  for (const Words& words : std::vector<Words>{{"get", old},
                                               {"meta", old},
                                               {"rm", old},
                                               {"reindex", old},
                                               {"history", old},
                                               {"annotate", old, "-m", "dc.title=x"},
                                               {"annotate", "--sheet", "sheet.csv"},
                                               {"withdraw", old, "--reason", "x", "--yes"},
                                               {"put", "-", "--replace", old},
                                               {"query", "system.object_id = ?", "-p", old}}) {
    EXPECT_TRUE(ended(tool(words), 2, "st5800 resolve")) << words[0];
  }
}

TEST_F(CliItems, PutDescribesAFileAndReplacesItsData) {
  const std::string abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  write_file(directory / "box/\xff.tif", "abc");
  const std::string first = line_of(output({"put", "box/\xff.tif", "-m", "dc.title=One"}));
  EXPECT_EQ(record(first).at("file.name"), "%FF.tif");
  EXPECT_EQ(record(first).at("file.media_type"), "image/tiff");
  EXPECT_EQ(to_string(record(first).at("file.sha256")), abc);
  EXPECT_EQ(record(first).find("file.path"), nullptr);

  const Record piped = record(line_of(output({"put", "-", "-m", "file.name=x"}, {.input = "abc"})));
  EXPECT_EQ(piped.at("file.name"), "x");
  EXPECT_EQ(to_string(piped.at("file.sha256")), abc);
  EXPECT_TRUE(ended(tool({"put", "-", "-m", "file.sha256=" + abc}), 5, "SHA-256"));

  write_file(directory / "again.png", "other");
  const std::string second = line_of(output({"put", "again.png", "--replace", first}));
  EXPECT_EQ(record(second).at("file.name"), "%FF.tif");
  EXPECT_EQ(record(second).at("dc.title"), "One");
  EXPECT_NE(record(second).find("file.mtime"), nullptr);
  EXPECT_NE(to_string(record(second).at("file.sha256")), abc);
  EXPECT_EQ(line_of(tool({"put", "again.png", "--replace", first}).out), second);
  EXPECT_TRUE(ended(tool({"put", "-", "--replace", first}), 1, second));
}

TEST_F(CliItems, PutLeavesOutWhatTheSchemaCannotHold) {
  const Archive narrow{
      {.schema = SchemaDesign{}.with(R"(<metadataConfig><schema><namespace name="file">
    <field name="name" type="char" length="8"/><field name="media_type" type="char" length="4"/>
    <field name="sha256" type="long"/></namespace></schema></metadataConfig>)",
                                     "narrow.xml")}};
  write_file(directory / "\u0416 long name.tif", "abc");
  output({"put", "\u0416 long name.tif", "--cell", narrow.cell.address()});
  EXPECT_EQ(narrow.fields_of("abc"), (Metadata{{"file.name", "%D0%96 l"}}));
}

TEST_F(CliItems, ExportAndVerifyTakeParameters) {
  store({{"dc.creator", "O'Brien"}});
  store({{"dc.creator", "Ann"}});
  const Words words{"export", "bag", "--where", "dc.creator = ?", "-p", "O'Brien"};
  EXPECT_TRUE(ended(tool(words), 0, "1 exported"));
  EXPECT_TRUE(ended(tool(words), 0, "1 unchanged"));
  EXPECT_TRUE(ended(tool({"verify", "--bag", "bag"}), 0, "1 good"));
  EXPECT_TRUE(ended(tool({"verify", "--where", "dc.creator = ?", "-p", "Ann"}), 0, "1 good"));
  EXPECT_TRUE(ended(tool({"verify", "-p", "Ann"}), 2, "--where"));
}

TEST_F(CliItems, RmSaysWhatRemains) {
  const std::string first = store({{"file.path", "a"}});
  const std::string second = amend(first, {{"dc.title", "Two"}});
  const std::string third = amend(second, {{"dc.title", "Three"}});
  const std::string elsewhere = store({{"file.path", "b"}});
  const Outcome outcome = tool({"rm", third});
  EXPECT_TRUE(ended(outcome, 0, "st5800 withdraw"));
  EXPECT_TRUE(holds(outcome.err, first) && holds(outcome.err, second));
  EXPECT_FALSE(holds(outcome.err, elsewhere));
  output({"rm", first, second});
  EXPECT_TRUE(ended(tool({"rm", store()}), 0, elsewhere));

  const ObjectId withdrawal = client.withdraw(ObjectId::parse(elsewhere), "Asked").withdrawal.id;
  output({"rm", store({}, "")});
  EXPECT_TRUE(holds(output({"stats"}), "1 object, 0 B"));
  EXPECT_TRUE(ended(tool({"rm", to_string(withdrawal)}), 0, "bring the item back"));

  for (int i = 0; i < 12; ++i) store();
  EXPECT_TRUE(ended(tool({"rm", store()}), 0, "and more"));
  cell.inject({.effect = Effect::rebuild_index, .count = mock::Fault::always});
  EXPECT_TRUE(ended(tool({"rm", store({}, "alone")}), 0, "cannot tell"));
}

}  // namespace
}  // namespace st5800::test::cli_items_test
