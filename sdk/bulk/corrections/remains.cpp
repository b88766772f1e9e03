#include "sdk/bulk/corrections/remains.hpp"

#include "sdk/bulk/corrections/outlines.hpp"
#include "sdk/bulk/corrections/survey.hpp"
#include "sdk/bulk/files/digests.hpp"

#include <algorithm>
#include <map>

namespace st5800::bulk {
namespace {

constexpr std::size_t most_remains = 10;

Outline outline_of(const Row& row, const std::string& path_field) {
  const std::chrono::milliseconds created{row.get<std::int64_t>(fields::object_ctime)};
  const Value* const path = path_field.empty() ? nullptr : row.find(path_field);
  Outline record{
      .system = {row.id(), static_cast<std::uint64_t>(row.get<std::int64_t>(fields::object_size)),
                 parse_sha1(to_string(row.at(fields::object_hash))), Timestamp{created}},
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

void RemainsSearch::add_at(const std::set<std::string>& paths, const Filter& wanted) {
  add(field(path_field_).in(paths), wanted);
}

std::vector<Outline> outline(const Client& archive, const std::vector<ObjectId>& ids,
                             const FieldMap& fields, const Context& context) {
  Survey survey{archive, fields, Survey::Partial::accept, context};
  survey.choose(ids);
  std::vector<Outline> records;
  survey.each_chosen([&](const Held& record) { records.push_back(outline_of(record)); });
  return records;
}

Remains find_remains(const Client& archive, const std::vector<Outline>& deleted,
                     const FieldMap& fields, const Context& context) {
  const Schema schema = archive.schema(context);
  const bool linked = keeps_items(schema);
  std::set<ObjectId> gone;  // The index may still list them.
  std::set<std::pair<std::string, Sha1>> files;
  for (const Outline& record : deleted) {
    gone.insert(record.system.id);
    files.emplace(record.path, record.system.sha1);
  }
  const auto is_left = [&](const Outline& record) { return !gone.contains(record.system.id); };

  RemainsSearch search{archive, schema, queryable_path(schema, fields), context};
  Batches<ObjectId> items{[&](const auto& some) {
    search.add(linked_to(some) || originating_in(some), [&](const Outline& record) {
      return is_left(record) && some.contains(record.place.item);
    });
  }};
  // With no links, the records of a path are its versions, whatever their data.
  Batches<std::string> paths{[&](const auto& some) {
    search.add_at(some, [&](const Outline& record) {
      return is_left(record) && (!linked || files.contains({record.path, record.system.sha1}));
    });
  }};
  Batches<Sha1> digests{[&](const auto& some) { search.add(holding(some), is_left); }};
  for (const Outline& record : deleted) {
    if (record.is_withdrawal) continue;
    if (linked) items.add(record.place.item);
    if (!record.path.empty()) {
      paths.add(record.path);
    } else if (record.place.item == record.system.id && record.system.size > 0) {
      digests.add(record.system.sha1);
    }
  }
  items.finish();
  paths.finish();
  digests.finish();

  Remains remains = search.found();
  remains.unguarded = unguarded_items(archive, schema, deleted, context);
  return remains;
}

}  // namespace st5800::bulk
