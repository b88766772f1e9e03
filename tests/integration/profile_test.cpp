#include <st5800/profile.hpp>

#include "tests/support/tool.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <unistd.h>

namespace st5800::test::profile_test {
namespace {

using namespace std::chrono_literals;

struct Profiles : ToolTest {
  Profiles() {
    std::vector<std::string> names;
    for (char** variable = environ; *variable != nullptr; ++variable) {
      const std::string_view text = *variable;
      if (text.starts_with("ST5800_")) names.emplace_back(text.substr(0, text.find('=')));
    }
    for (const std::string& name : names) ::unsetenv(name.c_str());
  }

  bulk::Profile read(const std::string& text, std::string_view name = "old") const {
    write_file(file, text);
    return bulk::find_profile(name, file);
  }

  Outcome with_file(Words words, std::map<std::string, std::string> environment = {}) const {
    environment.emplace("XDG_CONFIG_HOME", directory.path());
    return tool(std::move(words), {.environment = std::move(environment)});
  }

  std::filesystem::path file = directory / "st5800/profiles.toml";
};

TEST_F(Profiles, CarryEveryOptionHoweverTheFileIsSaved) {
  const std::string clean = R"(# Two hives.
[old]
address = "https://archive.example:8443"
nodes = 8
requests_per_node = 10
retry_for = 1.5
connect_timeout = 1
stall_timeout = 2
commit_timeout = 3
query_timeout = 4
byte_limit = 4000
max_page_size = 100
spool_dir = "/var/spool"
ca_file = "site-ca.pem"
proxy = "http://proxy.example"
gone_cells = [3, 4]
[old.address_map]
"192.0.2.10:8080" = "archive.example:8443"
[new]
address = "new.example"
gone_cells = []
)";
  std::string windows = "\xff\xfe";
  for (const char c : clean)
    windows += c == '\n' ? std::string{"\r\0\n\0", 4} : std::string{c, '\0'};
  for (const std::string& text : {clean, "\xef\xbb\xbf" + clean, windows}) {
    const auto [address, options] = read(text);
    EXPECT_EQ(address, "https://archive.example:8443");
    EXPECT_EQ(std::tuple(options.nodes, options.requests_per_node, options.retry_for,
                         options.byte_limit, options.max_page_size),
              std::tuple(8, 10, 1500ms, 4000U, 100U));
    const auto& [connect, stall, commit, query] = options.timeouts;
    EXPECT_EQ(std::tuple(connect, stall, commit, query), std::tuple(1s, 2s, 3s, 4s));
    EXPECT_EQ(options.spool_directory, "/var/spool");
    EXPECT_EQ(options.ca_file, directory / "st5800/site-ca.pem");
    EXPECT_EQ(options.proxy, "http://proxy.example");
    EXPECT_EQ(options.gone_cells, (std::set{3, 4}));
    EXPECT_EQ(options.address_map.at("192.0.2.10:8080"), "archive.example:8443");
  }
  EXPECT_EQ(read(clean, "new").options.nodes, std::nullopt);
  EXPECT_EQ(read(clean, "host").address, "host");
  EXPECT_EQ(bulk::find_profile("host", directory / "absent").address, "host");
}

TEST_F(Profiles, AFaultAnywhereInTheFileIsNamedWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"node = 8", "line 3: there is no option 'node'"},
      {"nodes = 0", "line 3: nodes must be a whole number from 1"},
      {"nodes = [8]", "line 3: nodes takes a number"},
      {"proxy = http://proxy", "line 3: "},
      {"proxy = “a”", "plain quotes"},
      {"address = \"b\"", "line 3: "},
      {"address_map = \"a\"", "FROM=TO"},
      {"[old.address_map]\nnodes = 8", "line 3: 'nodes' in this address_map"},
      {"[new.site]\naddress = 'a'", "a name with a dot goes in quotes"},
      {"[other]\nadress = 'a'", "line 3: the profile 'other' needs"},
      {"[\"a:1\"]\naddress = \"a\"", "line 3: the name of a profile"}};
  for (const auto& [line, message] : cases) {
    const std::string text = fmt::format("[old]\naddress = \"a\"\n{}\n", line);
    expect_error(ErrorCode::invalid_argument, message, [&] { read(text, "any"); });
    EXPECT_EQ(read(text, "host:8080").address, "host:8080");
  }
  EXPECT_ERROR(invalid_argument, "line 1: 'nodes' is in no profile", read("nodes = 8"));
}

TEST_F(Profiles, FlagsOutrankTheEnvironmentWhichOutranksTheFile) {
  write_file(file, fmt::format("[old]\naddress = '{}'\nnodes = 3\n", cell.address()));
  const auto limit = [&](Words words, const std::map<std::string, std::string>& environment) {
    words.insert(words.end(), {"status", "--format", "json"});
    const Outcome outcome = with_file(words, environment);
    EXPECT_EQ(outcome.exit_code, 0);
    return nlohmann::json::parse(outcome.out).at("request_limit");
  };
  EXPECT_EQ(limit({"--cell", "old"}, {}), 75);
  EXPECT_EQ(limit({}, {{"ST5800_CELL", "old"}, {"ST5800_NODES", "5"}}), 125);
  EXPECT_EQ(limit({"--cell", "old", "--nodes", "7"}, {{"ST5800_NODES", "5"}}), 175);
  EXPECT_EQ(limit({"--cell", "old"}, {{"ST5800_REQUESTS_PER_NODE", "11"}}), 33);
  EXPECT_TRUE(
      ended(with_file({"status"}, {{"ST5800_GONE_CELLS", "1,x"}}), 2, "ST5800_GONE_CELLS takes"));
}

TEST_F(Profiles, AQueryIsCostedByTheLimitThatItWouldBeSentWith) {
  write_file(file, fmt::format("[old]\naddress = '{}'\nbyte_limit = 1000\n", cell.address()));
  const std::string schema = source_file("sdk/schema/archive.xml");
  const std::string where = fmt::format("file.path = '{}'", std::string(900, 'x'));
  for (const char* command : {"query", "explain"})
    EXPECT_TRUE(ended(with_file({"--cell", "old", command, where}), 2, "the limit is 1000"));
  for (const Words& words : {Words{"explain", where, "--schema", schema},
                             Words{"schema", "check", schema, "--query", where}}) {
    EXPECT_TRUE(ended(with_file(words, {{"ST5800_BYTE_LIMIT", "1200"}}), 2, "the limit is 1200"));
  }
}

TEST_F(Profiles, ListsAreAddedUpAndTheLastAddressForACellWinsHoweverItIsSpelt) {
  ClientOptions options =
      read("[old]\naddress = 'a'\ngone_cells = [1]\naddress_map = ['b=file', 'c:8080=file']")
          .options;
  set_option(options, "address_map", "b:8080=flag, d=flag");
  set_option(options, "gone_cells", "2");
  EXPECT_EQ(options.address_map, (std::map<std::string, std::string>{
                                     {"b:8080", "flag"}, {"c:8080", "file"}, {"d", "flag"}}));
  EXPECT_EQ(options.gone_cells, (std::set{1, 2}));
}

TEST_F(Profiles, EachSideOfAMirrorHasItsOwn) {
  mock::Cell target{{.cells = 2}};
  store();
  const std::string profiles = fmt::format("[old]\naddress = '{}'\n[new]\naddress = '{}'\n",
                                           cell.address(), target.address());
  write_file(file, profiles);
  ASSERT_TRUE(ended(with_file({"--cell", "new", "query"}), 0, ""));
  target.inject({.effect = mock::Effect::vanish, .cell = 2, .count = mock::Fault::always});
  const Words mirror{"mirror", "--cell", "old", "--to", "new"};
  EXPECT_TRUE(ended(with_file(mirror), 6, "--gone-cell"));
  write_file(file, profiles + "gone_cells = [2]\n");
  EXPECT_TRUE(ended(with_file(mirror), 0, "1 copied"));
}

}  // namespace
}  // namespace st5800::test::profile_test
