#include "examples/cli/command.hpp"

#include <st5800/coverage.hpp>
#include <st5800/profile.hpp>

#include "examples/cli/output/console.hpp"
#include "examples/cli/system/interrupt.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>

namespace st5800::cli {
namespace {

struct GlobalFlags : FlagSet {
  GlobalFlags()
      : FlagSet{
            "st5800",
            "Store, find and fetch objects in a StorageTek 5800 archive",
            {"export ST5800_CELL=hc-data:8080", "OID=$(st5800 put harbour.tif -m dc.title=Harbour)",
             "st5800 query 'dc.title = ?' -p Harbour", "st5800 get $OID copy.tif",
             "st5800 query --help"}} {}

  const Flag& cell = flag("--cell", "ADDRESS", "HOST, HOST:PORT, a URL or a profile's name",
                          Occurs::at_most_once, "ST5800_CELL");
  const Flag& nodes = flag("--nodes", "N", "Nodes in each cell (or ST5800_NODES)");
  const Flag& retry_for =
      flag("--retry-for", "SECONDS", "How long to keep trying after a failure (30)");
  const Flag& ca_file = flag("--ca-file", "FILE", "For https, the authorities to trust");
  const Flag& proxy = flag("--proxy", "URL", "An HTTP proxy; none is used otherwise");
  const Flag& address_map =
      flag("--address-map", "FROM=TO", "Reach the cell that calls itself FROM at the address TO",
           Occurs::any_number);
  const Flag& gone_cells =
      flag("--gone-cell", "ID", "This cell has left the hive for good", Occurs::any_number);
  const Flag& format = flag("--format", "FORMAT", "table (the default), csv or json");
} global;

std::multimap<int, Command*>& commands_by_rank() {
  static std::multimap<int, Command*> commands;
  return commands;
}

/// Hundreds of calls can fail together, so after the first few only one retry a second is told.
void note_retry(std::string_view line) {
  constexpr int first_few = 20;
  static std::mutex mutex;
  static int told = 0;
  static std::chrono::steady_clock::time_point last;
  const std::lock_guard lock{mutex};
  const auto now = std::chrono::steady_clock::now();
  if (told == first_few && now < last + std::chrono::seconds{1}) return;
  told = std::min(told + 1, first_few);
  last = now;
  note(line);
}

}  // namespace

Command::Command(int rank, std::string name, std::string summary, std::vector<std::string> examples)
    : FlagSet{std::move(name), std::move(summary), std::move(examples)} {
  commands_by_rank().emplace(rank, this);
}

Exit dispatch(std::vector<std::string> words) {
  if (!words.empty() && words.front() == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  std::vector<FlagSet*> commands;
  for (const auto& [rank, command] : commands_by_rank()) commands.push_back(command);

  const auto [reply, command] = parse_command_line(std::move(words), global, commands);
  if (command != nullptr) return static_cast<const Command*>(command)->run();
  if (reply.empty()) refuse("give a command (see 'st5800 --help')");
  print(reply);
  return Exit::done;
}

Format output_format() {
  const std::string word = global.format.text();
  if (word == "table" || !global.format.given()) return Format::table;
  if (word == "csv") return Format::csv;
  if (word == "json") return Format::json;
  refuse("--format must be table, csv or json, not '{}'", word);
}

bool cell_is_given() { return global.cell.given(); }

Client connect() {
  if (!cell_is_given()) refuse("no cell is given; pass --cell HOST:PORT, or set ST5800_CELL");
  return connect_to(global.cell.text());
}

Client connect_for_objects() {
  Client client = connect();
  bulk::recall_cells(client, interruptible());
  return client;
}

Client connect_to(std::string_view cell) {
  auto [address, options] = bulk::find_profile(cell);
  global.address_map.pairs("FROM=TO, such as 192.0.2.11:8080=localhost:9002");  // Checks them.
  for (const auto& [name, flag] : {std::pair{"nodes", &global.nodes},
                                   {"retry_for", &global.retry_for},
                                   {"ca_file", &global.ca_file},
                                   {"proxy", &global.proxy},
                                   {"address_map", &global.address_map},
                                   {"gone_cells", &global.gone_cells}}) {
    for (const std::string& text : flag->values) set_option(options, name, text, flag->name);
  }
  options.log = [](LogLevel /*level*/, std::string_view line) { note_retry(line); };
  return Client{address, std::move(options)};
}

std::size_t configured_byte_limit() {
  return (cell_is_given() ? bulk::find_profile(global.cell.text()).options : with_environment())
      .byte_limit;
}

std::set<CellId> keep_track_of_cells(const Client& client, const Context& context) {
  const bulk::Coverage coverage = bulk::remember_cells(client, context);
  note_coverage(coverage);
  return coverage.missing_cells;
}

}  // namespace st5800::cli
