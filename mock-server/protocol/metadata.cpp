#include "mock-server/protocol/metadata.hpp"

#include <st5800/error.hpp>

#include "mock-server/protocol/failure.hpp"
#include "sdk/model/calendar.hpp"
#include "sdk/model/text.hpp"
#include "sdk/wire/documents.hpp"
#include "sdk/wire/values.hpp"
#include "support/bytes.hpp"

#include <algorithm>

namespace st5800::mock {
namespace {

namespace chrono = std::chrono;

/// The numbers in `text`, each of which is followed by its separator, if there is one for it.
template <std::size_t Count>
std::optional<std::array<int, Count>> split_numbers(std::string_view text,
                                                    std::string_view separators) {
  std::array<int, Count> numbers{};
  for (std::size_t i = 0; i < Count; ++i) {
    const std::size_t end = i < separators.size() ? text.find(separators[i]) : text.size();
    const auto number = support::parse_number<std::uint16_t>(text.substr(0, end));
    if (!number || *number > 9999 || end == std::string_view::npos) return std::nullopt;
    numbers[i] = *number;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return text.empty() ? std::optional{numbers} : std::nullopt;
}

// Java's calendar carries whatever is too large into the next unit.
chrono::sys_days carried_day(int year, int month, int day) {
  const auto first = chrono::year{year} / 1 / 1 + chrono::months{month - 1};
  return chrono::sys_days{first} + chrono::days{day - 1};
}

chrono::seconds carried_time(int hour, int minute, int second) {
  return chrono::hours{hour} + chrono::minutes{minute} + chrono::seconds{second};
}

/// `text` with the cell's liberties taken out, for Value::parse(). Nothing if a cell refuses it.
std::optional<std::string> canonical(Type type, std::string_view text) {
  switch (type) {
    case Type::date:
      if (const auto n = split_numbers<3>(text, "--")) {
        // A Julian leap day exists for a cell, and must not be carried into March.
        const bool leap_day = (*n)[1] == 2 && (*n)[2] == 29;
        const Date given = chrono::year{(*n)[0]} / 2 / 29;
        if (leap_day && model::is_cell_date(given)) return to_string(Value{given});
        return to_string(Value{Date{carried_day((*n)[0], (*n)[1], (*n)[2])}});
      }
      return std::nullopt;
    case Type::time:
      if (const auto n = split_numbers<3>(text, "::")) {
        return to_string(Value{carried_time((*n)[0], (*n)[1], (*n)[2]) % chrono::days{1}});
      }
      return std::nullopt;
    case Type::timestamp:
      if (const auto n = split_numbers<7>(text, "--T::.Z")) {
        const auto [year, month, day, hour, minute, second, fraction] = *n;
        return to_string(Value{carried_day(year, month, day) + carried_time(hour, minute, second) +
                               chrono::milliseconds{fraction}});
      }
      return std::nullopt;
    case Type::binary:
      return std::string{text} + (text.size() % 2 == 0 ? "" : "0");
    default:
      return std::string{text};
  }
}

std::optional<Value> parse_strictly(Type type, std::string_view text) {
  try {
    return Value::parse(type, text);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Value> parse_leniently(Type type, std::string_view text) {
  // Carrying would lose a leap day that only the cell's Julian calendar has.
  if (type == Type::date) {
    if (auto date = parse_strictly(type, text)) return date;
  }
  const auto strict = canonical(type, text);
  return strict ? parse_strictly(type, *strict) : std::nullopt;
}

std::string require_utf8(std::string text) {
  if (model::decode_utf8(text)) return text;
  throw Failure{400, "{}: UTF-8 decoding failed due to malformed or unmappable string input",
                java::illegal_argument};
}

Value decode(std::string_view tagged) {
  if (tagged.empty()) {
    throw Failure{500, "java.lang.StringIndexOutOfBoundsException: String index out of range: 0"};
  }
  const std::string_view payload = tagged.substr(1);
  constexpr std::string_view calendar_tags = "dtT";
  constexpr std::array calendar_types{Type::date, Type::time, Type::timestamp};
  if (const std::size_t at = calendar_tags.find(tagged.front()); at != std::string_view::npos) {
    if (auto value = parse_leniently(calendar_types[at], payload)) return *std::move(value);
    throw Failure{400, "{}: Unparseable date: \"{}\"", java::illegal_argument, payload};
  }
  try {
    Value value = wire::decode_value(tagged);
    return value.type() == Type::string ? require_utf8(value.as<std::string>()) : value;
  } catch (const wire::Malformed& error) {
    if (tagged.front() == 'L' || tagged.front() == 'D') {
      throw Failure{400, "{}: For input string: \"{}\"", java::number_format, payload};
    }
    if (std::string_view{"SCBX"}.find(tagged.front()) != std::string_view::npos) {
      throw Failure{400, "{}: {}", java::illegal_argument, error.what()};
    }
    throw Failure{500, "{}: org.apache.commons.codec.DecoderException: Unknown tag '{}'",
                  java::internal, tagged.front()};
  }
}

[[noreturn]] void throw_illegal_type(const Field& field, const Value& value) {
  // In the order of Value::Variant.
  constexpr std::array<std::string_view, 8> classes{
      "java.lang.Long",     "java.lang.Double",
      "java.lang.String",   "[B",
      "java.sql.Date",      "java.sql.Time",
      "java.sql.Timestamp", "com.sun.honeycomb.common.ExternalObjectIdentifier"};
  const std::string shown = java::escape(to_string(value), true);
  throw Failure{400,
                "{}: Illegal type {}(value={}) for {} field {}",
                java::config,
                classes.at(value.variant().index()),
                value.type() == Type::string ? '"' + shown + '"' : shown,
                to_string(field.type),
                field.name};
}

void require_length(const Field& field, std::size_t length, std::size_t most) {
  if (length > most)
    throw Failure{400, "{}: Value too long for field {}", java::config, field.name};
}

Value fit(const Field& field, const Value& given) {
  const auto* const text = given.get_if<std::string>();
  if (text != nullptr && (field.type == Type::string || field.type == Type::latin1)) {
    const char32_t highest = field.type == Type::string ? 0xffff : 0xff;
    const auto illegal = [&](char32_t point) { return point == 0 || point > highest; };
    if (std::ranges::any_of(*model::decode_utf8(*text), illegal)) throw_illegal_type(field, given);
    require_length(field, model::utf16_length(*text), field.length);
    return given;
  }
  // To a cell, a user's objectid field is binary.
  const bool is_id = field.type == Type::object_id;
  const Type type = is_id ? Type::binary : field.type;
  std::optional<Value> value = text != nullptr ? parse_leniently(type, *text) : given;
  if (!value || value->type() != type) throw_illegal_type(field, given);
  if (const auto* bytes = value->get_if<Bytes>()) {
    require_length(field, bytes->size(), is_id ? ObjectId::size : field.length);
  }
  return *std::move(value);
}

}  // namespace

Metadata accept_metadata(std::string_view document, const Schema& schema) {
  Metadata metadata;
  try {
    const wire::RawMetadata raw = wire::take_metadata(document);
    if (!document.empty()) throw wire::Malformed{"there is more after the document"};
    for (const auto& [name, value] : raw.attributes) {
      metadata.insert_or_assign(raw.tagged ? require_utf8(wire::decode_base64(name)) : name,
                                raw.tagged ? decode(value) : Value{value});
    }
  } catch (const wire::Malformed& error) {
    throw Failure{400, "{}: Failed to parse the metadata XML [org.xml.sax.SAXParseException; {}]",
                  java::emd, error.what()};
  }
  for (auto& [name, value] : metadata) {
    const Field* const field = schema.find(name);
    if (field == nullptr) throw Failure{400, "{}: Field [{}] does not exist", java::config, name};
    value = fit(*field, value);
  }
  return metadata;
}

}  // namespace st5800::mock
