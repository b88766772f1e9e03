// Replays each recorded request against the mock, and compares the two replies.
//
// What cannot repeat is mapped or left out: OIDs, cookies, clock readings, layout map ids, node
// names, addresses and capacities. OIDs decide the order of rows, so a page is compared by its size
// and a query by all its rows. Every other difference is in the table below.

#include <st5800/mock.hpp>

#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/xml.hpp"
#include "sdk/wire/documents.hpp"
#include "sdk/wire/values.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/raw_http.hpp"
#include "tests/support/recordings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

namespace st5800::test::mock_test {
namespace {

/// Each list has a space between its items.
struct Difference {
  std::string_view files;
  std::string_view cases;
  int exchange;
  std::string_view aspects;
  std::string_view mock_says;  ///< Part of the mock's message or content.
  std::string_view reason;
};

constexpr std::string_view extreme_doubles =
    "edge-double-infinity edge-double-minus-infinity edge-double-denormal edge-double-max";
constexpr std::string_view half_indexed =
    "The emulator's database cannot hold these doubles, and leaves the record half indexed.";
constexpr std::string_view other_parser = "After the fixed start, the words are a parser's own.";

constexpr Difference differences[] = {
    {"java c", "edge-blanks", 3, "content", "t.s=SICBib3Ro ",
     "A live cell trims trailing blanks from selected text."},
    {"java", "edge-double-nan", 3, "content", "\xff\xff\xff\xff", half_indexed},
    {"java c", "edge-double-nan", 5, "content headers", "1 rows", half_indexed},
    {"java", extreme_doubles, 3, "content", "\xff\xff\xff\xff", half_indexed},
    {"java c", extreme_doubles, 4, "content", "1 rows", half_indexed},
    {"java c", extreme_doubles, 5, "content headers", "1 rows", half_indexed},
    {"java c", "edge-double-minus-zero", 4, "content", "t.d=D8000000000000000",
     "Only the emulator's database is known to drop the sign."},
    {"java c", "error-query-syntax", 1, "message", "EMDException: SQL query failed [",
     other_parser},
    {"java c", "error-query-unterminated-string error-query-empty", 1, "message",
     "EMDException: Failed to parse the query [", other_parser},
    {"raw", "store-bad-xml", 1, "message", "Failed to parse the metadata XML [", other_parser},
    {"java c", "error-query-unbound-parameter", 1, "message", "too few parameters at index 0",
     "These are a live cell's words."},
    {"raw", "missing-id", 1, "framing", "missing id",
     "The emulator goes on after this error, fails again, and drops the connection."},
    {"raw", "store-commit-chunksize", 1, "content", "<systemMD",
     "The mock ignores commit-chunksize-bytes, which no client sends."},
};

bool lists(std::string_view list, std::string_view item) {
  return fmt::format(" {} ", list).find(fmt::format(" {} ", item)) != std::string::npos;
}

constexpr auto npos = std::string::npos;

/// What is compared of a reply, by aspect.
using Observation = std::map<std::string, std::string>;

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// The quoted text that follows `key`. Empty if there is none.
std::string quoted_after(const std::string& text, std::string_view key) {
  if (text.find(key) == npos) return "";
  const std::size_t start = text.find('"', text.find(key) + key.size()) + 1;
  return text.substr(start, text.find('"', start) - start);
}

std::string bytes_of(std::string_view hex) { return std::string{as_chars(from_hex(hex).value())}; }

std::string sorted_lines(std::vector<std::string> lines) {
  std::ranges::sort(lines);
  return fmt::format("{}", fmt::join(lines, "\n"));
}

/// Rewrites recorded ids and cookies as the mock's, in each form in which they travel.
class Translation {
 public:
  void learn_id(const std::string& recorded, const std::string& mock) {
    const auto internal = [](std::string hex) { return hex.replace(2, 4, "0101"); };
    pairs_.emplace(recorded, mock);
    pairs_.emplace(internal(recorded), internal(mock));
    pairs_.emplace(wire::encode_base64(bytes_of(recorded)), wire::encode_base64(bytes_of(mock)));
    pairs_.emplace(wire::encode_base64(recorded), wire::encode_base64(mock));
  }

  void learn_cookie(const std::string& recorded, const std::string& mock) {
    cookies_[recorded] = mock;
  }

  std::string operator()(std::string text) const {
    if (cookies_.contains(text)) return cookies_.at(text);
    for (const auto& [recorded, mock] : pairs_) {
      if (text.find(recorded) != npos) text = replace_all(text, recorded, mock);
    }
    if (const std::string sql = quoted_after(text, " sql="); sql.size() > 1) {
      text = replace_all(text, sql,
                         'S' + wire::encode_base64((*this)(wire::decode_base64(sql.substr(1)))));
    }
    return text;
  }

  /// Unless its body changes, a request keeps its very bytes and chunks.
  std::string request(const std::string& recorded) const {
    const HttpMessage parsed = parse_http(recorded);
    const std::size_t head = recorded.find("\r\n\r\n") + 4;
    const std::string body = (*this)(parsed.body);
    std::string framed = recorded.substr(head);
    if (body != parsed.body) {
      framed = parsed.header("Transfer-Encoding")
                   ? fmt::format("{:x}\r\n{}\r\n0\r\n\r\n", body.size(), body)
                   : body;
    }
    return (*this)(recorded.substr(0, head)) + framed;
  }

 private:
  std::map<std::string, std::string> pairs_;
  std::map<std::string, std::string> cookies_;
};

// The readers below are the test's own, so that a mistake in the shared codec cannot cancel out.

struct Page {
  std::vector<std::string> rows;
  std::string cookie;
  std::int64_t integrity_time = 0;
};

std::string column(std::string_view encoded_name, std::string_view value) {
  const std::string name = wire::decode_base64(encoded_name);
  const bool varies = name == "system.object_ctime" || name == "system.object_layoutMapId";
  return fmt::format("{}={} ", name, varies ? value.substr(0, 1) : value);
}

Page read_xml_page(const std::string& text) {
  Page page;
  for (const XmlElement& element : parse_xml(text).children) {
    if (element.name == "Cookie") page.cookie = *element.find("value");
    if (element.name == "Query-Integrity-Time")
      page.integrity_time = std::stoll(*element.find("value"));
    if (element.name != "Result") continue;
    std::string& row =
        page.rows.emplace_back(element.children.empty() ? *element.find("value") : "");
    for (const auto& field : element.children)
      row += column(*field.find("name"), *field.find("value"));
  }
  return page;
}

Page read_binary_page(std::string_view bytes, bool selects) {
  const auto utf = [&] {
    const auto length = as_bytes(wire::take_bytes(bytes, 2));
    return wire::take_bytes(bytes, length[0] * 256U + length[1]);
  };
  Page page;
  for (int count = wire::take_i32(bytes); count != -1; count = wire::take_i32(bytes)) {
    std::string& row = page.rows.emplace_back();
    if (!selects) row = to_hex(as_bytes(wire::take_bytes(bytes, count)));
    for (int i = 0; selects && i < count; ++i) {
      const std::string_view name = utf();
      row += column(name, utf());
    }
  }
  if (const int length = wire::take_i32(bytes); length != -1) {
    page.cookie = utf();
    EXPECT_EQ(page.cookie.size(), length);
  }
  page.integrity_time = wire::take_i64(bytes);
  EXPECT_EQ(bytes, "");
  return page;
}

Page read_page(const HttpMessage& request, const HttpMessage& reply) {
  if (request.start.find("binary=true") == npos) return read_xml_page(reply.content());
  return read_binary_page(reply.content(), request.start.find("/query-select") != npos);
}

/// An element in a form that ignores layout and order.
std::string flatten(const XmlElement& element, const std::set<std::string>& only = {}) {
  const std::string* const field = element.find("name");
  const bool varies = field != nullptr &&
                      (*field == "system.object_ctime" || *field == "system.object_layoutMapId");
  std::vector<std::string> attributes;
  for (const auto& [name, value] : element.attributes) {
    if (!only.empty() && !only.contains(name)) continue;
    attributes.push_back(name + '=' + (varies && name == "value" ? "" : value));
  }
  std::vector<std::string> children;
  for (const auto& child : element.children) {
    if (only.empty() || child.name == "Cell") children.push_back(flatten(child, only));
  }
  return fmt::format("<{} {}>\n{}", element.name, replace_all(sorted_lines(attributes), "\n", " "),
                     sorted_lines(children));
}

std::string flatten_documents(std::string_view text) {
  std::string flat{text.substr(0, text.find('<'))};
  text.remove_prefix(flat.size());
  while (!text.empty()) flat += flatten(take_xml(text));
  return flat;
}

/// One side of the comparison: the recording, or the mock.
class Observer {
 public:
  Observation observe(const HttpMessage& request, const HttpMessage& reply,
                      const Translation& translate) {
    Observation seen{{"status", std::to_string(reply.status())},
                     {"message", translate(reply.reason())},
                     {"framing", reply.complete ? "complete" : "cut"},
                     {"headers", headers(reply)},
                     {"trailers", ""},
                     {"descriptor", ""},
                     {"content", content(request, reply, translate)}};
    for (const auto& [name, value] : reply.trailers)
      seen["trailers"] += fmt::format("{}: {}\n", name, value);
    if (const std::string text = reply.descriptor(); !text.empty()) {
      EXPECT_TRUE(text.ends_with(">\n"));
      seen["descriptor"] = flatten(parse_xml(text), {"version-major", "version-minor", "id"});
    }
    return seen;
  }

  const std::string& cookie() const { return cookie_; }

 private:
  static std::string headers(const HttpMessage& reply) {
    std::string text;
    for (const char* name :
         {"Honeycomb-Version", "Honeycomb-Minor-Version", "ProtocolService dispatched to ",
          "error-string-in-body", "Result-Count", "Transfer-Encoding", "Connection"}) {
      text += fmt::format("{}: {}\n", name, reply.header(name).value_or(""));
    }
    for (const char* name : {"Date", "Honeycomb-Node", "Client"}) {
      if (reply.header(name)) text += fmt::format("{}\n", name);
    }
    // On an error it is whatever the handler had set by then.
    return reply.status() == 200 ? text + reply.header("Content-Type").value_or("") : text;
  }

  std::string content(const HttpMessage& request, const HttpMessage& reply,
                      const Translation& translate) {
    const auto asks = [&](std::string_view path) { return request.start.find(path) != npos; };
    cookie_.clear();
    std::string text = reply.content();
    if (reply.status() != 200) {
      // The body repeats the message, and may end with the web server's own page.
      return replace_all(text.substr(0, text.find("<html>")), reply.reason(), "MESSAGE");
    }
    if (asks("/get-date")) return fmt::format("{} bytes", text.size());
    if (asks("/query")) return page(read_page(request, reply), translate);
    if (asks("/store") || asks("/retrieve-metadata") || asks("/get-configuration")) {
      return flatten_documents(translate(text));
    }
    return text;
  }

  std::string page(const Page& page, const Translation& translate) {
    cookie_ = page.cookie;
    for (const std::string& row : page.rows) rows_.push_back(translate(row));
    return fmt::format("{} rows, {}\n{}", page.rows.size(),
                       page.integrity_time > 0 ? "complete" : "incomplete",
                       cookie_.empty() ? sorted_lines(std::exchange(rows_, {})) : "cookie");
  }

  std::string cookie_;
  std::vector<std::string> rows_;
};

class Replay {
 public:
  Replay(std::string_view file, int cells)
      : file_{file}, cell_{{.schema = recorded_schema(), .cells = cells}} {}

  /// Stores the hive's records, which were there before the recording began.
  void seed_hive(const std::vector<RecordedCase>& cases) {
    std::map<std::string, std::string> keys;
    std::map<std::string, std::string> data;
    for (const RecordedCase& each : cases) {
      for (const RecordedExchange& exchange : each.exchanges) {
        const HttpMessage request = parse_http(exchange.request);
        const HttpMessage reply = parse_http(exchange.response);
        if (each.name == "hive-retrieve")
          data[request.start.substr(request.start.find('=') + 1, 60)] = reply.content();
        if (each.name != "hive-query") continue;
        for (const std::string& row :
             read_page(request, reply).rows) {  // "t.k=L3 system.object_id=X... "
          const std::string id = wire::decode_base64(row.substr(row.find("=X") + 2, 40));
          keys[to_hex(as_bytes(id))] = row.substr(5, row.find(' ') - 5);
          cell_of_port_[exchange.port] = static_cast<std::uint8_t>(id[2]);
        }
      }
    }
    for (const auto& [id, key] : keys) {
      const std::string document = wire::write_metadata({{"t.k", std::stol(key)}});
      const HttpMessage reply = ask(
          cell_.address(ObjectId::parse(id).cell()),
          http_request(
              fmt::format("/store-both?metadata-type=extended&metadata-length={}", document.size()),
              document + data[id]));
      translation_.learn_id(id, to_string(wire::read_receipt(reply.content()).record.id));
    }
  }

  void run(const RecordedCase& recorded) {
    for (const RecordedExchange& exchange : recorded.exchanges) {
      SCOPED_TRACE(fmt::format("{}, exchange {}", recorded.name, exchange.number));
      const HttpMessage request = parse_http(exchange.request);
      const HttpMessage expected = parse_http(exchange.response);
      const HttpMessage actual = send(exchange);
      if (request.start.find("/store") != npos) learn_ids(expected.content(), actual.content());
      const Observation wanted = recording_.observe(request, expected, translation_);
      const Observation seen = mock_.observe(request, actual, Translation{});
      if (!recording_.cookie().empty())
        translation_.learn_cookie(recording_.cookie(), mock_.cookie());
      compare(recorded.name, exchange.number, wanted, seen);
      ++exchanges_;
    }
  }

  int exchanges() const { return exchanges_; }

  void expect_every_difference() const {
    for (const Difference& difference : differences) {
      if (!lists(difference.files, file_)) continue;
      EXPECT_TRUE(met_.contains(&difference))
          << difference.cases << " no longer differs: " << difference.reason;
    }
  }

 private:
  /// Connections are kept for as long as the mock allows, so that a stray byte would show.
  HttpMessage send(const RecordedExchange& exchange) {
    const CellId cell = cell_of_port_[exchange.port];
    RawConnection& connection = connections_.try_emplace(cell, cell_.address(cell)).first->second;
    HttpMessage reply = connection.exchange(translation_.request(exchange.request));
    if (reply.status() == 100) reply = connection.read_reply();
    if (reply.header("Connection") == "close") connections_.erase(cell);
    return reply;
  }

  void learn_ids(const std::string& recorded, const std::string& mock) {
    for (const char* key : {"system.object_id\"", "system.object_link\""}) {
      const std::string id = quoted_after(recorded, key);
      const bool is_null = id.ends_with("ffffffff");
      if (!id.empty() && !is_null) translation_.learn_id(id, quoted_after(mock, key));
    }
  }

  void compare(std::string_view name, int exchange, const Observation& wanted,
               const Observation& seen) {
    for (const auto& entry : wanted) {
      const std::string& aspect = entry.first;
      if (entry.second == seen.at(aspect)) continue;
      const auto* const listed = std::ranges::find_if(differences, [&](const Difference& one) {
        return lists(one.files, file_) && lists(one.cases, name) && one.exchange == exchange &&
               lists(one.aspects, aspect) &&
               (seen.at("message") + seen.at("content")).find(one.mock_says) != npos;
      });
      if (listed == std::end(differences)) {
        EXPECT_EQ(entry.second, seen.at(aspect)) << "in the " << aspect;
      }
      met_.insert(listed);
    }
  }

  std::string_view file_;
  mock::Cell cell_;
  std::map<int, CellId> cell_of_port_;
  std::map<CellId, RawConnection> connections_;
  Translation translation_;
  Observer recording_;
  Observer mock_;
  std::set<const Difference*> met_;
  int exchanges_ = 0;
};

std::vector<RecordedCase> cases_of(const std::string& file, bool hive) {
  std::vector<RecordedCase> cases = load_recording(file + ".jsonl");
  std::erase_if(cases, [&](const auto& each) { return each.name.starts_with("hive-") != hive; });
  return cases;
}

class MockReplay : public testing::TestWithParam<std::string> {};

TEST_P(MockReplay, AnswersEachRequestAsTheRecordedCellDid) {
  Replay replay{GetParam(), 1};
  for (const RecordedCase& each : cases_of(GetParam(), false)) replay.run(each);
  replay.expect_every_difference();
  EXPECT_GE(replay.exchanges(), 26);
}

INSTANTIATE_TEST_SUITE_P(Files, MockReplay, testing::Values("java", "c", "raw"),
                         [](const auto& each) { return each.param; });

class HiveReplay : public testing::TestWithParam<std::string> {};

TEST_P(HiveReplay, AnswersEachRequestAsTheRecordedHiveDid) {
  const std::vector<RecordedCase> cases = cases_of(GetParam(), true);
  Replay replay{GetParam(), 2};
  replay.seed_hive(cases);
  for (const RecordedCase& each : cases) replay.run(each);
  EXPECT_EQ(replay.exchanges(), 8);
}

INSTANTIATE_TEST_SUITE_P(Files, HiveReplay, testing::Values("java", "c"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace st5800::test::mock_test
