// The library as a guest in its process: signals, forks, and a shortage of descriptors.

#include "tests/support/process.hpp"
#include "tests/support/rig.hpp"

#include <st5800/async.hpp>

#include <gtest/gtest.h>

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace st5800::test::guest_test {
namespace {

using namespace std::chrono_literals;

std::string round_trip(const Client& archive) {
  std::string data;
  archive.retrieve(archive.store(Source::memory("data")).id, Sink::memory(data));
  return data;
}

/// A cell in another process, so that this one has no threads and no signal settings of the mock's.
struct CellProcess {
  explicit CellProcess(const std::string& fault = "delay,delay=1ms")
      : process{{program("st5800-cell"), "--port", "0", "--fault", fault}},
        address{process.read_line().substr(std::string_view{"listening on "}.size())} {}
  CellProcess(const CellProcess&) = delete;
  CellProcess& operator=(const CellProcess&) = delete;
  ~CellProcess() {
    process.signal(SIGTERM);
    process.wait();
  }

  Process process;
  std::string address;
};

TEST(Guest, SurvivesBrokenPipesWithoutTouchingTheSignal) {
  std::signal(SIGPIPE, SIG_DFL);
  const CellProcess cell{"close_upload,offset=10,count=3"};
  const Client archive{cell.address};
  const Stored stored = archive.store(Source::memory(pattern(8 << 20)));
  EXPECT_EQ(archive.counters().retries, 3U);

  std::array<int, 2> pipe{};
  ASSERT_EQ(::pipe(pipe.data()), 0);
  Sink sink = Sink::file("/dev/fd/" + std::to_string(pipe[1]));
  for (const int end : pipe) ::close(end);
  EXPECT_ERROR(io, "Broken pipe", archive.retrieve(stored, std::move(sink)));
  EXPECT_EQ(std::signal(SIGPIPE, SIG_DFL), SIG_DFL);
}

int tcp_sockets() {
  int count = 0;
  for (int descriptor = 3; descriptor < 256; ++descriptor) {
    sockaddr_storage peer{};
    socklen_t size = sizeof peer;
    const bool connected =
        ::getpeername(descriptor, reinterpret_cast<sockaddr*>(&peer), &size) == 0;
    count += connected && peer.ss_family == AF_INET ? 1 : 0;
  }
  return count;
}

TEST(Guest, SharesNoSocketWithAForkedChild) {
  const CellProcess cell;
  const int others = tcp_sockets();
  const Client archive{cell.address, {.retry_for = 0s}};
  EXPECT_EQ(round_trip(archive), "data");
  EXPECT_EQ(tcp_sockets(), others + 1);

  const pid_t child = ::fork();
  if (child == 0) ::_exit(tcp_sockets() == others && round_trip(archive) == "data" ? 0 : 1);
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(round_trip(archive), "data");
}

/// Stands in the way of whoever holds a lock while asking the time.
class SlowClock final : public Clock {
 public:
  TimePoint now() const override {
    std::this_thread::sleep_for(100us);
    return steady_->now();
  }
  void sleep_for(Duration /*duration*/, const std::stop_token& /*stop*/) override {}

 private:
  std::shared_ptr<Clock> steady_ = Clock::steady();
};

TEST(Guest, AChildForkedUnderLoadCanUseTheClient) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "the sanitizer's own allocator can be left locked in the child";
#endif
  const CellProcess cell{"error,operation=store,probability=0.02"};
  const Client archive{cell.address, {.clock = std::make_shared<SlowClock>()}};
  std::vector<std::jthread> load;
  load.reserve(8);
  for (int i = 0; i < 8; ++i) {
    load.emplace_back([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) round_trip(archive);
    });
  }
  for (int i = 0; i < 100 && !HasFailure(); ++i) {
    const pid_t child = ::fork();
    if (child == 0) {
      ::alarm(60);
      ::_exit(round_trip(archive) == "data" ? 0 : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}

/// Runs `work` in a child, which starts with one thread and ends through exit().
void expect_in_child(const std::function<bool()>& work) {
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    std::exit(work() ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

std::ptrdiff_t threads() {
  return std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/task"});
}

class GuestThreads : public testing::Test {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "the sanitizer's own allocator can be left locked in the child";
#endif
  }
};

TEST_F(GuestThreads, SmallCallsStartNoneAndIdleOnesEnd) {
  const CellProcess cell;
  expect_in_child([&] {
    const Client archive{cell.address};
    const bool works = round_trip(archive) == "data" && archive.query({}).next() != nullptr;
    AsyncClient async{archive};
    if (!works || threads() != 1) return false;
    async.store(Source::memory("x")).get();
    return threads() > 1 && eventually([] { return threads() == 1; });
  });
}

/// Older than the pool, and so destroyed after it has ended.
struct ExitCheck {
  ~ExitCheck() {
    // A thread is listed for a moment after it has been joined.
    if (is_armed && !eventually([] { return threads() == 1; })) std::_Exit(3);
  }
  bool is_armed = false;
} exit_check;

TEST_F(GuestThreads, AProcessExitsWhileTheyWork) {
  const CellProcess cell{"silence,operation=query,skip=1,count=always"};
  expect_in_child([&]() -> bool {
    const Client archive{cell.address, {.timeouts = {.stall = 1h, .query = 1h}}};
    exit_check.is_armed = true;
    for (int i = 0; i < 2; ++i) round_trip(archive);
    Results results = archive.query({}, {.page_size = 1});
    results.next();
    AsyncClient async{archive};
    const auto query = [](const Client& client, const Context& context) {
      return client.query({}, {.context = context}).next() != nullptr;
    };
    for (int i = 0; i < 50; ++i) static_cast<void>(async.submit(query));
    std::exit(0);
  });
}

TEST_F(GuestThreads, WorkThatIsUnderWayAtExitIsFinished) {
  const CellProcess cell{"delay,delay=50ms,count=always"};
  expect_in_child([&] {
    // Both are older than the pool, and so are destroyed after it has ended.
    static std::optional<AsyncClient> async;
    static std::jthread uploader;
    const Client archive{cell.address};
    async.emplace(archive, AsyncOptions{.at_once = 4, .queue = 20});
    for (int i = 0; i < 20; ++i) static_cast<void>(async->store(Source::memory("x")));
    const auto begun = std::make_shared<std::atomic<bool>>();
    uploader = std::jthread{[archive, begun] {
      const auto progress = [&](auto /*done*/, auto /*total*/) { *begun = true; };
      archive.store(Source::memory(pattern(16 << 20)), {}, {.progress = progress});
    }};
    return eventually([&] { return begun->load(); });
  });
  EXPECT_EQ(std::ranges::distance(Client{cell.address}.query({})), 21);
}

TEST_F(GuestThreads, CallsAtExitStillHaveTheStaticObjectsThatTheyBorrow) {
  const CellProcess cell{"delay,delay=20ms,count=always"};
  struct Buffer {
    ~Buffer() { text = "gone"; }
    std::atomic<const char*> text = "data";
  };
  expect_in_child([&]() -> bool {
    const Client archive{cell.address};
    AsyncClient{archive}.store(Source::memory("data")).get();
    static Buffer buffer;  // Younger than the pool.
    AsyncClient async{archive, {.at_once = 1, .queue = 4}};
    const auto store = [](const Client& client, const Context& /*context*/) {
      client.store(Source::memory(std::string{buffer.text.load()}));
    };
    for (int i = 0; i < 4; ++i) static_cast<void>(async.submit(store));
    std::exit(0);
  });
  const Client archive{cell.address};
  std::string all;
  for (const Row& row : archive.query({})) {
    std::string data;
    archive.retrieve(row.id(), Sink::memory(data));
    all += data;
  }
  EXPECT_EQ(all, "datadatadatadatadata");
}

TEST_F(GuestThreads, CallsThatTheExitCancelsEndBeforeTheStaticObjectsThatTheyBorrow) {
  const CellProcess cell{"silence,operation=retrieve_metadata,count=always"};
  struct Tally {
    ~Tally() {
      if (!is_told) std::_Exit(3);
    }
    std::atomic<bool> is_told = false;
  };
  expect_in_child([&]() -> bool {
    const Client archive{cell.address, {.timeouts = {.stall = 1h}}};
    const ObjectId id = AsyncClient{archive}.store(Source::memory("data")).get().id;
    static Tally tally;  // Younger than the pool.
    AsyncClient async{archive};
    async.retrieve_metadata(id).then([](const Future<Record>& /*record*/) {
      std::this_thread::sleep_for(20ms);
      tally.is_told = true;
    });
    std::exit(0);
  });
}

TEST_F(GuestThreads, CallsThatTheDestructorOfAStaticObjectMakesAreFinished) {
  const CellProcess cell{"delay,operation=store,delay=200ms,count=always"};
  struct LastWords {
    ~LastWords() {
      const auto follow = [client = async](const Future<Stored>& /*stored*/) {
        static_cast<void>(client->store(Source::memory("x")));
      };
      for (int i = 0; i < 3; ++i) async->store(Source::memory("x")).then(follow);
    }
    AsyncClient* async = nullptr;
  };
  expect_in_child([&]() -> bool {
    const Client archive{cell.address};
    AsyncClient{archive}.store(Source::memory("x")).get();
    static LastWords last_words;  // Younger than the pool.
    AsyncClient async{archive, {.at_once = 1, .queue = 5}};
    last_words.async = &async;
    static_cast<void>(async.store(Source::memory("x")));
    std::exit(0);
  });
  EXPECT_EQ(std::ranges::distance(Client{cell.address}.query({})), 8);
}

TEST_F(GuestThreads, AQueryOnAStaticThreadIsReadWholeThroughTheExit) {
  const CellProcess cell{"delay,operation=query,delay=20ms,count=always"};
  for (int i = 0; i < 20; ++i) round_trip(Client{cell.address});
  expect_in_child([&] {
    static std::jthread reader;  // Older than the pool.
    static std::atomic<int> rows = 0;
    reader = std::jthread{[archive = Client{cell.address}] {
      for (Results results = archive.query({}, {.page_size = 1}); results.next() != nullptr;)
        ++rows;
      if (rows != 20) std::_Exit(3);
    }};
    return eventually([] { return rows > 2; });
  });
}

TEST_F(GuestThreads, CallsToManyCellsLeaveTheApplicationItsFiles) {
  Process hive{{program("st5800-cell"), "--port", "0", "--cells", "8", "--fault",
                "delay,operation=retrieve,delay=50ms,count=always"}};
  const std::string greeting = hive.read_line();
  const TempDir directory;
  expect_in_child([&] {
    const rlimit few{256, 256};
    ::setrlimit(RLIMIT_NOFILE, &few);
    const Client archive{greeting.substr(greeting.rfind(' ') + 1)};
    std::vector<SystemRecord> records;
    for (CellId id = 1; id <= 8; ++id) {
      records.insert(records.end(), 50, archive.store(Source::memory("x"), {}, {.cell = id}));
    }
    AsyncClient async{archive};
    for (const SystemRecord& record : records) {
      async.retrieve(record, Sink::file(directory / "file")).then(&Future<void>::get);
    }
    async.wait();
    return true;
  });
}

TEST_F(GuestThreads, BothSidesOfAForkReadOnFromAPageThatWasUnderWay) {
  const CellProcess cell{"delay,operation=query,delay=100ms,count=always"};
  const Client archive{cell.address};
  for (int i = 0; i < 3; ++i) round_trip(archive);
  AsyncClient async{archive};
  const auto pending = async.submit([](const Client& client, const Context& /*context*/) {
    return std::ranges::distance(client.query({}));
  });
  Results results = archive.query({}, {.page_size = 1});
  results.next();
  expect_in_child([&] {
    EXPECT_ERROR(invalid_argument, "parent of a fork", pending.get());
    AsyncClient own{archive};
    own.retrieve_metadata(results.next()->id()).get();
    return std::ranges::distance(results) == 1 && !HasFailure();
  });
  EXPECT_EQ(std::ranges::distance(results), 2);
  EXPECT_EQ(pending.get(), 3);
}

TEST(Guest, AShortageOfDescriptorsFailsNoCallEvenWithoutRetries) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "UBSan needs a pipe to check an object's type";
#endif
  const CellProcess cell{"delay,delay=5ms,count=always"};
  const Client archive{cell.address, {.nodes = 16, .retry_for = 0s}};
  const auto open = std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/fd"});
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  const rlimit few{static_cast<rlim_t>(open + 10), before.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &few), 0);
  {
    std::vector<std::jthread> threads;
    threads.reserve(50);
    for (int i = 0; i < 50; ++i) {
      threads.emplace_back([&] { EXPECT_NO_THROW(round_trip(archive)); });
    }
  }
  ::setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_LT(archive.cells().at(0).request_limit, 50);
}

}  // namespace
}  // namespace st5800::test::guest_test
