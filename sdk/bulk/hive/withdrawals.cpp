#include "sdk/bulk/hive/withdrawals.hpp"

namespace st5800::bulk {

std::string Withdrawals::read(const Client& client, const Schema& schema, const Context& context) {
  if (!keeps_items(schema)) return "";
  const Query query = held_.with_columns(field(fields::withdrawn).is_not_null(), schema);
  Results rows = client.query(query, {.accept_partial = true, .context = context});
  for (const Row& row : rows) {
    held_.add(row, query);
    empty_ = false;
  }
  return rows.shortfall();
}

void Withdrawals::add(const Record& record) {
  if (!withdrawal_of(record)) return;
  held_.add(record);
  empty_ = false;
}

std::set<ObjectId> Withdrawals::with_origin(const ObjectId& origin) const {
  std::set<ObjectId> ids;
  for (const Held& held : held_.with_origin(origin)) ids.insert(held.id());
  return ids;
}

std::set<ObjectId> Withdrawals::of_item(const Record& record) const {
  if (empty_) return {};
  std::set<ObjectId> ids;
  for (const Held& held : held_.item(place_of(record).item).withdrawals) ids.insert(held.id());
  return ids;
}

std::set<ObjectId> Withdrawals::naming(const Record& record) const {
  if (empty_) return {};
  const Place place = place_of(record);
  std::set<ObjectId> ids = of_item(record);
  for (const ObjectId& name : std::set{record.system.id, place.origin.id, place.item}) {
    for (const Held& held : held_.withdrawals_of(name)) ids.insert(held.id());
  }
  return ids;
}

std::set<ObjectId> Withdrawals::covering(const Record& record) const {
  if (empty_) return {};
  std::set<ObjectId> ids = naming(record);
  const std::string path = held_.path_in(record.fields);
  if (path.empty() || record.system.size == 0) return ids;
  for (const Held& held : held_.withdrawals_of(record.system.sha1)) {
    if (held.path == path) ids.insert(held.id());
  }
  return ids;
}

}  // namespace st5800::bulk
