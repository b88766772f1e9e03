// Listing a hive as a tree, by path and by view.

#include <st5800/files.hpp>

#include "tests/support/item_rig.hpp"
#include "tests/support/recordings.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace st5800::test::list_test {
namespace {

using Names = std::vector<std::string>;

/// A name that several items share is followed by `*`.
Names ls(const Archive& archive, std::string_view path, const bulk::ListOptions& options = {}) {
  Names names;
  const auto add = [&](const bulk::TreeEntry& entry) {
    EXPECT_TRUE(entry.path.ends_with(entry.name));
    EXPECT_EQ(entry.name.ends_with('/'), !entry.record);
    names.push_back(entry.name + (entry.shared ? "*" : ""));
  };
  bulk::list_files(archive.client, path, add, options);
  return names;
}

ObjectId found(const Archive& archive, std::string_view path, const bulk::FileTree& tree = {}) {
  return bulk::find_file(archive.client, path, tree).record.value().id;
}

ObjectId put_at(const Archive& archive, const std::string& path) {
  return archive.put(path, {{"file.path", path}});
}

using Listing = BulkTest;

TEST_F(Listing, ShowsFoldersAndFilesHoweverTheirPathsAreSpelt) {
  const Archive hive{{.cells = 3}};
  for (const char* path : {"a/b/1", "/a/2", "./a//b/3", "a_/4", "ab/5", "x/a/6", "a%/7", "top"})
    put_at(hive, path);
  hive.put("no path");
  EXPECT_EQ(ls(hive, ""), (Names{"a%/", "a/", "a_/", "ab/", "top", "x/"}));
  for (const char* path : {"a", "a/", "/a", "./a"}) EXPECT_EQ(ls(hive, path), (Names{"2", "b/"}));
  EXPECT_EQ(ls(hive, "a", {.recursive = true}), (Names{"2", "b/", "b/1", "b/3"}));
  EXPECT_EQ(ls(hive, "a_"), Names{"4"});
  EXPECT_EQ(ls(hive, "a%"), Names{"7"});
  EXPECT_EQ(ls(hive, "a/b/3"), Names{"3"});
  EXPECT_EQ(ls(hive, "a", {.tree = {.query = field("file.path").like("%3")}}), Names{"b/"});
  for (const char* path : {"b", "a/b/9", "top/", "A"})
    EXPECT_ERROR(not_found, path, ls(hive, path));
  EXPECT_EQ(bulk::list_files(hive.client, "/", [](const auto&) {}).without_path, 1U);
  EXPECT_EQ(ls(archive, ""), Names{});
}

TEST_F(Listing, FindsAPathAsItIsTypedOrAsItIsListed) {
  write_tree(tree, {{"cafe\u0301/\U0001F600.txt", "a"},
                    {"文書/報告.txt", "b"},
                    {"caf\xe9", "c"},
                    {"a%0Ab", "d"}});
  ASSERT_TRUE(ingest(archive).whole());
  EXPECT_EQ(ls(archive, "caf\u00e9"), Names{"%F0%9F%98%80.txt"});
  EXPECT_EQ(found(archive, "caf\u00e9/\U0001F600.txt"),
            found(archive, "cafe\u0301/%F0%9F%98%80.txt"));
  EXPECT_EQ(found(archive, "caf\xe9"), found(archive, "caf%E9"));
  EXPECT_EQ(ls(archive, "a%0Ab"), Names{"a%250Ab"});
  EXPECT_EQ(ls(archive, "文書"), Names{"報告.txt"});
  const std::string deep = std::string(2990, 'd') + "/f";
  const ObjectId id = put_at(archive, deep);
  EXPECT_EQ(found(archive, deep), id);
  EXPECT_ERROR(not_found, "ddd", found(archive, deep + deep));
}

TEST_F(Listing, FollowsItemsAndNamesThoseThatShareAPath) {
  const ObjectId moved =
      archive.client.amend(put_at(archive, "old/a"), {.set = {{"file.path", "new/a"}}}).id;
  archive.client.withdraw(put_at(archive, "gone/b"), "asked");
  const ObjectId one = put_at(archive, "same");
  const ObjectId other = put_at(archive, "same");
  EXPECT_EQ(ls(archive, "", {.recursive = true}), (Names{"new/", "new/a", "same*", "same*"}));
  EXPECT_EQ(found(archive, "new/a"), moved);
  EXPECT_ERROR(not_found, "old/a", found(archive, "old/a"));
  expect_remedy(Remedy::folder, "is a folder", [&] { found(archive, "new"); });
  for (const ObjectId& id : {one, other})
    EXPECT_ERROR(invalid_argument, to_string(id), found(archive, "same"));

  // Two copies of one record are one file.
  for (int i = 0; i < 2; ++i) {
    archive.client.store(Source::memory("x"), {{"file.path", "twin"}},
                         {.place = Place{foreign_origin(1)}});
  }
  EXPECT_EQ(ls(archive, "twin"), Names{"twin"});
}

TEST_F(Listing, TakesTheNewestRecordOfAPathWhereThereAreNoLinks) {
  const Archive old{{.schema = schema_without_items(), .cells = 2}};
  ObjectId newest;
  for (const char* creator : {"Ann", "Ann", "Bob"}) {
    newest = old.put("", {{"file.path", "d/a"}, {"file.name", "a"}, {"dc.creator", creator}});
  }
  EXPECT_EQ(found(old, "d/a"), newest);
  EXPECT_EQ(ls(old, "", {.tree = {.query = field("dc.creator") == "Ann"}}), Names{});
  EXPECT_EQ(ls(old, "", {{.view = mock::archive_schema().view("byCreator")}, true}),
            (Names{"Bob/", "Bob/a"}));
}

TEST_F(Listing, NeedsAFieldForPaths) {
  const Archive other{{.schema = other_schema()}};
  other.put("", {{"doc.where", "é/a"}});
  EXPECT_ERROR(invalid_argument, "no file.path", ls(other, ""));
  EXPECT_EQ(ls(other, "é", {.tree = {.fields = {{"file.path", "doc.where"}}}}), Names{"a"});
  EXPECT_ERROR(invalid_argument, "dc.creator, which this cell does not have",
               ls(other, "", {.tree = {.view = mock::archive_schema().view("byCreator")}}));
}

TEST_F(Listing, GivesNothingWhileRowsMayBeMissing) {
  Archive hive{{.cells = 2}};
  for (int i = 0; i < 10; ++i) put_at(hive, std::to_string(i));
  ASSERT_EQ(ls(hive, "").size(), 10U);
  for (const mock::Effect effect : {mock::Effect::rebuild_index, mock::Effect::vanish}) {
    hive.cell.inject({.effect = effect, .cell = 2, .count = mock::Fault::always});
    const Client fresh{hive.cell.address(), {.clock = hive.clock}};
    EXPECT_ERROR(incomplete, "cell", bulk::list_files(fresh, "", [](const auto&) { FAIL(); }));
    EXPECT_ERROR(incomplete, "cell", found(hive, "absent"));
    EXPECT_ERROR(incomplete, "cell", bulk::get_files(hive.client, tree));
    EXPECT_FALSE(exists(tree));
    hive.cell.clear_faults();
  }
}

TEST_F(Listing, ClaimsNoMoreThanItsFirstQueryCould) {
  const Archive hive{{.index_lag = std::chrono::hours{1}}};
  hive.clock->sleep_for(std::chrono::hours{2}, {});
  const auto catch_up = [&](const AttemptReport& attempt) {
    if (attempt.operation == "query") hive.clock->sleep_for(std::chrono::hours{2}, {});
  };
  const Client slow{hive.cell.address(), {.on_attempt = catch_up}};
  const Timestamp before = slow.date();
  const bulk::Coverage coverage = bulk::list_files(slow, "", [](const auto&) {}).coverage;
  EXPECT_LT(coverage.began.value(), before + std::chrono::hours{1});
  EXPECT_LT(coverage.integrity_time.value(), before + std::chrono::hours{1});
}

TEST_F(Listing, LaysOutTheRecordedObjectsAsSunsViewsDo) {
  const SchemaDesign design = recorded_views();
  const Archive hive{{.schema = design, .cells = 3}};
  const std::vector<RecordedCase> cases = load_recording("views.jsonl");
  for (const RecordedObject& object : cases.front().objects)
    hive.put(object.data, {object.fields.begin(), object.fields.end()});
  hive.put("", {{"m.artist", "AC/DC"}, {"m.album", "No files"}});
  hive.put("", {{"m.artist", ""}, {"m.album", "a"}, {"m.title", "b"}, {"m.ext", "c"}});
  const auto in = [&](const char* view, const char* path, bool recursive = false) {
    return ls(hive, path, {{.view = design.view(view)}, recursive});
  };

  EXPECT_EQ(in("byArtist", ""), (Names{"AC%2FDC/", "Dup/", "Odd/", "Rush/"}));
  EXPECT_EQ(in("byArtist", "Rush", true), (Names{"2112/", "2112/Overture.mp3", "Signals/",
                                                 "Signals/Analog.mp3", "Signals/Chemistry.mp3"}));
  EXPECT_EQ(in("byArtist", "Odd"), (Names{"Björk B/", "Dots/", "a+b/"}));
  EXPECT_EQ(in("byArtist", "Odd/Dots/a.b.mp3"), Names{"a.b.mp3"});
  EXPECT_EQ(in("byArtist", "Dup/D"), (Names{"Same.mp3*", "Same.mp3*"}));
  EXPECT_EQ(in("byArtist", "AC%2FDC/No files"), Names{});
  EXPECT_EQ(in("byYear", "01982"), Names{"Analog.mp3"});
  EXPECT_EQ(in("tree", "", true),
            (Names{"A/", "A/B/", "A/B/leaf", "A/mid", "Z/", "Z/cold", "top"}));
  EXPECT_EQ(in("tree", "Z/cold"), Names{"cold"});
  const ObjectId nameless = hive.put("", {{"g.a", "Y"}, {"g.name", ""}});
  EXPECT_EQ(found(hive, "Y/" + in("tree", "Y").at(0), {.view = design.view("tree")}), nameless);
  hive.put("", {{"g.name", "a\nb"}});
  EXPECT_EQ(bulk::find_file(hive.client, "a%0Ab", {.view = design.view("tree")}).local_name,
            "a%0Ab");
  EXPECT_EQ(in("types", "-42/1.5E200/2008-06-10/17:26:59"),
            Names{"2008-06-10T17:26:59.123Z_beef.dat"});
  EXPECT_EQ(in("types", "-42/1.5E200/2008-06-10/17:26:59/2008-06-10T17:26:59.123Z_beef.dat").size(),
            1U);
  const std::string by_oid = "1976/" + in("byOid", "1976").at(0);
  EXPECT_EQ(by_oid, "1976/" + to_string(found(hive, by_oid, {.view = design.view("byOid")})));
  for (const char* path : {"abc", "1900", "1982/none.mp3", "1982/Analog.mp3/x"})
    EXPECT_ERROR(not_found, path, in("byYear", path));
  EXPECT_ERROR(invalid_argument, "it has byArtist, byYear", design.view("byartist"));
}

TEST_F(Listing, ListsAViewWholePastSunsLimit) {
  const Archive hive{{.cells = 2}};
  for (int i = 0; i < 5010; ++i)
    hive.put("", {{"dc.creator", "Ann"}, {"file.name", fmt::format("{:04}", i)}});
  const Names names = ls(hive, "Ann", {.tree = {.view = mock::archive_schema().view("byCreator")}});
  EXPECT_EQ(names.size(), 5010U);
  EXPECT_TRUE(std::ranges::is_sorted(names));
}

}  // namespace
}  // namespace st5800::test::list_test
