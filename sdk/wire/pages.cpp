#include "sdk/wire/pages.hpp"

#include "sdk/wire/elements.hpp"

#include <st5800/record.hpp>

#include <algorithm>
#include <limits>

namespace st5800::detail::wire {
namespace {

std::string encoded_value(const Page& page, const Columns& columns, std::size_t row,
                          std::size_t column) {
  return column < columns.selected ? encode_value(page.values[row * columns.selected + column])
                                   : encode_value(page.ids[row]);
}

}  // namespace

Columns::Columns(std::span<const std::string> select)
    : selected{select.size()},
      id{static_cast<std::size_t>(std::ranges::find(select, fields::object_id) - select.begin())} {
  for (const std::string& name : select) encoded_names.push_back(encode_base64(name));
  if (id == selected) encoded_names.push_back(encode_base64(fields::object_id));
}

void append_utf(std::string& bytes, std::string_view text) {
  if (text.size() > std::numeric_limits<std::uint16_t>::max()) {
    throw Malformed{fmt::format("encoded string too long: {} bytes", text.size())};
  }
  bytes += static_cast<char>(text.size() >> 8);
  bytes += static_cast<char>(text.size());
  bytes += text;
}

std::string write_binary_page(const Page& page, std::span<const std::string> select) {
  const Columns columns{select};
  std::string bytes;
  for (std::size_t row = 0; row < page.ids.size(); ++row) {
    if (select.empty()) {
      append_i32(bytes, ObjectId::size);
      bytes += as_chars(page.ids[row].bytes());
      continue;
    }
    append_i32(bytes, static_cast<std::int32_t>(columns.size()));
    for (std::size_t column = 0; column < columns.size(); ++column) {
      append_utf(bytes, columns.encoded_names[column]);
      append_utf(bytes, encoded_value(page, columns, row, column));
    }
  }
  append_i32(bytes, no_more);
  append_i32(bytes, page.cookie.empty() ? no_more : static_cast<std::int32_t>(page.cookie.size()));
  if (!page.cookie.empty()) append_utf(bytes, page.cookie);
  append_i64(bytes, page.integrity_time);
  return bytes;
}

std::string write_xml_page(const Page& page, std::span<const std::string> select) {
  const Columns columns{select};
  const std::string_view root = select.empty() ? "Query-Results" : "Query-Plus-Results";
  std::string xml = fmt::format("<{}>\n", root);
  for (std::size_t row = 0; row < page.ids.size(); ++row) {
    if (select.empty()) {
      xml += fmt::format("  <Result name=\"oid\" value=\"{}\"/>\n", to_string(page.ids[row]));
      continue;
    }
    xml += "  <Result>\n";
    for (std::size_t column = 0; column < columns.size(); ++column) {
      append_attribute(xml, columns.encoded_names[column],
                       encoded_value(page, columns, row, column));
    }
    xml += "  </Result>\n";
  }
  if (!page.cookie.empty()) xml += fmt::format("  <Cookie value=\"{}\"/>\n", page.cookie);
  return xml +=
         fmt::format(" <Query-Integrity-Time value=\"{}\"/>\n</{}>\n", page.integrity_time, root);
}

}  // namespace st5800::detail::wire
