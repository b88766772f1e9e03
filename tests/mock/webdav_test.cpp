#include <st5800/client.hpp>
#include <st5800/mock.hpp>

#include "sdk/support/text/xml.hpp"
#include "sdk/support/threads/parallel.hpp"
#include "sdk/wire/documents.hpp"
#include "tests/support/assertions.hpp"
#include "tests/support/dav.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/item_rig.hpp"
#include "tests/support/recordings.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <future>

namespace st5800::test::webdav_test {
namespace {

using Names = std::vector<std::string>;

struct Site {
  explicit Site(mock::Options options = {.cells = 2}) : cell{std::move(options)} {}

  HttpMessage send(std::string_view method, std::string_view path, std::string_view headers = {},
                   std::string_view body = {}) const {
    return ask(cell.address(), dav_request(method, path, headers, body));
  }

  /// The names in a folder, which a listing must start with.
  Names list(const std::string& folder) const {
    const HttpMessage reply = send("PROPFIND", folder, "Depth: 1\r\n");
    EXPECT_EQ(reply.status(), 207);
    EXPECT_EQ(parse_xml(reply.body).name, "multistatus");
    const auto entries = read_multistatus(reply.body);
    const std::string own = plain_path("/webdav" + folder);
    EXPECT_EQ(entries.at(own).at("resourcetype"), "<collection/>");
    Names names;
    for (const auto& [path, properties] : entries) {
      if (path != own) names.push_back(path.substr(own.size() + 1));
    }
    return names;
  }

  ObjectId add(const std::string& creator, const std::string& name, std::string_view data = "data",
               Metadata more = {}) const {
    more.insert({{"dc.creator", creator}, {"file.name", name}});
    return client.store(Source::memory(data), more).id;
  }

  mock::Cell cell;
  Client client{cell.address()};
};

/// How many of 5010 files in one folder are listed, by PROPFIND and by the folder's page alike.
std::size_t listed_past_suns_limit(bool quirks) {
  const Site site{{.cells = 2, .quirks = quirks}};
  int next = 0;
  detail::work_through(
      8, [&] { return next < 5010 ? std::optional{next++} : std::nullopt; },
      [&](int i) { site.add("Ann", fmt::format("{:04}.txt", i)); });
  const std::size_t listed = site.list("/byCreator/Ann/").size();
  EXPECT_TRUE(holds(site.send("GET", "/byCreator/Ann/").body, fmt::format("{} entries", listed)));
  return listed;
}

TEST(WebDav, ListsEveryEntryPastSunsLimit) { EXPECT_EQ(listed_past_suns_limit(false), 5010U); }

TEST(WebDav, ListsNothingPastSunsLimitWithQuirks) {
  EXPECT_EQ(listed_past_suns_limit(true), 5000U);
}

TEST(WebDav, FindsEveryNameThatItListsAndKeepsItText) {
  const Site site;
  const Names odd{"50%",  "a+b c", "a/b", "a%2Fb",    "a%20b",  "..",     ".",       "Björk",
                  "a\nb", "a?b#c", "a~",  "\x01\x7f", "\uFFFF", "a\\b;c", "<i>&\"'", ".DS_Store"};
  for (const std::string& name : odd) site.add(name, name, name);

  std::multiset<std::string> data;
  const std::string top = site.send("GET", "/byCreator/").body;
  EXPECT_EQ(top.find("<i>"), std::string::npos);
  for (const std::string& folder : links_in(top)) {
    if (plain_path(folder).size() <= std::size("/byCreator") - 1) continue;
    const std::string page = site.send("GET", folder.substr(7)).body;
    EXPECT_EQ(page.find("<i>"), std::string::npos);
    const std::string file = links_in(page).back();
    data.insert(site.send("GET", file.substr(7)).body);
    // A file manager decodes a link before it divides it.
    EXPECT_EQ(std::ranges::count(plain_path(file), '/'), 3) << file;
    EXPECT_EQ(site.list(folder.substr(7)).size(), 1U);
  }
  EXPECT_EQ(data, std::multiset<std::string>(odd.begin(), odd.end()));
  EXPECT_EQ(site.send("GET", "/byCreator/a%2Fb/a%2Fb").body, "a/b");
  EXPECT_EQ(site.send("GET", "/byCreator/a+b%20c/a+b%20c").body, "a+b c");
  EXPECT_EQ(site.send("GET", "/byCreator/50%/x").status(), 400);
}

TEST(WebDav, GivesACollidingNameToTheLowestOidAndMarksTheOthers) {
  for (const bool quirks : {false, true}) {
    const Site site{{.cells = 2, .quirks = quirks}};
    std::map<ObjectId, std::string> data;
    for (const char* text : {"a", "b", "c"}) data[site.add("Ann", "same.tar.gz", text)] = text;
    Names expected;
    for (const auto& [id, text] : data) {
      expected.push_back(expected.empty() ? "same.tar.gz" : "same.tar~" + to_string(id) + ".gz");
      EXPECT_EQ(site.send("GET", "/byCreator/Ann/" + expected.back()).body, text);
    }
    EXPECT_EQ(site.send("GET", "/byCreator/Bob/" + expected.back()).status(), 404);
    if (quirks) expected.resize(1);
    EXPECT_EQ(site.list("/byCreator/Ann"), expected);
  }
}

TEST(WebDav, ShowsOnlyCurrentVersions) {
  const Site site;
  ObjectId id = site.add("Wilse", "a.txt", "0");
  for (const char* data : {"1", "2", "3"}) id = site.client.replace(id, Source::memory(data)).id;
  EXPECT_EQ(site.list("/byCreator/Wilse"), Names{"a.txt"});
  EXPECT_EQ(site.send("GET", "/byCreator/Wilse/a.txt").body, "3");

  site.client.amend(id, {.set = {{"dc.creator", "A. B. Wilse"}}});
  EXPECT_EQ(site.list("/byCreator"), Names{"A. B. Wilse"});
  EXPECT_EQ(site.send("PROPFIND", "/byCreator/Wilse").status(), 404);

  // A copy keeps the data of what was withdrawn after it was made.
  site.client.withdraw(id, "asked");
  const Metadata fields{{"dc.creator", "Wilse"}, {"file.name", "a.txt"}};
  site.client.store(Source::memory("0"), fields,
                    {.place = Place{foreign_origin(1), site.client.history(id).item, 9}});
  EXPECT_EQ(site.list("/byCreator"), Names{});

  // A version that came before the first does not hide it.
  const ObjectId first = site.add("Bob", "b.txt", "first");
  site.client.store(Source::memory("earlier"), {{"dc.creator", "Bob"}, {"file.name", "c.txt"}},
                    {.place = Place{foreign_origin(2), first, 0}});
  EXPECT_EQ(site.list("/byCreator/Bob"), Names{"b.txt"});
}

TEST(WebDav, ShowsTheNewestRecordOfAPathWhereThereAreNoLinks) {
  const auto clock = std::make_shared<mock::SimulatedClock>();
  const Site site{{.schema = schema_without_items(), .cells = 2, .clock = clock}};
  site.add("Bob", "a", "0", {{"file.path", "d/a"}});
  for (const char* data : {"1", "2", "3", "4"}) site.add("Ann", "a", data, {{"file.path", "d/a"}});
  site.add("Ann", "b", "blank", {{"file.path", "d/a "}});
  site.add("Ann", "c");
  EXPECT_EQ(site.list("/byCreator"), Names{"Ann"});
  EXPECT_EQ(site.list("/byCreator/Ann"), (Names{"a", "b", "c"}));
  EXPECT_EQ(site.send("GET", "/byCreator/Ann/a").body, "4");
}

TEST(WebDav, ServesRangesAndConditions) {
  const Site site;
  const std::string data = pattern(1'000'000);
  const Timestamp mtime{std::chrono::seconds{1'000'000'000}};
  const std::string tag =
      '"' + to_string(site.add("Ann", "a", data, {{"file.mtime", mtime}})) + '"';
  const auto get = [&](const std::string& headers) {
    return site.send("GET", "/byCreator/Ann/a", headers + "\r\n");
  };

  const HttpMessage part = get("Range: bytes=200000-699999\r\nIf-Range: " + tag);
  EXPECT_EQ(part.header("Content-Range"), "bytes 200000-699999/1000000");
  EXPECT_EQ(part.header("ETag"), tag);
  EXPECT_EQ(part.header("Last-Modified"), "Sun, 09 Sep 2001 01:46:40 GMT");
  EXPECT_TRUE(part.body == data.substr(200'000, 500'000));
  EXPECT_EQ(get("Range: bytes=999998-99999999999999999999").body, data.substr(999'998));
  for (const char* whole : {"Range: bytes=5-2", "Range: x", "Range: bytes=-2000000",
                            "Range: bytes=0-1\r\nIf-Range: \"other\""}) {
    const HttpMessage reply = get(whole);
    EXPECT_TRUE(reply.status() == 200 && reply.body == data) << whole;
  }
  EXPECT_EQ(get("Range: bytes=-0").header("Content-Range"), "bytes */1000000");
  EXPECT_EQ(get("Connection: close\r\nIf-None-Match: \"x\", " + tag).status(), 304);
  EXPECT_EQ(get("If-Match: \"other\"").status(), 412);

  const HttpMessage head = site.send("HEAD", "/byCreator/Ann/a", "Connection: close\r\n");
  EXPECT_EQ(head.header("Content-Length"), "1000000");
  EXPECT_EQ(head.body, "");
}

TEST(WebDav, EndsAListingByClosingForAClientOfHttp10) {
  const Site site;
  RawConnection connection{site.cell.address()};
  connection.send("GET /webdav/ HTTP/1.0\r\n\r\n");
  std::string reply;
  for (std::string more; !(more = connection.read_some()).empty();) reply += more;
  EXPECT_TRUE(holds(reply, "\r\n\r\n<!DOCTYPE html>"));
  EXPECT_TRUE(reply.ends_with("</html>\n"));
}

TEST(WebDav, NoStoredFileCanRunAsTheMocksOwnPage) {
  const Site site;
  int number = 0;
  const auto served = [&](const std::string& type) {
    site.add("Ann", std::to_string(++number), "<script/>", {{"file.media_type", type}});
    HttpMessage reply = site.send("GET", fmt::format("/byCreator/Ann/{}", number));
    EXPECT_EQ(reply.header("X-Content-Type-Options"), "nosniff");
    EXPECT_EQ(reply.header("Cross-Origin-Resource-Policy"), "same-origin");
    return reply;
  };
  for (const char* type :
       {"text/html; charset=utf-8", "image/SVG+XML", "application/xhtml+xml", "a/b"}) {
    const HttpMessage reply = served(type);
    EXPECT_EQ(reply.header("Content-Type"), type);
    EXPECT_TRUE(reply.header("Content-Security-Policy").value().starts_with("sandbox;")) << type;
  }
  for (const char* type : {"image/png, text/html", "image/png\r\nSet-Cookie: a", "html"}) {
    EXPECT_EQ(served(type).header("Content-Type"), "application/octet-stream");
  }
}

TEST(WebDav, AWebPageCanOnlyLinkToAView) {
  const Site site{{.schema = recorded_views()}};
  const auto status = [&](const char* method, const char* headers) {
    return site.send(method, "/tree/a", headers).status();
  };
  EXPECT_EQ(status("PUT", "Origin: http://localhost\r\nSec-Fetch-Site: same-origin\r\n"), 403);
  EXPECT_EQ(status("PUT", ""), 201);
  EXPECT_EQ(status("GET", "Sec-Fetch-Site: same-origin\r\n"), 200);
  EXPECT_EQ(status("GET", "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: document\r\n"), 200);
  EXPECT_EQ(status("GET", "Sec-Fetch-Site: cross-site\r\nSec-Fetch-Dest: script\r\n"), 403);
  EXPECT_EQ(status("DELETE", "Origin: null\r\n"), 403);
  EXPECT_EQ(
      ask(site.cell.address(), "GET /webdav/ HTTP/1.1\r\nHost: other.example\r\n\r\n").status(),
      403);
  EXPECT_EQ(site.cell.records().size(), 1U);
}

TEST(WebDav, TheBuiltInViewsAreReadOnlyAndLinkedFromTheStatusPage) {
  const Site site;
  site.add("Ann", "a.txt", "data", {{"file.media_type", "text/plain"}});
  EXPECT_EQ(links_in(ask(site.cell.address(), http_request("/")).body),
            (Names{"/webdav/", "/webdav/byCreator/", "/webdav/byMediaType/"}));
  for (const std::string folder : {"/byCreator/Ann/", "/byMediaType/text%252Fplain/"}) {
    EXPECT_EQ(site.send("DELETE", folder + "a.txt").status(), 403);
    EXPECT_EQ(site.send("PUT", folder + "b.txt").status(), 403);
    EXPECT_EQ(site.list(folder), Names{"a.txt"});
  }
  EXPECT_EQ(site.send("MKCOL", "/byCreator/Bob").status(), 403);
}

TEST(WebDav, StoresAFileWholeAndOnceOrNotAtAll) {
  Site site{{.schema = recorded_views(), .index_lag = std::chrono::hours{1}}};
  RawConnection cut{site.cell.address()};
  cut.send(
      "PUT /webdav/tree/a HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: "
      "chunked\r\n\r\n3\r\nabc\r\n");
  cut.finish_sending();
  EXPECT_EQ(cut.read_reply().status(), 400);
  EXPECT_EQ(site.send("PUT", "/tree/a", "Content-Range: bytes 1-1/2\r\n", "b").status(), 400);
  EXPECT_EQ(site.cell.records().size(), 0U);

  std::vector<std::future<int>> writers(8);
  for (auto& writer : writers) {
    writer = std::async(std::launch::async, [&] {
      return site.send("PUT", "/byYear/01982/a.b", "", pattern(200'000)).status();
    });
  }
  std::multiset<int> statuses;
  for (auto& writer : writers) statuses.insert(writer.get());
  EXPECT_EQ(statuses.count(201), 1U);
  EXPECT_EQ(statuses.count(409), 7U);
  EXPECT_EQ(site.list("/byYear"), Names{"1982"});

  site.cell.set_capacity(0, 200'001);
  EXPECT_EQ(site.send("PUT", "/byYear/1982/c.d", "", "too much").status(), 507);
  EXPECT_EQ(site.send("DELETE", "/byYear/1982/a.b", "If-Match: \"other\"\r\n").status(), 412);
  EXPECT_EQ(site.send("DELETE", "/byYear/1982/a.b").status(), 200);
  EXPECT_EQ(site.list("/byYear"), Names{});
}

TEST(WebDav, SparesAFileOnlyFromTheRcloneThatFailedToOverwriteIt) {
  const Site site{{.schema = recorded_views()}};
  const std::string rclone = "User-Agent: rclone/v1.60\r\n";
  EXPECT_EQ(site.send("PUT", "/tree/a", rclone).status(), 201);
  EXPECT_EQ(site.send("PUT", "/tree/a", rclone).status(), 409);
  EXPECT_EQ(site.send("DELETE", "/tree/a", rclone).status(), 409);
  EXPECT_EQ(site.send("DELETE", "/tree/a").status(), 200);
}

TEST(WebDav, DeletesAFileOnlyByThePathThatItLists) {
  const Site site{{.schema = recorded_views()}};
  for (const auto& [listed, other] : {std::pair{"/tree/a", "/tree/a%20"},
                                      {"/tree/A/a", "/tree/A%20/a"},
                                      {"/byYear/1982/a.b", "/byYear/01982/a.b"}}) {
    SCOPED_TRACE(other);
    EXPECT_EQ(site.send("PUT", listed).status(), 201);
    EXPECT_EQ(site.send("GET", other).status(), 200);
    EXPECT_EQ(site.send("DELETE", other).status(), 404);
    EXPECT_EQ(site.send("DELETE", listed).status(), 200);
  }
}

TEST(WebDav, KeepsApartFoldersThatNoQueryCan) {
  const Site site{{.schema = recorded_views()}};
  int day = 10;
  for (const double real : {0.0, -0.0, std::numeric_limits<double>::infinity()}) {
    const std::string document = wire::write_metadata({{"y.l", 1},
                                                       {"y.d", real},
                                                       {"y.dt", fmt::format("2008-06-{}", ++day)},
                                                       {"y.tm", "17:26:59"}});
    const std::string target =
        fmt::format("/store-both?metadata-type=extended&metadata-length={}", document.size());
    ASSERT_EQ(ask(site.cell.address(), http_request(target, document)).status(), 200);
  }
  EXPECT_EQ(site.list("/types/1"), (Names{"-0.0", "0.0", "Infinity"}));
  EXPECT_EQ(site.list("/types/1/0.0"), Names{"2008-06-11"});
  EXPECT_EQ(site.list("/types/1/Infinity"), Names{"2008-06-13"});
  EXPECT_EQ(site.send("PROPFIND", "/types/1/-Infinity").status(), 404);
  EXPECT_EQ(site.send("MKCOL", "/types/1/-Infinity").status(), 400);
}

TEST(WebDav, AFolderKeepsItsNameFromAFile) {
  const Site site{{.schema = recorded_views()}};
  const ObjectId id = site.client.store(Source::memory("file"), {{"g.name", "A"}}).id;
  site.client.store(Source::memory("below"), {{"g.a", "A"}, {"g.name", "x"}});
  EXPECT_EQ(site.list("/tree"), (Names{"A", "A~" + to_string(id)}));
  EXPECT_EQ(site.send("GET", "/tree/A~" + to_string(id)).body, "file");
  EXPECT_EQ(site.list("/tree/A"), Names{"x"});
}

TEST(WebDav, ListsEveryItemWhileItemsGetNewVersions) {
  for (const bool has_links : {true, false}) {
    const Site site{
        {.schema = has_links ? mock::archive_schema() : schema_without_items(), .cells = 2}};
    Names names;
    Ids ids;
    for (int i = 100; i < 140; ++i) {
      const std::string& name = names.emplace_back(std::to_string(i));
      ids.push_back(site.add("Ann", name, "", {{"file.path", name}}));
    }
    auto amending = std::async(std::launch::async, [&] {
      for (std::size_t i = 0; i < 400; ++i) {
        ObjectId& id = ids[i % ids.size()];
        id = site.client.amend(id, titled(std::to_string(i)), {.known_current = true}).id;
      }
    });
    do {
      const Names listed = site.list("/byCreator/Ann");
      ASSERT_TRUE(has_links ? listed == names : std::ranges::includes(listed, names));
    } while (amending.wait_for(std::chrono::seconds{0}) != std::future_status::ready);
    amending.get();
  }
}

TEST(WebDav, AMarkedNameYieldsToARecordThatHasItForItsOwn) {
  const Site site;
  const auto add = [&](const std::string& name, const std::string& data, CellId cell) {
    const Metadata fields{{"dc.creator", "Ann"}, {"file.name", name}};
    return to_string(site.client.store(Source::memory(data), fields, {.cell = cell}).id);
  };
  add("s.txt", "first", 1);
  const std::string mark = '~' + add("s.txt", "second", 2);
  add("s" + mark + ".txt", "own", 1);
  std::map<std::string, std::string> files;
  for (const std::string& name : site.list("/byCreator/Ann"))
    files[name] = site.send("GET", "/byCreator/Ann/" + name).body;
  EXPECT_EQ(files, (std::map<std::string, std::string>{{"s.txt", "first"},
                                                       {"s" + mark + ".txt", "own"},
                                                       {"s" + mark + mark + ".txt", "second"}}));
}

TEST(WebDav, AnswersForPropertiesInTheirOwnNamespaces) {
  const Site site;
  const ObjectId id = site.add("Ann", "a");
  const auto find = [&](std::string_view body) {
    return site.send("PROPFIND", "/byCreator/Ann/a", "Depth: 0\r\n", body);
  };
  const HttpMessage reply =
      find(R"(<D:propfind xmlns:D="DAV:"><D:prop xmlns:h="http://www.sun.com/honeycomb/">
      <D:getetag/><D:resourcetype/><h:oid/><oid xmlns="urn:a&amp;b"/></D:prop></D:propfind>)");
  EXPECT_EQ(read_multistatus(reply.body).at("/byCreator/Ann/a"),
            (Properties{{"getetag", '"' + to_string(id) + '"'},
                        {"resourcetype", ""},
                        {"HCFS:oid", to_string(id)}}));
  const XmlElement lacking = parse_xml(reply.body).children.at(0).children.at(2).children.at(0);
  EXPECT_EQ(*lacking.children.at(0).find("xmlns"), "urn:a&b");
  EXPECT_EQ(find("<propfind").status(), 400);
  EXPECT_EQ(site.send("PROPFIND", "/", "Depth: 2\r\n").status(), 400);
}

TEST(WebDav, ServesAViewThatIsAddedWhileItRuns) {
  Site site;
  site.add("Ann", "a", "data", {{"dc.date", "1912-04-10"}});
  site.cell.extend_schema(
      R"(<metadataConfig><fsViews><fsView name="byDate" filename="${file.name}.dat">
      <attribute name="dc.date"/></fsView></fsViews></metadataConfig>)");
  EXPECT_EQ(site.list("/byDate/1912-04-10"), Names{"a.dat"});
  // Sun ignores what follows the last text of a name, so this would delete the file itself.
  EXPECT_EQ(site.send("DELETE", "/byDate/1912-04-10/a.dat.bak").status(), 404);
}

}  // namespace
}  // namespace st5800::test::webdav_test
