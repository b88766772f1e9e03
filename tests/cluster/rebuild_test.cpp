#include <st5800/mock.hpp>

#include "tests/cluster/cluster.hpp"
#include "tests/support/assertions.hpp"

#include <nlohmann/json.hpp>

#include <csignal>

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

  EXPECT_TRUE(said(run_cell(restored), 4, "as after a restore; run st5800-cell rebuild"));
  EXPECT_TRUE(said(rebuild(restored), 0, "2 records: 1 added, 1 removed"));
  EXPECT_TRUE(contents_of(CellProcess{restored}.address()) == contents);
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
