#include "tests/cluster/cluster.hpp"
#include "tests/support/assertions.hpp"

#include <st5800/mock.hpp>

#include <atomic>
#include <csignal>
#include <mutex>
#include <random>
#include <thread>

namespace st5800::test::failures_test {

using namespace std::chrono_literals;

/// Threads that store, link, find, read and delete, and know what the hive should then hold.
class Load {
 public:
  Load(const std::string& address, int threads) : client_{address, {.nodes = 4}} {
    for (int seed = 0; seed < threads; ++seed) {
      threads_.emplace_back([this, seed](const std::stop_token& stop) { work(seed, stop); });
    }
  }

  /// Until every thread could have had a turn.
  void let_run() const {
    const std::size_t goal = calls_ + 3 * threads_.size();
    ASSERT_TRUE(eventually([&] { return calls_ >= goal; }));
  }

  /// The data of each record.
  std::map<ObjectId, std::string> finish() {
    for (std::jthread& thread : threads_) thread.request_stop();
    threads_.clear();
    EXPECT_GT(client_.counters().retries, 0U);
    return expected_;
  }

 private:
  void work(int seed, const std::stop_token& stop) {
    std::mt19937 random(seed);
    std::map<ObjectId, std::string> own;
    for (int turn = 0; !stop.stop_requested(); ++turn, ++calls_) {
      try {
        call(random, fmt::format("{} {}", seed, turn), own);
      } catch (const Error& error) {
        ADD_FAILURE() << error.what();
      }
    }
    const std::scoped_lock lock{mutex_};
    expected_.merge(own);
  }

  void call(std::mt19937& random, const std::string& title,
            std::map<ObjectId, std::string>& own) const {
    const auto choice = own.empty() ? 0 : random() % 8;
    if (choice < 3) {
      const std::string data = title + pattern(random() % 400 == 0 ? 9 << 20 : random() % 20'000);
      const Stored stored = client_.store(Source::memory(data), {{"dc.title", title}});
      EXPECT_TRUE(stored.possible_duplicates.empty());
      own[stored.id] = data;
      return;
    }
    const auto [id, data] = *std::next(own.begin(), static_cast<int>(random() % own.size()));
    if (choice == 3) {
      own[client_.store_metadata(id, {{"dc.title", title}}).id] = data;
    } else if (choice == 4) {
      client_.remove(id);
      own.erase(id);
    } else if (choice == 5) {
      EXPECT_EQ(client_.count(Query{"system.object_id = ?", {id}}), 1U);
    } else {
      std::string read;
      client_.retrieve(id, Sink::memory(read));
      EXPECT_TRUE(read == data);
    }
  }

  const Client client_;
  std::atomic<std::size_t> calls_ = 0;
  std::mutex mutex_;
  std::map<ObjectId, std::string> expected_;
  std::vector<std::jthread> threads_;
};

class Failures : public ClusterTest {};

TEST_F(Failures, FailNoCallAndLoseOrDuplicateNothing) {
  const int port = free_ports(4);
  const std::string address = fmt::format("127.0.0.1:{}", port);
  std::array<std::optional<CellProcess>, 3> nodes;
  const auto start = [&](int node) {
    nodes.at(node).emplace(
        place + Flags{"--port", std::to_string(port + 1 + node), "--advertise", address});
  };
  ProcessOptions options{.environment = {{"LISTEN", address}, {"CLIENTS", "127.0.0.1"}},
                         .errors = "/dev/null"};
  for (int node = 0; node < 3; ++node) {
    start(node);
    options.environment[fmt::format("NODE{}", node + 1)] = nodes.at(node)->address();
    options.environment[fmt::format("HEALTH{}", node + 1)] = std::to_string(port + 1 + node);
  }
  const Process balancer{{"haproxy", "-f", source_file("examples/cluster/haproxy.cfg")}, options};

  Load load{address, 100};
  for (int node = 0; node < 3; ++node) {
    load.let_run();
    nodes.at(node).reset();  // SIGKILL
    load.let_run();
    start(node);
    std::this_thread::sleep_for(1500ms);  // For the balancer to see it.
  }
  for (const int signal : {SIGINT, SIGQUIT}) {
    load.let_run();
    services->stop_postgres(signal);
    services->start_postgres();
  }
  load.let_run();
  services->kill_s3();
  std::this_thread::sleep_for(10s);
  services->start_s3();
  load.let_run();
  nodes[0]->signal(SIGTERM);
  EXPECT_EQ(nodes[0]->wait().exit_code, 0);
  load.let_run();
  const std::map<ObjectId, std::string> expected = load.finish();

  const auto expect_all_and_no_more = [&](const std::string& at) {
    std::map<ObjectId, std::string> found;
    for (const auto& [id, contents] : contents_of(at)) found[id] = std::get<2>(contents);
    EXPECT_EQ(found.size(), expected.size());
    EXPECT_TRUE(found == expected);
  };
  expect_all_and_no_more(address);

  // What the failures left is collected, so the bucket alone gives the same hive.
  sql("UPDATE pending SET renewed = 0; UPDATE garbage SET due = 0 WHERE NOT swept");
  ASSERT_TRUE(eventually([&] {
    return sql("SELECT (SELECT count(*) FROM pending) + (SELECT count(*) FROM garbage WHERE NOT "
               "swept)") == "0\n";
  }));
  services->sql("CREATE DATABASE rebuilt");
  const Flags rebuilt = services->flags("rebuilt", name);
  const Outcome outcome = run_cell(Flags{"rebuild"} + rebuilt);
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_EQ(outcome.err, "");
  expect_all_and_no_more(CellProcess{rebuilt}.address());
}

TEST_F(Failures, DoNotEndAnAdopt) {
  const mock::Cell old;
  const Client client{old.address()};
  for (int i = 0; i < 600; ++i) client.store(Source::memory(pattern(i)));
  Process adopt{Flags{program("st5800-cell"), "adopt", "--jobs", "4", "--from", old.address()} +
                place};
  const auto await_reads = [&](std::uint64_t count) {
    return eventually(
        [&] { return old.counters().by_operation.at(mock::Operation::retrieve) > count; });
  };
  ASSERT_TRUE(await_reads(100));
  services->stop_postgres(SIGQUIT);
  services->start_postgres();
  ASSERT_TRUE(await_reads(300));
  services->kill_s3();
  services->start_s3();
  EXPECT_TRUE(said(adopt.wait(), 0, "adopted 600 records"));
  EXPECT_TRUE(contents_of(CellProcess{place}.address()) == contents_of(old.address()));
}

TEST(ClusterScript, StartsEverythingAndStopsItAgain) {
  const TempDir directory;
  const int port = free_ports(42);
  const auto in_cluster = [&](const std::string& command) {
    return run({source_file("examples/cluster/run.sh"), "sh", "-c", command},
               {.environment = {{"CLUSTER_PORT", std::to_string(port)},
                                {"CLUSTER_DIR", directory.path()},

                                {"PATH", program("").string() + ':' + std::getenv("PATH")}}});
  };
  const Outcome stored = in_cluster("echo kept | st5800 put -");
  ASSERT_EQ(stored.exit_code, 0) << stored.err;
  for (const int offset : {0, 10, 20, 30, 40, 41}) {
    EXPECT_THROW(RawConnection{fmt::format("127.0.0.1:{}", port + offset)}, Error) << offset;
  }
  EXPECT_TRUE(said(in_cluster("st5800 get " + stored.out.substr(0, 60) + "; exit 9"), 9, "kept"));
}

}  // namespace st5800::test::failures_test
