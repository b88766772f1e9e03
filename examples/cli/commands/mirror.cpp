#include "examples/cli/bulk_run.hpp"
#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "sdk/support/text/quantities.hpp"

namespace st5800::cli {
namespace {

struct MirrorCommand : Command {
  MirrorCommand()
      : Command{150,
                "mirror",
                "Copy every object to another hive, and print old and new OIDs",
                {"st5800 mirror --cell old:8080 --to new:8080 --format csv > oids.csv",
                 "st5800 mirror --to new:8080 --follow"}} {}

  const Flag& target =
      flag("--to", "ADDRESS", "The target hive, or its profile's name", Occurs::once);
  const Flag& journal = journal_flag(*this);
  const Flag& until = until_flag(*this);
  const Flag& remove_withdrawn = remove_withdrawn_flag(*this);
  const Flag& dry_run = flag("--dry-run", "", "Check and count, but change nothing");
  const Flag& full = flag("--full", "", "List the whole source, and not only what is new");
  const Flag& follow = flag("--follow", "", "Go on copying what is new, until stopped");
  const Flag& interval = flag("--interval", "TIME", "With --follow, between passes (10s)");
  const BulkFlags bulk_flags{*this};

  /// After the first pass, only one that has something to tell is summed up.
  void keep_up(BulkRun& run, const bulk::MirrorOptions& options) const {
    bulk::FollowOptions following;
    following.interval = interval.as(detail::parse_duration).value_or(following.interval);
    if (following.interval.count() == 0) refuse("--interval must be more than 0");
    std::optional<std::string> shortfall;
    following.on_pass = [&](bulk::Summary summary) {
      const bool is_news = std::exchange(shortfall, summary.shortfall) != summary.shortfall;
      summary.stopped.reset();  // It is thrown next, or else waited out.
      if (is_news || summary.done + summary.removed != 0) {
        run.finish(tally("copied", summary), summary);
      } else {
        run.end_output();
      }
    };
    bulk::follow(connect(), connect_to(target.text()), options, following);
  }

  Exit run() const override {
    if (interval.given() && !follow.given()) refuse("--interval needs --follow");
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
                                      .dry_run = dry_run.given(),
                                      .full = full.given()};
    if (follow.given()) {
      keep_up(run, options);
      return Exit::done;
    }
    const bulk::Summary summary = bulk::mirror(connect(), connect_to(target.text()), options);
    return run.finish(tally(dry_run.given() ? "to copy" : "copied", summary), summary);
  }
} mirror_command;

}  // namespace
}  // namespace st5800::cli
