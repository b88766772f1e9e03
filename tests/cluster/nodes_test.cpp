#include "tests/cluster/cluster.hpp"
#include "tests/mock/requests.hpp"

#include <csignal>
#include <future>

namespace st5800::test::nodes_test {

using namespace std::chrono_literals;

class Nodes : public ClusterTest {};

TEST_F(Nodes, ShareObjectsAndNewFields) {
  const CellProcess first{place};
  const Client one{first.address()};
  const std::string data = pattern((20 << 20) + 5);
  const ObjectId id = one.store(Source::memory(data), {{"dc.title", "Large"}}).id;

  write_file(directory / "more.xml",
             R"(<metadataConfig><schema><field name="shelf" type="long"/></schema>
      <tables><table name="more"><column name="shelf"/></table></tables></metadataConfig>)");
  const CellProcess second{place + Flags{"--schema", source_file("sdk/schema/archive.xml"),
                                         "--schema", directory / "more.xml"}};
  const Client other{second.address()};
  std::string part;
  other.retrieve(id, Sink::memory(part), {.range = {8'000'000, 12'999'999}});
  EXPECT_TRUE(part == data.substr(8'000'000, 5'000'000));
  other.store_metadata(id, {{"shelf", 7}});
  EXPECT_EQ(one.count(Query{"shelf = 7"}), 1U);
  other.remove(id);
  EXPECT_EQ(std::get<2>(contents_of(first.address()).begin()->second).size(), data.size());
  EXPECT_NE(ask(first.address(), date_request).header("Honeycomb-Node"),
            ask(second.address(), date_request).header("Honeycomb-Node"));
}

TEST_F(Nodes, VouchForNoTimeAfterAStoreThatAnotherHasNotCommitted) {
  const CellProcess writer{place};
  const CellProcess reader{place};
  TableLock holder{place[1], "records IN SHARE MODE"};
  auto stored = std::async(std::launch::async, [&] { return store(writer.address(), "late"); });
  ASSERT_TRUE(eventually([&] { return holder.is_awaited(); }));

  const Client client{reader.address()};
  Results during = client.query({});
  EXPECT_EQ(during.next(), nullptr);
  holder.release();
  const Timestamp created = stored.get().record.created;
  EXPECT_LE(during.integrity_time(), created);
  Results after = client.query({});
  EXPECT_NE(after.next(), nullptr);
  EXPECT_GT(after.integrity_time(), created);
}

TEST_F(Nodes, CollectWhatAKilledOneLeftAndNothingElse) {
  const CellProcess survivor{place};
  const ObjectId kept = store(survivor.address(), "kept").record.id;
  const std::set<std::string> before = keys();
  {
    // One store has its keys in the bucket, one adds a record to old data, and one has sent parts.
    TableLock holder{place[1], "records IN SHARE MODE"};
    CellProcess killed{place};
    std::vector<std::unique_ptr<RawConnection>> connections;
    const auto send = [&](std::string_view bytes) {
      connections.emplace_back(std::make_unique<RawConnection>(killed.address()))->send(bytes);
    };
    send(store_request("lost"));
    send(about("/store-metadata", kept, {}, wire::write_metadata({})));
    send(store_request(pattern(30 << 20)).substr(0, 25 << 20));
    ASSERT_TRUE(eventually([&] { return keys().size() == before.size() + 3; }));
    ASSERT_TRUE(eventually([&] { return services->unfinished_uploads() == 1; }));
    killed.signal(SIGKILL);
    killed.wait();
    sql("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted");
    holder.release();
  }
  EXPECT_EQ(sql("SELECT count(*) FROM pending"), "3\n");
  sql("UPDATE pending SET renewed = renewed - 60000");
  EXPECT_TRUE(eventually([&] { return sql("SELECT count(*) FROM garbage WHERE swept") == "3\n"; }));
  EXPECT_EQ(keys(), before);
  EXPECT_EQ(services->unfinished_uploads(), 0);
  EXPECT_EQ(contents_of(survivor.address()).size(), 1U);
}

TEST_F(Nodes, NeverLoseDataBetweenADeleteAndANewRecord) {
  const CellProcess first{place};
  const CellProcess second{place};
  const Client one{first.address()};
  std::size_t linked = 0;
  std::size_t refused = 0;
  // The head start settles where either can win.
  for (auto head_start = 0us; std::min(linked, refused) < 50;) {
    const ObjectId id = one.store(Source::memory("shared")).id;
    auto linking = std::async(std::launch::async, [&] {
      return ask(second.address(), about("/store-metadata", id, {}, wire::write_metadata({})));
    });
    std::this_thread::sleep_for(head_start);
    one.remove(id);
    const int status = linking.get().status();
    ASSERT_TRUE(status == 200 || status == 404) << status;
    ++(status == 200 ? linked : refused);
    head_start += status == 200 ? -300us : 300us;
  }
  EXPECT_EQ(contents_of(second.address()).size(), linked);
  EXPECT_TRUE(eventually([&] { return keys().size() == 2 * linked; }));
}

TEST_F(Nodes, TellOfDataThatTheBucketHasLost) {
  CellProcess node{place};
  const wire::Receipt stored = store(node.address(), "data");
  services->rclone({"delete", "--include", to_string(stored.data), in_bucket()});
  std::string data;
  EXPECT_ERROR(integrity, "",
               Client{node.address()}.retrieve(stored.record.id, Sink::memory(data)));
  EXPECT_TRUE(holds(node.read_error_line(), "is missing"));
}

TEST_F(Nodes, TakeNoControlCommandUnlessAsked) {
  EXPECT_TRUE(holds(page_of(CellProcess{place}.address(), "/mock/counters"), "--control"));
  EXPECT_EQ(ask(CellProcess{place + Flags{"--control"}}.address(), http_request("/mock/counters"))
                .status(),
            200);
  EXPECT_TRUE(said(run_cell(place + Flags{"--host", "0.0.0.0"}), 2, "--allow"));
  EXPECT_TRUE(said(run_cell(place + Flags{"--seed", "1"}), 2, "cannot go with --postgres"));
  EXPECT_TRUE(said(run_cell({place[0], place[1]}), 2, "give both"));
}

TEST_F(Nodes, RepeatNoSecret) {
  const auto expect_silence = [](const Outcome& outcome, std::string_view part) {
    EXPECT_NE(outcome.exit_code, 0);
    EXPECT_TRUE(holds(outcome.err, part));
    EXPECT_FALSE(holds(outcome.err + outcome.out, "hunter2"));
  };
  for (const char* url :
       {"postgresql://me:hunter2@127.0.0.1/a", "postgresql://me@127.0.0.1:hunter2@127.0.0.1/a",
        "postgresql://me:a/hunter2@127.0.0.1/a", "host=127.0.0.1 password=hunter2",
        "postgresql:///a?password=hunter2"}) {
    expect_silence(run_cell({"--postgres", url, "--s3", place[3]}), "PGPASSWORD");
  }
  expect_silence(run_cell({place[0], place[1], "--s3", "http://key:hunter2@127.0.0.1/a"}), "AWS_");
  for (const char* variable : {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}) {
    expect_silence(run_cell(place, {.environment = {{variable, "hunter2"}}}), "check");
  }
  const CellProcess node{place};
  for (const char* path : {"/", "/metrics"})
    EXPECT_FALSE(holds(page_of(node.address(), path), Services::secret));
}

TEST_F(Nodes, RefusePlacesThatDoNotBelongTogetherOrAreNewer) {
  store(CellProcess{place}.address(), "data");
  services->sql("CREATE DATABASE other");
  EXPECT_TRUE(said(run_cell(services->flags("other", name)), 2, "st5800-cell rebuild"));
  store(CellProcess{services->flags("other")}.address(), "data");
  EXPECT_TRUE(said(run_cell(services->flags("other", name)), 2, "different hives"));
  EXPECT_TRUE(said(run_cell(services->flags(name, "empty")), 2, "check both URLs"));
  sql("UPDATE archive SET format = 2");
  EXPECT_TRUE(said(run_cell(place), 2, "format version 2"));
}

TEST_F(Nodes, AnswerWithAPassingFaultWhileAServiceIsDown) {
  const CellProcess node{place};
  const ObjectId id = store(node.address(), "data").record.id;
  const auto expect_passing_fault = [&] {
    EXPECT_EQ(ask(node.address(), http_request("/health")).status(), 503);
    const Client client{node.address(), {.retry_for = 300ms}};
    std::string data;
    EXPECT_ERROR(unavailable, "", client.retrieve(id, Sink::memory(data)));
    EXPECT_ERROR(unavailable, "", client.store(Source::memory("refused")));
  };
  services->stop_postgres(SIGINT);
  expect_passing_fault();
  services->start_postgres();
  services->kill_s3();
  expect_passing_fault();
  services->start_s3();
  EXPECT_EQ(page_of(node.address(), "/health"), "ok\n");
  EXPECT_EQ(contents_of(node.address()).size(), 1U);
}

}  // namespace st5800::test::nodes_test
