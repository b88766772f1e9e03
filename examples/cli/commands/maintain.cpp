// rm, reindex and status.

#include "examples/cli/commands/commands.hpp"
#include "examples/cli/connect.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/system/interrupt.hpp"
#include "examples/cli/output/printer.hpp"

#include <cmath>
#include <functional>
#include <set>

namespace st5800::cli {
namespace {

/// Each once, in the order given. One bad OID refuses them all, before anything is changed.
std::vector<ObjectId> read_ids(const Arguments& arguments) {
  std::vector<ObjectId> ids;
  std::set<ObjectId> seen;
  for (const std::string& text : arguments.all("OID")) {
    const ObjectId id = ObjectId::parse(text);
    if (seen.insert(id).second) ids.push_back(id);
  }
  return ids;
}

/// Goes on past failures. The result is `partial` if some succeeded, or else the first failure's.
Exit for_each_id(const std::vector<ObjectId>& ids,
                 const std::function<void(const ObjectId&)>& act) {
  std::vector<Exit> failures;
  std::set<CellId> unavailable;  // Waiting for one again for every OID could take hours.
  for (const ObjectId& id : ids) {
    try {
      if (unavailable.contains(id.cell())) {
        throw Error{ErrorCode::unavailable,
                    "skipped " + to_string(id) + ": its cell is unavailable"};
      }
      act(id);
    } catch (const Error& error) {
      throw_if_interrupted();
      if (error.code() == ErrorCode::unavailable) unavailable.insert(id.cell());
      failures.push_back(report(error));
    }
  }
  if (failures.empty()) return Exit::done;
  if (ids.size() > 1) note(fmt::format("{} of {} failed", failures.size(), ids.size()));
  return failures.size() < ids.size() ? Exit::partial : failures.front();
}

Exit rm(const Arguments& arguments) {
  const std::vector<ObjectId> ids = read_ids(arguments);
  const Client client = connect_for_objects(arguments);
  return for_each_id(ids, [&](const ObjectId& id) { client.remove(id, interruptible()); });
}

Exit reindex(const Arguments& arguments) {
  const Format format = format_of(arguments);
  const std::vector<ObjectId> ids = read_ids(arguments);
  const Client client = connect_for_objects(arguments);
  Listing listing{record_columns({"state"})};
  const Exit result = for_each_id(ids, [&](const ObjectId& id) {
    const IndexState state = client.check_indexed(id, interruptible());
    if (state == IndexState::not_indexed) {
      throw Error{ErrorCode::incomplete,
                  "the cell could not index " + to_string(id) + "; try again later"};
    }
    listing.rows.push_back(
        {id, Value{state == IndexState::indexed_now ? "indexed now" : "already indexed"}});
  });
  if (!listing.rows.empty()) print_listing(format, listing);
  return result;
}

Entry percent_used(const CellStatus& cell, Format format) {
  if (cell.total_capacity == 0)
    return format == Format::table ? Entry{Value{"not reported"}} : Entry{};
  const double share =
      static_cast<double>(cell.used_capacity) / static_cast<double>(cell.total_capacity);
  return Value{std::round(share * 1000) / 10};
}

Exit status(const Arguments& arguments) {
  const Format format = format_of(arguments);
  const Client client = connect(arguments);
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
        "cell {0} has vanished from the hive; if it is gone for good, pass --gone-cell {0}", cell));
  }
  return missing.empty() ? Exit::done : Exit::partial;
}

Parameter id_list() {
  return {.name = "OID", .help = "One or more records", .required = true, .repeats = true};
}

}  // namespace

Command rm_command() {
  return {.name = "rm",
          .summary = "Delete records; data goes with the last that shares it",
          .parameters = {id_list()},
          .examples = {"st5800 rm $OID",
                       "st5800 query \"dc.type = 'draft'\" | xargs --no-run-if-empty st5800 rm"},
          .run = rm};
}

Command reindex_command() {
  return {.name = "reindex",
          .summary = "Have the cell index records that queries miss",
          .parameters = {id_list()},
          .examples = {"st5800 reindex $OID"},
          .run = reindex};
}

Command status_command() {
  return {.name = "status",
          .summary = "List the hive's cells, and how full they are",
          .examples = {"st5800 status --cell hc-data:8080 --retry-for 0"},
          .run = status};
}

}  // namespace st5800::cli
