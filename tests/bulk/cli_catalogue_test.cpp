#include "tests/support/tool.hpp"

#include "sdk/support/files/sqlite.hpp"

#include <nlohmann/json.hpp>

namespace st5800::test::cli_catalogue_test {
namespace {

using Json = nlohmann::json;

class CatalogueTool : public ToolTest {};

TEST_F(CatalogueTool, VerifyFailsForALossUntilItIsAcceptedAndNotForAnRm) {
  const Words ids{store(), store(), store()};
  EXPECT_TRUE(ended(tool({"verify"}), 0, "3 good"));
  tool({"rm", ids[0]});
  for (const auto& id : {ids[1], ids[2]}) client.remove(ObjectId::parse(id));
  const Outcome lost = tool({"verify"});
  EXPECT_TRUE(ended(lost, 6, "0 good, 0 corrupt, 2 missing, 0 not checked, 1 removed"));
  EXPECT_TRUE(holds(lost.err, "catalogue accept"));
  EXPECT_TRUE(ended(tool({"catalogue", "accept"}), 2, "--all"));
  EXPECT_TRUE(ended(tool({"catalogue", "accept", ids[1], ids[2]}), 0, "2 accepted"));
  EXPECT_TRUE(ended(tool({"verify"}), 0, "0 missing"));
}

TEST_F(CatalogueTool, ChangesAreToldAgainIfTheyCouldNotBeWritten) {
  const std::string id = store({{"file.path", "a"}});
  EXPECT_TRUE(ended(tool({"catalogue", "sync"}), 0, "1 added"));
  EXPECT_EQ(tool({"changes"}, {.output = "/dev/full"}).exit_code, 1);
  const Words changes{"changes", "--format", "json"};
  const Json added = Json::parse(tool(changes).out);
  EXPECT_EQ(added.at("id"), id);
  EXPECT_EQ(added.at("change"), "added");
  EXPECT_EQ(tool(changes).out, "");
  client.remove(ObjectId::parse(id));
  const Json removed = Json::parse(tool(changes).out);
  EXPECT_EQ(removed.at("change"), "removed");
  EXPECT_EQ(removed.at("fate"), "lost");
}

TEST_F(CatalogueTool, ExportNeedsNoCellAndWritesNothingThatATerminalObeys) {
  const ProcessOptions no_cell{.environment = {{"ST5800_CELL", ""}}};
  EXPECT_TRUE(ended(tool({"catalogue", "export"}, no_cell), 2, "no catalogue"));
  const std::string title = "\xc2\x9b red \x1b[31m é";
  store({{"dc.title", title}});
  tool({"catalogue", "sync"});
  const Outcome exported = tool({"catalogue", "export"}, no_cell);
  EXPECT_TRUE(ended(exported, 0, "1 records"));
  EXPECT_EQ(exported.out.find_first_of("\x1b\x9b"), std::string::npos);
  EXPECT_EQ(Json::parse(exported.out).at("fields").at("dc.title").at("value"), title);

  const mock::Cell other;
  EXPECT_TRUE(
      ended(tool({"catalogue", "export", "--cell", other.address()}), 2, "has no catalogue"));
  tool({"catalogue", "sync", "--cell", other.address()});
  EXPECT_TRUE(ended(tool({"catalogue", "export"}, no_cell), 2, "2 catalogues"));
  EXPECT_EQ(tool({"catalogue", "export"}).out, exported.out);
}

TEST_F(CatalogueTool, ADamagedEntryEndsExportAndCompactWith5) {
  const std::string id = store();
  tool({"catalogue", "sync", "--catalogue", "all.db"});
  detail::sqlite::Database{directory / "all.db"}.execute("UPDATE entries SET data = x'00'");
  for (const std::string command : {"export", "compact"}) {
    EXPECT_TRUE(ended(tool({"catalogue", command, "--catalogue", "all.db"}), 5, id));
  }
}

TEST_F(CatalogueTool, ARollingCheckSaysWhatIsOverdueAndRefusesAnUnclearLimit) {
  for (int i = 0; i < 3; ++i) store({}, std::string(600, 'x'));
  EXPECT_TRUE(ended(tool({"verify", "--older-than", "90d", "--max-bytes", "1kB"}), 0,
                    "overdue: 2 of 3 objects"));
  EXPECT_TRUE(
      ended(tool({"verify", "--older-than", "90"}), 2, "--older-than: '90' is not a duration"));
  EXPECT_TRUE(ended(tool({"verify", "--max-time", "99999999999d"}), 2, "not a duration"));
  EXPECT_TRUE(ended(tool({"verify", "--max-bytes", "1G"}), 2, "not a size"));
}

}  // namespace
}  // namespace st5800::test::cli_catalogue_test
