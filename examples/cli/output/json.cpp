// The only file that knows nlohmann-json.

#include "examples/cli/output/json.hpp"

#include "examples/cli/output/text.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

namespace st5800::cli {
namespace {

using Json = nlohmann::ordered_json;

Json convert(const Entry& entry) {
  if (const bool* truth = std::get_if<bool>(&entry)) return *truth;
  const Value* value = std::get_if<Value>(&entry);
  if (value == nullptr) return nullptr;
  if (const auto* integer = value->get_if<std::int64_t>()) return *integer;
  if (const auto* real = value->get_if<double>(); real != nullptr && std::isfinite(*real)) {
    return *real;
  }
  return to_string(*value);
}

Json convert(const std::vector<std::string>& columns, const Entries& row) {
  Json object = Json::object();
  for (std::size_t i = 0; i < columns.size(); ++i) object[columns[i]] = convert(row[i]);
  return object;
}

std::string dump(const Json& json, bool ascii) {
  return json.dump(-1, ' ', ascii, Json::error_handler_t::replace);
}

}  // namespace

std::string json_line(const std::vector<std::string>& columns, const Entries& row,
                      const std::map<std::string, Listing>& nested) {
  Json object = convert(columns, row);
  for (const auto& [name, listing] : nested) {
    Json array = Json::array();
    for (const Entries& item : listing.rows) array.push_back(convert(listing.columns, item));
    object[name] = std::move(array);
  }
  // JSON must escape only the first 32 controls. The same value in ASCII has none of the others.
  const std::string line = dump(object, false);
  return (printable(line) == line ? line : dump(object, true)) + '\n';
}

}  // namespace st5800::cli
