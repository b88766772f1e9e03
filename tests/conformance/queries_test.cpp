// Replays records.jsonl and queries.jsonl: as they are against the mock, and through the SDK.

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <st5800/mock.hpp>
#include <st5800/st5800.hpp>

#include <algorithm>
#include <fstream>
#include <map>

#include "tests/support/helpers.hpp"
#include "tests/support/recordings.hpp"
#include "tests/support/statements.hpp"

namespace st5800::test::queries_test {
namespace {

using nlohmann::json;
using Keys = std::vector<int>;

struct Difference {
  std::string_view reason;
  std::optional<Keys> keys;  ///< Unset: the database refuses the query.
};

/// Marked queries whose answer is not the emulator's. Every other query gets the recorded one.
const std::map<int, Difference>& differences() {
  static const std::map<int, Difference> all = {
      {51, {"the manual allows a literal after ||", Keys{1, 34}}},
      {52, {"the manual allows || between literals", Keys{1, 4, 34}}},
      {69,
       {"the manual allows a field as a pattern", Keys{1, 4, 5, 7, 8, 9, 12, 13, 14, 15, 24, 25}}},
      {71, {"a live cell has no LIKE escape", {}}},
      {139, {"the manual allows a literal in CONCAT", Keys{1, 34}}},
      {153, {"a live cell has no MOD", {}}},
      {154, {"a live cell has no SQRT", {}}},
  };
  return all;
}

/// Failures with the recorded status and other words.
const std::map<int, std::string_view>& reworded() {
  static const std::map<int, std::string_view> all = {
      // The mock reads every token before it looks up a name, and so meets the dot first.
      {164, "Failed to parse the query ["},
      // These are a live cell's words. The emulator says "too many".
      {198, "too few parameters at index 0"},
      {214, "too few parameters at index 1"},
  };
  return all;
}

std::vector<std::string> lines_of(std::string_view file) {
  std::ifstream in{recording_path(file)};
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

bool is_marked(const json& query) {
  return query.contains("cluster_differs") || query.contains("portability") ||
         query.contains("contradicts_manual");
}

class RecordedQueries : public testing::Test {
 protected:
  RecordedQueries() {
    for (const std::string& line : lines_of("records.jsonl")) {
      const json record = json::parse(line);
      Metadata metadata;
      for (const auto& field : record["fields"].items()) {
        metadata.emplace(field.key(), field.value().get<std::string>());
      }
      const Stored stored = archive.store(Source::memory(pattern(record["size"])), metadata);
      EXPECT_EQ(to_string(stored.sha1), record["sha1"].get<std::string>());
      keys[stored.id] = record["key"];
      if (record["key"] == 7) seventh = to_string(stored.id);
    }
  }

  std::vector<json> queries() const {
    std::vector<json> all;
    for (std::string line : lines_of("queries.jsonl")) {
      constexpr std::string_view mark = "${oid:7}";
      if (const auto at = line.find(mark); at != line.npos) line.replace(at, mark.size(), seventh);
      all.push_back(json::parse(line));
    }
    EXPECT_EQ(all.size(), 216);
    return all;
  }

  static std::vector<Value> parameters(const json& query) {
    std::vector<Value> values;
    for (const json& one : query.value("params", json::array())) {
      values.push_back(Value::parse(parse_type(one["type"].get<std::string>()).value(),
                                    one["value"].get<std::string>()));
    }
    return values;
  }

  static std::vector<std::string> selected(const json& query) {
    return query.value("select", std::vector<std::string>{});
  }

  Keys keys_of(const std::vector<ObjectId>& ids) const {
    Keys found;
    for (const ObjectId& id : ids) found.push_back(keys.at(id));
    std::ranges::sort(found);
    return found;
  }

  Keys through_sdk(const json& query) const {
    const Query parsed{query["where"].get<std::string>(), parameters(query)};
    std::vector<ObjectId> ids;
    for (const Row& row : archive.query(parsed.require(selected(query)), {.page_size = 7})) {
      ids.push_back(row.id());
    }
    return keys_of(ids);
  }

  mock::Cell cell{{.schema = recorded_schema(), .quirks = true}};
  Client archive{cell.address()};
  std::map<ObjectId, int> keys;
  std::string seventh;
};

/// The part of a message that does not quote a parser or a database.
std::string fixed_part(const std::string& message) { return message.substr(0, message.find('[')); }

TEST_F(RecordedQueries, TheMockGivesTheRecordedAnswers) {
  for (const json& query : queries()) {
    SCOPED_TRACE(query.dump());
    const std::vector<Value> values = parameters(query);
    const QueryReply reply = send_statement(
        cell.address(), {query["where"], {values.begin(), values.end()}, selected(query)});
    EXPECT_TRUE(std::ranges::is_sorted(reply.page.ids));

    if (const auto other = differences().find(query["id"]); other != differences().end()) {
      SCOPED_TRACE(other->second.reason);
      EXPECT_TRUE(is_marked(query));
      EXPECT_EQ(reply.status, other->second.keys ? 200 : 400) << reply.message;
      EXPECT_EQ(keys_of(reply.page.ids), other->second.keys.value_or(Keys{}));
      continue;
    }
    EXPECT_EQ(reply.status, query.value("status", 200)) << reply.message;
    EXPECT_EQ(keys_of(reply.page.ids), query.value("keys", Keys{}));
    if (const auto words = reworded().find(query["id"]); words != reworded().end()) {
      EXPECT_NE(reply.message.find(words->second), std::string::npos) << reply.message;
    } else {
      EXPECT_EQ(fixed_part(reply.message), fixed_part(query.value("message", "")));
    }
  }
}

TEST_F(RecordedQueries, TheSdkGivesTheRecordedAnswerToEveryUnmarkedQuery) {
  const std::map<int, Keys> mended = {
      // The SDK converts these operands, where a cell fails or silently matches nothing.
      {116, {15}},
      {118, {7}},
      // A cell knows no comments.
      {195, {1}},
      // The cell's join hides some matches of these.
      {86, {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
            16, 17, 18, 19, 24, 25, 26, 27, 28, 29, 30, 31, 34, 40}},
      {89, {9, 23}},
  };
  for (const json& query : queries()) {
    if (is_marked(query)) continue;
    SCOPED_TRACE(query.dump());
    if (const auto better = mended.find(query["id"]); better != mended.end()) {
      EXPECT_EQ(through_sdk(query), better->second);
    } else if (query.contains("keys")) {
      EXPECT_EQ(through_sdk(query), query["keys"].get<Keys>());
    } else if (query["id"] == 129) {  // Only the data makes it overflow.
      EXPECT_ERROR(rejected, "out of range", through_sdk(query));
    } else {
      EXPECT_ERROR(invalid_argument, "", through_sdk(query));
    }
  }
}

}  // namespace
}  // namespace st5800::test::queries_test
