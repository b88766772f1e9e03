// How many items a run works on, against a model of a cell.

#include "sdk/bulk/run/concurrency.hpp"

#include <gtest/gtest.h>

#include <map>

namespace st5800::bulk::concurrency_test {
namespace {

using namespace std::chrono_literals;
using Duration = Concurrency::Duration;

/// Serves `capacity` items at once in 100 ms each, and more in proportion to their number.
class Model {
 public:
  explicit Model(std::size_t ceiling) { concurrency.set_ceiling(ceiling); }

  /// Returns how many were running at the end.
  std::size_t run(int items, std::size_t capacity, std::uint64_t bytes = 0) {
    for (int i = 0; i < items; ++i) {
      while (concurrency.begin(bytes)) {
        const Duration takes = Duration{100ms} * std::max(capacity, running_.size() + 1) / capacity;
        running_.emplace(now + takes, std::pair{takes, bytes});
      }
      const auto ended = running_.extract(running_.begin());
      now = ended.key();
      concurrency.end(ended.mapped().second, ended.mapped().first);
    }
    return running_.size() + 1;
  }

  Concurrency concurrency;
  Duration now{};

 private:
  std::multimap<Duration, std::pair<Duration, std::uint64_t>> running_;
};

TEST(Concurrency, ClimbsToTheCeilingInAFewRoundTrips) {
  Model model{400};
  EXPECT_EQ(model.run(800, 10'000), 400U);
  EXPECT_LE(model.now, 500ms);
}

TEST(Concurrency, SettlesNearWhatTheCellCanServeAndFollowsIt) {
  Model model{3200};
  for (const std::size_t capacity : {200, 30, 500}) {
    const std::size_t running = model.run(50'000, capacity);
    EXPECT_GE(running, capacity);
    EXPECT_LE(running, 3 * capacity);
  }
}

TEST(Concurrency, KeepsTheUsualNumberHoweverSlowAndNeverPassesTheCeiling) {
  EXPECT_GE(Model{3200}.run(1000, 1), Concurrency::usual);
  EXPECT_EQ(Model{3}.run(1000, 10'000), 3U);
}

TEST(Concurrency, LargeItemsAfterSmallOnesRunAtTheUsualNumber) {
  Model model{3200};
  EXPECT_EQ(model.run(20'000, 10'000), 3200U);
  EXPECT_LE(model.run(20'000, 10'000, 250'000) * 250'000, 400U << 20);
  EXPECT_EQ(model.run(5000, 10'000, 25 << 20), Concurrency::usual);
}

}  // namespace
}  // namespace st5800::bulk::concurrency_test
