// Many threads share one Client while a mock cell fails over. They have no retry loop and no limit
// of their own: the Client waits out the failure, and keeps to 25 requests for each node.

#include <st5800/mock.hpp>
#include <st5800/st5800.hpp>

#include <future>
#include <iostream>
#include <string>
#include <vector>

namespace {

constexpr int thread_count = 80;
constexpr int objects_each = 4;

/// Returns how many objects came back as they were stored.
int work(const st5800::Client& archive, int worker) {
  int intact = 0;
  for (int n = 0; n < objects_each; ++n) {
    const std::string page = "page " + std::to_string(worker * objects_each + n);
    const auto stored = archive.store(st5800::Source::memory(page), {{"dc.title", page}});
    std::string copy;
    archive.retrieve(stored, st5800::Sink::memory(copy));
    if (copy == page) ++intact;
  }
  return intact;
}

}  // namespace

int main() try {
  st5800::mock::Cell cell{{.nodes = 2}};
  const st5800::Client archive{cell.address(), {.nodes = 2}};

  // A hundred requests into the work, the nodes restart: the next sixty are told to come back.
  cell.inject({.effect = st5800::mock::Effect::not_ready, .skip = 100, .count = 60});
  // Meanwhile five stores are committed, but their connections die before the reply.
  cell.inject({.effect = st5800::mock::Effect::lose_reply,
               .operation = st5800::mock::Operation::store,
               .skip = 50,
               .count = 5});

  std::vector<std::future<int>> workers;
  workers.reserve(thread_count);
  for (int worker = 0; worker < thread_count; ++worker) {
    workers.push_back(std::async(std::launch::async, work, archive, worker));
  }

  int intact = 0;
  for (auto& worker : workers) intact += worker.get();
  std::cout << intact << " of " << thread_count * objects_each << " objects came back intact\n"
            << cell.records().size() << " records in the cell\n"
            << archive.counters().retries << " retries\n"
            << cell.counters().peak_requests << " requests at once, at most\n";
} catch (const st5800::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
