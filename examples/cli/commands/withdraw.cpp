#include <st5800/corrections.hpp>

#include "examples/cli/bulk_run.hpp"
#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/system/files.hpp"
#include "sdk/support/text/ascii.hpp"

#include <unistd.h>

#include <array>

namespace st5800::cli {
namespace {

bool can_ask() { return ::isatty(STDIN_FILENO) != 0 && ::isatty(STDERR_FILENO) != 0; }

bool ask_to_delete(const bulk::WithdrawalPlan& plan) {
  note_records(plan.first);
  if (plan.records > plan.first.size()) {
    note(fmt::format("  and {} more, which --dry-run lists", plan.records - plan.first.size()));
  }
  quote_text(fmt::format("Delete {} record{} of {} item{} for good? [y/N] ", plan.records,
                         plan.records == 1 ? "" : "s", plan.items, plan.items == 1 ? "" : "s"));
  std::array<char, 256> line{};  // A terminal gives one line to each read.
  const std::size_t length = read_some(open_input("-"), line);
  const std::string answer = detail::lower_case(std::string{detail::trim({line.data(), length})});
  return answer == "y" || answer == "yes";
}

struct WithdrawCommand : Command {
  WithdrawCommand()
      : Command{47,
                "withdraw",
                "Delete every version of items, and keep them from coming back",
                {"st5800 withdraw $OID --reason 'The donor asked'",
                 "st5800 withdraw --where 'dc.rights = ?' -p closed --reason Closed --dry-run"}} {}

  const Flag& oids = operand("OID", "Any version of each item", Occurs::any_number);
  const WhereFlags where{*this, "The items whose current version matches; or @FILE"};
  const Flag& reason = flag("--reason", "TEXT", "Why, which stays in the cell", Occurs::once);
  const Flag& yes = flag("--yes", "", "Do not ask first");
  const Flag& dry_run = flag("--dry-run", "", "List, but delete nothing");
  const BulkFlags bulk_flags{*this};

  Exit run() const override {
    if (oids.given() == where.text.given()) {
      refuse("name the items in one way: by OID, or with --where");
    }
    BulkRun run{bulk_flags, {"id", "state", "path"}};
    const Value state{dry_run.given() ? "to delete" : "deleted"};
    const auto print_item = [&](const bulk::WithdrawnItem& item) {
      for (const bulk::Outline& record : item.deleted) {
        run.print({record.system.id, state, record.path.empty() ? Entry{} : Entry{record.path}});
      }
      if (item.withdrawal) run.print({*item.withdrawal, Value{"withdrawal"}, Entry{}});
    };
    bulk::WithdrawOptions options{.ids = read_ids(oids),
                                  .query = where.query(),
                                  .reason = reason.nonempty_text(),
                                  .fields = run.fields(),
                                  .dry_run = dry_run.given(),
                                  .on_item = print_item,
                                  .run = run.options()};
    if (!yes.given() && !dry_run.given()) {
      if (!can_ask()) refuse("there is no terminal to ask on; pass --yes, or --dry-run to look");
      options.confirm = ask_to_delete;
    }
    const bulk::Summary summary = bulk::withdraw(connect(), options);
    return run.finish(fmt::format("{} {}, {} withdrawn before, {} failed", summary.done,
                                  dry_run.given() ? "to withdraw" : "withdrawn", summary.unchanged,
                                  summary.failed),
                      summary);
  }
} withdraw_command;

}  // namespace
}  // namespace st5800::cli
