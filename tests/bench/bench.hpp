#pragma once

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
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
  std::function<void(const Figure&)> report{};
};

void run_client_cases(const Settings& settings);
void run_mock_cases(const Settings& settings);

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

/// The median seconds of each contender. They take turns, so that a busy moment hits them alike.
inline std::vector<double> race(int rounds, const std::vector<Work>& contenders) {
  std::vector<std::vector<double>> times(contenders.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < contenders.size(); ++i)
      times[i].push_back(seconds_for(contenders[i]));
  }
  std::vector<double> medians(times.size());
  std::ranges::transform(times, medians.begin(), median);
  return medians;
}

/// Runs `step(0)` to `step(count - 1)`, shared between `threads`.
inline void in_threads(int threads, int count, const std::function<void(int)>& step) {
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int first = 0; first < threads; ++first) {
    workers.emplace_back([=, &step] {
      for (int i = first; i < count; i += threads) step(i);
    });
  }
}

}  // namespace st5800::bench
