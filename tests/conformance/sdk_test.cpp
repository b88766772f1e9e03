// Gives the SDK each recorded reply, byte for byte and through real libcurl.
//
// Deliberate differences from what Sun's clients returned:
//   - Successful XML pages are not read: the SDK asks only for binary ones, which show a cut.
//   - A row that the emulator repeats comes once.
//   - Check-indexed of a missing object is not_found, although the cell answers 400.
//   - What Sun's C client could not decode (negative longs, empty text, timestamps) is read, and is
//   compared
//     with what was stored.
//   - A timestamp before 1582 keeps the text that is on the wire. Sun's Java client reads that text
//     in the Julian calendar.

#include "sdk/support/digest.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/recordings.hpp"
#include "tests/support/test_server.hpp"

#include <st5800/client.hpp>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <deque>
#include <map>
#include <mutex>

namespace st5800::test::sdk_test {
namespace {

using nlohmann::json;
using namespace std::chrono_literals;

const ObjectId some_id =
    ObjectId::parse("0200000000458331c103e011f291dbcafecafecafe000000000200000000");

/// A cell that gives the replies that are queued for it.
class Replay {
 public:
  void queue(const std::string& reply) {
    const std::lock_guard lock{mutex_};
    replies_.push_back(reply);
  }

  std::size_t unused() {
    const std::lock_guard lock{mutex_};
    return replies_.size();
  }

  std::string address() const { return server_.address(); }

  bool answer(const TestServer::Peer& peer) {
    const std::lock_guard lock{mutex_};
    if (replies_.empty()) return false;
    const std::string reply = std::move(replies_.front());
    replies_.pop_front();
    return peer.send(reply) && parse_http(reply).complete;
  }

 private:
  std::mutex mutex_;
  std::deque<std::string> replies_;
  TestServer server_{after_schema([this](auto& /*request*/, auto& peer) { return answer(peer); })};
};

std::string path_of(const RecordedExchange& exchange) {
  const std::size_t start = exchange.request.find('/');
  return exchange.request.substr(start, exchange.request.find_first_of("? ", start) - start);
}

std::string data_of(const json& data) {
  return data.contains("text") ? data["text"].get<std::string>() : pattern(data["pattern"]);
}

/// Compared as text, so that NaN equals itself and the sign of zero counts.
using Texts = std::map<std::string, std::string>;

Texts texts_of(const json& recorded) {
  // The first is UTF-8 that was recorded byte by byte. The cell converted the other two on storing.
  const Texts as_stored{{"caf\u00c3\u00a9", "café"}, {"b0a", "b0a0"}, {".00145E20", "1.45E17"}};
  Texts texts;
  for (const auto& [name, typed] : recorded.items()) {
    std::string text = typed["value"];
    if (as_stored.contains(text)) text = as_stored.at(text);
    if (typed["type"] == "double") text = to_string(Value{std::strtod(text.c_str(), nullptr)});
    if (typed.value("epoch_ms", std::int64_t{0}) == -14826672000000)
      text = "1500-02-20T00:00:00.000Z";
    if (!fields::is_system(name)) texts[name] = text;
  }
  return texts;
}

/// Repeats the successful calls of one recording, and compares what the SDK returns.
class Replayer {
 public:
  Replayer() { archive_.schema(); }

  int compared = 0;

  void replay(const RecordedCase& recorded, const json& call, bool binary_pages) {
    const std::string op = call["op"];
    if (call["exchanges"].empty() || op == "connect" || (op == "query" && !binary_pages)) return;
    std::vector<std::string> replies;
    for (const int number : call["exchanges"]) {
      replies.push_back(recorded.exchanges.at(number - 1).response);
    }
    if (parse_http(replies.front()).status() != 200) return;
    for (const std::string& reply : replies) cell_.queue(reply);
    check(op, call, call["result"].value("ok", json{}));
    EXPECT_EQ(cell_.unused(), 0U);
    ++compared;
  }

 private:
  void check(const std::string& op, const json& call, const json& ok) {
    const auto id = [&] { return ObjectId::parse(call["oid"].get<std::string>()); };
    if (op == "store") {
      check_stored(archive_.store(Source::memory(data_of(call["data"]))), call, ok);
    } else if (op == "store_metadata") {
      check_stored(archive_.store_metadata(id(), {}), call, ok);
    } else if (op == "retrieve") {
      check_data(stored_.at(id()), call, ok);
    } else if (op == "retrieve_metadata") {
      check_record(archive_.retrieve_metadata(id()), ok);
    } else if (op == "query") {
      check_rows(call, ok);
    } else if (op == "check_indexed") {
      EXPECT_EQ(archive_.check_indexed(id()),
                ok == -1 ? IndexState::already_indexed : IndexState::indexed_now);
    } else if (op == "get_date") {
      EXPECT_EQ(archive_.date().time_since_epoch().count(), ok);
    } else if (op == "schema") {
      check_fields(archive_.schema(), ok);
    } else {
      ASSERT_EQ(op, "delete");
      archive_.remove(id());
    }
  }

  static void check_fields(const Schema& schema, const json& ok) {
    json fields;
    for (const Field& field : schema.fields()) {
      const int length = field.length == 0 ? -1 : static_cast<int>(field.length);
      fields.push_back({field.name, to_string(field.type), length});
    }
    EXPECT_EQ(fields, ok);
    EXPECT_FALSE(schema.at("t.note").queryable);
    EXPECT_FALSE(schema.at("ro.n").writable);
  }

  void check_stored(const Stored& stored, const json& call, const json& ok) {
    EXPECT_EQ(to_string(stored.id), ok["oid"].get<std::string>());
    EXPECT_EQ(stored.size, ok["size"]);
    EXPECT_EQ(to_string(stored.sha1), ok["digest"].get<std::string>());
    EXPECT_EQ(stored.created.time_since_epoch().count(), ok["ctime"]);
    EXPECT_EQ(stored.indexed, ok["is_indexed"]);
    stored_[stored.id] = static_cast<const SystemRecord&>(stored);
    sent_[stored.id] = call.value("metadata", json::object());
  }

  void check_data(const SystemRecord& record, const json& call, const json& ok) {
    Range range{.first = static_cast<std::uint64_t>(std::max(0, call.value("first", 0)))};
    if (call.value("last", -1) >= 0) range.last = call["last"];
    std::string data;
    archive_.retrieve(record, Sink::memory(data), {.range = range});
    EXPECT_EQ(to_string(Sha1Hasher::of(data)), ok["sha1"].get<std::string>());
  }

  void check_record(const Record& record, const json& ok) {
    const ObjectId& id = record.system.id;
    EXPECT_EQ(record.system.size, stored_.at(id).size);
    EXPECT_EQ(record.system.sha1, stored_.at(id).sha1);
    Texts texts;
    for (const auto& [name, value] : record.fields) {
      if (!fields::is_system(name)) texts[name] = to_string(value);
    }
    const bool misread =
        ok.is_null() || ok["fields"].value("t.ts", json::object()).contains("tv_sec");
    EXPECT_EQ(texts, texts_of(misread ? sent_.at(id) : ok["fields"]));
  }

  void check_rows(const json& call, const json& ok) {
    const auto select = call.value("select", std::vector<std::string>{});
    std::map<std::string, Texts> expected;
    for (const json& row : ok["rows"]) {
      expected[row["oid"]] = texts_of(row.value("fields", json::object()));
    }
    Results results = archive_.query(Query{}.require(select), {.page_size = call["page_size"]});
    std::map<std::string, Texts> rows;
    for (const Row& row : results) {
      const auto [texts, added] = rows.try_emplace(to_string(row.id()));
      EXPECT_TRUE(added);
      for (const std::string& name : select) {
        if (!fields::is_system(name)) texts->second[name] = to_string(row.at(name));
      }
    }
    EXPECT_EQ(rows, expected);
    EXPECT_EQ(results.integrity_time().value().time_since_epoch().count(), ok["integrity_time"]);
  }

  Replay cell_;
  Client archive_{cell_.address(), {.retry_for = 0s}};
  std::map<ObjectId, SystemRecord> stored_;
  std::map<ObjectId, json> sent_;
};

TEST(SdkConformance, ReadsEverySuccessfulReplyToSunsClients) {
  for (const std::string file : {"java.jsonl", "c.jsonl"}) {
    Replayer replayer;
    for (const RecordedCase& recorded : load_recording(file)) {
      if (recorded.name.starts_with("hive-")) continue;
      SCOPED_TRACE(file + ' ' + recorded.name);
      for (const json& call : json::parse(recorded.calls)) {
        replayer.replay(recorded, call, file == "java.jsonl");
      }
    }
    EXPECT_GT(replayer.compared, 90) << file;
  }
}

/// Makes any call that goes to `path`, since the SDK would refuse most of the recorded mistakes
/// before sending them.
void call_endpoint(const Client& archive, const std::string& path) {
  std::string data;
  if (path == "/store-both") archive.store(Source::memory("x"));
  if (path == "/store-metadata") archive.store_metadata(some_id, {});
  if (path == "/retrieve") archive.retrieve(SystemRecord{some_id, 1}, Sink::memory(data));
  if (path == "/retrieve-metadata") archive.retrieve_metadata(some_id);
  if (path == "/delete") archive.remove(some_id);
  if (path == "/check-indexed") archive.check_indexed(some_id);
  if (path == "/get-configuration") archive.schema();
  if (path.starts_with("/query")) archive.query({}).next();
  if (path.ends_with("hold") || path.find("retention") != std::string::npos) archive.date();
}

ErrorCode expected_code(const std::string& name, const std::string& reason) {
  // A bare 500 says nothing, the reply to HTTP/1.0 has the form of a starting node's, and the web
  // server's own 404 that of a proxy's.
  if (name == "query-bad-xml" || name == "http-1.0" || name == "retention-and-holds") {
    return ErrorCode::unavailable;
  }
  return reason.find("] not found") != std::string::npos ? ErrorCode::not_found
                                                         : ErrorCode::rejected;
}

TEST(SdkConformance, GivesTheRightErrorForEveryRecordedFailure) {
  Replay cell;
  const Client archive{cell.address(), {.retry_for = 0s}};
  archive.schema();
  int failures = 0;
  for (const std::string file : {"java.jsonl", "c.jsonl", "raw.jsonl"}) {
    for (const RecordedCase& recorded : load_recording(file)) {
      for (const RecordedExchange& exchange : recorded.exchanges) {
        const HttpMessage reply = parse_http(exchange.response);
        if (reply.status() < 400) continue;
        SCOPED_TRACE(file + ' ' + recorded.name);
        cell.queue(exchange.response);
        const Error error = expect_error(expected_code(recorded.name, reply.reason()), "cannot ",
                                         [&] { call_endpoint(archive, path_of(exchange)); });
        EXPECT_EQ(error.detail().http_status, reply.status());
        if (recorded.name != "http-1.0") {
          EXPECT_EQ(error.detail().cell_message.substr(0, 20), reply.reason().substr(0, 20));
        }
        ++failures;
      }
    }
  }
  EXPECT_GT(failures, 80);
}

std::string reply_of(std::string_view file, std::string_view name, std::size_t index = 0) {
  for (const RecordedCase& recorded : load_recording(file)) {
    if (recorded.name == name) return recorded.exchanges.at(index).response;
  }
  throw std::logic_error{"no such case"};
}

TEST(SdkConformance, StripsTheDescriptorFromEveryKindOfReply) {
  Replay cell;
  const Client archive{cell.address(), {.retry_for = 0s}};
  archive.schema();
  const auto queue = [&](std::string_view name) { cell.queue(reply_of("raw.jsonl", name)); };

  const std::string_view digits = "0123456789abcdefghij";
  const std::string body =
      parse_http(reply_of("raw.jsonl", "retrieve-stale-multicell-version")).content();
  ASSERT_TRUE(digits.starts_with(body));
  queue("retrieve-stale-multicell-version");
  std::string data;
  archive.retrieve({some_id, body.size(), Sha1Hasher::of(body)}, Sink::memory(data));
  EXPECT_EQ(data, body);

  queue("get-date-stale-multicell-version");
  EXPECT_EQ(std::chrono::floor<std::chrono::days>(archive.date()),
            std::chrono::sys_days{2026y / 12 / 29});
  queue("check-indexed-stale-multicell-version");
  EXPECT_EQ(archive.check_indexed(some_id), IndexState::already_indexed);
  queue("delete-stale-multicell-version");
  archive.remove(some_id);
  EXPECT_EQ(cell.unused(), 0U);
}

TEST(SdkConformance, FollowsTheRecordedHive) {
  std::map<int, Replay> cells;
  std::map<std::string, RecordedCase> cases;
  for (RecordedCase& recorded : load_recording("java.jsonl")) cases[recorded.name] = recorded;
  const std::string schema = cases["hive-connect"].exchanges.front().response;
  const TestServer entry{[&](TestServer::Peer& peer) {
    while (peer.read_request()) peer.send(schema);
  }};
  const Client archive{entry.address(),
                       {.retry_for = 0s,
                        .address_map = {{"127.0.0.1:18013", cells[18013].address()},
                                        {"127.0.0.1:18015", cells[18015].address()}}}};
  for (const std::string name : {"hive-query", "hive-retrieve", "hive-store"}) {
    for (const RecordedExchange& exchange : cases[name].exchanges) {
      cells.at(exchange.port).queue(exchange.response);
    }
  }

  const json query = json::parse(cases["hive-query"].calls)[0];
  json ids;
  const auto select = query.value("select", std::vector<std::string>{});
  for (const Row& row : archive.query(Query{}.require(select))) ids.push_back(to_string(row.id()));
  json expected;
  for (const json& row : query["result"]["ok"]["rows"]) expected.push_back(row["oid"]);
  EXPECT_EQ(ids, expected);

  for (const json& call : json::parse(cases["hive-retrieve"].calls)) {
    const json& ok = call["result"]["ok"];
    SystemRecord record{ObjectId::parse(call["oid"].get<std::string>()), ok["length"]};
    std::ranges::copy(Value::parse(Type::binary, ok["sha1"].get<std::string>()).as<Bytes>(),
                      record.sha1.begin());
    std::string data;
    archive.retrieve(record, Sink::memory(data));
    EXPECT_EQ(data.size(), ok["length"]);
  }
  EXPECT_EQ(archive.store(Source::memory("x"), {}, {.cell = 1}).id.cell(), 1);
  for (auto& [port, cell] : cells) EXPECT_EQ(cell.unused(), 0U) << port;
}

}  // namespace
}  // namespace st5800::test::sdk_test
