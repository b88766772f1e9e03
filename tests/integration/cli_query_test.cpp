// The tool on queries that run as branches, and on query files.

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "tests/support/tool.hpp"

namespace st5800::test::cli_query_test {
namespace {

using CliQuery = ToolTest;

std::string repeat(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST_F(CliQuery, AnOrAcrossTablesFindsEveryMatchAndExplainShowsItsBranches) {
  store({{"file.name", "0.txt"}, {"dc.title", "Harbour"}});
  for (int i = 1; i < 10; ++i) store({{"file.name", std::to_string(i) + ".txt"}});
  const std::string where = "file.name LIKE '%.txt' OR dc.title = 'Harbour'";
  EXPECT_EQ(std::ranges::count(output({"query", where}), '\n'), 10);

  const std::string table = output({"explain", where});
  EXPECT_TRUE(holds(table, "It runs as 2 branches"));
  EXPECT_TRUE(holds(table, "requests  2\n"));
  EXPECT_EQ(nlohmann::json::parse(output({"explain", where, "--format", "json"}))["branches"],
            nlohmann::json::parse(R"([{"branch": "file.name LIKE ?", "requests": 1},
                                      {"branch": "dc.title = ?", "requests": 1}])"));
}

TEST_F(CliQuery, AFileMayHoldComments) {
  const std::string id = store();
  EXPECT_EQ(
      output({"query", "@-"}, {.input = "-- large ones\r\nsystem.object_size > 1 -- 500\r\n"}),
      id + '\n');
}

TEST_F(CliQuery, ADamagedFileIsRefusedWithItsLine) {
  const auto utf16 = [](std::string_view ascii) {
    std::string bytes;
    for (const char character : ascii) bytes += {character, '\0'};
    return bytes;
  };
  const std::string start = "\xff\xfe" + utf16("dc.title =\r\n'a");
  const std::string high_surrogate{'\x00', '\xd8'};
  const std::string low_surrogate{'\x00', '\xdc'};
  const auto run_file = [&](const std::string& bytes) {
    write_file(directory / "q.sql", bytes);
    return tool({"query", "@q.sql"});
  };
  const std::string id = store({{"dc.title", "a"}});
  EXPECT_EQ(run_file(start + utf16("'")).out, id + '\n');

  for (const std::string& end : {high_surrogate + utf16("'"), low_surrogate + utf16("'"),
                                 utf16("'") + high_surrogate, utf16("'") + ' '}) {
    EXPECT_TRUE(ended(run_file(start + end), 2, "q.sql is not UTF-16LE text: line 2"));
  }
  for (const char* bytes : {"dc.title =\n'\x80'",
                            "\xef\xbb\xbf"
                            "dc.title =\n'a'\xc3"}) {
    EXPECT_TRUE(ended(run_file(bytes), 2, "q.sql is not UTF-8 text: line 2"));
  }
}

TEST_F(CliQuery, AFilePastALimitIsRefusedInLittleMemory) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer reserves terabytes of address space";
#endif
  const std::string list = "system.object_size IN (" + repeat("1,", 4'900'000);
  const std::pair<std::string, const char*> cases[] = {
      {repeat("(", 16'000'000), "nested more than 64 levels"},
      {list + repeat("1,", 200'000) + "1)", "more than 5000000 fields, values and operators"},
      {list + "1" + repeat("+ 1", 64) + ")", "nested more than 64 levels"},
  };
  for (const auto& [text, message] : cases) {
    const Outcome outcome = run({"sh", "-c", R"(ulimit -v 524288 && exec "$0" "$@")",
                                 program("st5800"), "--cell", cell.address(), "query", "@-"},
                                {.input = text});
    EXPECT_TRUE(ended(outcome, 2, message));
  }
}

}  // namespace
}  // namespace st5800::test::cli_query_test
