// query and explain.

#include "examples/cli/commands/commands.hpp"
#include "examples/cli/connect.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/commands/inputs.hpp"
#include "examples/cli/system/interrupt.hpp"
#include "examples/cli/output/json.hpp"
#include "examples/cli/output/printer.hpp"

#include <algorithm>
#include <functional>

namespace st5800::cli {
namespace {

/// A table lists no more values, or branches, than this.
constexpr std::size_t rows_to_list = 20;

std::vector<Parameter> query_parameters(const std::vector<Parameter>& more) {
  std::vector<Parameter> parameters{
      {.name = "WHERE", .help = "An SQL where clause in quotes, or @FILE", .required = true},
      {.name = "--param",
       .value = "VALUE",
       .help = "The value of the next ?",
       .alias = "-p",
       .repeats = true},
      {.name = "--select",
       .value = "FIELD",
       .help = "Fetch this field too",
       .alias = "-s",
       .repeats = true}};
  parameters.insert(parameters.end(), more.begin(), more.end());
  return parameters;
}

/// The parameters are text, which the SDK converts to the type of the field that each meets.
Query read_query(const Arguments& arguments) {
  const std::vector<std::string> values = arguments.all("--param");
  return Query{read_where(arguments.text("WHERE")), {values.begin(), values.end()}}.select(
      arguments.all("--select"));
}

QueryOptions read_options(const Arguments& arguments) {
  QueryOptions options{.limit = arguments.number<std::uint64_t>("--limit", 0),
                       .context = interruptible()};
  options.page_size = arguments.number<std::size_t>("--page-size", 1, ClientOptions{}.max_page_size)
                          .value_or(options.page_size);
  return options;
}

Exit run_query(const Arguments& arguments) {
  const Format format = format_of(arguments);
  const QueryOptions options = read_options(arguments);
  const Query query = read_query(arguments);
  const Client client = connect(arguments);
  Results results = client.query(query, options);
  keep_track_of_cells(client, options.context);

  Printer printer{format, record_columns(query.columns())};
  try {
    for (const Row& row : results) {
      Entries entries{row.id()};
      for (const std::optional<Value>& value : row.values()) entries.push_back(entry(value));
      printer.add(entries);
    }
  } catch (const Error&) {
    printer.finish();  // The rows so far are right, and the exit code says that they are not all.
    throw;
  }
  printer.finish();
  return Exit::done;
}

Listing list_costs(const std::vector<Budget::Item>& items) {
  Listing listing{{"use", "type", "bytes"}};
  for (const Budget::Item& item : items) {
    listing.rows.push_back({item.use, Value{to_string(item.type)}, Value{item.bytes}});
  }
  return listing;
}

Listing list_branches(const std::vector<Budget::Branch>& branches) {
  Listing listing{{"branch", "requests"}};
  for (const Budget::Branch& branch : branches) {
    listing.rows.push_back({branch.where, Value{branch.requests}});
  }
  return listing;
}

void describe_branches(std::vector<Budget::Branch> branches) {
  print(fmt::format(
      "It runs as {} branches, since its alternatives test different fields{}:\n", branches.size(),
      branches.size() > rows_to_list ? fmt::format(". The first {}", rows_to_list) : ""));
  branches.resize(std::min(branches.size(), rows_to_list));
  print_listing(Format::table, list_branches(branches));
  print("\n");
}

void describe(Budget budget) {
  const std::size_t count = budget.items.size();
  if (count > rows_to_list) {
    std::ranges::stable_sort(budget.items, std::greater{}, &Budget::Item::bytes);
    budget.items.resize(rows_to_list);
    print(fmt::format("The {} largest of {} values:\n", rows_to_list, count));
  }
  if (count > 0) {
    print_listing(Format::table, list_costs(budget.items));
    print("\n");
  }
  if (budget.branches.size() > 1) describe_branches(std::move(budget.branches));
  print(fmt::format("bytes     {}\nlimit     {} ({} are kept for paging)\nrequests  {}\n",
                    budget.bytes, budget.limit, budget.reserved, budget.requests));
}

Exit explain(const Arguments& arguments) {
  const Format format = format_of(arguments);
  const Query query = read_query(arguments);
  if (!arguments.has("--schema") && !arguments.has("--cell")) {
    refuse("no schema is given; pass --schema FILE or --cell HOST:PORT, or set ST5800_CELL");
  }
  const Budget cost = arguments.has("--schema")
                          ? budget(query, read_schema_files(arguments.all("--schema")).schema())
                          : connect(arguments).budget(query, interruptible());

  if (format == Format::table) describe(cost);
  if (format == Format::csv) print_listing(format, list_costs(cost.items));
  if (format == Format::json) {
    print(json_line(
        {"bytes", "limit", "reserved", "requests", "refusal"},
        {Value{cost.bytes}, Value{cost.limit}, Value{cost.reserved}, Value{cost.requests},
         cost.refusal.empty() ? Entry{} : Entry{cost.refusal}},
        {{"branches", list_branches(cost.branches)}, {"values", list_costs(cost.items)}}));
  }
  if (cost.requests == 0) refuse("{}", cost.refusal);
  return Exit::done;
}

}  // namespace

Command query_command() {
  return {
      .name = "query",
      .summary = "Print the OID of every object that matches",
      .parameters = query_parameters({{"--page-size", "N", "Rows in one request, at most (4098)"},
                                      {"--limit", "N", "Stop after this many rows"}}),
      .examples = {"st5800 query \"dc.title LIKE 'Harb%'\"",
                   "st5800 query 'dc.date < ?' -p 1920-01-01 -s dc.title --format csv",
                   "st5800 query 'system.object_id IS NOT NULL'    # every object"},
      .run = run_query};
}

Command explain_command() {
  return {.name = "explain",
          .summary = "Show what a query costs in bytes and requests",
          .parameters = query_parameters({{.name = "--schema",
                                           .value = "FILE",
                                           .help = "Use this schema file and no cell",
                                           .repeats = true}}),
          .examples = {"st5800 explain 'dc.title = ?' -p Harbour",
                       "st5800 explain @wanted.sql --schema archive.xml --format json"},
          .run = explain};
}

}  // namespace st5800::cli
