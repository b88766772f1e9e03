#include "sdk/bulk/corrections/survey.hpp"

#include "sdk/bulk/corrections/outlines.hpp"
#include "sdk/bulk/hive/records.hpp"

#include <algorithm>

namespace st5800::bulk {

Survey::Survey(const Client& client, const FieldMap& map, Partial partial, Context context,
               const std::optional<Schema>& schema)
    : client_{client},
      partial_{partial},
      context_{std::move(context)},
      schema_{schema ? *schema : client.schema(context_)},
      keeps_items_{st5800::keeps_items(schema_)},
      path_field_{queryable_path(schema_, map)},
      held_{path_field_, ""},
      chosen_{scratch_database("CREATE TABLE chosen (id TEXT UNIQUE, item TEXT, path TEXT)")},
      add_chosen_{chosen_.prepare("INSERT OR IGNORE INTO chosen VALUES (?, ?, ?)")} {
  recall_cells(client, context_);
}

void Survey::fall_short(const std::string& why) {
  if (why.empty() || !coverage_.shortfall.empty()) return;
  coverage_.index_complete = false;
  coverage_.missing_cells = client_.missing_cells(context_);
  coverage_.shortfall = why;
  if (partial_ == Partial::accept) return;
  ErrorDetail detail;
  if (!coverage_.missing_cells.empty()) detail.remedies.insert(Remedy::gone_cells);
  if (partial_ == Partial::refuse_with_remedy) detail.remedies.insert(Remedy::accept_partial);
  throw Error{ErrorCode::incomplete,
              "nothing is changed, since a later version cannot be ruled out: " + why, detail};
}

void Survey::read(const Query& query, const Visit& visit) {
  const Query full = with_outlines(query, schema_, path_field_);
  Results rows = client_.query(full, {.accept_partial = true, .context = context_});
  for (const Row& row : rows) {
    held_.add(row, full);
    if (visit) visit(held_.get(row.id()).value());
  }
  if (const auto time = rows.integrity_time()) {
    coverage_.integrity_time = std::min(*time, coverage_.integrity_time.value_or(*time));
  }
  coverage_.cells.merge(rows.cells());
  fall_short(rows.shortfall());
}

void Survey::read_paths(const std::vector<std::string>& paths) {
  if (!paths.empty()) fall_short(held_.read(client_, schema_, paths, context_));
}

void Survey::read_records(const std::vector<ObjectId>& ids) {
  try {
    find_records(client_, ids, context_, [&](const ObjectId& /*id*/, const auto& record) {
      if (record && !record->unreadable) held_.add(*record);
      return true;
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::integrity) throw;
  }
}

void Survey::read_withdrawals() {
  if (!keeps_items_ || std::exchange(has_withdrawals_, true)) return;
  read(Query{}.require({std::string{fields::removed}}));
}

void Survey::choose(const Held& record) {
  add_chosen_.with(to_string(record.id()), to_string(record.place.item), record.path).step();
}

void Survey::choose(const Query& query) {
  coverage_.began = client_.date(context_);
  read(query, [&](const Held& record) { choose(record); });
}

std::vector<ObjectId> Survey::choose(const std::vector<ObjectId>& ids) {
  Batches<ObjectId> batches{[&](const auto& some) { read(field(fields::object_id).in(some)); }};
  for (const ObjectId& id : ids) {
    if (!held_.get(id)) batches.add(id);
  }
  batches.finish();

  std::set<ObjectId> seen;
  std::vector<ObjectId> unlisted;
  for (const ObjectId& id : ids) {
    if (!held_.get(id) && seen.insert(id).second) unlisted.push_back(id);
  }
  std::vector<ObjectId> absent;
  find_records(client_, unlisted, context_, [&](const ObjectId& id, const auto& unindexed) {
    if (unindexed) held_.add(*unindexed);
    if (!unindexed) absent.push_back(id);
    return true;
  });
  for (const ObjectId& id : ids) {
    if (const auto record = held_.get(id)) choose(*record);
  }
  return absent;
}

void Survey::each_chosen(const Visit& visit) const {
  for (Statement ids = chosen_.prepare("SELECT id FROM chosen ORDER BY rowid"); ids.step();) {
    visit(held_.get(ObjectId::parse(ids.text(0))).value());
  }
}

void Survey::read_versions() {
  if (!keeps_items_) {
    std::vector<std::string> paths;
    Statement rows = chosen_.prepare("SELECT DISTINCT path FROM chosen WHERE path <> ''");
    // One more than the most has every path read.
    while (paths.size() <= Holdings::most_paths && rows.step()) paths.emplace_back(rows.text(0));
    return read_paths(paths);
  }
  Batches<ObjectId> linked{[&](const auto& items) { read(linked_to(items)); }};
  // A first version names no item, so it is asked for by its origin.
  Batches<ObjectId> first{[&](const auto& items) { read(originating_in(items)); }};
  for (Statement rows = chosen_.prepare("SELECT DISTINCT item FROM chosen"); rows.step();) {
    const ObjectId item = ObjectId::parse(rows.text(0));
    linked.add(item);
    if (held_.with_origin(item).empty()) first.add(item);
  }
  linked.finish();
  first.finish();
}

std::optional<Held> Survey::current_of(const Held& record) const {
  if (!keeps_items_) return record.path.empty() ? record : held_.at_path(record.path).back();
  const HeldItem item = held_.item(record.place.item);
  return item.current() != nullptr ? std::optional{*item.current()} : std::nullopt;
}

std::optional<Held> Survey::withdrawal_listing(const ObjectId& id) {
  read_withdrawals();
  const std::vector<Held> found = held_.withdrawals_of(id);
  return found.empty() ? std::nullopt : std::optional{found.front()};
}

}  // namespace st5800::bulk
