#include <st5800/stats.hpp>

#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/output/text.hpp"
#include "examples/cli/system/interrupt.hpp"

#include <algorithm>
#include <cmath>

namespace st5800::cli {
namespace {

using bulk::Evenness;
using bulk::Stats;
using bulk::Tally;

/// One way of dividing the objects.
struct Group {
  std::string name;
  std::string key;  ///< What its first column is called in JSON.
  std::vector<std::pair<Value, Tally>> rows{};
};

std::vector<Group> groups(const Stats& stats) {
  std::vector<Group> all{{"cell", "cell"}, {"size", "least_size"}, {"month", "month"}};
  for (const auto& [cell, tally] : stats.by_cell) all[0].rows.emplace_back(cell, tally);
  for (const auto& [least, tally] : stats.by_size) all[1].rows.emplace_back(least, tally);
  for (const auto& [month, tally] : stats.by_month) {
    all[2].rows.emplace_back(to_string(Value{month / 1}).substr(0, 7), tally);
  }
  return all;
}

/// Nothing for a cell that does not report its capacity.
std::optional<Value> percent_full(const Stats& stats, const Value& cell) {
  const auto found = stats.fullness.find(static_cast<CellId>(cell.as<std::int64_t>()));
  if (found == stats.fullness.end()) return std::nullopt;
  return Value{std::round(found->second * 1000) / 10};
}

Listing list_evenness(const Stats& stats) {
  Listing listing{{"over", "cell", "objects", "places", "used", "random_used", "variation",
                   "random_variation", "random_limit", "even"}};
  const auto add = [&](const char* over, const Entry& cell, const Evenness& spread) {
    listing.rows.push_back({Value{over}, cell, Value{spread.objects}, Value{spread.places},
                            Value{spread.used}, Value{spread.random_used}, Value{spread.variation},
                            Value{spread.random_variation}, Value{spread.random_limit},
                            spread.even()});
  };
  add("cells", {}, stats.over_cells);
  for (const auto& [cell, spread] : stats.over_layout_maps) add("layout_maps", Value{cell}, spread);
  return listing;
}

void print_json(const Stats& stats) {
  std::map<std::string, Listing> nested{{"evenness", list_evenness(stats)}};
  for (const Group& group : groups(stats)) {
    Listing& listing = nested["by_" + group.name] = {{group.key, "objects", "bytes"}};
    for (const auto& [key, tally] : group.rows) {
      listing.rows.push_back({key, Value{tally.objects}, Value{tally.bytes}});
    }
  }
  Listing& cells = nested["by_cell"];
  cells.columns.emplace_back("percent_used");
  for (Entries& row : cells.rows) {
    row.push_back(entry(percent_full(stats, std::get<Value>(row[0]))));
  }
  Listing& missing = nested["missing_cells"] = {{"cell"}};
  for (const CellId cell : stats.missing_cells) missing.rows.push_back({Value{cell}});

  const bool complete = stats.index_complete && !stats.complete_until();
  print(json_line({"objects", "bytes", "integrity_time", "complete", "complete_until"},
                  {Value{stats.total.objects}, Value{stats.total.bytes},
                   entry(stats.integrity_time), complete, entry(stats.complete_until())},
                  nested));
}

/// One table, in which each row leaves empty the columns that do not apply to it.
void print_csv(const Stats& stats) {
  Listing listing = list_evenness(stats);
  listing.columns[0] = "group";
  listing.columns[1] = "key";
  listing.columns.insert(listing.columns.begin() + 3, "bytes");
  for (Entries& row : listing.rows) row.insert(row.begin() + 3, Entry{});
  listing.columns.emplace_back("percent_used");

  std::vector<Entries> tallies;
  const auto add = [&](const std::string& group, const Entry& key, const Tally& tally) {
    tallies.push_back({Value{group}, key, Value{tally.objects}, Value{tally.bytes}});
    tallies.back().resize(listing.columns.size());
    if (group == "cell") tallies.back().back() = entry(percent_full(stats, std::get<Value>(key)));
  };
  add("total", {}, stats.total);
  for (const Group& group : groups(stats)) {
    for (const auto& [key, tally] : group.rows) add(group.name, key, tally);
  }
  for (const CellId cell : stats.missing_cells) {
    tallies.push_back({Value{"missing_cell"}, Value{cell}});
  }
  listing.rows.insert(listing.rows.begin(), tallies.begin(), tallies.end());
  for (Entries& row : listing.rows) row.resize(listing.columns.size());
  print_listing(Format::csv, listing);
}

/// Only on a terminal. Anything above nothing shows.
std::string bar(std::uint64_t part, std::uint64_t most) {
  constexpr double width = 36;
  if (part == 0 || !output_is_terminal()) return "";
  const double length = std::ceil(width * static_cast<double>(part) / static_cast<double>(most));
  return "  " + std::string(static_cast<std::size_t>(length), '#');
}

void print_group(const Group& group) {
  std::uint64_t most = 0;
  for (const auto& [key, tally] : group.rows) most = std::max(most, tally.objects);
  print(fmt::format("\n{:<15} {:>11} {:>11}\n", group.name, "objects", "bytes"));
  for (const auto& [key, tally] : group.rows) {
    std::string label = to_string(key);
    if (group.name == "size") {
      const std::int64_t least = key.as<std::int64_t>();
      label = least == 0 ? "empty" : "from " + format_bytes(least);
    }
    print(fmt::format("{:<15} {:>11} {:>11}{}\n", label, tally.objects, format_bytes(tally.bytes),
                      bar(tally.objects, most)));
  }
}

void print_capacity(const Stats& stats) {
  std::map<CellId, std::string> cells;
  for (const auto& [cell, tally] : stats.by_cell) {
    const std::optional<Value> percent = percent_full(stats, Value{cell});
    cells[cell] = percent ? to_string(*percent) + '%' : "not reported";
  }
  for (const CellId cell : stats.missing_cells) cells[cell] = "vanished";
  print(fmt::format("\n{:<14} {:>12}\n", "cell", "space used"));
  for (const auto& [cell, text] : cells) print(fmt::format("{:<14} {:>12}\n", cell, text));
}

void print_evenness(const Stats& stats) {
  constexpr std::string_view line = "{:<20} {:>14} {:>9} {:>10} {:>9}  {}\n";
  const auto add = [&](const std::string& over, const Evenness& spread) {
    print(fmt::format(
        line, over, fmt::format("{} of {}", spread.used, spread.places),
        std::llround(spread.random_used), fmt::format("{:.1f}%", 100 * spread.variation),
        fmt::format("{:.1f}%", 100 * spread.random_variation), spread.even() ? "even" : "uneven"));
  };
  print('\n' +
        fmt::format(line, "spread over", "used", "if random", "variation", "if random", "verdict"));
  if (stats.over_cells.places > 1) add("cells", stats.over_cells);
  bool one_map = false;
  for (const auto& [cell, spread] : stats.over_layout_maps) {
    add(fmt::format("cell {} layout maps", cell), spread);
    one_map = one_map || (spread.used == 1 && !spread.even());
  }
  if (one_map) print("Sun's emulator puts every object in one layout map; a live cell does not.\n");
}

void print_table(const Stats& stats) {
  print(fmt::format("{} {}, {}\n", stats.total.objects,
                    stats.total.objects == 1 ? "object" : "objects",
                    format_bytes(stats.total.bytes)));
  print_capacity(stats);
  if (stats.total.objects == 0) return;
  for (const Group& group : groups(stats)) print_group(group);
  print_evenness(stats);
}

Stats collect(const Client& client, const Query& query, std::optional<Timestamp> until) {
  struct Status {
    ~Status() { show_status(""); }
  } const status;
  const auto progress = [](const Tally& so_far) {
    if (so_far.objects % 1000 != 0) return;
    show_status(
        fmt::format("counting: {} objects, {}", so_far.objects, format_bytes(so_far.bytes)));
  };
  return bulk::collect_stats(
      client, query,
      {.progress = progress, .context = interruptible(), .until = until, .accept_partial = true});
}

struct StatsCommand : Command {
  StatsCommand()
      : Command{160,
                "stats",
                "Count objects and bytes by cell, size and month",
                {"st5800 stats", "st5800 stats --where 'dc.date < ?' -p 1920-01-01 --format csv"}} {
  }

  const WhereFlags where{*this};
  const Flag& until = until_flag(*this);

  Exit run() const override {
    const Format format = output_format();
    const Query query = where.query().value_or(Query{});
    const std::optional<Timestamp> time = read_until(until);
    const Stats stats = collect(connect(), query, time);
    // Figures that lack a whole cell can show the gap. Those that lack unknown objects cannot.
    if (!stats.shortfall.empty() && stats.missing_cells.empty()) {
      note_coverage(stats);
      return Exit::partial;
    }
    if (format == Format::table) print_table(stats);
    if (format == Format::csv) print_csv(stats);
    if (format == Format::json) print_json(stats);
    flush_output();
    note_coverage(stats);
    return stats.shortfall.empty() ? Exit::done : Exit::partial;
  }
} stats_command;

}  // namespace
}  // namespace st5800::cli
