#pragma once

#include <st5800/client.hpp>
#include <st5800/coverage.hpp>
#include <st5800/export.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>

namespace st5800::bulk {

/// How many layout maps a live cell chooses from. Sun's emulator uses only map 0.
inline constexpr std::size_t layout_maps_in_cell = 10'000;

struct Tally {
  std::uint64_t objects = 0;
  std::uint64_t bytes = 0;  ///< Data that several records share counts for each of them.

  friend bool operator==(const Tally&, const Tally&) = default;
};

/// How evenly objects are spread over some places, beside what to expect if each had gone to a
/// place chosen at random. A variation is the standard deviation of the places' counts over their
/// mean.
struct Evenness {
  std::uint64_t objects = 0;
  std::size_t places = 0;
  std::size_t used = 0;  ///< Places that have an object.
  double variation = 0;

  double random_used = 0;
  double random_variation = 0;
  /// Random placement goes above this variation about once in a thousand times.
  double random_limit = 0;

  bool even() const noexcept { return variation <= random_limit; }
};

/// `counts` has the number of objects in each place, empty places included.
ST5800_API Evenness measure_evenness(std::span<const std::uint64_t> counts);

struct Stats : Coverage {
  Tally total{};
  std::map<CellId, Tally> by_cell{};  ///< Every cell that the hive has now.
  /// How full each of those is, from 0 to 1. A cell that does not report it has no entry.
  std::map<CellId, double> fullness{};
  /// By the least size of each class: 0, 1, 1 KiB, and then every fourfold. A class ends where the
  /// next begins. Empty classes are listed only between others.
  std::map<std::uint64_t, Tally> by_size{};
  /// By the month of storing, in UTC. Empty months are not listed.
  std::map<std::chrono::year_month, Tally> by_month{};

  Evenness over_cells{};
  std::map<CellId, Evenness> over_layout_maps{};  ///< For each cell that has objects.
};

struct StatsOptions {
  /// Called after each object, with the total so far.
  std::function<void(const Tally&)> progress{};
  Context context{};
  /// It is a shortfall unless the cell vouches for all that was stored before this time.
  std::optional<Timestamp> until{};
  /// Return the figures in spite of a shortfall.
  bool accept_partial = false;
};

/// Counts the objects that match `query`. It reads a row for each, and keeps none.
/// Throws `incomplete` if there is a Coverage::shortfall.
ST5800_API Stats collect_stats(const Client& client, const Query& query = {},
                               const StatsOptions& options = {});

}  // namespace st5800::bulk
