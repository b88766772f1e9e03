#include "mock-server/protocol/reply.hpp"
#include "mock-server/webdav/attributes.hpp"
#include "mock-server/webdav/exchange.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/xml.hpp"

#include <sys/stat.h>

#include <compare>
#include <map>

namespace st5800::mock {
namespace {

using detail::escape_xml;
using detail::XmlElement;

constexpr std::string_view dav = "DAV:";
constexpr std::string_view honeycomb = "http://www.sun.com/honeycomb/";

struct Name {
  std::string space;
  std::string local;

  friend auto operator<=>(const Name&, const Name&) = default;
};

/// What a request's body asks for.
struct Selection {
  std::optional<std::vector<Name>> names{};  ///< Unset: all.
  bool values = true;
};

/// `scopes` are the element itself, and then those around it.
Name name_of(std::initializer_list<const XmlElement*> scopes) {
  const std::string& written = (*scopes.begin())->name;
  const std::size_t colon = written.rfind(':');
  const std::string declaration =
      colon == std::string::npos ? "xmlns" : "xmlns:" + written.substr(0, colon);
  Name name{"", written.substr(colon + 1)};
  for (const XmlElement* scope : scopes) {
    if (const std::string* space = scope->find(declaration)) return {*space, name.local};
  }
  return name;
}

Selection read_selection(Exchange& exchange) {
  constexpr std::size_t longest = std::size_t{64} << 10;
  std::string body;
  exchange.read_body([&](std::string_view piece) {
    if (body.append(piece).size() <= longest) return;
    throw Refusal{"413 Content Too Large", "the body of a PROPFIND can have 64 KiB"};
  });
  if (detail::trim(body).empty()) return {};
  try {
    const XmlElement root = detail::parse_xml(body);
    for (const XmlElement& choice : root.children) {
      const std::string kind = name_of({&choice}).local;
      if (kind == "propname") return {.values = false};
      if (kind != "prop") continue;
      std::vector<Name> names;
      names.reserve(choice.children.size());
      for (const XmlElement& each : choice.children)
        names.push_back(name_of({&each, &choice, &root}));
      return {names};
    }
    return {};
  } catch (const detail::XmlError& error) {
    throw Refusal{"400 Bad Request", fmt::format("the body is not XML: {}", error.what())};
  }
}

/// As `ls -l` writes it.
std::string mode_text(std::int64_t mode) {
  std::string text = S_ISREG(mode) ? "-" : "?";
  for (int bit = 8; bit >= 0; --bit) text += (mode >> bit & 1) != 0 ? "xwr"[bit % 3] : '-';
  return text;
}

/// The values are XML.
std::map<Name, std::string> properties_of(const Resource& resource, Timestamp now) {
  std::map<Name, std::string> all;
  const auto set = [&](std::string_view space, std::string local, std::string xml) {
    all.emplace(Name{std::string{space}, std::move(local)}, std::move(xml));
  };
  const std::optional<Record>& record = resource.record;
  const std::string name = resource.path.empty() ? "webdav" : resource.path.back();
  // A field can hold U+FFFE and U+FFFF, and XML cannot.
  if (name.find("\uFFFE") == std::string::npos && name.find("\uFFFF") == std::string::npos) {
    set(dav, "displayname", escape_xml(name));
  }
  const std::string created = to_string(Value{record ? record->system.created : now});
  set(dav, "creationdate", created.substr(0, created.rfind('.')) + 'Z');
  set(dav, "getlastmodified", http_date(record ? last_modified(resource) : now));
  set(dav, "resourcetype", record ? "" : "<collection/>");
  set(dav, "getcontentlength", std::to_string(record ? record->system.size : 0));
  set(dav, "getcontenttype", record ? escape_xml(content_type(resource)) : "httpd/unix-directory");
  if (!record) {
    set(honeycomb, "mode", "dr-xr-xr-x");
    return all;
  }
  set(dav, "getetag", etag(*record));
  set(honeycomb, "oid", to_string(record->system.id));
  for (const std::string attribute : {"uid", "gid", "mode"}) {
    const Value* const value = record->find("filesystem." + attribute);
    if (value == nullptr || !resource.file_attributes) continue;
    set(honeycomb, attribute,
        attribute == "mode" ? mode_text(value->as<std::int64_t>()) : to_string(*value));
  }
  return all;
}

std::string element(const Name& name, std::string_view content) {
  const std::string tag = name.space == honeycomb ? "HCFS:" + name.local : name.local;
  const bool is_declared = name.space == dav || name.space == honeycomb;
  const std::string start =
      is_declared ? tag : fmt::format("{} xmlns=\"{}\"", tag, escape_xml(name.space));
  return content.empty() ? fmt::format("<{}/>", start)
                         : fmt::format("<{}>{}</{}>", start, content, tag);
}

std::string response(const Resource& resource, const Selection& selection, Timestamp now) {
  const std::map<Name, std::string> all = properties_of(resource, now);
  std::string found;
  std::string lacking;
  if (selection.names) {
    for (const Name& name : *selection.names) {
      const auto property = all.find(name);
      if (property != all.end()) found += element(name, property->second);
      if (property == all.end()) lacking += element(name, "");
    }
  } else {
    for (const auto& [name, value] : all) found += element(name, selection.values ? value : "");
  }
  const auto group = [](std::string_view elements, std::string_view status) {
    return fmt::format("<propstat><prop>{}</prop><status>HTTP/1.1 {}</status></propstat>", elements,
                       status);
  };
  return fmt::format("<response><href>{}</href>{}{}</response>\n", href(resource),
                     group(found, "200 OK"),
                     lacking.empty() ? "" : group(lacking, "404 Not Found"));
}

int read_depth(const Request& request) {
  const std::string depth = detail::lower_case(request.header("Depth").value_or("infinity"));
  if (depth == "infinity") return std::numeric_limits<int>::max();
  if (depth == "0" || depth == "1") return depth == "1" ? 1 : 0;
  throw Refusal{"400 Bad Request", "the Depth must be 0, 1 or infinity"};
}

void walk(const Tree& tree, const Resource& resource, int depth,
          const std::function<void(const Resource&)>& visit) {
  visit(resource);
  if (resource.record || depth == 0) return;
  for (const Resource& entry : tree.list(resource.path)) walk(tree, entry, depth - 1, visit);
}

}  // namespace

void propfind(Exchange& exchange, const Resource& target) {
  const int depth = read_depth(exchange.request);
  const Selection selection = read_selection(exchange);
  const Timestamp now = exchange.hive.wall_clock().now();
  const auto produce = [&](const Exchange::Write& write) {
    write(
        fmt::format("<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"
                    "<multistatus xmlns=\"{}\" xmlns:HCFS=\"{}\">\n",
                    dav, honeycomb));
    walk(exchange.tree, target, depth,
         [&](const Resource& resource) { write(response(resource, selection, now)); });
    write("</multistatus>\n");
  };
  exchange.answer("207 Multi-Status", "Content-Type: text/xml; charset=UTF-8\r\n", std::nullopt,
                  produce);
}

}  // namespace st5800::mock
