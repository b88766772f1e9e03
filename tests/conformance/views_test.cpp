// Replays the recorded WebDAV and /get-values requests against the mock.
//
// OIDs and cookies are mapped. The times that a request cannot choose, and the text of an error,
// are left out. So are the differences that every reply has, which docs/webdav.md lists and
// tests/mock/webdav_test.cpp checks. Every other difference is in the table below.

#include <st5800/client.hpp>
#include <st5800/mock.hpp>

#include "sdk/support/text/bytes.hpp"
#include "sdk/wire/values.hpp"
#include "tests/support/dav.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/recordings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <regex>
#include <set>

namespace st5800::test::views_test {
namespace {

struct Difference {
  std::string_view name;
  int exchange;
  std::string_view mock_says;  ///< As observe() writes it.
  std::string_view reason;
};

constexpr std::string_view sun_bug = "The recording shows one of Sun's bugs.";
constexpr std::string_view created = "HTTP has 201 for a new file.";
constexpr std::string_view browsable = "A folder can be read with GET, as on a cell.";
constexpr std::string_view cached =
    "A cell shows a PUT's type and a mode only while it has cached it.";

constexpr std::string_view lowest_folder = "200 DAV=1 Allow=OPTIONS, PROPFIND, GET, HEAD, PUT";
constexpr std::string_view ten_bytes = "200 Content-Type=application/octet-stream OID 0123456789";
constexpr std::string_view upload =
    "207 /byArtist/Rc/New/up.txt(HCFS:oid=OID displayname=up.txt getcontentlength=9 "
    "getcontenttype=application/octet-stream)";

constexpr Difference differences[] = {
    {"options-middle", 1, "200 DAV=1 Allow=OPTIONS, PROPFIND, GET, HEAD, MKCOL", browsable},
    {"options-leaf", 1, lowest_folder, browsable},
    {"options-file-finder", 1, "200 DAV=1 Allow=OPTIONS, PROPFIND, GET, HEAD, DELETE",
     "Class 2 would promise locks."},
    {"range-suffix", 1,
     "206 Content-Range=bytes 7-9/10 Content-Type=application/octet-stream OID 789", sun_bug},
    {"range-past-end", 1, "416", sun_bug},
    {"range-multiple", 1, ten_bytes, "HTTP lets a server ignore a range, but not refuse it."},
    {"head", 1, "200 Content-Type=application/octet-stream OID ", sun_bug},
    {"get-plus", 1, ten_bytes, sun_bug},
    {"get-ambiguous-name", 1, ten_bytes, sun_bug},
    {"no-such-view", 1, "404", "Clients look for names such as .hidden, and expect 404."},
    {"propfind-fsattrs-absent", 1,
     "207 /byYear/1976/Overture.mp3(HCFS:oid=OID displayname=Overture.mp3 getcontentlength=0 "
     "getcontenttype=application/octet-stream)",
     sun_bug},
    {"propfind-named", 1, "207 /byArtist/Rush/Signals/Analog.mp3(getcontentlength=10)",
     "A property of another namespace is another property."},
    {"propfind-escaped-directories", 1,
     "207 /byArtist/Odd/Björk B(displayname=Björk B) /byArtist/Odd/Dots(displayname=Dots) "
     "/byArtist/Odd/a+b(displayname=a+b)",
     sun_bug},
    {"propfind-escaped-file", 1, "207 /byArtist/Odd/Björk B/é f.mp3(displayname=é f.mp3)", sun_bug},
    {"collapsed-get-again", 1, "200 Content-Type=application/octet-stream OID cold", sun_bug},
    {"put", 1, "201", created},
    {"put-typed", 1, "201", created},
    {"put-collapsed", 1, "201", created},
    {"put-over-unlisted", 1, "409", sun_bug},
    {"put-bad-directory-value", 1, "400", "Clients repeat a request after a 500."},
    {"put-read-only", 1, "403", "The request is well formed, and not allowed."},
    {"mkcol-existing", 1, "405", "In RFC 4918, a 409 says that the parent is missing."},
    {"get-deleted", 1, "404", sun_bug},
    {"delete-in-read-only-view", 1, "403", sun_bug},
    {"proppatch", 1, "501", "A cell says so too, once it has been given a password."},
    {"cadaver-list-and-fetch", 1, lowest_folder, browsable},
    {"rclone-upload", 3, "201", created},
    {"rclone-upload", 4, upload, cached},
    {"rclone-list", 3, upload, cached},
};

class Replay {
 public:
  explicit Replay(const RecordedCase& setup) {
    for (const RecordedObject& object : setup.objects) {
      const Metadata fields(object.fields.begin(), object.fields.end());
      ObjectId id = client.store(Source::memory(object.data), fields).id;
      // Of two with one path, the first had the lower OID.
      while (&object != setup.objects.data() && (&object)[-1].fields == object.fields &&
             id < last_) {
        client.remove(id);
        id = client.store(Source::memory(object.data), fields).id;
      }
      learn(object.id, to_string(last_ = id));
    }
  }

  void learn(const std::string& recorded, const std::string& mock) { names_[recorded] = mock; }

  std::string translate(std::string text) const {
    for (const auto& [recorded, mock] : names_)
      text = std::regex_replace(text, std::regex{recorded}, mock);
    return text;
  }

  /// All go over one connection, so that a stray byte would show.
  HttpMessage send(const std::string& recorded) {
    std::string request = translate(recorded);
    const std::size_t body = request.size() - request.find("\r\n\r\n") - 4;
    request = std::regex_replace(request, std::regex{"Content-Length: \\d+"},
                                 fmt::format("Content-Length: {}", body));
    if (!request.starts_with("HEAD")) return connection_.exchange(request);
    connection_.send(request);
    return parse_http(connection_.read_some());
  }

  mock::Cell cell{{.schema = recorded_views(), .seed = 1}};
  Client client{cell.address()};

 private:
  RawConnection connection_{cell.address()};
  ObjectId last_;
  std::map<std::string, std::string> names_;
};

std::string id_in(const HttpMessage& reply) {
  std::string tag = reply.header("ETag").value_or("");
  std::erase(tag, '"');
  return tag;
}

std::string describe(Properties properties) {
  for (const char* name : {"creationdate", "executable", "getcontentlanguage", "getetag"})
    properties.erase(name);
  std::erase_if(properties, [](auto& each) {
    if (each.first != "getlastmodified") return each.first == "resourcetype" && each.second.empty();
    return each.second.find("Jan 2100 00:00:00") == std::string::npos;
  });
  std::vector<std::string> words;
  for (const auto& [name, value] : properties) {
    words.push_back(name == "getlastmodified" ? "year=2100"
                    : value.empty()           ? name
                                              : fmt::format("{}={}", name, value));
  }
  return fmt::format("({})", fmt::join(words, " "));
}

std::string observe(const HttpMessage& request, const HttpMessage& reply) {
  std::string seen = std::to_string(reply.status());
  if (reply.status() >= 400) return seen;
  const auto add = [&](const char* header) {
    if (const auto value = reply.header(header)) seen += fmt::format(" {}={}", header, *value);
  };
  for (const char* header : {"DAV", "Allow", "Content-Range"}) add(header);
  if (const auto location = reply.header("Location")) seen += ' ' + plain_path(*location);

  const std::string target = plain_path(request.start.substr(0, request.start.rfind(' ')));
  if (reply.status() == 207) {
    auto entries = read_multistatus(reply.body);
    if (entries.size() > 1) entries.erase(target);
    for (const auto& [path, properties] : entries) seen += ' ' + path + describe(properties);
  } else if (reply.header("Content-Type").value_or("").starts_with("text/html")) {
    for (const std::string& link : links_in(reply.body)) {
      if (plain_path(link).starts_with(target + '/')) seen += ' ' + plain_path(link);
    }
  } else if (request.start.starts_with("GET") || request.start.starts_with("HEAD")) {
    add("Content-Type");
    seen += fmt::format(" {} {}", id_in(reply), reply.body);
  }
  return seen;
}

TEST(ViewsReplay, AnswersEachRequestAsTheRecordedCellDidOrAsListed) {
  const std::vector<RecordedCase> cases = load_recording("views.jsonl");
  Replay replay{cases.front()};
  std::set<const Difference*> met;
  int exchanges = 0;
  for (const RecordedCase& each : cases) {
    for (const RecordedExchange& exchange : each.exchanges) {
      SCOPED_TRACE(fmt::format("{}, exchange {}", each.name, exchange.number));
      const HttpMessage request = parse_http(exchange.request);
      const HttpMessage expected = parse_http(exchange.response);
      const HttpMessage actual = replay.send(exchange.request);
      ++exchanges;
      if (request.start.starts_with("PUT") && actual.status() == 201) {
        replay.learn(id_in(expected), id_in(actual));
        RecordedFields stored;
        for (const auto& [name, value] :
             replay.client.retrieve_metadata(ObjectId::parse(id_in(actual))).fields) {
          stored[name] = to_string(value);
        }
        // What rclone stored was not recorded.
        EXPECT_TRUE(stored == each.stored || each.name == "rclone-upload");
      }
      const auto* const listed = std::ranges::find_if(differences, [&](const Difference& one) {
        return one.name == each.name && one.exchange == exchange.number;
      });
      const std::string recorded = replay.translate(observe(request, expected));
      if (listed == std::end(differences)) {
        EXPECT_EQ(observe(request, actual), recorded);
        continue;
      }
      met.insert(listed);
      const std::string seen = observe(request, actual);
      EXPECT_NE(seen, recorded) << listed->reason;
      EXPECT_EQ(std::regex_replace(seen, std::regex{"[0-9a-f]{60}"}, "OID"), listed->mock_says);
    }
  }
  EXPECT_EQ(met.size(), std::size(differences));
  EXPECT_EQ(exchanges, 64);
}

/// Takes the cookie out of a page of values, and returns it as hex.
std::string take_cookie(const HttpMessage& reply, std::string& page) {
  page = reply.content();
  if (reply.status() != 200 || page.empty()) return "";
  if (reply.header("Content-Type") == "text/plain") {
    const std::string line = page.substr(0, page.find('\n'));
    page.erase(0, line.size());
    EXPECT_TRUE(line.starts_with("cookie:"));
    return line.substr(7);
  }
  std::string_view bytes = page;
  std::string cookie = to_hex(as_bytes(wire::take_bytes(bytes, wire::take_i32(bytes))));
  page = std::string{bytes};
  return cookie;
}

TEST(ViewsReplay, GivesTheValuesThatTheRecordedCellDid) {
  const std::vector<RecordedCase> cases = load_recording("values.jsonl");
  Replay replay{cases.front()};
  ASSERT_EQ(cases.size(), 10U);
  for (const RecordedCase& each : std::span{cases}.subspan(1)) {
    SCOPED_TRACE(each.name);
    const HttpMessage expected = parse_http(each.exchanges.at(0).response);
    const HttpMessage actual = replay.send(each.exchanges.at(0).request);
    std::string wanted;
    std::string seen;
    const std::string old_cookie = take_cookie(expected, wanted);
    const std::string new_cookie = take_cookie(actual, seen);
    EXPECT_EQ(actual.start, expected.start);
    EXPECT_EQ(seen, wanted);
    EXPECT_EQ(new_cookie.empty(), old_cookie.empty());
    for (const char* header : {"Content-Type", "ProtocolService dispatched to "}) {
      EXPECT_EQ(actual.header(header), expected.header(header));
    }
    if (!old_cookie.empty()) replay.learn(old_cookie, new_cookie);
  }
}

}  // namespace
}  // namespace st5800::test::views_test
