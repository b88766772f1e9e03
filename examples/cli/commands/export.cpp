#include "examples/cli/bulk_run.hpp"
#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"

namespace st5800::cli {
namespace {

struct ExportCommand : Command {
  ExportCommand()
      : Command{130,
                "export",
                "Write objects and their records as a BagIt bag",
                {"st5800 export everything", "st5800 export maps --where \"dc.type = 'map'\""}} {}

  const Flag& bag = operand("DIR", "New, empty, or from an earlier export");
  const WhereFlags where{*this};
  const Flag& until = until_flag(*this);
  const Flag& remove_withdrawn = remove_withdrawn_flag(*this);
  const BulkFlags bulk_flags{*this};

  Exit run() const override {
    BulkRun run{bulk_flags, {}};
    const bulk::ExportOptions options{.where = where.text_alone(),
                                      .fields = run.fields(),
                                      .run = run.options(),
                                      .until = read_until(until),
                                      .query = where.bound_query(),
                                      .remove_withdrawn = remove_withdrawn.given()};
    const bulk::Summary summary = bulk::export_bag(connect(), bag.text(), options);
    return run.finish(tally("exported", summary), summary);
  }
} export_command;

}  // namespace
}  // namespace st5800::cli
