#include <st5800/stats.hpp>

#include "sdk/bulk/hive/inventory.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

namespace st5800::bulk {
namespace {

using namespace std::chrono;

constexpr double false_alarms = 0.001;
/// The normal deviate that leaves `false_alarms` above it.
constexpr double deviate = 3.09;

/// The chi-square of `n` objects in `k` places that random placement seldom exceeds.
double chi_square_limit(double n, double k) {
  const double expected_pairs = n * (n - 1) / (2 * k);
  if (n < k && expected_pairs < 100) {
    // Too sparse for a smooth curve. Chi-square follows from the number of pairs of objects that
    // share a place, which is nearly Poisson.
    double pairs = 0;
    double chance = std::exp(-expected_pairs);
    for (double so_far = chance; so_far < 1 - false_alarms; so_far += chance) {
      chance *= expected_pairs / ++pairs;
    }
    return k / n * (2 * (pairs + 0.5) + n) - n;  // The half keeps rounding from deciding.
  }
  const double spread = 2 / (9 * (k - 1));  // Wilson and Hilferty's approximation.
  return (k - 1) * std::pow(1 - spread + deviate * std::sqrt(spread), 3);
}

std::uint64_t next_size_class(std::uint64_t least) {
  if (least <= 1) return least == 0 ? 1 : 1024;
  return least * 4;
}

/// `size` is below 2^63, so the classes do not overflow.
std::uint64_t size_class(std::uint64_t size) {
  constexpr std::uint64_t last = std::uint64_t{1} << 62;
  std::uint64_t least = 0;
  while (least < last && next_size_class(least) <= size) least = next_size_class(least);
  return least;
}

void add_empty_classes(std::map<std::uint64_t, Tally>& by_size) {
  if (by_size.empty()) return;
  const std::uint64_t last = by_size.rbegin()->first;
  for (std::uint64_t least = by_size.begin()->first; least < last; least = next_size_class(least)) {
    by_size.try_emplace(least);
  }
}

year_month month_of(std::int64_t created) {
  const Date day{floor<days>(Timestamp{milliseconds{created}})};
  return day.year() / day.month();
}

Evenness over_layout_maps(const std::map<std::int32_t, std::uint64_t>& used) {
  std::vector<std::uint64_t> counts(std::max(layout_maps_in_cell, used.size()));
  std::ranges::transform(used, counts.begin(), [](const auto& map) { return map.second; });
  return measure_evenness(counts);
}

}  // namespace

Evenness measure_evenness(std::span<const std::uint64_t> counts) {
  Evenness result{.objects = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}),
                  .places = counts.size(),
                  .used = counts.size() - std::ranges::count(counts, 0U)};
  result.random_used = static_cast<double>(result.used);
  if (result.objects == 0 || result.places == 1) return result;

  const auto n = static_cast<double>(result.objects);
  const auto k = static_cast<double>(result.places);
  double chi_square = 0;
  for (const std::uint64_t count : counts) {
    chi_square += std::pow(static_cast<double>(count) - n / k, 2) / (n / k);
  }
  result.variation = std::sqrt(chi_square / n);
  result.random_used = k * (1 - std::pow(1 - 1 / k, n));
  result.random_variation = std::sqrt((k - 1) / n);
  result.random_limit = std::sqrt(chi_square_limit(n, k) / n);
  return result;
}

Stats collect_stats(const Client& client, const Query& query, const StatsOptions& options) {
  Inventory inventory{
      client, query.require({std::string{fields::object_size}, std::string{fields::object_ctime}}),
      options.until, options.context};
  Stats stats;
  for (const CellStatus& cell : client.cells(options.context)) {
    stats.by_cell.try_emplace(cell.id);
    if (cell.total_capacity == 0) continue;
    stats.fullness[cell.id] =
        static_cast<double>(cell.used_capacity) / static_cast<double>(cell.total_capacity);
  }

  std::map<CellId, std::map<std::int32_t, std::uint64_t>> layout_maps;
  inventory.read(stats, [&](const Row& row) {
    const auto size = static_cast<std::uint64_t>(row.get<std::int64_t>(fields::object_size));
    const year_month month = month_of(row.get<std::int64_t>(fields::object_ctime));
    for (Tally* tally : {&stats.total, &stats.by_cell[row.id().cell()],
                         &stats.by_size[size_class(size)], &stats.by_month[month]}) {
      ++tally->objects;
      tally->bytes += size;
    }
    ++layout_maps[row.id().cell()][row.id().layout_map()];
    if (options.progress) options.progress(stats.total);
  });
  if (!stats.shortfall.empty() && !options.accept_partial) {
    throw Error{ErrorCode::incomplete, "cannot count the objects: " + stats.shortfall};
  }
  add_empty_classes(stats.by_size);

  std::vector<std::uint64_t> in_cells;
  in_cells.reserve(stats.by_cell.size());
  for (const auto& [cell, tally] : stats.by_cell) in_cells.push_back(tally.objects);
  stats.over_cells = measure_evenness(in_cells);
  for (const auto& [cell, used] : layout_maps)
    stats.over_layout_maps[cell] = over_layout_maps(used);
  return stats;
}

}  // namespace st5800::bulk
