// The metadata document and the system record.

#include "sdk/wire/documents.hpp"
#include "sdk/wire/elements.hpp"

#include <st5800/error.hpp>

#include <algorithm>
#include <array>

namespace st5800::detail::wire {
namespace {

constexpr std::string_view query_ready = "system.query_ready";
constexpr std::string_view object_link = "system.object_link";

std::string write_system_document(const SystemRecord& record, std::string_view more_attributes) {
  std::string xml{xml_declaration};
  xml.append("<systemMD>\n  <attributes>\n").append(more_attributes);
  append_attribute(xml, fields::object_ctime,
                   std::to_string(record.created.time_since_epoch().count()));
  append_attribute(xml, fields::object_size, std::to_string(record.size));
  append_attribute(xml, fields::object_hash, to_string(record.sha1));
  append_attribute(xml, fields::object_hash_alg, "sha1");
  return xml += "  </attributes>\n</systemMD>\n";
}

class SystemDocument {
 public:
  explicit SystemDocument(std::string_view text) {
    take_attributes(text, "systemMD", [this](const XmlTag& tag) {
      const std::size_t index = index_of(attribute(tag, "name"));
      const char* const value = tag.find("value");
      if (index < names.size() && value != nullptr && !values_[index]) values_[index] = value;
    });
    require_end(text, "systemMD");
  }

  const std::string& at(std::string_view name) const {
    if (const auto& value = values_.at(index_of(name))) return *value;
    throw Malformed{fmt::format("the system record lacks {}", name)};
  }

  std::optional<ObjectId> id(std::string_view name) const {
    return ObjectId::from_bytes(from_hex(at(name)).value_or(Bytes{}));
  }

  SystemRecord record(const ObjectId& id) const {
    SystemRecord record{.id = id};
    record.size = number<std::uint64_t>(at(fields::object_size), fields::object_size);
    record.created += std::chrono::milliseconds{
        number<std::int64_t>(at(fields::object_ctime), fields::object_ctime)};
    const auto digest = from_hex(at(fields::object_hash));
    if (at(fields::object_hash_alg) != "sha1" || !digest || digest->size() != record.sha1.size()) {
      throw Malformed{"the system record has no SHA-1 digest"};
    }
    std::ranges::copy(*digest, record.sha1.begin());
    return record;
  }

 private:
  static constexpr std::array names{
      query_ready,         fields::object_id,       fields::object_ctime, fields::object_size,
      fields::object_hash, fields::object_hash_alg, object_link};

  static std::size_t index_of(std::string_view name) {
    return std::ranges::find(names, name) - names.begin();
  }

  std::array<std::optional<std::string>, names.size()> values_;
};

bool is_base64(std::string_view text) {
  try {
    decode_base64(text);
    return true;
  } catch (const Malformed&) {
    return false;
  }
}

/// Plain values were written unescaped. So where XML has changed one, by reading `&amp;` as `&` or
/// a line break as a blank, that is not what was stored.
void require_verbatim(const RawMetadata& raw, std::string_view document) {
  for (const auto& [name, value] : raw.attributes) {
    const std::size_t at = document.find("value=\"" + value + '"');
    if (at == std::string_view::npos) {
      throw Malformed{fmt::format("XML would change the unescaped value of {}", quote(name))};
    }
    document.remove_prefix(at + 1);
  }
}

}  // namespace

std::string write_metadata(const Metadata& metadata) {
  std::string xml;
  xml.reserve(256 + 128 * metadata.size());
  xml += xml_declaration;
  xml += "<relationalMD>\n  <version value=\"1.1\"/>\n  <attributes encoding=\"1.1\">\n";
  for (const auto& [name, value] : metadata) {
    const auto* id = value.get_if<ObjectId>();
    append_attribute(
        xml, encode_base64(name),
        id ? encode_value(Bytes{id->bytes().begin(), id->bytes().end()}) : encode_value(value));
  }
  return xml += "  </attributes>\n</relationalMD>\n";
}

RawMetadata take_metadata(std::string_view& text) {
  RawMetadata raw;
  const auto on_attribute = [&](const XmlTag& tag) {
    raw.attributes.push_back(
        {std::string{attribute(tag, "name")}, std::string{attribute(tag, "value")}});
  };
  take_attributes(text, "relationalMD", on_attribute, [&](const XmlTag& tag) {
    if (tag.name == "version") raw.tagged = number_attribute<double>(tag, "value") >= 1.1;
  });
  return raw;
}

Value restore_type(Value value, Type type) {
  if (const auto* bytes = value.get_if<Bytes>(); bytes && type == Type::object_id) {
    if (const auto id = ObjectId::from_bytes(*bytes)) return *id;
  }
  const auto* text = value.get_if<std::string>();
  if (text == nullptr || is_text(type)) return value;
  try {
    return Value::parse(type, *text);
  } catch (const Error& error) {
    throw Malformed{error.what()};
  }
}

std::string write_receipt(const Receipt& receipt) {
  std::string attributes;
  append_attribute(attributes, query_ready, receipt.indexed ? "1" : "0");
  append_attribute(attributes, fields::object_id, to_string(receipt.record.id));
  append_attribute(attributes, object_link, to_string(receipt.data));
  return write_system_document(receipt.record, attributes);
}

Receipt read_receipt(std::string_view text) {
  const SystemDocument document{text};
  const auto id = document.id(fields::object_id);
  if (!id) throw Malformed{"the system record has no valid OID"};
  return {.record = document.record(*id),
          .data = document.id(object_link).value_or(ObjectId{}),
          .indexed = document.at(query_ready) == "1"};
}

std::string write_system_record(const SystemRecord& record) {
  std::string attributes;
  append_attribute(attributes, fields::object_layout_map, std::to_string(record.id.layout_map()));
  return write_system_document(record, attributes);
}

SystemRecord read_system_record(std::string_view text, const ObjectId& id) {
  const std::size_t start = text.rfind("<systemMD");
  if (start != std::string_view::npos) return SystemDocument{text.substr(start)}.record(id);
  take_metadata(text);  // Tells a reply that is cut from one that is wrong.
  return SystemDocument{text}.record(id);
}

std::string_view metadata_document(std::string_view text) {
  text = text.substr(0, text.rfind("<systemMD"));
  // The system record's own declaration goes with it.
  const std::size_t declaration = text.rfind("<?xml");
  const bool is_last =
      declaration != std::string_view::npos && text.find('<', declaration + 1) == text.npos;
  return is_last ? text.substr(0, declaration) : text;
}

Record read_record(std::string_view text, const ObjectId& id, const Schema& schema) {
  const std::string_view whole = text;
  RawMetadata raw = take_metadata(text);
  Record record{.system = SystemDocument{text}.record(id)};
  // A 1.0 client's record on a 1.1 cell is labelled 1.1, yet is plain. Its names give it away.
  const bool tagged = raw.tagged && std::ranges::all_of(raw.attributes, [&](const auto& entry) {
                        return is_base64(entry.name) && schema.find(entry.name) == nullptr;
                      });
  if (!tagged) require_verbatim(raw, whole);
  for (auto& [raw_name, raw_value] : raw.attributes) {
    std::string name = tagged ? decode_base64(raw_name) : std::move(raw_name);
    Value value = tagged ? decode_value(raw_value) : Value{std::move(raw_value)};
    const Type type = schema.at(name).type;
    record.fields.insert_or_assign(std::move(name), restore_type(std::move(value), type));
  }
  return record;
}

}  // namespace st5800::detail::wire
