#include "mock-server/protocol/metadata.hpp"

#include <st5800/error.hpp>

#include "mock-server/protocol/failure.hpp"
#include "mock-server/protocol/lenient.hpp"
#include "sdk/support/text/text.hpp"
#include "sdk/support/text/unicode.hpp"
#include "sdk/wire/documents.hpp"
#include "sdk/wire/values.hpp"

#include <array>

namespace st5800::mock {
namespace {

std::string require_utf8(std::string text) {
  if (detail::is_utf8(text)) return text;
  throw Failure{400, "{}: UTF-8 decoding failed due to malformed or unmappable string input",
                java::illegal_argument};
}

Value decode(std::string_view tagged) {
  if (tagged.empty()) {
    throw Failure{500, "java.lang.StringIndexOutOfBoundsException: String index out of range: 0"};
  }
  const std::string_view payload = tagged.substr(1);
  try {
    Value value = decode_leniently(tagged);
    return value.type() == Type::string ? require_utf8(value.as<std::string>()) : value;
  } catch (const wire::Malformed& error) {
    if (calendar_type(tagged)) {
      throw Failure{400, "{}: Unparseable date: \"{}\"", java::illegal_argument, payload};
    }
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
  if (text != nullptr && is_text(field.type)) {
    const UChar32 highest = field.type == Type::string ? 0xffff : 0xff;
    const auto legal = [&](UChar32 point, std::string_view) {
      return point > 0 && point <= highest;
    };
    if (!detail::all_characters(*text, legal)) throw_illegal_type(field, given);
    require_length(field, detail::utf16_length(*text), field.length);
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
