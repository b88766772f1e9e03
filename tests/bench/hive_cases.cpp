// What a user feels: the tool against a mock that is as slow to answer as a real hive.

#include "tests/bench/bench.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/helpers.hpp"
#include "tests/support/process.hpp"

#include <st5800/async.hpp>
#include <st5800/mock.hpp>

#include <fmt/ranges.h>

#include <numeric>

namespace st5800::bench {
namespace {

using Words = std::vector<std::string>;

constexpr std::chrono::milliseconds delay{100};
constexpr int file_count = 800;
constexpr const char* every_object = "system.object_id IS NOT NULL";

void slow_down(mock::Cell& cell) {
  cell.inject({.effect = mock::Effect::delay, .count = mock::Fault::always, .delay = delay});
}

void report_time(const Settings& settings, const std::string& name, int round_trips,
                 const Trial& trial) {
  if (!settings.wanted(name)) return;
  const double seconds = race_trials(settings.rounds, {trial}).front();
  const double limit = round_trips * std::chrono::duration<double>{delay}.count();
  settings.report(
      {name, "s", seconds, limit, fmt::format("{} round trips", round_trips), limit / seconds});
}

/// Runs the tool with default flags, and returns its output.
std::string run_tool(const mock::Cell& cell, const test::TempDir& directory, Words words) {
  words.insert(words.begin(), test::program("st5800"));
  const test::Outcome outcome = test::run(
      words,
      {.environment = {{"ST5800_CELL", cell.address()}, {"XDG_STATE_HOME", directory / "state"}},
       .directory = directory.path()});
  if (outcome.exit_code != 0) throw std::runtime_error{words[1] + " failed: " + outcome.err};
  return outcome.out;
}

/// Eight cells with small files. It is made when a case first needs it.
class SlowHive {
 public:
  /// Returns the seconds that it took.
  double time(const Words& words, std::optional<int> lines = {}) {
    fill();
    std::string output;
    const double seconds = seconds_for([&] { output = run_tool(*cell_, directory_, words); });
    if (lines && std::ranges::count(output, '\n') != *lines)
      throw std::runtime_error{"rows are missing"};
    return seconds;
  }

  double time_rm() {
    fill();
    const std::vector<ObjectId> ids = cell_->records();
    Words words{"rm"};
    for (std::size_t i = 0; i < ids.size(); i += file_count / 100)
      words.push_back(to_string(ids[i]));
    const double seconds = time(words);
    time({"ingest", "tree"});
    return seconds;
  }

 private:
  void fill() {
    if (cell_) return;
    cell_.emplace(mock::Options{.cells = 8});
    for (int i = 0; i < file_count; ++i) {
      test::write_file(directory_ / fmt::format("tree/{}.txt", i), fmt::format("file {}\n", i));
    }
    std::vector<int> sizes(20'000);
    std::iota(sizes.begin(), sizes.end(), 0);
    test::write_file(directory_ / "in.sql",
                     fmt::format("system.object_size IN ({})", fmt::join(sizes, ", ")));
    run_tool(*cell_, directory_, {"ingest", "tree"});
    slow_down(*cell_);
  }

  test::TempDir directory_;
  std::optional<mock::Cell> cell_;
};

void large_object(const Settings& settings) {
  constexpr std::uint64_t rate = 25'000'000;
  const test::TempDir directory;
  const auto read = [](std::uint64_t offset, std::span<char> buffer) {
    return read_object(large_size, offset, buffer);
  };
  ObjectId id;
  {
    const mock::Cell quick{{.data = directory / "cell"}};
    id = Client{quick.address()}.store(Source::callback(large_size, read)).id;
  }
  const mock::Cell cell{{.data = directory / "cell", .node_rate = rate}};
  const double seconds = race(settings.rounds, {[&] {
                                run_tool(cell, directory, {"get", to_string(id), "/dev/null"});
                              }})
                             .front();
  const double limit = static_cast<double>(large_size) / (16 * rate);
  settings.report({"hive-get-1g", "s", seconds, limit, "16 nodes at 25 MB/s", limit / seconds});
}

double many_calls_from_one_thread() {
  mock::Cell cell;
  const Client archive{cell.address()};
  const ObjectId id = archive.store(Source::memory("x")).id;
  slow_down(cell);
  const double seconds = seconds_for([&] {
    AsyncClient async{archive};
    for (int i = 0; i < 4000; ++i) async.retrieve_metadata(id).then(&Future<Record>::get);
    async.wait();
  });
  return seconds;
}

}  // namespace

void run_hive_cases(const Settings& settings) {
  SlowHive hive;
  int bags = 0;
  // Each begins with the round trip that tells of the schema and the cells.
  report_time(settings, "hive-query", 2, [&] {
    return hive.time({"query", every_object}, file_count);
  });
  report_time(settings, "hive-select", 3, [&] {
    return hive.time({"query", every_object, "-s", "file.path", "--format", "json"}, file_count);
  });
  report_time(settings, "hive-in", 2, [&] { return hive.time({"query", "@in.sql"}, file_count); });
  report_time(settings, "hive-export", 3, [&] {
    return hive.time({"export", fmt::format("bag-{}", ++bags)});
  });
  report_time(settings, "hive-verify", 3, [&] { return hive.time({"verify"}); });
  report_time(settings, "hive-ingest-again", 3, [&] { return hive.time({"ingest", "tree"}); });
  report_time(settings, "hive-rm", 2, [&] { return hive.time_rm(); });
  if (settings.wanted("hive-get-1g")) large_object(settings);
  report_time(settings, "hive-async", 10, many_calls_from_one_thread);
}

}  // namespace st5800::bench
