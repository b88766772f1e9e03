#include <st5800/mock.hpp>

#include "tests/cluster/cluster.hpp"
#include "tests/mock/requests.hpp"

#include <nlohmann/json.hpp>

#include <csignal>
#include <future>

namespace st5800::test::rebuild_test {

using namespace std::chrono_literals;

class Rebuild : public ClusterTest {
 protected:
  static ObjectId put(const Client& client, const std::string& text) {
    return client.store(Source::memory(text), {{"dc.title", text}}).id;
  }

  /// Lets a node end its work.
  static void stop(CellProcess& node) {
    node.signal(SIGTERM);
    EXPECT_EQ(node.wait().exit_code, 0);
  }

  /// The flags for a new database, which is empty or a copy.
  Flags with_new_database(const std::string& original = "template0") const {
    services->sql(fmt::format("CREATE DATABASE {}_new TEMPLATE {}", name, original));
    return services->flags(name + "_new", name);
  }

  static Outcome rebuild(const Flags& flags) { return run_cell(Flags{"rebuild"} + flags); }
  const Flags quick{"--drain", "0s"};
};

TEST_F(Rebuild, NeedsOnlyTheBucketAndBringsBackNothingThatWasDeleted) {
  const mock::Cell old{{.cells = 3}};
  const Client source{old.address()};
  for (int i = 0; i < 20; ++i)
    source.store_metadata(put(source, std::to_string(i)), {{"dc.title", "Second"}});
  const Flags adopt = {"adopt", "--from", old.address()};
  ASSERT_EQ(run_cell(adopt + place).exit_code, 0);

  const CellProcess node{place};
  const Client client{node.address()};
  client.remove(old.records().front());
  client.remove(put(client, "deleted"));
  const ObjectId own = put(client, "own");
  client.store_metadata(own, {{"dc.title", "Second"}});
  client.remove(own);

  const Flags rebuilt = with_new_database();
  EXPECT_TRUE(said(rebuild(rebuilt), 0, "40 records: 40 added"));
  EXPECT_TRUE(said(rebuild(rebuilt), 0, "40 records: 0 added"));
  EXPECT_TRUE(said(run_cell(adopt + rebuilt), 0, "1 deleted or withdrawn"));
  const CellProcess after{rebuilt};
  EXPECT_TRUE(contents_of(after.address()) == contents_of(node.address()));
  const Query query{"dc.title = 'Second'"};
  EXPECT_EQ(Client{after.address()}.count(query), client.count(query));
  EXPECT_EQ(data_bytes(after.address()), data_bytes(node.address()));
}

TEST_F(Rebuild, IsNeededAfterARestoreAndThenCatchesUp) {
  CellProcess early{place + quick};
  put(Client{early.address()}, "kept");
  const ObjectId deleted = put(Client{early.address()}, "deleted");
  stop(early);
  const Flags restored = with_new_database(name);

  CellProcess late{place + quick};
  Client{late.address()}.remove(deleted);
  put(Client{late.address()}, "later");
  const Contents contents = contents_of(late.address());
  stop(late);

  EXPECT_TRUE(
      said(run_cell(restored), 4, "as after a restore or a failover; run st5800-cell rebuild"));
  EXPECT_TRUE(said(rebuild(restored), 0, "2 records: 1 added, 1 removed"));
  EXPECT_TRUE(contents_of(CellProcess{restored}.address()) == contents);
}

TEST_F(Rebuild, KeepsAStoreThatCommittedJustAfterTheBackup) {
  std::optional<CellProcess> node{place};
  const Client client{node->address()};
  TableLock holder{place[1], "records IN SHARE MODE"};
  auto stored = std::async(std::launch::async, [&] { return put(client, "answered"); });
  ASSERT_TRUE(eventually([&] { return keys().size() == 2; }));
  const std::string dump = directory / "dump";
  ASSERT_EQ(run({"pg_dump", "-f", dump, services->postgres_url(name)}).exit_code, 0);
  holder.release();
  const ObjectId id = stored.get();
  node.reset();
  services->rclone({"delete", "--include", "epoch", in_bucket()});  // As if it had not risen yet.

  const Flags restored = with_new_database();
  ASSERT_EQ(run({"psql", "-v", "ON_ERROR_STOP=1", "-f", dump, restored[1]}).exit_code, 0);
  EXPECT_TRUE(said(run_cell(restored), 4, "run st5800-cell rebuild"));
  EXPECT_TRUE(said(rebuild(restored), 0, "1 added"));
  const CellProcess after{restored};
  EXPECT_TRUE(eventually(
      [&] { return services->sql("SELECT swept FROM st5800.garbage", name + "_new") == "t\n"; }));
  EXPECT_TRUE(contents_of(after.address()).contains(id));
}

TEST_F(Rebuild, CanRelyOnAnEpochThatASlowerNodeHasOverwritten) {
  const CellProcess node{place};
  put(Client{node.address()}, "a write");
  const auto is_in_step = [&] {
    const std::string epoch = services->rclone({"cat", in_bucket("epoch")});
    return epoch.size() > 1 && epoch + '\n' == sql("SELECT epoch FROM archive");
  };
  ASSERT_TRUE(eventually(is_in_step));
  write_file(directory / "epoch", "1");
  services->rclone({"copyto", directory / "epoch", in_bucket("epoch")});
  EXPECT_TRUE(eventually(is_in_step));
}

TEST_F(Rebuild, IsNeededAfterAFailoverUnlessTheStandbyWasSynchronous) {
  const auto fail_over = [] {
    services->stop_postgres(SIGINT);
    services->promote_postgres();
  };
  const CellProcess node{place};
  put(Client{node.address()}, "kept");
  const Process standby{{"pg_receivewal", "--synchronous", "-D", directory.path(), "-d", place[1]}};
  services->sql("ALTER SYSTEM SET synchronous_commit = local");  // A node must overrule it.
  services->sql("ALTER SYSTEM SET synchronous_standby_names = 'pg_receivewal'");
  services->sql("SELECT pg_reload_conf()");
  ASSERT_TRUE(eventually([&] { return sql("SELECT timeline IS NULL FROM archive") == "t\n"; }));
  fail_over();
  EXPECT_EQ(page_of(node.address(), "/health"), "ok\n");

  services->sql("ALTER SYSTEM RESET ALL");
  services->sql("SELECT pg_reload_conf()");
  ASSERT_TRUE(eventually([&] { return sql("SELECT timeline IS NULL FROM archive") == "f\n"; }));
  fail_over();
  EXPECT_NE(page_of(node.address(), "/health"), "ok\n");
  EXPECT_TRUE(said(rebuild(place), 0, "1 record: 0 added"));
  EXPECT_EQ(contents_of(node.address()).size(), 1U);
}

TEST_F(Rebuild, TellsALostFileFromADeleteEvenInACopyThatKeptEverything) {
  CellProcess early{place + quick};
  const ObjectId lost = put(Client{early.address()}, "lost");
  const ObjectId deleted = put(Client{early.address()}, "deleted");
  stop(early);
  const Flags restored = with_new_database(name);
  services->rclone({"copy", in_bucket("objects"), directory / "copy"});
  Client{CellProcess{place}.address()}.remove(deleted);
  services->rclone({"copy", "--s3-no-check-bucket", directory / "copy", in_bucket("objects")});
  services->rclone({"delete", "--include", fmt::format("*.{}.json", to_string(lost)), in_bucket()});

  const Outcome outcome = rebuild(restored);
  EXPECT_TRUE(said(outcome, 6, "has lost the file of " + to_string(lost)));
  EXPECT_TRUE(holds(outcome.out, "1 record: 0 added, 1 removed"));
  EXPECT_TRUE(contents_of(CellProcess{restored}.address()).contains(lost));
}

TEST_F(Rebuild, FailsIfTheNodesOfAnotherDatabaseWriteMeanwhile) {
  const CellProcess node{place};
  const Client client{node.address()};
  put(client, "first");
  const Flags other = with_new_database();
  ASSERT_TRUE(eventually([&] { return sql("SELECT epoch > 0 FROM archive") == "t\n"; }));
  ASSERT_TRUE(eventually([&] { return rebuild(other).exit_code == 0; }));

  TableLock holder{other[1], "data"};
  Process slow{Flags{program("st5800-cell"), "rebuild"} + other};
  ASSERT_TRUE(eventually([&] { return holder.is_awaited(); }));
  const std::string epoch = services->rclone({"cat", in_bucket("epoch")});
  put(client, "second");
  ASSERT_TRUE(eventually([&] { return services->rclone({"cat", in_bucket("epoch")}) != epoch; }));
  holder.release();
  EXPECT_TRUE(said(slow.wait(), 1, "another database have written"));

  // Whichever database is then written to, the other is no longer served.
  EXPECT_TRUE(said(rebuild(other), 0, "2 records"));
  const CellProcess successor{other};
  put(Client{successor.address()}, "third");
  EXPECT_TRUE(eventually([&] { return page_of(node.address(), "/health") != "ok\n"; }));
  EXPECT_EQ(contents_of(successor.address()).size(), 3U);
}

TEST_F(Rebuild, RefusesARestoreThatWasCutOff) {
  put(Client{CellProcess{place}.address()}, "kept");
  const std::string dump = run({"pg_dump", place[1]}).out;
  const Flags restored = with_new_database();
  ASSERT_EQ(run({"psql", restored[1]}, {.input = dump.substr(0, dump.find("COPY st5800.records"))})
                .exit_code,
            0);
  EXPECT_TRUE(said(run_cell(restored), 2, "start again with an empty database"));
  EXPECT_TRUE(said(rebuild(restored), 2, "start again with an empty database"));
}

TEST_F(Rebuild, DoesNotTakeADeletedRecordFromAnOldCopyOfTheBucket) {
  const CellProcess node{place};
  const ObjectId id = put(Client{node.address()}, "deleted");
  services->rclone({"copy", in_bucket(), directory / "copy"});
  Client{node.address()}.remove(id);
  services->rclone({"sync", "--s3-no-check-bucket", directory / "copy", in_bucket()});
  EXPECT_TRUE(said(rebuild(place), 0, "0 records: 0 added"));
  EXPECT_TRUE(eventually([&] { return keys().empty(); }));
  EXPECT_TRUE(holds(services->rclone({"lsf", "-R", in_bucket("deleted")}), to_string(id)));
}

TEST_F(Rebuild, LetsNoStoreCommitBehindItsListing) {
  const CellProcess node{place};
  const std::string request = store_request(pattern(100'000));
  RawConnection connection{node.address()};
  connection.send(request.substr(0, 50'000));
  ASSERT_TRUE(
      eventually([&] { return holds(page_of(node.address(), "/metrics"), "under_way 1"); }));
  TableLock holder{place[1], "data"};
  Process slow{Flags{program("st5800-cell"), "rebuild"} + place};
  ASSERT_TRUE(eventually([&] { return holder.is_awaited(); }));
  EXPECT_EQ(connection.exchange(request.substr(50'000)).status(), 400);
  holder.release();
  EXPECT_TRUE(said(slow.wait(), 0, "0 records"));
}

TEST_F(Rebuild, NamesWhatTheBucketHasLost) {
  const CellProcess node{place};
  const Client client{node.address()};
  const ObjectId damaged = put(client, "damaged");
  put(client, "good");
  for (const std::string& key : keys()) {
    if (!holds(key, to_string(damaged))) continue;
    write_file(directory / "cut", "{\"format\": 1,");
    services->rclone({"copyto", "--s3-no-check-bucket", directory / "cut", in_bucket(key)});
  }
  const Outcome outcome = rebuild(with_new_database());
  EXPECT_TRUE(said(outcome, 6, to_string(damaged) + ".json is damaged"));
  EXPECT_TRUE(holds(outcome.out, "1 added"));

  services->rclone({"delete", "--exclude", "*.json", in_bucket("objects")});
  EXPECT_TRUE(said(rebuild(place), 6, "has lost the data of " + to_string(damaged)));
}

TEST_F(Rebuild, ReadsTheDocumentedForm) {
  const CellProcess node{place};
  const Client client{node.address()};
  const Stored stored = client.store(Source::memory("data"), {{"dc.title", "Harbour"}});
  const std::set<std::string> found = keys();
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(*found.rbegin(), fmt::format("{}.{}.json", *found.begin(), to_string(stored.id)));
  EXPECT_EQ(services->rclone({"cat", in_bucket(*found.begin())}), "data");
  const auto json = nlohmann::json::parse(services->rclone({"cat", in_bucket(*found.rbegin())}));
  EXPECT_EQ(json["format"], 1);
  EXPECT_EQ(json["sha1"], to_string(stored.sha1));
  EXPECT_EQ(json["created"], stored.created.time_since_epoch().count());
  EXPECT_EQ(json["fields"]["dc.title"], "Harbour");
}

}  // namespace st5800::test::rebuild_test
