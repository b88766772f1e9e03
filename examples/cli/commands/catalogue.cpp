// changes, and the catalogue commands.

#include <st5800/catalogue.hpp>

#include "examples/cli/bulk_run.hpp"
#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/output/text.hpp"
#include "examples/cli/system/interrupt.hpp"

namespace st5800::cli {
namespace {

/// For a command that needs no cell. One that is given and answers tells which default is meant.
std::filesystem::path catalogue_to_read(const Flag& given) {
  if (given.given()) return given.nonempty_text();
  const auto all = bulk::default_catalogues();
  const char* const none = "`st5800 catalogue sync` makes one";
  if (all.empty()) {
    refuse(Remedy::catalogue, "there is no catalogue in {}; {}", bulk::state_directory().string(),
           none);
  }
  if (cell_is_given()) {
    try {
      Context briefly = interruptible();
      briefly.deadline = std::chrono::steady_clock::now() + std::chrono::seconds{3};
      if (const auto found = bulk::find_catalogue(connect(), briefly)) return *found;
      refuse(Remedy::catalogue, "this hive has no catalogue in {}; {}",
             bulk::state_directory().string(), none);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::deadline_exceeded && error.code() != ErrorCode::unavailable)
        throw;
    }
  }
  for (const auto& [path, address] : all) {
    note(fmt::format("{} is of the hive that was at {}", path.string(), address));
  }
  if (all.size() == 1) return all.begin()->first;
  refuse(Remedy::catalogue, "there are {} catalogues, and no cell tells which is meant",
         all.size());
}

std::string headline_of(const bulk::Synced& result) {
  return fmt::format("{} added{}, {} failed", result.done, tally(result.gone), result.failed);
}

void note_state(const bulk::Synced& result) {
  if (!result.looked_for_all) {
    note(
        "it looked for only some of the older records, so others may be gone unnoticed; each "
        "run looks for the next");
  }
  if (result.lost != 0) {
    note(fmt::format("records that are lost: {}; `st5800 verify` names them", result.lost));
  }
  note_catalogue(result.catalogue, result.is_new);
}

struct ChangesCommand : Command {
  ChangesCommand()
      : Command{152,
                "changes",
                "Print the records that were added and removed since its last run",
                {"st5800 changes --format json"}} {}

  const Flag& catalogue = catalogue_flag(*this);
  const Flag& quick = flag("--quick", "", "Look for only some records, as catalogue sync does");
  const Flag& until = until_flag(*this);
  const BulkFlags bulk_flags{*this};

  Exit run() const override {
    BulkRun run{bulk_flags, {"id", "change", "time", "fate", "successor", "size", "path"}};
    bulk::Synced result = bulk::sync_catalogue(connect(), {.catalogue = catalogue.nonempty_text(),
                                                           .full = !quick.given(),
                                                           .until = read_until(until),
                                                           .run = run.options()});
    if (result.stopped) return run.finish("", result);
    std::uint64_t removed = 0;
    const auto print_change = [&](const bulk::Change& change) {
      removed += change.fate ? 1 : 0;
      run.print({change.id, Value{change.fate ? "removed" : "added"}, change.time,
                 change.fate ? Entry{Value{to_string(*change.fate)}} : Entry{},
                 entry(change.successor), Value{change.size}, change.path});
    };
    const bulk::Summary taken =
        bulk::take_changes(result.catalogue, {.fields = run.fields(),
                                              .on_change = print_change,
                                              .on_end = [&] { run.end_output(); },
                                              .run = run.options()});
    result.done = taken.done;
    result.failed += taken.failed;
    const Exit outcome = run.finish(fmt::format("{} added, {} removed, {} failed",
                                                taken.done - removed, removed, result.failed),
                                    result);
    note_state(result);
    return taken.failed != 0 ? Exit::corrupt : outcome;
  }
} changes_command;

struct CatalogueCommand : Command {
  CatalogueCommand()
      : Command{153,
                "catalogue",
                "List this machine's catalogues of records, or work on one",
                {"st5800 catalogue", "st5800 catalogue sync"}} {}

  Exit run() const override {
    const Format format = output_format();
    Listing listing{{"file", "hive"}};
    for (const auto& [path, address] : bulk::default_catalogues()) {
      listing.rows.push_back({path.string(), address.empty() ? "(cannot be told)" : address});
    }
    print_listing(format, listing);
    return Exit::done;
  }
} catalogue_command;

struct CatalogueSyncCommand : Command {
  CatalogueSyncCommand()
      : Command{
            154, "catalogue sync", "Bring the catalogue up to date", {"st5800 catalogue sync"}} {}

  const Flag& catalogue = catalogue_flag(*this);
  const Flag& full = flag("--full", "", "Look for every record, and not only the next 50,000");
  const Flag& until = until_flag(*this);
  const Flag& jobs = jobs_flag(*this);

  Exit run() const override {
    BulkRun run{{}, &jobs};
    const bulk::Synced result =
        bulk::sync_catalogue(connect(), {.catalogue = catalogue.nonempty_text(),
                                         .full = full.given(),
                                         .until = read_until(until),
                                         .run = run.options()});
    const Exit outcome = run.finish(headline_of(result), result);
    note_state(result);
    return outcome;
  }
} catalogue_sync_command;

struct CatalogueExportCommand : Command {
  CatalogueExportCommand()
      : Command{155,
                "catalogue export",
                "Print every record as a line of JSON; needs no cell",
                {"st5800 catalogue export > records.jsonl"}} {}

  const Flag& catalogue = catalogue_flag(*this);

  Exit run() const override {
    BulkRun run;
    // In a string of JSON, what printable() spells out means the same.
    const auto print_entry = [](const bulk::CatalogueEntry& each) {
      print(printable(to_json(each), "\n"));
    };
    const bulk::Summary summary =
        bulk::read_catalogue(catalogue_to_read(catalogue), print_entry, run.options());
    const Exit outcome =
        run.finish(fmt::format("{} records, {} damaged", summary.done, summary.failed), summary);
    return summary.failed != 0 ? Exit::corrupt : outcome;
  }
} catalogue_export_command;

struct CatalogueAcceptCommand : Command {
  CatalogueAcceptCommand()
      : Command{156,
                "catalogue accept",
                "Accept that records are lost or changed, so that verify passes",
                {"st5800 catalogue accept $OID --reason 'Its disk failed'"}} {}

  const Flag& oids = operand("OID", "Records that verify has reported", Occurs::any_number);
  const Flag& all = flag("--all", "", "Every such record");
  const Flag& reason = flag("--reason", "TEXT", "Why, for the catalogue to keep");
  const Flag& dry_run = flag("--dry-run", "", "Print the records, but change nothing");
  const Flag& catalogue = catalogue_flag(*this);

  Exit run() const override {
    if (oids.given() == all.given()) refuse("give either OIDs or --all");
    BulkRun run{{"id"}};
    const bulk::AcceptOptions options{.ids = read_ids(oids),
                                      .all = all.given(),
                                      .reason = reason.text(),
                                      .dry_run = dry_run.given(),
                                      .on_record = [&](const ObjectId& id) { run.print({id}); },
                                      .run = run.options()};
    const bulk::Summary summary = bulk::accept_losses(catalogue_to_read(catalogue), options);
    return run.finish(tally(dry_run.given() ? "to accept" : "accepted", summary), summary);
  }
} catalogue_accept_command;

struct CatalogueCompactCommand : Command {
  CatalogueCompactCommand()
      : Command{157,
                "catalogue compact",
                "Check the catalogue, and make it smaller; needs no cell",
                {"st5800 catalogue compact"}} {}

  const Flag& catalogue = catalogue_flag(*this);

  Exit run() const override {
    BulkRun run;
    const bulk::Compacted result =
        bulk::compact_catalogue(catalogue_to_read(catalogue), run.options());
    const Exit outcome = run.finish(
        fmt::format("{} compressed anew, {} unchanged, {} damaged; dictionaries: {} trained, {} "
                    "dropped, {} kept; {} of JSON takes {}",
                    result.done, result.unchanged, result.failed, result.trained ? 1 : 0,
                    result.dropped, result.dictionaries, format_bytes(result.json_bytes),
                    format_bytes(result.stored_bytes)),
        result);
    return result.failed != 0 ? Exit::corrupt : outcome;
  }
} catalogue_compact_command;

}  // namespace
}  // namespace st5800::cli
