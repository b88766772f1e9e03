// A folder as a page for a browser.

#include "mock-server/net/page.hpp"
#include "mock-server/webdav/attributes.hpp"
#include "mock-server/webdav/exchange.hpp"
#include "sdk/support/text/xml.hpp"

#include <fmt/format.h>

namespace st5800::mock {
namespace {

using detail::escape_xml;

constexpr std::string_view folder_style = R"(
h1 { font-size: 1.4rem; }
h1, td:first-child { overflow-wrap: anywhere; }
th + th, td + td { width: 1%; white-space: nowrap; text-align: right; }
</style>
)";

/// Text that runs from right to left stays within its link.
std::string link(const std::string& target, const std::string& name) {
  return fmt::format("<a href=\"{}\" dir=auto>{}</a>", target, escape_xml(View::text_of(name)));
}

std::string heading(const Path& path) {
  std::string title = path.empty() ? "Views" : View::text_of(path.back());
  std::string trail = link(href({}, true), "Views");
  for (auto end = path.begin(); end != path.end(); ++end) {
    trail += " &rsaquo; " + link(href({path.begin(), end + 1}, true), *end);
  }
  return fmt::format("<title>{}</title>\n<h1>{}</h1>\n", escape_xml(title), trail);
}

std::string row(const Resource& entry) {
  const std::string name = link(href(entry), entry.path.back());
  if (!entry.record) return fmt::format("<tr><td>{}<td>folder<td>\n", name);
  std::string time =
      to_string(Value{last_modified(entry)}).substr(0, sizeof "2008-06-10T17:26" - 1);
  time[time.find('T')] = ' ';
  return fmt::format("<tr><td>{}<td>{}<td>{}\n", name, entry.record->system.size, time);
}

}  // namespace

void get_folder(Exchange& exchange, const Resource& folder) {
  const std::vector<Resource> entries = exchange.tree.list(folder.path);
  const auto produce = [&](const Exchange::Write& write) {
    write(page_start);
    write(folder_style);
    write(heading(folder.path));
    if (!entries.empty()) write("<table>\n<tr><th>Name<th>Bytes<th>Changed (UTC)\n");
    for (const Resource& entry : entries) write(row(entry));
    write(fmt::format("{}<p>{} {}. <a href=\"/\">About this cell</a>\n</html>\n",
                      entries.empty() ? "" : "</table>\n", entries.size(),
                      entries.size() == 1 ? "entry" : "entries"));
  };
  exchange.answer("200 OK",
                  fmt::format("Content-Type: text/html; charset=UTF-8\r\n{}", page_policy),
                  std::nullopt, produce);
}

}  // namespace st5800::mock
