// Goes on with the files that each earlier release wrote. README.md says what they are.

#include "tests/support/collections.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <sstream>

namespace st5800::test::releases_test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Json = nlohmann::json;

const Words field_map{"--field", "file.path=doc.where", "--field", "file.name="};

Words releases() {
  Words versions;
  for (const auto& entry : fs::directory_iterator{source_file("tests/releases")}) {
    if (entry.is_directory()) versions.push_back(entry.path().filename());
  }
  std::ranges::sort(versions);
  return versions;
}

Words lines_of(const std::string& text) {
  Words lines;
  std::istringstream stream{text};
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

Words sorted_lines(const std::string& text) {
  Words lines = lines_of(text);
  std::ranges::sort(lines);
  return lines;
}

std::uint64_t stores(const mock::Cell& cell) {
  const auto requests = cell.counters().by_operation;
  return requests.at(mock::Operation::store) + requests.at(mock::Operation::store_metadata);
}

std::uint64_t retrieves(const mock::Cell& cell) {
  return cell.counters().by_operation.at(mock::Operation::retrieve);
}

/// The data and the fields of each record. A copy has a store id and an origin of its own, so those
/// are left out.
std::multiset<std::string> contents(const mock::Cell& cell) {
  const Client archive{cell.address()};
  std::multiset<std::string> all;
  for (const ObjectId& id : cell.records()) {
    std::string text;
    archive.retrieve(id, Sink::memory(text));
    const Record record = archive.retrieve_metadata(id);
    for (const auto& [name, value] : record.fields) {
      if (!fields::is_automatic(name)) text += '\n' + name + '=' + to_string(value);
    }
    all.insert(text);
  }
  return all;
}

class Release : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const fs::path packed = source_file("tests/releases") / GetParam() / "files.tar.gz";
    const Outcome tar = run({"tar", "-xzf", packed, "--no-same-owner", "-C", files.path()});
    ASSERT_EQ(tar.exit_code, 0) << tar.err;
    source.emplace(mock::Options{.data = files / "source"});
  }

  Outcome tool(Words words, const Words& more = {}, const mock::Cell* cell = nullptr) const {
    words.insert(words.begin(), program("st5800"));
    words.insert(words.end(), more.begin(), more.end());
    return run(words, {.environment = {{"ST5800_CELL", (cell ? *cell : *source).address()},
                                       {"XDG_STATE_HOME", files / "state"}},
                       .directory = files.path()});
  }

  TempDir files;
  std::optional<mock::Cell> source;
};

INSTANTIATE_TEST_SUITE_P(Earlier, Release, ::testing::ValuesIn(releases()));

TEST_P(Release, EveryObjectReadsBackWithItsFields) {
  EXPECT_EQ(source->cells(), (std::vector{1, 2}));
  std::string ids;
  for (const ObjectId& record : source->records()) {
    const std::string id = to_string(record);
    ids += id + '\n';
    EXPECT_TRUE(tool({"get", id, "-"}).out == read_file(files / "expected" / id)) << id;
    EXPECT_EQ(Json::parse(tool({"meta", id, "--format", "json"}).out),
              Json::parse(read_file(files / "expected" / (id + ".json"))));
  }
  EXPECT_EQ(2 * source->records().size(), read_tree(files / "expected").size());
  EXPECT_EQ(tool({"query", "system.object_id IS NOT NULL"}).out, ids);
  const ObjectId deleted = ObjectId::parse(lines_of(read_file(files / "deleted.txt")).at(0));
  EXPECT_ERROR(not_found, "", Client{source->address()}.retrieve_metadata(deleted));
}

TEST_P(Release, TheIndexFindsEveryTypeAndSharedDataOutlivesOneRecord) {
  const Client archive{source->address()};
  const Date day = std::chrono::year{1912} / 4 / 10;
  const Metadata values{{"doc.where", "Zürich"},
                        {"doc.text", "東京 <&> \"x\""},
                        {"doc.count", -42},
                        {"doc.ratio", 0.1},
                        {"doc.blob", Bytes{0x00, 0xff, 0x10}},
                        {"doc.day", day},
                        {"doc.hour", TimeOfDay{23h + 40min}},
                        {"doc.instant", Value::parse(Type::timestamp, "2007-11-05T08:15:30.250Z")}};
  const auto row = archive.query(Query{"doc.count < 0"}.select({"doc.parent"})).next();
  ASSERT_NE(row, nullptr);
  for (const auto& [name, value] : values) {
    const auto found = archive.query(Query{field(name) == value}.select({name})).next();
    ASSERT_NE(found, nullptr) << name;
    EXPECT_EQ(found->id(), row->id());
    EXPECT_EQ(found->at(name), value);
  }

  archive.remove(row->get<ObjectId>("doc.parent"));
  EXPECT_EQ(tool({"get", to_string(row->id()), "-"}).out, "shared\n");
  archive.store(Source::memory("new"), values);
  EXPECT_EQ(std::ranges::distance(archive.query(field("doc.day") == day)), 2);
}

TEST_P(Release, EachPositionResumesAtTheNextRow) {
  const Client archive{source->address()};
  const Query query = Query{"system.object_size > ?", {0}}.select({"system.object_size"});
  Words ids;
  Words positions;
  for (const std::string& line : lines_of(read_file(files / "positions.txt"))) {
    ids.push_back(line.substr(0, line.find(' ')));
    positions.push_back(line.substr(line.find(' ') + 1));
  }
  ASSERT_EQ(ids.size(), 9);
  for (const std::string& position : positions) {
    ids.erase(ids.begin());
    Words rest;
    for (const Row& row : archive.query(query, {.resume_from = position})) {
      rest.push_back(to_string(row.id()));
    }
    EXPECT_EQ(rest, ids) << position;
  }
}

TEST_P(Release, IngestStoresNothingAgain) {
  const Outcome plain = tool({"ingest", "tree", "--journal", "ingest.db"});
  EXPECT_TRUE(ended(plain, 0, "4 unchanged"));
  const Words again{"ingest", "tree-mapped", "--journal", "ingest-mapped.db"};
  const Outcome mapped = tool(again, field_map);
  EXPECT_TRUE(ended(mapped, 0, "3 unchanged"));
  EXPECT_FALSE(holds(plain.err + mapped.err, "field"));
  EXPECT_EQ(stores(*source), 0);
}

TEST_P(Release, IngestNoticesAnotherFieldMap) {
  EXPECT_TRUE(ended(tool({"ingest", "tree", "--journal", "ingest.db"}, field_map), 0, "field"));
  EXPECT_TRUE(ended(tool({"ingest", "tree-mapped", "--journal", "ingest-mapped.db"}), 0, "field"));
  EXPECT_EQ(stores(*source), 0);
}

// Of three files, one was stored, one was stored with no reply, and one was not sent.
TEST_P(Release, AKilledIngestStoresOnlyWhatIsLeft) {
  const mock::Cell target{{.data = files / "target"}};
  const Outcome rest =
      tool({"ingest", "tree-unfinished", "--journal", "ingest-unfinished.db"}, {}, &target);
  EXPECT_TRUE(ended(rest, 0, "0 failed"));
  EXPECT_EQ(stores(target), 1);
  EXPECT_EQ(target.records().size(), source->records().size() + 3);
}

TEST_P(Release, MirrorCopiesNothingAgain) {
  const auto expect_done = [&](const std::string& to, const std::string& map, const Words& flags) {
    const mock::Cell target{{.data = files / to}};
    const Outcome again = tool({"mirror", "--to", target.address(), "--format", "csv"}, flags);
    EXPECT_TRUE(ended(again, 0, "10 unchanged"));
    EXPECT_FALSE(holds(again.err, "field"));
    EXPECT_EQ(sorted_lines(again.out), sorted_lines(read_file(files / map)));
    EXPECT_EQ(stores(target), 0);
    EXPECT_EQ(retrieves(*source), 0);
  };
  expect_done("target", "mirror.csv", {});
  expect_done("mapped", "mirror-mapped.csv",
              {"--journal", "mirror-mapped.db", "--field", "dc.title="});
}

TEST_P(Release, TheBagVerifiesAndRestores) {
  EXPECT_TRUE(ended(tool({"verify", "--bag", "bag"}), 0, "10 good"));
  const mock::Cell empty{{.data = files / "mapped"}};  // For its schema.
  for (const ObjectId& id : empty.records()) Client{empty.address()}.remove(id);
  EXPECT_TRUE(ended(tool({"ingest", "bag"}, {}, &empty), 0, "10 stored"));
  EXPECT_TRUE(contents(empty) == contents(*source));
}

TEST_P(Release, ExportAddsOnlyWhatABagLacks) {
  const auto expect_added = [&](const std::string& bag, const Words& flags, std::size_t added) {
    SCOPED_TRACE(bag);
    const Files before = read_tree(files / bag / "data");
    source->reset_counters();
    EXPECT_TRUE(ended(tool({"export", bag}, flags), 0, "0 failed"));
    EXPECT_EQ(retrieves(*source), added);
    const Files after = read_tree(files / bag / "data");
    EXPECT_EQ(after.size(), before.size() + added);
    EXPECT_TRUE(std::ranges::includes(after, before));
    EXPECT_TRUE(holds(tool({"verify", "--bag", bag}, flags).err, "10 good"));
  };
  expect_added("bag", {}, 0);
  expect_added("bag-mapped", field_map, 1);
  expect_added("bag-unfinished", {}, 6);
  expect_added("bag-unfinished-mapped", field_map, 6);
  EXPECT_TRUE(read_tree(files / "bag-unfinished/data") == read_tree(files / "bag/data"));
}

TEST_P(Release, ExportRefusesAnotherFieldMap) {
  for (const std::string bag : {"bag", "bag-unfinished"}) {
    EXPECT_TRUE(ended(tool({"export", bag}, field_map), 2, "field"));
    EXPECT_TRUE(ended(tool({"export", bag + "-mapped"}), 2, "doc.where"));
  }
  EXPECT_EQ(retrieves(*source), 0);
}

TEST_P(Release, AKilledVerifyReadsOnlyWhatIsLeft) {
  EXPECT_EQ(tool({"verify", "--resume", "--journal", "verify.db"}).exit_code, 0);
  EXPECT_EQ(retrieves(*source), 6);
  source->reset_counters();
  EXPECT_EQ(tool({"verify", "--resume", "--journal", "verify-mapped.db"}, field_map).exit_code, 0);
  EXPECT_EQ(retrieves(*source), 6);
}

TEST_P(Release, AKilledVerifyDoesNotOverruleALaterOne) {
  for (const ObjectId& id : source->records()) {
    if (Client{source->address()}.retrieve_metadata(id).system.size > 0) source->corrupt(id);
  }
  const std::string found = tool({"verify", "--format", "csv"}).out;
  const Outcome resumed = tool({"verify", "--format", "csv", "--resume", "--journal", "verify.db"});
  EXPECT_EQ(resumed.exit_code, 5);
  EXPECT_EQ(lines_of(resumed.out).size(), lines_of(found).size());
}

// Nothing reads a report but users' scripts, so every key must keep its meaning.
TEST_P(Release, ANewReportSaysWhatTheOldOneDid) {
  EXPECT_EQ(tool({"verify", "--bag", "bag-mapped", "--report", "new.jsonl"}, field_map).exit_code,
            6);
  const std::set<std::string> changing{"format", "fields",  "cell",
                                       "date",   "checked", "integrity_time"};
  const Words before = lines_of(read_file(files / "report.jsonl"));
  const Words now = lines_of(read_file(files / "new.jsonl"));
  ASSERT_EQ(now.size(), before.size());
  for (std::size_t i = 0; i < before.size(); ++i) {
    const Json old_line = Json::parse(before[i]);
    const Json new_line = Json::parse(now[i]);
    for (const auto& [key, value] : old_line.items()) {
      ASSERT_TRUE(new_line.contains(key)) << key;
      // A finding that had no explanation may have gained one.
      if (changing.contains(key) || (key == "detail" && value.get<std::string>().empty())) continue;
      EXPECT_EQ(new_line.at(key), value) << key << " in " << now[i];
    }
  }
}

}  // namespace
}  // namespace st5800::test::releases_test
