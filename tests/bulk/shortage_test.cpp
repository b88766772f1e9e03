// Runs that are short of descriptors or threads.

#include "tests/support/collections.hpp"

#include <st5800/async.hpp>

#include <pthread.h>
#include <sys/resource.h>

#include <fstream>
#include <thread>

namespace st5800::test::shortage_test {
namespace {

using namespace std::chrono_literals;

class Shortage : public BulkTest {
 protected:
  Shortage() { write_tree(tree, files); }

  /// A cell that shares none of this process's limits.
  Client outside_cell() {
    program_.emplace(Words{program("st5800-cell"), "--port", "0", "--data", directory / "cell"});
    const std::string greeting = program_->read_line();
    return Client{greeting.substr(greeting.rfind(' ') + 1)};
  }

  const Files files = numbered_files(60);

 private:
  std::optional<Process> program_;
};

TEST_F(Shortage, ALowLimitOnDescriptorsFailsNoItem) {
  for (const std::string limit : {"32", "100"}) {
    SCOPED_TRACE(limit);
    mock::Cell source;
    const mock::Cell target{{.cells = 2}};
    source.inject({.effect = mock::Effect::delay, .count = mock::Fault::always, .delay = 1ms});
    const std::string out = directory / limit;
    for (const Words& step : std::vector<Words>{{"ingest", tree},
                                                {"export", out},
                                                {"export", out},
                                                {"mirror", "--to", target.address()},
                                                {"verify", "--bag", out}}) {
      Words words{"sh",
                  "-c",
                  "ulimit -n " + limit + R"( && exec "$0" "$@" --jobs 400)",
                  program("st5800"),
                  "--cell",
                  source.address()};
      words.insert(words.end(), step.begin(), step.end());
      EXPECT_TRUE(ended(run(words), 0, "the limit on open files allows only")) << step.front();
    }
    EXPECT_TRUE(read_tree(out + "/data") == files);
    EXPECT_EQ(target.records().size(), files.size());
  }
}

TEST_F(Shortage, AnItemWaitsForDescriptorsThatTheProgramHasTaken) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "UBSan needs a pipe to check an object's type";
#endif
  const Client client = outside_cell();
  ASSERT_TRUE(bulk::ingest(client, tree).whole());
  ASSERT_TRUE(bulk::export_bag(client, bag).whole());

  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  std::jthread giver;
  bulk::RunOptions options = listening();
  options.on_progress = [&](const bulk::Status& status) {
    if (status.stage != "exporting" || giver.joinable()) return;
    const rlimit none{3, usual.rlim_max};
    giver = std::jthread{[&] {
      std::this_thread::sleep_for(200ms);
      ::setrlimit(RLIMIT_NOFILE, &usual);
    }};
    EXPECT_EQ(::setrlimit(RLIMIT_NOFILE, &none), 0);
  };
  const bulk::Summary summary = bulk::export_bag(client, bag, {.run = options});
  giver.join();
  ::setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_TRUE(summary.whole()) << failures;
  EXPECT_EQ(summary.unchanged, files.size());
}

/// While it lives, a new thread asks for a stack that no system can give.
class NoThreads {
 public:
  NoThreads() {
    // Idle ones of an earlier test would serve.
    const auto is_worker = [](const auto& task) {
      std::string name;
      return std::ifstream{task.path() / "comm"} >> name && name == "st5800-worker";
    };
    EXPECT_TRUE(eventually([&] {
      return std::ranges::none_of(std::filesystem::directory_iterator{"/proc/self/task"},
                                  is_worker);
    }));
    ::pthread_getattr_default_np(&usual_);
    pthread_attr_t huge;
    ::pthread_attr_init(&huge);
    ::pthread_attr_setstacksize(&huge, SIZE_MAX / 4);
    ::pthread_setattr_default_np(&huge);
    ::pthread_attr_destroy(&huge);
  }
  ~NoThreads() {
    ::pthread_setattr_default_np(&usual_);
    ::pthread_attr_destroy(&usual_);
  }
  NoThreads(const NoThreads&) = delete;
  NoThreads& operator=(const NoThreads&) = delete;

 private:
  pthread_attr_t usual_{};
};

TEST_F(Shortage, NoCallNeedsAThreadButItsCallers) {
  const Client client = outside_cell();
  const NoThreads no_threads;
  const std::string data = pattern(17 << 20);
  std::string got;
  AsyncClient async{client};
  const Stored stored = async.store(Source::memory(data)).get();
  async.retrieve(stored, Sink::memory(got)).get();
  EXPECT_TRUE(got == data);
  client.store(Source::memory("x"));
  EXPECT_EQ(std::ranges::distance(
                client.query(Query{}.select({"dc.title", "dc.date"}), {.page_size = 1})),
            2);
}

TEST_F(Shortage, ARunNeedsNoThreadButItsCallers) {
  const Client client = outside_cell();
  const NoThreads no_threads;
  EXPECT_EQ(bulk::ingest(client, tree, {.run = listening()}).done, files.size());
  EXPECT_TRUE(bulk::export_bag(client, bag).whole());
  EXPECT_TRUE(read_tree(bag / "data") == files);
  EXPECT_TRUE(holds(notices, "the limit on threads allows only 1 of 4 jobs"));
}

}  // namespace
}  // namespace st5800::test::shortage_test
