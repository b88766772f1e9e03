// query and explain.

#include "examples/cli/command.hpp"
#include "examples/cli/inputs.hpp"
#include "examples/cli/output/console.hpp"
#include "examples/cli/system/interrupt.hpp"
#include "sdk/support/text/ascii.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

namespace st5800::cli {
namespace {

/// A table lists no more values, or branches, than this.
constexpr std::size_t rows_to_list = 20;

/// The queryable fields whose names start as `pattern` does, in order. The OID is in every row.
std::vector<std::string> fields_like(std::string_view pattern, const Schema& schema) {
  std::vector<std::string> names;
  std::vector<std::string> left_out;
  for (const Field& field : schema.fields()) {
    if (!field.name.starts_with(pattern.substr(0, pattern.size() - 1))) continue;
    if (field.name != fields::object_id) (field.queryable ? names : left_out).push_back(field.name);
  }
  if (!left_out.empty()) {
    note(fmt::format("{} leaves out what no query can fetch, and only `st5800 meta` shows: {}",
                     pattern, fmt::join(left_out, ", ")));
  }
  if (names.empty()) refuse("the schema has no queryable field like {}", pattern);
  std::ranges::sort(names);
  return names;
}

/// It asks `source` when a schema is first needed, and keeps the answer.
SchemaSource only_once(SchemaSource source) {
  return [source = std::move(source), known = std::optional<Schema>{}]() mutable {
    if (!known) known = source();
    return *known;
  };
}

Sort read_sort(const Flag& sort) {
  const std::string text = sort.nonempty_text();
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos) return {text};
  const std::string way = detail::lower_case(text.substr(colon + 1));
  if (colon == 0 || (way != "asc" && way != "desc")) {
    refuse("--sort takes FIELD or FIELD:desc, not '{}'", text);
  }
  return {text.substr(0, colon), way == "desc"};
}

/// The flags that spell a query.
struct CommandWithQuery : Command {
  using Command::Command;

  const Flag& where = operand(
      "WHERE", "An SQL where clause in quotes, or @FILE; none: every object", Occurs::at_most_once);
  const Flag& params = param_flag(*this);
  const Flag& columns =
      flag("-s,--select", "FIELD", "Fetch this field too; or 'dc.*', or '*'", Occurs::any_number);

  Query query(const SchemaSource& schema = only_once(cell_schema)) const {
    if (!where.given() && params.given()) refuse("--param fills a ? in WHERE, which is not given");
    Query query = where.given() ? read_query(where, params, schema) : Query{};
    for (const std::string& name : columns.values) {
      const bool is_pattern = name == "*" || name.ends_with(".*");
      query = query.select(is_pattern ? fields_like(name, schema()) : std::vector{name});
    }
    return query;
  }
};

struct QueryCommand : CommandWithQuery {
  QueryCommand()
      : CommandWithQuery{70,
                         "query",
                         "Print the OID of every object that matches, or count them",
                         {"st5800 query \"dc.title LIKE 'Harb%'\"",
                          "st5800 query 'dc.date < ?' -p 1920-01-01 -s dc.title --format csv",
                          "st5800 query --current -s 'dc.*' --sort dc.date:desc --limit 20",
                          "st5800 query --current --count-by dc.creator"}} {}

  const Flag& page_size = flag("--page-size", "N", "Rows in one request, at most (4098)");
  const Flag& limit = flag("--limit", "N", "Stop after this many rows");
  const Flag& current = flag("--current", "", "Only the current version of each item");
  const Flag& sort = flag("--sort", "FIELD[:desc]", "In the order of this field");
  const Flag& count = flag("--count", "", "Print only how many there are");
  const Flag& count_by = flag("--count-by", "FIELD", "The same for each value, commonest first");

  Exit run() const override {
    const Format format = output_format();
    for (const Flag* other : {&columns, &page_size, &count_by, &sort, &limit}) {
      const bool clashes =
          count.given() || (count_by.given() && (other == &columns || other == &page_size));
      if (!clashes || !other->given()) continue;
      refuse("{} does not go with {}", other->name, (count.given() ? count : count_by).name);
    }
    if (count.given()) {
      print_count();
    } else if (count_by.given()) {
      print_counts(format);
    } else {
      print_rows(format);
    }
    return Exit::done;
  }

  void print_count() const {
    const Query matches = query();
    const Client client = connect();
    keep_track_of_cells(client, interruptible());
    print(fmt::format("{}\n", client.count(matches, {current.given(), interruptible()})));
  }

  void print_counts(Format format) const {
    const std::string name = count_by.nonempty_text();
    CountByOptions options{.current = current.given(),
                           .limit = limit.number<std::uint64_t>(0),
                           .context = interruptible()};
    if (const Sort order = read_sort(sort); sort.given()) {
      if (order.field != name) refuse("with --count-by, --sort takes only {0} or {0}:desc", name);
      options.order = order.descending ? CountOrder::descending : CountOrder::ascending;
    }
    const Query matches = query();
    const Client client = connect();
    keep_track_of_cells(client, options.context);

    LatePrinter printer{format, {name == "count" ? ".count" : name, "count"}};
    client.count_by(name, matches, options, [&](const Count& each) {
      printer.add({entry(each.value), Value{each.count}});
    });
    printer.finish();
  }

  void print_rows(Format format) const {
    QueryOptions options{.limit = limit.number<std::uint64_t>(0),
                         .context = interruptible(),
                         .current = current.given(),
                         .sort = read_sort(sort)};
    options.page_size =
        page_size.number<std::size_t>(1, ClientOptions{}.max_page_size).value_or(options.page_size);
    const Query matches = query();
    const Client client = connect();
    Results results = client.query(matches, options);
    keep_track_of_cells(client, options.context);

    Printer printer{format, record_columns(matches.columns())};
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
  }
} query_command;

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

struct ExplainCommand : CommandWithQuery {
  ExplainCommand()
      : CommandWithQuery{80,
                         "explain",
                         "Show what a query costs in bytes and requests",
                         {"st5800 explain 'dc.title = ?' -p Harbour",
                          "st5800 explain @wanted.sql --schema archive.xml --format json"}} {}

  const Flag& schemas =
      flag("--schema", "FILE", "Use this schema file and no cell", Occurs::any_number);

  Exit run() const override {
    const Format format = output_format();
    const SchemaSource schema = only_once([&] {
      if (!schemas.given() && !cell_is_given()) {
        refuse("no schema is given; pass --schema FILE or --cell HOST:PORT, or set ST5800_CELL");
      }
      return schemas.given() ? read_schema_files(schemas).schema() : cell_schema();
    });
    const Query costed = query(schema);
    const Budget cost = budget(costed, schema(), configured_byte_limit());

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
} explain_command;

}  // namespace
}  // namespace st5800::cli
