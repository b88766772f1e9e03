// A row is packed as its number, its path, its OID, and then each field's index in the schema with
// its value as canonical text. A NUL, which none of these can hold, ends each part.

#include <st5800/sheet.hpp>

#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/threads/interruption.hpp"

#include <string_view>

namespace st5800::bulk {

void Sheet::add(const SheetRow& row) {
  std::string packed;
  const auto put = [&](const std::string& part) { packed.append(part).push_back('\0'); };
  put(std::to_string(row.row));
  put(row.path);
  put(row.id ? to_string(*row.id) : "");
  for (const auto& [name, value] : row.metadata) {
    put(std::to_string(&schema_.at(name) - schema_.fields().data()));
    put(to_string(value));
  }
  rows_.push_back(packed);  // A copy has no spare capacity.
}

SheetRow Sheet::operator[](std::size_t index) const {
  detail::Interruption::check();
  std::string_view packed = rows_.at(index);
  const auto take = [&] { return detail::take_until(packed, '\0'); };
  const auto take_number = [&] { return detail::parse_number<std::size_t>(take()).value(); };

  SheetRow row{.row = take_number(), .path = std::string{take()}};
  if (const std::string_view id = take(); !id.empty()) row.id = ObjectId::parse(id);
  while (!packed.empty()) {
    const Field& field = schema_.fields()[take_number()];
    row.metadata.emplace(field.name, Value::parse(field.type, take()));
  }
  return row;
}

}  // namespace st5800::bulk
