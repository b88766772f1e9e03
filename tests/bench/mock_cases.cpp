#include "tests/bench/bench.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/helpers.hpp"

#include <st5800/bulk.hpp>
#include <st5800/mock.hpp>

#include <fmt/format.h>

namespace st5800::bench {
namespace {

constexpr int threads = 16;

void fill(const Client& archive, int count) {
  in_threads(threads, count, [&](int i) { archive.store(Source::memory("x"), five_fields(i)); });
}

double median_of(int rounds, const Trial& trial) { return race_trials(rounds, {trial}).front(); }

void start(const Settings& settings) {
  const double seconds = median_of(settings.rounds, [] {
    std::optional<mock::Cell> cell;
    return seconds_for([&] { Client{cell.emplace().address()}.schema(); });
  });
  settings.report({"mock-start", "ms", seconds * 1000, 50, "the target", 0.05 / seconds});
}

/// Stores a second, into a new cell.
double store_rate(const Settings& settings, bool durable, int from_threads, int count) {
  const std::string_view data = std::string_view{block()}.substr(0, small_size);
  return count / median_of(settings.rounds, [&] {
           const test::TempDir directory;
           const mock::Cell cell{{.data = durable ? directory.path() : ""}};
           const Client archive{cell.address()};
           return in_threads(from_threads, count,
                             [&](int i) { archive.store(Source::memory(data), five_fields(i)); });
         });
}

void ingest(const Settings& settings) {
  const test::TempDir tree;
  write_tree(tree.path());
  const double seconds = median_of(settings.rounds, [&] {
    const test::TempDir state;
    const mock::Cell cell;
    return seconds_for([&] {
      const auto summary =
          bulk::ingest(Client{cell.address()}, tree.path(), {.journal = state / "journal"});
      if (summary.done != tree_files) throw std::runtime_error{"files were not ingested"};
    });
  });
  settings.report({"mock-ingest", "s", seconds, 3, "the target", 3 / seconds});
}

void queries(const Settings& settings) {
  const mock::Cell small_cell;
  const mock::Cell large_cell;
  const Client small{small_cell.address()};
  const Client large{large_cell.address()};
  fill(small, settings.objects / 10);
  fill(large, settings.objects);
  race_queries(settings, "mock", small, large);
}

}  // namespace

void write_tree(const std::filesystem::path& tree) {
  for (int i = 0; i < tree_files; ++i) {
    test::write_file(tree / fmt::format("{}/{}.txt", i % 60, i), block().substr(i, i * 100 / 9));
  }
}

void race_queries(const Settings& settings, const std::string& name, const Client& small,
                  const Client& large) {
  const int few = settings.objects / 10;
  const Query all = Query{}.require({"dc.title"});
  const int rows = std::min(page_rows, few);
  const auto read = [](Results results, std::ptrdiff_t expected) {
    if (std::ranges::distance(results) != expected) throw std::runtime_error{"rows are missing"};
  };
  const auto page = [&](const Client& archive, const std::string& from = "") -> Work {
    return [&, from] { read(archive.query(all, {.limit = rows, .resume_from = from}), rows); };
  };
  const auto look_up = [&](const Client& archive, int objects) -> Work {
    return [&, objects] {
      for (int i = 0; i < 100; ++i) {
        read(archive.query(field("dc.title") == five_fields(objects / 100 * i).at("dc.title")), 1);
      }
    };
  };
  Results all_but_a_page = large.query(all, {.limit = settings.objects - rows});
  while (all_but_a_page.next() != nullptr) continue;

  const std::vector<double> s =
      race(3 * settings.rounds, {page(large), page(small), page(large, all_but_a_page.position()),
                                 look_up(large, settings.objects), look_up(small, few)});
  const std::string at_few = fmt::format("at {} objects", few);
  settings.report({name + "-page", "ms", s[0] * 1000, s[1] * 1000, at_few, s[1] / s[0]});
  settings.report({name + "-last-page", "ms", s[2] * 1000, s[0] * 1000, "the first", s[0] / s[2]});
  settings.report({name + "-look-up", "ms", s[3] * 10, s[4] * 10, at_few, s[4] / s[3]});
}

void run_mock_cases(const Settings& settings) {
  if (settings.wanted("mock-start")) start(settings);
  if (settings.wanted("mock-stores")) {
    const double rate = store_rate(settings, false, threads, 8000);
    settings.report({"mock-stores", "stores/s", rate, 5000, "the target", rate / 5000});
  }
  if (settings.wanted("mock-durable-stores")) {
    const double shared = store_rate(settings, true, threads, 3000);
    const double alone = store_rate(settings, true, 1, 300);
    settings.report(
        {"mock-durable-stores", "stores/s", shared, alone, "one thread", shared / alone});
  }
  if (settings.wanted("mock-ingest")) ingest(settings);
  if (settings.wanted("mock-queries")) queries(settings);
}

}  // namespace st5800::bench
