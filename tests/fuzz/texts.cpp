// The targets for what users write: queries, schema files and sheets.

#include <st5800/schema_design.hpp>
#include <st5800/sheet.hpp>

#include "sdk/query/parser.hpp"
#include "sdk/query/plan.hpp"
#include "sdk/query/printer.hpp"
#include "sdk/support/files/file.hpp"
#include "tests/fuzz/target.hpp"

#include <sys/mman.h>

#include <optional>
#include <string>
#include <vector>

namespace st5800::fuzz {

using namespace detail;
namespace {

query::NodePtr parse(const query::Request& request, query::Dialect dialect) {
  const std::vector<std::optional<Value>> values{request.parameters.begin(),
                                                 request.parameters.end()};
  return query::parse(query::tokenize(request.where), values, dialect);
}

void check_parsed(const Condition& condition) {
  // Printing refuses a name that no query to a cell can spell.
  query::Request printed;
  if (!accepts([&] { printed = query::print(*query::Access::node(condition)); })) return;
  const query::Request again = query::print(*parse(printed, query::Dialect::cell));
  require(again.where == printed.where && again.parameters.size() == printed.parameters.size(),
          "a printed condition parses back to itself");

  // The low limit makes short queries split.
  for (const std::size_t limit : {default_byte_limit, std::size_t{64}}) {
    query::Plan plan;
    accepts(
        [&] { plan = *query::make_plans(Query{condition}, recorded_schema(), limit, {0}).at(0); });
    for (const query::Piece& piece : plan.pieces) {
      const query::Request request = piece.request();
      require(request.where.size() <= query::max_text_bytes, "each request is short enough");
      parse(request, query::Dialect::cell);
    }
  }
}

}  // namespace

bool query_text(std::string_view bytes) {
  std::vector<Value> values;
  if (!accepts([&] { values.assign(query::count_marks(query::tokenize(bytes)), "1"); }))
    return false;
  accepts([&] { budget(Query::verbatim(std::string{bytes}, values), recorded_schema()); });
  accepts([&] { worst_case_budget(bytes, recorded_schema()); });
  accepts([&] { parse({query::expand_escapes(bytes), values}, query::Dialect::cell); });

  std::optional<Condition> condition;
  if (!accepts([&] { condition = Condition::parse(bytes, values); })) return false;
  check_parsed(*condition);
  return true;
}

bool schema_file(std::string_view bytes) {
  static const SchemaDesign factory;
  SchemaDesign design = factory;
  if (!accepts([&] { design = factory.with(bytes); })) return false;
  for (const Table& table : design.tables()) {
    require(table.row_bytes <= Table::max_row_bytes, "a table's row fits");
    for (const std::string& name : table.columns) design.schema().at(name);
  }
  for (const Index& index : design.indexes()) {
    require(index.key_bytes <= Index::max_key_bytes, "an index's key fits");
  }
  accepts([&] { static_cast<void>(design.with(bytes)); });
  return true;
}

bool sheet(std::string_view bytes) {
  static const File file{::memfd_create("sheet", MFD_CLOEXEC), "sheet"};
  file.clear();
  file.write(bytes);
  const std::string path = "/dev/fd/" + std::to_string(file.descriptor());

  bool accepted = false;
  for (const bulk::SheetOptions& options :
       {bulk::SheetOptions{}, bulk::SheetOptions{"windows-1252", bulk::DateOrder::day_first,
                                                 bulk::DecimalMark::comma, "Europe/Oslo"}}) {
    bulk::Sheet rows;
    accepted |= accepts([&] { rows = bulk::read_sheet(path, recorded_schema(), options); });
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const bulk::SheetRow row = rows[i];
      require(!row.path.empty(), "each row has a path");
      recorded_schema().fit(row.metadata);
    }
  }
  return accepted;
}

}  // namespace st5800::fuzz
