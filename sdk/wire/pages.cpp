#include "sdk/wire/pages.hpp"

#include "sdk/wire/elements.hpp"

#include <st5800/record.hpp>

#include <algorithm>
#include <limits>

namespace st5800::wire {
namespace {

constexpr std::int32_t none = -1;

/// The columns of a reply to /query-select: those selected, and then the OID unless it is one.
struct Columns {
  explicit Columns(std::span<const std::string> select)
      : selected{select.size()},
        id{static_cast<std::size_t>(std::ranges::find(select, fields::object_id) -
                                    select.begin())} {
    for (const std::string& name : select) encoded_names.push_back(encode_base64(name));
    if (id == selected) encoded_names.push_back(encode_base64(fields::object_id));
  }

  std::string encoded_value(const Page& page, std::size_t row, std::size_t column) const {
    return column < selected ? encode_value(page.values[row * selected + column])
                             : encode_value(page.ids[row]);
  }

  std::size_t selected;
  std::size_t id;
  std::vector<std::string> encoded_names;
};

/// Java's writeUTF, for ASCII.
void append_utf(std::string& bytes, std::string_view text) {
  if (text.size() > std::numeric_limits<std::uint16_t>::max()) {
    throw Malformed{fmt::format("encoded string too long: {} bytes", text.size())};
  }
  bytes += static_cast<char>(text.size() >> 8);
  bytes += static_cast<char>(text.size());
  bytes += text;
}

std::string_view take_utf(std::string_view& bytes) {
  const auto length = support::as_bytes(take_bytes(bytes, 2));
  return take_bytes(bytes, std::size_t{length[0]} << 8 | length[1]);
}

void take_id_row(std::string_view& bytes, Page& page) {
  const auto id = ObjectId::from_bytes(support::as_bytes(take_bytes(bytes, ObjectId::size)));
  if (!id) throw Malformed{"a row has no valid OID"};
  page.ids.push_back(*id);
}

/// `encoded` is working space, with a place for each column.
void take_select_row(std::string_view& bytes, const Columns& columns,
                     std::span<std::string_view> encoded, Page& page) {
  const auto& names = columns.encoded_names;
  std::ranges::fill(encoded, std::string_view{});
  for (std::size_t next = 0; next < names.size(); ++next) {
    const std::string_view name = take_utf(bytes);
    const std::size_t column =
        name == names[next] ? next : std::ranges::find(names, name) - names.begin();
    if (column == names.size()) throw Malformed{"a row has a field that was not selected"};
    encoded[column] = take_utf(bytes);
  }
  for (const std::string_view text : encoded.first(columns.selected)) {
    page.values.push_back(decode_value(text));
  }
  page.ids.push_back(decode_id(encoded[columns.id]));
}

}  // namespace

std::string write_binary_page(const Page& page, std::span<const std::string> select) {
  const Columns columns{select};
  std::string bytes;
  for (std::size_t row = 0; row < page.ids.size(); ++row) {
    if (select.empty()) {
      append_i32(bytes, ObjectId::size);
      bytes += support::as_chars(page.ids[row].bytes());
      continue;
    }
    append_i32(bytes, static_cast<std::int32_t>(columns.encoded_names.size()));
    for (std::size_t column = 0; column < columns.encoded_names.size(); ++column) {
      append_utf(bytes, columns.encoded_names[column]);
      append_utf(bytes, columns.encoded_value(page, row, column));
    }
  }
  append_i32(bytes, none);
  append_i32(bytes, page.cookie.empty() ? none : static_cast<std::int32_t>(page.cookie.size()));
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
    for (std::size_t column = 0; column < columns.encoded_names.size(); ++column) {
      append_attribute(xml, columns.encoded_names[column],
                       columns.encoded_value(page, row, column));
    }
    xml += "  </Result>\n";
  }
  if (!page.cookie.empty()) xml += fmt::format("  <Cookie value=\"{}\"/>\n", page.cookie);
  return xml +=
         fmt::format(" <Query-Integrity-Time value=\"{}\"/>\n</{}>\n", page.integrity_time, root);
}

Page read_binary_page(std::string_view bytes, std::span<const std::string> select) {
  const Columns columns{select};
  const std::size_t row_head = select.empty() ? ObjectId::size : columns.encoded_names.size();
  std::vector<std::string_view> encoded(columns.encoded_names.size());
  Page page;
  for (std::int32_t head = take_i32(bytes); head != none; head = take_i32(bytes)) {
    if (std::cmp_not_equal(head, row_head)) throw Malformed{"a row has the wrong size"};
    const std::size_t before = bytes.size();
    if (select.empty()) {
      take_id_row(bytes, page);
    } else {
      take_select_row(bytes, columns, encoded, page);
    }
    if (page.ids.size() == 1) {
      // The other rows are probably of about this size.
      const std::size_t rows = 1 + before / (before - bytes.size()) * 9 / 8;
      page.ids.reserve(rows);
      page.values.reserve(rows * select.size());
    }
  }
  if (const std::int32_t length = take_i32(bytes); length != none) {
    page.cookie = take_utf(bytes);
    if (page.cookie.empty() || std::cmp_not_equal(length, page.cookie.size())) {
      throw Malformed{"the cookie has the wrong length"};
    }
  }
  page.integrity_time = take_i64(bytes);
  if (!bytes.empty()) throw Malformed{"something follows the page"};
  return page;
}

}  // namespace st5800::wire
