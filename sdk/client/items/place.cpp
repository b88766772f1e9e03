#include "sdk/client/items/place.hpp"

#include "sdk/support/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"

#include <st5800/options.hpp>
#include <st5800/results.hpp>

#include <algorithm>
#include <array>

namespace st5800 {
namespace {

constexpr std::size_t removed_length = 4000;

struct ItemField {
  std::string_view name;
  Type type;
  std::size_t length = 0;
};

constexpr std::array<ItemField, 8> item_fields{{{fields::origin_id, Type::binary, ObjectId::size},
                                                {fields::origin_time, Type::timestamp},
                                                {fields::item, Type::binary, ObjectId::size},
                                                {fields::version, Type::integer},
                                                {fields::data_time, Type::timestamp},
                                                {fields::withdrawn, Type::timestamp},
                                                {fields::reason, Type::string, 1},
                                                {fields::removed, Type::latin1, removed_length}}};

template <typename T>
T value_or(const Value* value, T otherwise) {
  const T* const held = value != nullptr ? value->get_if<T>() : nullptr;
  return held != nullptr ? *held : otherwise;
}

/// `source` is a Record or a Row.
Place read_place(const Origin& own, const auto& source) {
  Place place{.origin = own};
  if (const auto id = detail::client::from_link(source.find(fields::origin_id))) {
    place.origin = {value_or(source.find(fields::origin_time), own.time), *id};
  }
  place.item = detail::client::from_link(source.find(fields::item)).value_or(place.origin.id);
  place.version = value_or<std::int64_t>(source.find(fields::version), 1);
  place.data_time = value_or(source.find(fields::data_time), place.origin.time);
  return place;
}

Condition has_link(std::string_view name, const std::set<ObjectId>& ids) {
  std::vector<Value> links;
  links.reserve(ids.size());
  for (const ObjectId& id : ids) links.push_back(detail::client::to_link(id));
  return field(name).in(std::move(links));
}

}  // namespace

bool keeps_items(const Schema& schema) {
  return std::ranges::all_of(item_fields, [&](const ItemField& wanted) {
    const Field* const field = schema.find(wanted.name);
    return field != nullptr && field->type == wanted.type && field->queryable &&
           field->length >= wanted.length;
  });
}

std::string_view item_schema() {
  return R"(<metadataConfig>
  <schema>
    <namespace name="st5800">
      <field name="store_id" type="binary" length="16" indexed="true"/>
      <field name="origin_id" type="binary" length="30" indexed="true"/>
      <field name="origin_time" type="timestamp"/>
      <field name="item" type="binary" length="30" indexed="true"/>
      <field name="version" type="long"/>
      <field name="data_time" type="timestamp"/>
      <field name="withdrawn" type="timestamp"/>
      <field name="reason" type="string" length="1000"/>
      <field name="removed" type="char" length="4000"/>
    </namespace>
  </schema>
</metadataConfig>
)";
}

Place place_of(const Record& record) {
  return read_place({record.system.created, record.system.id}, record);
}

Query with_places(const Query& query, const Schema& schema) {
  std::vector<std::string> names{std::string{fields::object_ctime}};
  for (const ItemField& field : item_fields) {
    if (fields::is_place(field.name) && keeps_items(schema)) names.emplace_back(field.name);
  }
  return query.select(names);
}

Place place_of(const Row& row) {
  const Origin own{detail::client::created_in(row), row.id()};
  return row.has_column(fields::item) ? read_place(own, row) : read_place(own, Record{});
}

Condition linked_to(const std::set<ObjectId>& items) { return has_link(fields::item, items); }

Condition originating_in(const std::set<ObjectId>& origins) {
  return field(fields::object_id).in(origins) || has_link(fields::origin_id, origins);
}

std::optional<Withdrawal> withdrawal_of(const Record& record) {
  const Value* const time = record.find(fields::withdrawn);
  if (time == nullptr) return std::nullopt;
  Withdrawal withdrawal{.id = record.system.id,
                        .item = place_of(record).item,
                        .time = value_or(time, record.system.created),
                        .reason = value_or<std::string>(record.find(fields::reason), "")};
  for (const auto& field : record.fields) {
    if (!fields::is_automatic(field.first)) withdrawal.kept.insert(field);
  }
  const auto list = value_or<std::string>(record.find(fields::removed), "");
  for (std::string_view rest = list; !rest.empty();) {
    const Bytes word = detail::from_hex(detail::take_until(rest, ' ')).value_or(Bytes{});
    if (const auto id = ObjectId::from_bytes(word)) withdrawal.ids.insert(*id);
    if (Sha1 digest{}; word.size() == digest.size()) {
      std::ranges::copy(word, digest.begin());
      withdrawal.digests.insert(digest);
    }
  }
  return withdrawal;
}

namespace detail::client {

bool has_store_id(const Schema& schema) {
  const Field* field = schema.find(fields::store_id);
  return field != nullptr && field->type == Type::binary && field->queryable &&
         field->length >= StoreId{}.size();
}

void require_items(const Schema& schema, std::string_view purpose) {
  if (keeps_items(schema)) return;
  refuse(Remedy::item_fields,
         "the cell's schema lacks the fields that link records into items, so it cannot {}",
         purpose);
}

Value to_link(const ObjectId& id) { return Bytes{id.bytes().begin(), id.bytes().end()}; }

std::optional<ObjectId> from_link(const Value* value) {
  return ObjectId::from_bytes(value_or(value, Bytes{}));
}

Metadata fields_of(const Place& place) {
  Metadata links;
  if (place.origin.id != ObjectId{}) {
    links.emplace(fields::origin_id, to_link(place.origin.id));
    links.emplace(fields::origin_time, place.origin.time);
  }
  if (place.item != ObjectId{} && (place.item != place.origin.id || place.version != 1)) {
    links.emplace(fields::item, to_link(place.item));
    links.emplace(fields::version, place.version);
  }
  if (place.data_time != Timestamp{} && place.data_time != place.origin.time) {
    links.emplace(fields::data_time, place.data_time);
  }
  return links;
}

std::vector<std::string> list_removed(std::span<const Version> versions) {
  std::vector<std::string> lists;
  for (const Version& version : versions) {
    const SystemRecord& system = version.record.system;
    std::string words = to_string(system.id) + ' ' + to_string(system.sha1);
    if (version.place.origin.id != system.id) words += ' ' + to_string(version.place.origin.id);
    if (lists.empty() || lists.back().size() + 1 + words.size() > removed_length) {
      lists.push_back(words);
    } else {
      lists.back() += ' ' + words;
    }
  }
  return lists;
}

}  // namespace detail::client
}  // namespace st5800
