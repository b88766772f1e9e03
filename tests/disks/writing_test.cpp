// Local files are written whole or not at all, on disks that fail late or are choosy about names.

#include "tests/support/versions.hpp"

#include <sys/xattr.h>

namespace st5800::test::writing_test {
namespace {

namespace fs = std::filesystem;

/// The habits are those of odd_disk.c.
class OddDisk : public ToolTest {
 protected:
  OddDisk() { fs::create_directory(disk); }

  Outcome on(const std::string& habit, Words words, const fs::path& output = {}) const {
    return tool(std::move(words),
                {.environment = {{"LD_PRELOAD", ST5800_BINARY_DIR "/tests/libodd_disk.so"},
                                 {"ASAN_OPTIONS", "verify_asan_link_order=0"},
                                 {"ODD_DISK", habit},
                                 {"ODD_DISK_EDITED", disk / "edited"}},
                 .output = output});
  }

  fs::path disk = directory / "odd-disk";
  std::string too_much = pattern(4321);
};

class LateQuota : public OddDisk, public ::testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(At, LateQuota, ::testing::Values("close", "sync"));

TEST_P(LateQuota, FailsAGetAndKeepsTheOldFile) {
  const std::string id = store({}, too_much);
  write_file(disk / "file", "old");
  EXPECT_TRUE(ended(on(GetParam(), {"get", id, disk / "file"}), 1, "quota"));
  fs::create_hard_link(disk / "file", disk / "link");
  EXPECT_TRUE(ended(on(GetParam(), {"get", id, disk / "file"}), 1, "quota"));
  EXPECT_EQ(read_tree(disk), (Files{{"file", "old"}, {"link", "old"}}));
}

TEST_P(LateQuota, AGetThatFailsStillSaysWhatItHasMoved) {
  store(at_path("d/large"), too_much);
  write_file(disk / "d", "own");
  const Outcome outcome = on(GetParam(), {"get", "--to", disk});
  EXPECT_TRUE(ended(outcome, 1, "quota"));
  EXPECT_TRUE(holds(outcome.err, "kept as d~local1"));
  EXPECT_EQ(read_tree(disk), (Files{{"d~local1", "own"}}));
}

TEST_P(LateQuota, FailsAGetToStandardOutput) {
  const std::string id = store({}, too_much);
  for (const char* name : {"-", "/dev/stdout"}) {
    write_file(disk / "out", "");
    EXPECT_TRUE(ended(on(GetParam(), {"get", id, name}, disk / "out"), 1, "quota")) << name;
  }
}

TEST_P(LateQuota, StopsAnExportShortOfABag) {
  store(at_path("large"), too_much);
  EXPECT_TRUE(ended(on(GetParam(), {"export", disk}), 1, "quota"));
  EXPECT_FALSE(fs::exists(disk / "data/large") || fs::exists(disk / "bagit.txt"));
  EXPECT_TRUE(ended(tool({"export", disk}), 0, "1 exported"));
  EXPECT_EQ(read_tree(disk / "data"), (Files{{"large", too_much}}));
}

TEST_F(OddDisk, AGetKeepsAnEditThatIsMadeWhileItSyncs) {
  store({}, "old");
  store(at_path("edited"), too_much);
  write_file(disk / "edited", "old");
  EXPECT_TRUE(ended(on("edited", {"get", "--path", "edited", "--to", disk}), 0, "is kept as"));
  EXPECT_EQ(read_tree(disk), (Files{{"edited", too_much}, {"edited~local1", "old edited"}}));
}

TEST_F(OddDisk, ALateErrorFailsTheItemOfAnExport) {
  const std::string id = store(at_path("large"), too_much);
  store(at_path("small"));
  EXPECT_TRUE(ended(on("close-io", {"export", disk}), 6, "Input/output error"));
  EXPECT_EQ(read_tree(disk / "data"), (Files{{"small", "data"}}));
  EXPECT_TRUE(holds(read_file(disk / "bag-info.txt"), "St5800-Complete: no"));
  EXPECT_TRUE(holds(read_file(disk / "st5800/failures.jsonl"), id));
}

TEST_F(OddDisk, ARenameCountsOnlyOnceItsDirectoryIsSynced) {
  EXPECT_TRUE(ended(on("folders", {"get", store(), disk / "file"}), 1, "Input/output error"));
}

TEST_F(OddDisk, NoFsyncIsNoFailure) {
  EXPECT_EQ(on("no-sync", {"get", store(at_path("a")), disk / "file"}).exit_code, 0);
  EXPECT_EQ(read_file(disk / "file"), "data");
  EXPECT_TRUE(ended(on("no-sync", {"export", disk / "bag"}), 0, "1 exported"));
  EXPECT_TRUE(ended(on("no-sync", {"verify", "--bag", disk / "bag", "--report", disk / "report"}),
                    0, "1 good"));
}

TEST_F(OddDisk, NamesThatItRefusesAreChangedAndComeBack) {
  const Files expected{{"log 08~3A30.txt", "log 08:30.txt"},
                       {"etc~2E/who~3F", "etc./who?"},
                       {"~61ux.c", "aux.c"},
                       {"plain.txt", "plain.txt"}};
  for (const auto& [name, path] : expected) store(at_path(path), path);
  EXPECT_TRUE(ended(on("windows", {"export", disk}), 0, "aux.c is written as data/~61ux.c"));
  EXPECT_EQ(read_tree(disk / "data"), expected);

  const Archive restored;
  EXPECT_TRUE(bulk::ingest(restored.client, disk).whole());
  EXPECT_EQ(restored.fields_of("etc./who?").at("file.path"), Value{"etc./who?"});

  // On another disk, the bag can have the true names.
  EXPECT_TRUE(ended(tool({"export", disk}), 0, "4 unchanged"));
  for (const auto& [name, data] : read_tree(disk / "data")) EXPECT_EQ(name, data);
}

using Destination = ToolTest;

TEST_F(Destination, IsNeitherAUrlNorStandardOutput) {
  EXPECT_TRUE(ended(tool({"export", "s3://bucket/bag"}), 2, "URL"));
  EXPECT_TRUE(ended(tool({"export", "-"}), 2, "standard output"));
  EXPECT_TRUE(ended(tool({"verify", "--report", "s3://bucket/report"}), 2, "URL"));
  EXPECT_TRUE(ended(tool({"verify", "--journal", "-"}), 2, "standard output"));
  EXPECT_FALSE(fs::exists(directory / "s3:") || fs::exists(directory / "-"));
  EXPECT_EQ(tool({"export", "./-"}).exit_code, 0);
}

TEST_F(Destination, MayBeLong) {
  store(at_path("a"));
  fs::path deep = directory.path();
  for (int i = 0; i < 6; ++i) deep /= std::string(100, 'd');
  EXPECT_TRUE(ended(tool({"export", deep / "bag"}), 0, "1 exported"));
  EXPECT_TRUE(ended(tool({"verify", "--bag", deep / "bag", "--journal", deep / "j"}), 0, "1 good"));
}

class Replacing : public BulkTest {
 protected:
  static constexpr const char* access_acl = "system.posix_acl_access";

  /// As the kernel keeps it. The owner and user 1234 may read and write, and nobody else.
  static std::string acl() {
    const std::vector<std::uint32_t> words{2,   0x60001, ~0U, 0x60002, 1234, 0x00004,
                                           ~0U, 0x60010, ~0U, 0x00020, ~0U};
    return {reinterpret_cast<const char*>(words.data()), 4 * words.size()};
  }

  static bool set_acl(const fs::path& path, const char* kind) {
    return ::setxattr(path.c_str(), kind, acl().data(), acl().size(), 0) == 0;
  }

  static std::string acl_of(const fs::path& path) {
    std::string value(100, '\0');
    return value.substr(0, std::max(0L, ::getxattr(path.c_str(), access_acl, value.data(), 100)));
  }

  void get(const fs::path& path) { archive.client.retrieve(archive.put("new"), Sink::file(path)); }

  fs::path file = directory / "folder/file";
};

TEST_F(Replacing, KeepsAnAclAndGainsNone) {
  const fs::path plain = directory / "folder/plain";
  write_file(file, "old");
  write_file(plain, "old");
  fs::permissions(plain, fs::perms{0640});
  if (!set_acl(file, access_acl)) GTEST_SKIP() << "this file system has no ACLs";
  ASSERT_TRUE(set_acl(directory / "folder", "system.posix_acl_default"));
  get(file);
  get(plain);
  EXPECT_EQ(read_file(file), "new");
  EXPECT_EQ(acl_of(file), acl());
  EXPECT_EQ(acl_of(plain), "");
  EXPECT_EQ(fs::status(plain).permissions(), fs::perms{0640});
}

TEST_F(Replacing, KeepsTheOwner) {
  write_file(file, "old");
  if (::chown(file.c_str(), 4321, 4322) != 0) GTEST_SKIP() << "only root can give a file away";
  get(file);
  const struct stat status = detail::File{file, O_RDONLY}.status();
  EXPECT_EQ(std::pair(status.st_uid, status.st_gid), std::pair(4321U, 4322U));
}

TEST_F(Replacing, ShowsNobodyTheDraft) {
  write_file(file, "old");
  const Sink sink = Sink::file(file);
  fs::remove(file);
  EXPECT_EQ(
      fs::directory_iterator { file.parent_path() } -> status().permissions(), fs::perms{0600});
}

TEST_F(Replacing, TreatsLinksAsCpDoes) {
  write_file(file, "old and longer");
  fs::create_hard_link(file, directory / "folder/hard");
  fs::create_symlink(file, directory / "soft");
  get(directory / "soft");
  EXPECT_TRUE(fs::is_symlink(directory / "soft"));
  EXPECT_EQ(read_tree(directory / "folder"), (Files{{"file", "new"}, {"hard", "new"}}));

  fs::remove(file);
  EXPECT_ERROR(invalid_argument, "link to nothing", get(directory / "soft"));
  EXPECT_TRUE(fs::is_symlink(directory / "soft"));
}

TEST_F(Replacing, OpensNothingInABagAndLeavesItsSnapshotsAlone) {
  const ObjectId first = archive.put("1", at_path("private/a"));
  archive.put("2", at_path("damaged"));
  export_bag(archive);
  write_file(bag / "data/damaged", "bad");
  const Words closed{"data/private", "data/private/a", "data/damaged", "st5800/records.jsonl"};
  for (const std::string& name : closed) fs::permissions(bag / name, fs::perms::owner_all);
  const fs::path snapshot = directory / "snapshot";
  fs::copy(bag, snapshot, fs::copy_options::recursive | fs::copy_options::create_hard_links);
  const Files before = read_tree(snapshot);

  next_version(archive, first, "3");
  EXPECT_TRUE(export_bag(archive).whole()) << failures;
  EXPECT_EQ(read_file(bag / "data/private/a") + read_file(bag / "data/damaged"), "32");
  for (const std::string& name : closed) {
    EXPECT_EQ(fs::status(bag / name).permissions(), fs::perms::owner_all) << name;
  }
  EXPECT_EQ(read_tree(snapshot), before);
}

}  // namespace
}  // namespace st5800::test::writing_test
