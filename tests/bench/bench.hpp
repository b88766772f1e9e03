#pragma once

#include <st5800/client.hpp>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace st5800::bench {

/// One line of the report. `ratio` is always such that higher is better.
struct Figure {
  std::string name;
  std::string unit;
  double ours = 0;
  double baseline = 0;
  std::string baseline_is;
  double ratio = 0;
  std::optional<double> peer{};
};

struct Settings {
  int rounds = 7;
  int objects = 1'000'000;
  std::filesystem::path peer{};
  std::function<bool(std::string_view name)> wanted{};
  std::function<bool(std::string_view name)> named{};  ///< For cases that run only on request.
  std::function<void(const Figure&)> report{};
};

void run_hive_cases(const Settings& settings);
void run_client_cases(const Settings& settings);
void run_mock_cases(const Settings& settings);
void run_cluster_cases(const Settings& settings);
void run_python_cases(const Settings& settings);

/// Files from nothing to 33 KB, and 50 MB in all.
inline constexpr int tree_files = 3000;
void write_tree(const std::filesystem::path& tree);

/// Pages and look-ups in archives of five_fields(), of which `small` has a tenth of the objects.
void race_queries(const Settings& settings, const std::string& name, const Client& small,
                  const Client& large);

using Work = std::function<void()>;

inline double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Returns the seconds that it measured.
using Trial = std::function<double()>;

/// The median of each trial. They take turns, so that a busy moment hits them alike.
inline std::vector<double> race_trials(int rounds, const std::vector<Trial>& trials) {
  std::vector<std::vector<double>> times(trials.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < trials.size(); ++i) times[i].push_back(trials[i]());
  }
  std::vector<double> medians(times.size());
  std::ranges::transform(times, medians.begin(), median);
  return medians;
}

inline std::vector<double> race(int rounds, const std::vector<Work>& contenders) {
  std::vector<Trial> trials;
  trials.reserve(contenders.size());
  for (const Work& work : contenders) trials.emplace_back([&] { return seconds_for(work); });
  return race_trials(rounds, trials);
}

/// Runs `step(0)` to `step(count - 1)`, shared between `threads`. Returns the seconds that took,
/// without the starting and ending of the threads.
inline double in_threads(int threads, int count, const std::function<void(int)>& step) {
  std::vector<std::chrono::steady_clock::time_point> marks;
  marks.reserve(2);
  std::barrier all{threads, [&]() noexcept { marks.push_back(std::chrono::steady_clock::now()); }};
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  try {
    for (int first = 0; first < threads; ++first) {
      workers.emplace_back([&, first] {
        all.arrive_and_wait();
        for (int i = first; i < count; i += threads) step(i);
        all.arrive_and_wait();
      });
    }
  } catch (const std::system_error&) {
    for (auto missing = threads - std::ssize(workers); missing > 0; --missing)
      all.arrive_and_drop();
    throw;
  }
  workers.clear();
  return std::chrono::duration<double>{marks[1] - marks[0]}.count();
}

}  // namespace st5800::bench
