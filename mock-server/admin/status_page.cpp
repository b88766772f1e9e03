#include "mock-server/admin/admin.hpp"

#include "mock-server/net/page.hpp"
#include "mock-server/webdav/attributes.hpp"
#include "sdk/support/text/xml.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace st5800::mock {
namespace {

using detail::escape_xml;

constexpr std::string_view status_top = R"(
h1 { margin-bottom: 0; }
h2 { margin: 2rem 0 .5rem; }
meter { width: 14rem; }
.wide { overflow-x: auto; }
th { white-space: nowrap; }
td.text { font: 13px/1.6 ui-monospace, monospace; overflow-wrap: anywhere; min-width: 12rem; }
.nodes { display: grid; grid-template-columns: repeat(auto-fill, minmax(8.5rem, 1fr)); gap: .5rem; padding: 0; }
.nodes li { list-style: none; padding: .3rem .6rem; border: 1px solid #8886; border-left: 4px solid #2a8a4a; }
.nodes li.down { border-left-color: #d03030; }
.nodes small { display: block; }
</style>
<title>st5800 mock cell</title>
<h1>st5800 mock cell</h1>
)";

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string or_blank(const std::optional<std::size_t>& number) {
  return number ? std::to_string(*number) : "";
}

std::string table(std::initializer_list<std::string_view> headings, std::string_view rows) {
  return fmt::format("<div class=wide><table>\n<tr><th>{}\n{}</table></div>\n",
                     fmt::join(headings, "<th>"), rows);
}

std::string summary(Hive& hive) {
  const Counters counters = hive.monitor().counters();
  return fmt::format(
      "<p>{} on {} so far, at most {} at once. Largest page: {}. Largest budget: {}. Quirks are "
      "{}.\n",
      counted(counters.requests, "request"), counted(counters.connections, "connection"),
      counters.peak_requests, counted(counters.largest_page, "row"),
      counted(counters.largest_budget, "byte"), hive.options().quirks ? "on" : "off");
}

std::string views_section(Hive& hive) {
  std::string links;
  for (const View& view : hive.design().views()) {
    links += fmt::format("<li><a href=\"{}\">{}</a>{}\n", href({view.name}, true),
                         escape_xml(view.name), view.read_only ? ", read-only" : "");
  }
  if (links.empty()) return "<h2>Views</h2>\n<p>The schema has none.\n";
  return fmt::format(
      "<h2>Views</h2>\n<p>Browse them here, or open <a href=\"/webdav/\">/webdav/</a> in a file "
      "manager.\n<ul>\n{}</ul>\n",
      links);
}

std::string cell_section(Hive& hive, const Member& cell) {
  std::string nodes;
  int load = 0;
  int number = 0;
  for (const LoadBalancer::Node& node : cell.balancer.nodes()) {
    load += node.requests;
    nodes +=
        fmt::format("<li class={0}><b>{1}</b> {0}<small>{2}</small><small>{3}</small>\n",
                    node.up ? "up" : "down", node_name(number++), counted(node.requests, "request"),
                    counted(node.connections, "connection"));
  }
  const auto [used, capacity] = cell.archive->usage();
  return fmt::format(
      "<h2>Cell {0} on {1}{2}</h2>\n"
      "<p><meter aria-label=Load max={4} value={3}></meter> Load: {3} of {4} requests{5}. "
      "Data: {6}{7}.\n<ul class=nodes>\n{8}</ul>\n",
      cell.id, escape_xml(cell.address),
      hive.faults().refusing(cell.id) ? ", refusing connections" : "", load,
      cell.balancer.most_requests(),
      hive.service().is_one_node ? " on this node"
                                 : fmt::format(" ({} &times; {})", LoadBalancer::requests_per_node,
                                               counted(number, "node")),
      counted(used, "byte"), capacity ? fmt::format(" of {}", *capacity) : "", nodes);
}

std::string requests_section(Hive& hive) {
  const auto& limit = hive.options().byte_limit;
  std::string rows;
  for (const LogEntry& entry : hive.monitor().recent()) {
    std::vector<std::string_view> faults(entry.faults.size());
    std::ranges::transform(entry.faults, faults.begin(), [](Effect one) { return to_string(one); });
    rows +=
        fmt::format("<tr><td>{}<td>{}<td>{}<td class=text>{}<td>{}<td>{}<td class=text>{}<td>{}\n",
                    entry.cell, node_name(entry.node), to_string(entry.operation),
                    escape_xml(entry.subject), or_blank(entry.budget), or_blank(entry.page_size),
                    escape_xml(entry.outcome), fmt::join(faults, ", "));
  }
  if (rows.empty()) return "<h2>Recent requests</h2>\n<p>None yet.\n";
  return fmt::format("<h2>Recent requests</h2>\n<p>The newest first. A query's budget {}.\n{}",
                     limit ? fmt::format("can be {} bytes at most", *limit) : "has no limit",
                     table({"Cell", "Node", "Operation", "Object or query", "Budget", "Page size",
                            "Answer", "Fault"},
                           rows));
}

std::string schema_section(Hive& hive) {
  std::string rows;
  for (const FieldSpec& spec : hive.fields()) {
    const auto& [field, owner, indexed] = spec;
    const std::string stored_in = field.name == fields::object_id ? "key of every table"
                                  : spec.is_provisional()         ? "one of its own"
                                                                  : owner;
    rows += fmt::format("<tr><td class=text>{}<td>{}<td>{}<td>{}<td>{}\n", escape_xml(field.name),
                        to_string(field.type), field.length > 0 ? std::to_string(field.length) : "",
                        field.queryable ? escape_xml(stored_in) : "not queryable",
                        field.writable ? "yes" : "no");
  }
  return "<h2>Schema</h2>\n" + table({"Field", "Type", "Length", "Table", "Writable"}, rows);
}

}  // namespace

std::string status_page(Hive& hive) {
  std::string page =
      std::string{page_start}.append(status_top) + summary(hive) + views_section(hive);
  for (const Member* cell : hive.members()) page += cell_section(hive, *cell);
  return page + requests_section(hive) + schema_section(hive) + "</html>\n";
}

}  // namespace st5800::mock
