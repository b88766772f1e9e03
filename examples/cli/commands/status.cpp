#include "examples/cli/command.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/system/interrupt.hpp"

#include <cmath>

namespace st5800::cli {
namespace {

Entry percent_used(const CellStatus& cell, Format format) {
  if (cell.total_capacity == 0) {
    return format == Format::table ? Entry{Value{"not reported"}} : Entry{};
  }
  const double share =
      static_cast<double>(cell.used_capacity) / static_cast<double>(cell.total_capacity);
  return Value{std::round(share * 1000) / 10};
}

struct StatusCommand : Command {
  StatusCommand()
      : Command{110,
                "status",
                "List the hive's cells, and how full they are",
                {"st5800 status --cell hc-data:8080 --retry-for 0"}} {}

  Exit run() const override {
    const Format format = output_format();
    const Client client = connect();
    const Timestamp time = client.date(interruptible());
    Listing listing{{"cell", "address", "percent_used", "nodes_seen", "request_limit", "time"}};
    for (const CellStatus& cell : client.cells(interruptible())) {
      listing.rows.push_back({Value{cell.id}, cell.address, percent_used(cell, format),
                              Value{cell.nodes_seen}, Value{cell.request_limit}, time});
    }
    print_listing(format, listing);
    const std::set<CellId> missing = keep_track_of_cells(client, interruptible());
    for (const CellId cell : missing) {
      note(fmt::format(
          "cell {0} has vanished from the hive; if it is gone for good, pass --gone-cell {0}",
          cell));
    }
    return missing.empty() ? Exit::done : Exit::partial;
  }
} status_command;

}  // namespace
}  // namespace st5800::cli
