#include <st5800/typed_text.hpp>

#include "sdk/bulk/sheet/text.hpp"
#include "sdk/bulk/sheet/values/values.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace st5800::bulk {
namespace {

/// What `read` returns. Its error gets the field's name.
template <typename Read>
Value for_field(const Field& field, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    throw Error{error.code(), fmt::format("{}: {}", field.name, error.what()), error.detail()};
  }
}

Value parse_for(const Field& field, std::string_view text, const Schema& schema) {
  try {
    return parse_value(field.type, text);
  } catch (const sheet::NoWholeDate& fault) {
    sheet::refuse_as_date(fault, field, schema);
  }
}

/// Whether `text` is meant in SQL's form, `2008-06-10 17:26:59.12`.
bool is_sql_timestamp(std::string_view text) {
  const std::string_view date = detail::take_until(text, ' ');
  return date.find('-') == 4 && date.find_first_not_of("0123456789-") == date.npos &&
         std::ranges::count(text, ':') == 2 && text.find_first_not_of("0123456789:.") == text.npos;
}

Value parse_creation_time(std::string_view text) {
  if (text.find(':') != text.npos) return parse_value(Type::timestamp, text);
  if (text.find_first_not_of("0123456789") == text.npos) return text;  // The query judges it.
  try {
    return parse_value(Type::integer, text);
  } catch (const Error&) {
    return parse_value(Type::date, text);
  }
}

Value parse_parameter(const Field& field, std::string_view given) {
  if (is_text(field.type)) return given;
  const std::string text = sheet::plain(given);
  const bool is_creation_time = field.name == fields::object_ctime;
  if ((is_creation_time || field.type == Type::timestamp) && is_sql_timestamp(text)) return text;
  // The query then refuses an integer that a double would round.
  if (field.type == Type::real && detail::parse_number<std::int64_t>(text)) return text;
  return is_creation_time ? parse_creation_time(text) : parse_value(field.type, given);
}

}  // namespace

std::string plain_text(std::string_view text) { return sheet::plain(text); }

Value parse_value(Type type, std::string_view text) {
  if (is_text(type)) return text;
  try {
    return Value::parse(type, sheet::plain(text));
  } catch (const Error&) {
    // It is not in the cell's own form, which outranks all others: 1.234 is no thousand.
  }
  return sheet::read_typed(type, text, sheet::DateReader{}, sheet::NumberReader{});
}

Metadata parse_values(Metadata metadata, const Schema& schema) {
  for (auto& [name, value] : metadata) {
    const Field* const field = schema.find(name);
    const std::string* const text = value.get_if<std::string>();
    if (field == nullptr || text == nullptr) continue;
    value = for_field(*field, [&] { return parse_for(*field, *text, schema); });
  }
  return metadata;
}

Query parse_query(std::string_view where, const std::vector<std::string>& parameters,
                  const Schema& schema) {
  const std::vector<Field> met = parameter_fields(where, schema);
  std::vector<Value> values{parameters.begin(), parameters.end()};
  // If their numbers differ, the query says so.
  for (std::size_t i = 0; met.size() == values.size() && i < met.size(); ++i) {
    values[i] = for_field(met[i], [&] { return parse_parameter(met[i], parameters[i]); });
  }
  return Query{where, std::move(values)};
}

}  // namespace st5800::bulk
