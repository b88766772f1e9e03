#include "examples/cli/bulk_run.hpp"
#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"

namespace st5800::cli {
namespace {

struct MirrorCommand : Command {
  MirrorCommand()
      : Command{150,
                "mirror",
                "Copy every object to another hive, and print old and new OIDs",
                {"st5800 mirror --cell old:8080 --to new:8080 --format csv > oids.csv"}} {}

  const Flag& target =
      flag("--to", "ADDRESS", "The target hive, or its profile's name", Occurs::once);
  const Flag& journal = journal_flag(*this);
  const Flag& until = until_flag(*this);
  const Flag& remove_withdrawn = remove_withdrawn_flag(*this);
  const Flag& dry_run = flag("--dry-run", "", "Check and count, but change nothing");
  const BulkFlags bulk_flags{*this};

  Exit run() const override {
    BulkRun run{bulk_flags, {"old_id", "new_id"}};
    const bulk::MirrorOptions options{.journal = journal.nonempty_text(),
                                      .fields = run.fields(),
                                      .on_copy =
                                          [&](const ObjectId& from, const ObjectId& to) {
                                            run.print({from, to});
                                          },
                                      .run = run.options(),
                                      .until = read_until(until),
                                      .remove_withdrawn = remove_withdrawn.given(),
                                      .dry_run = dry_run.given()};
    const bulk::Summary summary = bulk::mirror(connect(), connect_to(target.text()), options);
    return run.finish(tally(dry_run.given() ? "to copy" : "copied", summary), summary);
  }
} mirror_command;

}  // namespace
}  // namespace st5800::cli
