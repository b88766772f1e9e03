// The documents in which a hive describes itself: the schema and the descriptor.

#include "sdk/wire/documents.hpp"
#include "sdk/wire/elements.hpp"

#include <algorithm>

namespace st5800::detail::wire {

std::string write_schema(const Schema& schema) {
  std::string xml{xml_declaration};
  xml += "<schema name=\"relationalMD\" version=\"1\">\n\n  <attributes>\n";
  for (const Field& field : schema.fields()) {
    xml +=
        fmt::format(R"(    <attribute name="{}" type="{}" writable="{}" queryable="{}")",
                    escape_xml(field.name), to_string(field.type), field.writable, field.queryable);
    if (field.length != 0) xml += fmt::format(R"( length="{}")", field.length);
    xml += "/>\n";
  }
  return xml += "  </attributes>\n</schema>\n";
}

Schema read_schema(std::string_view text) {
  std::vector<Field> fields;
  take_attributes(text, "schema", [&](const XmlTag& tag) {
    const auto flag = [&](std::string_view name) {
      return tag.find(name) == nullptr || attribute(tag, name) == "true";
    };
    const std::string_view word = attribute(tag, "type");
    const auto type = parse_type(word);
    if (!type) throw Malformed{fmt::format("{} is not a type", quote(word))};
    const bool sized = (is_text(*type) || type == Type::binary) && tag.find("length") != nullptr;
    fields.push_back({.name = std::string{attribute(tag, "name")},
                      .type = *type,
                      .length = sized ? number_attribute<std::uint32_t>(tag, "length") : 0,
                      .queryable = flag("queryable"),
                      .writable = flag("writable")});
  });
  require_end(text, "schema");
  return Schema{std::move(fields)};
}

std::string write_descriptor(const Descriptor& descriptor) {
  std::string xml{xml_declaration};
  xml += fmt::format("<Multicell-Descriptor version-major=\"{}\" version-minor=\"{}\">\n",
                     descriptor.version.major, descriptor.version.minor);
  for (const Descriptor::Cell& cell : descriptor.cells) {
    xml += fmt::format(
        R"(    <Cell id="{0}" data-vip="{1}" used-capacity="{2}" total-capacity="{3}" )"
        R"(admin-vip="0.0.0.0" sp-vip="0.0.0.0" subnet="255.255.255.0" gateway="0.0.0.0" )"
        R"(domain-name="localhost">
        <Rule id="1" origin-cellid="{0}" start="0" end="32767"/>
        <ServiceTagData product-number="" product-serial-number="" marketing-number="" )"
        R"(instanceURN=""/>
    </Cell>
)",
        cell.id, escape_xml(cell.address), cell.used_capacity, cell.total_capacity);
  }
  // Sun's C client skips exactly one byte after the root.
  return xml += "</Multicell-Descriptor>\n";
}

Descriptor read_descriptor(std::string_view text) {
  const XmlElement root = read_document(text, "Multicell-Descriptor");
  Descriptor descriptor;
  descriptor.version = {number_attribute<std::int64_t>(root, "version-major"),
                        number_attribute<std::int64_t>(root, "version-minor")};
  auto& cells = descriptor.cells;
  for (const XmlElement& element : root.children) {
    if (element.name != "Cell") continue;
    cells.push_back({.id = number_attribute<std::uint8_t>(element, "id"),
                     .address = attribute(element, "data-vip"),
                     .used_capacity = number_attribute<std::uint64_t>(element, "used-capacity"),
                     .total_capacity = number_attribute<std::uint64_t>(element, "total-capacity")});
  }
  std::ranges::sort(cells, {}, &Descriptor::Cell::id);
  if (cells.empty() ||
      std::ranges::adjacent_find(cells, {}, &Descriptor::Cell::id) != cells.end()) {
    throw Malformed{"the hive descriptor lists no cell, or one cell twice"};
  }
  return descriptor;
}

}  // namespace st5800::detail::wire
