#include "sdk/bulk/corrections/remains.hpp"

#include "sdk/bulk/corrections/outlines.hpp"
#include "sdk/bulk/corrections/survey.hpp"
#include "sdk/bulk/hive/inventory.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

constexpr std::size_t most_remains = 10;

/// A schema only grows, so the one that the client knows will do if it lacks nothing.
Schema schema_for_outlines(const Client& archive, const FieldMap& fields, const Context& context) {
  const std::optional<Schema> known = archive.last_known(context).schema;
  const bool will_do =
      known && fields.empty() && keeps_items(*known) && !queryable_path(*known, fields).empty();
  return will_do ? *known : archive.schema(context);
}

Outline outline_of(const Row& row, const std::string& path_field) {
  const Value* const path = path_field.empty() ? nullptr : row.find(path_field);
  Outline record{
      .system = system_record_in(row),
      .place = place_of(row),
      .path = path != nullptr ? to_string(*path) : "",
      .is_withdrawal = row.has_column(fields::withdrawn) && row.find(fields::withdrawn) != nullptr};
  record.path.erase(record.path.find_last_not_of(' ') + 1);
  return record;
}

/// The items that `deleted` has a withdrawal of, and the hive has none.
std::set<ObjectId> unguarded_items(const Client& archive, const Schema& schema,
                                   const std::vector<Outline>& deleted, const Context& context) {
  std::set<ObjectId> unguarded;
  Batches<ObjectId> batches{[&](std::set<ObjectId> items) {
    const Query guards = linked_to(items) && field(fields::withdrawn).is_not_null();
    for (const Row& row : archive.query(with_places(guards, schema), {.context = context})) {
      items.erase(place_of(row).item);
    }
    unguarded.merge(items);
  }};
  for (const Outline& record : deleted) {
    if (record.is_withdrawal) batches.add(record.place.item);
  }
  batches.finish();
  return unguarded;
}

}  // namespace

RemainsSearch::RemainsSearch(const Client& client, const Schema& schema, std::string path_field,
                             Context context)
    : client_{client},
      schema_{schema},
      path_field_{std::move(path_field)},
      context_{std::move(context)} {}

void RemainsSearch::add(const Condition& condition, const Filter& wanted) {
  if (found_.more) return;
  for (const Row& row :
       client_.query(with_outlines(condition, schema_, path_field_), {.context = context_})) {
    const Outline record = outline_of(row, path_field_);
    const auto is_same = [&](const Outline& other) { return other.system.id == row.id(); };
    if (record.is_withdrawal || !wanted(record) || std::ranges::any_of(found_.records, is_same)) {
      continue;
    }
    found_.more = found_.records.size() == most_remains;
    if (found_.more) return;
    found_.records.push_back(record);
  }
}

std::vector<Outline> outline(const Client& archive, const std::vector<ObjectId>& ids,
                             const FieldMap& fields, const Context& context) {
  Survey survey{archive, fields, Survey::Partial::accept, context,
                schema_for_outlines(archive, fields, context)};
  // Rows take three round trips for their columns, and records that are fetched at once take one.
  constexpr std::size_t most_by_record = 400;
  if (ids.size() <= most_by_record) survey.read_records(ids);
  survey.choose(ids);
  std::vector<Outline> records;
  survey.each_chosen([&](const Held& record) { records.push_back(outline_of(record)); });
  return records;
}

Remains find_remains(const Client& archive, const std::vector<Outline>& deleted,
                     const FieldMap& fields, const Context& context) {
  const Schema schema = schema_for_outlines(archive, fields, context);
  const bool linked = keeps_items(schema);
  std::set<ObjectId> gone;
  std::set<std::pair<std::string, Sha1>> files;
  for (const Outline& record : deleted) {
    gone.insert(record.system.id);
    files.emplace(record.path, record.system.sha1);
  }

  const std::string path_field = queryable_path(schema, fields);
  RemainsSearch search{archive, schema, path_field, context};
  // One query asks for all three kinds, so that its branches run at once.
  Batches<const Outline*> batches{[&](const std::set<const Outline*>& some) {
    std::set<ObjectId> items;
    std::set<std::string> paths;
    std::set<Sha1> digests;
    for (const Outline* record : some) {
      if (linked) items.insert(record->place.item);
      if (!record->path.empty()) {
        paths.insert(record->path);
      } else if (record->place.item == record->system.id && record->system.size > 0) {
        digests.insert(record->system.sha1);
      }
    }
    Condition related = holding(digests);
    if (linked) related = related || linked_to(items) || originating_in(items);
    if (!paths.empty()) related = related || field(path_field).in(paths);
    search.add(related, [&](const Outline& record) {
      // With no links, the records of a path are its versions, whatever their data.
      const bool by_path = paths.contains(record.path) &&
                           (!linked || files.contains({record.path, record.system.sha1}));
      // The index may still list what is gone.
      return !gone.contains(record.system.id) &&
             (items.contains(record.place.item) || by_path || digests.contains(record.system.sha1));
    });
  }};
  for (const Outline& record : deleted) {
    if (!record.is_withdrawal) batches.add(&record);
  }
  batches.finish();

  Remains remains = search.found();
  remains.unguarded = unguarded_items(archive, schema, deleted, context);
  return remains;
}

}  // namespace st5800::bulk
