// Writing a hive's files as a plain tree.

#include <st5800/files.hpp>

#include "sdk/support/files/file_watch.hpp"
#include "tests/support/collections.hpp"

#include <gtest/gtest.h>

#include <atomic>

namespace st5800::test::get_test {
namespace {

namespace fs = std::filesystem;

struct Getting : BulkTest {
  bulk::Summary get(bulk::GetOptions options = {}) {
    options.run = listening();
    return bulk::get_files(archive.client, out, options);
  }
  ObjectId put_at(const std::string& path, std::string_view data) const {
    return archive.put(data, {{"file.path", path}});
  }

  fs::path out = directory / "out";
};

Timestamp changed(const fs::path& file) { return mtime_of(File{file, O_RDONLY}.status()); }

TEST_F(Getting, GivesBackAnIngestedTreeWithItsNamesAndTimes) {
  Files files = numbered_files(60);
  for (const char* name : {"a\\b", "100%25", "caf\xe9", "new\nline", "~/x", "\U0001F600", "empty"})
    files[name] = name;
  files["empty"] = "";
  write_tree(tree, files);
  fs::last_write_time(tree / "0/0.txt",
                      fs::last_write_time(tree / "0/0.txt") - std::chrono::years{20});
  ASSERT_TRUE(ingest(archive).whole());
  notices.clear();

  const bulk::Summary first = get();
  EXPECT_TRUE(first.whole());
  EXPECT_EQ(first.done, files.size());
  EXPECT_EQ(notices, "");
  EXPECT_TRUE(read_tree(out) == files);
  EXPECT_FALSE(exists(out / ".st5800-drafts"));
  for (const auto& [name, data] : files)
    EXPECT_EQ(changed(out / name), changed(tree / name)) << name;

  fs::rename(out, directory / "moved");
  out = directory / "moved";
  fs::remove(out / "1/1.txt");
  fs::last_write_time(out / "0/0.txt", fs::file_time_type::clock::now());
  archive.cell.reset_counters();
  EXPECT_EQ(get().unchanged, files.size() - 1);
  EXPECT_EQ(archive.cell.counters().by_operation.at(mock::Operation::retrieve), 1U);
  EXPECT_EQ(changed(out / "0/0.txt"), changed(tree / "0/0.txt"));
}

TEST_F(Getting, ReplacesAnOlderVersionAndKeepsWhatOnlyTheUserHas) {
  const ObjectId id = put_at("a.txt", "one");
  put_at("b.txt", "two");
  ASSERT_TRUE(get().whole());
  archive.client.replace(id, Source::memory("ONE"));
  write_tree(out, {{"b.txt", "own"}, {"b~local1.txt", "older"}, {"c.txt", "stray"}});
  fs::permissions(out / "b.txt", fs::perms::owner_all);
  EXPECT_EQ(get().done, 2U);
  EXPECT_EQ(read_tree(out), (Files{{"a.txt", "ONE"},
                                   {"b.txt", "two"},
                                   {"b~local1.txt", "older"},
                                   {"b~local2.txt", "own"},
                                   {"c.txt", "stray"}}));
  EXPECT_EQ(notices,
            "b.txt had data that the archive cannot return, and that is kept as b~local2.txt\n");
  EXPECT_EQ(fs::status(out / "b.txt").permissions(), fs::perms::owner_all);
}

TEST_F(Getting, KeepsNoEditUnderANameThatTheRunWrites) {
  Files wanted;
  for (int i = 0; i < 20; ++i) {
    const std::string stem = std::to_string(i);
    for (const std::string& path : {stem, stem + "~local1", stem + "~local2/a"}) {
      put_at(path, path);
      wanted[path] = path;
    }
    write_file(out / stem, "own" + stem);
    wanted[stem + "~local3"] = "own" + stem;
  }
  EXPECT_TRUE(get().whole()) << failures;
  EXPECT_EQ(read_tree(out), wanted);
}

TEST_F(Getting, FollowsAFileThatBecomesAFolder) {
  const ObjectId id = put_at("d", "file");
  ASSERT_TRUE(get().whole());
  archive.client.amend(id, {.set = {{"file.path", "d/a"}}});
  put_at("d/e/b", "other");
  EXPECT_TRUE(get().whole()) << failures;
  EXPECT_EQ(read_tree(out), (Files{{"d/a", "file"}, {"d/e/b", "other"}, {"d~local1", "file"}}));
  EXPECT_EQ(notices, "d is now a folder, so the file is kept as d~local1\n");
}

TEST_F(Getting, AnItemKeepsItsMarkFromVersionToVersion) {
  const ObjectId older = put_at("same", "older");
  put_at("same", "newer");
  ASSERT_TRUE(get().whole());
  archive.client.amend(older, {.set = {{"dc.title", "T"}}});
  EXPECT_EQ(get().unchanged, 2U);
  EXPECT_EQ(read_tree(out).size(), 2U);
}

TEST_F(Getting, KeepsItsDraftsFromOtherUsers) {
  put_at("private/a", "secret");
  std::atomic<fs::perms> seen = fs::perms::unknown;
  const auto look = [&](const AttemptReport& attempt) {
    if (attempt.operation == "retrieve") seen = fs::status(out / ".st5800-drafts").permissions();
  };
  EXPECT_TRUE(bulk::get_files(Client{archive.cell.address(), {.on_attempt = look}}, out).whole());
  EXPECT_EQ(seen.load() & fs::perms::all, fs::perms::owner_all);
}

TEST_F(Getting, DoesNotOverlookFieldsThatNoQueryGives) {
  const Archive hive{{.schema = SchemaDesign{}.with(R"(<metadataConfig><schema>
    <namespace name="file"><field name="path" type="string" length="99" queryable="false"/>
    <field name="name" type="string" length="99" queryable="false"/>
    <field name="mtime" type="timestamp" queryable="false"/></namespace></schema></metadataConfig>)",
                                                    "hidden.xml")}};
  const Timestamp mtime{std::chrono::days{10'000}};
  hive.put("data", {{"file.path", "d/a"}, {"file.name", "a"}, {"file.mtime", mtime}});
  EXPECT_ERROR(invalid_argument, "no file.path that a query", bulk::get_files(hive.client, out));
  EXPECT_TRUE(bulk::get_files(hive.client, out, {.tree = {.fields = {{"file.path", ""}}}}).whole());
  ASSERT_EQ(read_tree(out), (Files{{"a", "data"}}));
  EXPECT_EQ(changed(out / "a"), mtime);
}

TEST_F(Getting, CountsTheMatchesThatAViewHasNoPlaceFor) {
  archive.put("shown", {{"dc.creator", "Ann"}, {"file.name", "a"}});
  archive.put("nameless", {{"dc.creator", "Ann"}});
  archive.put("anonymous", {{"file.name", "b"}});
  EXPECT_TRUE(get({.tree = {.view = mock::archive_schema().view("byCreator")}}).whole());
  EXPECT_EQ(read_tree(out), (Files{{"Ann/a", "shown"}}));
  EXPECT_EQ(notices, "records that are not written, since the view has no path for them: 2\n");
}

TEST_F(Getting, KeepsAnOlderVersionWhoseCopyInTheArchiveIsDamaged) {
  const ObjectId id = put_at("a", "one");
  ASSERT_TRUE(get().whole());
  archive.client.replace(id, Source::memory("two"));
  archive.cell.corrupt(id);
  EXPECT_TRUE(get().whole()) << failures;
  EXPECT_EQ(read_tree(out), (Files{{"a", "two"}, {"a~local1", "one"}}));
}

TEST_F(Getting, TellsApartPathsThatDifferInATrailingBlankAndRefreshesThemOnAnySchema) {
  for (const SchemaDesign& schema : {mock::archive_schema(), schema_without_items()}) {
    const Archive hive{{.schema = schema, .cells = 2}};
    const Files files{{"p", "plain"}, {"p ", "blank"}, {"d/ ", "only"}};
    for (const auto& [path, data] : files) hive.put(data, {{"file.path", path}});
    fs::remove_all(out);
    EXPECT_TRUE(bulk::get_files(hive.client, out).whole());
    EXPECT_EQ(read_tree(out), files);
    for (const auto& [path, data] : files) EXPECT_EQ(bulk::find_file(hive.client, path).path, path);

    const ObjectId first = bulk::find_file(hive.client, "p").record.value().id;
    bulk::get_file(hive.client, hive.client.replace(first, Source::memory("later")).id, out);
    EXPECT_EQ(read_file(out / "p"), "later");
  }
}

TEST_F(Getting, IsNotMisledByAPathWithABlankThatIsStoredWhileItLists) {
  const Archive hive{{.schema = schema_without_items()}};
  const ObjectId plain = hive.put("plain", {{"file.path", "p"}});
  for (int turn = 0; turn < 3; ++turn) {
    int queries = 0;
    std::optional<ObjectId> other;
    const auto interfere = [&](const AttemptReport& attempt) {
      if (attempt.operation == "query" && queries++ == turn)
        other = hive.put("blank", {{"file.path", "p "}});
    };
    const Client client{hive.cell.address(), {.on_attempt = interfere}};
    EXPECT_EQ(bulk::find_file(client, "p").record.value().id, plain);
    hive.client.remove(other.value());
  }
}

TEST_F(Getting, KeepsAnEditThatIsMadeDuringTheDownload) {
  const ObjectId first = archive.put("one", {{"file.name", "a"}});
  bulk::get_file(archive.client, first, out);
  const ObjectId second = archive.client.replace(first, Source::memory("two")).id;
  bulk::get_file(archive.client, second, out,
                 {.progress = [&](auto, auto) { write_file(out / "a", "edited"); }});
  EXPECT_EQ(read_tree(out), (Files{{"a", "two"}, {"a~local1", "edited"}}));
}

TEST_F(Getting, WritesEveryMatchAndNothingOutsideTheDirectory) {
  const Files paths{{"../up", "1"},
                    {(directory / "absolute").string(), "2"},
                    {"d", "3"},
                    {"d/e", "4"},
                    {".st5800-drafts/x", "5"},
                    {std::string(300, 'n'), "6"},
                    {"nul%00", "7"},
                    {"/", "8"}};
  for (const auto& [path, data] : paths) put_at(path, data);
  put_at("same", "older");
  put_at("same", "newer");
  archive.put("named", {{"file.name", "../same"}});
  const ObjectId bare = archive.put("bare");

  const bulk::Summary summary = get();
  EXPECT_TRUE(summary.whole()) << failures;
  const Files written = read_tree(out);
  std::set<std::string> data;
  for (const auto& [name, text] : written) data.insert(text);
  EXPECT_EQ(data.size(), paths.size() + 4);
  EXPECT_EQ(written.at("same"), "newer");
  EXPECT_EQ(written.at("~2E~2E/up"), "1");
  EXPECT_EQ(written.at(to_string(bare)), "bare");
  EXPECT_TRUE(holds(notices, "same is written as same~"));
  EXPECT_FALSE(exists(directory / "up") || exists(directory / "absolute"));
  EXPECT_EQ(get().unchanged, written.size());
}

TEST_F(Getting, FollowsNoLinkAndGoesOnPastWhatFails) {
  put_at("linked/a", "1");
  put_at("link", "2");
  put_at("folder", "3");
  archive.cell.corrupt(put_at("damaged", "4"));
  put_at("good", "5");
  write_tree(tree, {{"own", "own"}});
  fs::create_directories(out / "folder");
  fs::create_directory_symlink(tree, out / "linked");
  fs::create_symlink(tree / "own", out / "link");

  const bulk::Summary summary = get();
  EXPECT_EQ(summary.failed, 4U);
  EXPECT_TRUE(holds(failures, "symbolic link"));
  EXPECT_TRUE(holds(failures, "damaged: "));
  EXPECT_TRUE(holds(failures, "folder has the file's name; move it away"));
  EXPECT_EQ(read_tree(out), (Files{{"good", "5"}}));
  EXPECT_EQ(read_tree(tree), (Files{{"own", "own"}}));
}

TEST_F(Getting, TakesAFolderAFileAQueryOrAView) {
  for (const std::string path : {"a/b/1", "a/2", "c/2"}) {
    archive.put(
        path,
        {{"file.path", path}, {"file.name", path.substr(path.size() - 1)}, {"dc.creator", "A/B"}});
  }
  const auto fetched = [&](const bulk::GetOptions& options) {
    fs::remove_all(out);
    EXPECT_TRUE(get(options).whole());
    return read_tree(out);
  };
  EXPECT_EQ(fetched({.path = "a"}), (Files{{"b/1", "a/b/1"}, {"2", "a/2"}}));
  EXPECT_EQ(fetched({.path = "a/b/1"}), (Files{{"1", "a/b/1"}}));
  EXPECT_EQ(fetched({.tree = {.query = field("file.name") == "2"}}),
            (Files{{"a/2", "a/2"}, {"c/2", "c/2"}}));
  const Files view = fetched({.tree = {.view = mock::archive_schema().view("byCreator")}});
  EXPECT_EQ(view.size(), 3U);
  EXPECT_EQ(view.at("A%2FB/2"), "c/2");
  EXPECT_ERROR(not_found, "'b'", get({.path = "b"}));
}

TEST_F(Getting, OneRecordTakesItsOwnNameButNotAnotherFiles) {
  const auto name_of = [&](const Metadata& fields) {
    return bulk::get_file(archive.client, archive.put("data", fields), out)
        .lexically_relative(out)
        .string();
  };
  EXPECT_EQ(name_of({{"file.name", "a"}, {"file.path", "d/b"}}), "a");
  EXPECT_EQ(name_of({{"file.path", "d/b"}}), "b");
  EXPECT_EQ(name_of({{"file.name", "../../c"}}), "c");
  EXPECT_EQ(name_of({{"file.name", ".."}}), "~2E~2E");
  EXPECT_EQ(name_of({}).size(), 60U);

  const ObjectId other = archive.put("other", {{"file.name", "a"}});
  EXPECT_ERROR(invalid_argument, "is there already", bulk::get_file(archive.client, other, out));
  EXPECT_EQ(read_file(out / "a"), "data");
  EXPECT_EQ(read_tree(out).size(), 5U);
}

}  // namespace
}  // namespace st5800::test::get_test
