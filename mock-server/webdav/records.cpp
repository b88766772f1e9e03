#include "mock-server/webdav/records.hpp"

#include <st5800/items.hpp>

#include "sdk/query/binder.hpp"

#include <algorithm>
#include <map>

namespace st5800::mock {
namespace {

using Records = std::vector<Record>;
/// Records that are current in place of others, each with its item.
using Successors = std::map<ObjectId, ObjectId>;

constexpr std::string_view path_field = "file.path";

const std::vector<std::string>& link_fields() {
  // Never destroyed, since a static Cell may outlive it.
  static const auto& names = *new std::vector<std::string>{
      std::string{fields::origin_id}, std::string{fields::origin_time},
      std::string{fields::item},      std::string{fields::version},
      std::string{fields::data_time}, std::string{fields::withdrawn}};
  return names;
}

query::NodePtr bound(const Condition& condition, const Schema& schema) {
  return query::bind_exactly(*query::Access::node(condition), schema);
}

Records records_of(const Matches& matches, const std::vector<std::string>& select) {
  Records records;
  auto value = matches.values.begin();
  for (const ObjectId& id : matches.ids) {
    Record& record = records.emplace_back(Record{{.id = id}});
    for (const std::string& name : select) record.fields.emplace(name, *value++);
    record.system.size = record.get<std::int64_t>(fields::object_size);
    record.system.created =
        Timestamp{std::chrono::milliseconds{record.get<std::int64_t>(fields::object_ctime)}};
  }
  return records;
}

/// An index leaves out a row that lacks a selected field, so each is asked for by itself.
void add_optional(Archive& archive, const Schema& schema, const std::vector<std::string>& names,
                  Records& records) {
  if (records.empty()) return;
  std::vector<Value> ids;
  for (const Record& record : records) ids.emplace_back(record.system.id);
  const query::NodePtr those = bound(field(fields::object_id).in(std::move(ids)), schema);
  for (const std::string& name : names) {
    const Field* const known = schema.find(name);
    if (known == nullptr || !known->queryable) continue;
    const Matches found =
        archive.search({.condition = those, .select = {name}, .limit = records.size()}).matches;
    auto record = records.begin();
    for (std::size_t i = 0; i < found.ids.size(); ++i) {
      while (record->system.id != found.ids[i]) ++record;
      record->fields.emplace(name, found.values[i]);
    }
  }
}

/// `visit` gets the matches a page at a time, until it returns false.
void each_page(Hive& hive, const RecordSearch& search, const std::function<bool(Records&)>& visit) {
  const Schema schema = hive.schema();
  std::vector<std::string> select = search.required;
  select.emplace_back(fields::object_size);
  select.emplace_back(fields::object_ctime);
  const Search scan{.condition = bound(search.condition, schema), .select = select};
  for (Member* cell : hive.members()) {
    const bool goes_on = cell->archive->scan(scan, [&](const Matches& matches) {
      Records records = records_of(matches, select);
      std::erase_if(records, [&](const Record& record) { return !search.is_wanted(record); });
      add_optional(*cell->archive, schema, search.optional, records);
      return records.empty() || visit(records);
    });
    if (!goes_on) return;
  }
}

void leave_out_superseded(Hive& hive, Records& records, Successors& successors) {
  std::map<ObjectId, std::pair<Place, ObjectId>> highest;
  std::set<ObjectId> withdrawn;
  const auto note = [&](const Condition& condition) {
    each_page(hive, {.condition = condition, .optional = link_fields()}, [&](Records& members) {
      for (const Record& member : members) {
        const Place place = place_of(member);
        if (member.find(fields::withdrawn) != nullptr) withdrawn.insert(place.item);
        auto& top = highest.try_emplace(place.item, place, member.system.id).first->second;
        if (top.first.is_before(place)) top = {place, member.system.id};
      }
      return true;
    });
  };
  std::set<ObjectId> items;
  for (const Record& record : records) items.insert(place_of(record).item);
  note(linked_to(items));

  // A first version names no item. It matters only where no link leads past it.
  items.clear();
  for (const auto& [item, top] : highest) {
    if (top.first.version <= 1) items.insert(item);
  }
  if (!items.empty()) {
    std::vector<Value> origins;
    origins.reserve(items.size());
    for (const ObjectId& item : items) origins.emplace_back(to_string(item));
    // The two halves of originating_in(), whose OR would lose the first to the join of an index.
    note(field(fields::object_id).in(items));
    note(field(fields::origin_id).in(std::move(origins)));
  }

  std::erase_if(records, [&](const Record& record) {
    const Place place = place_of(record);
    const auto top = highest.find(place.item);
    if (withdrawn.contains(place.item)) return true;
    if (top == highest.end() || !place.is_before(top->second.first)) return false;
    successors.emplace(top->second.second, place.item);
    return true;
  });
}

/// Where no links tell what is current, the newest record of each path is.
void leave_out_displaced(Hive& hive, Records& records, Successors& successors) {
  const std::string path{path_field};
  std::vector<Value> paths;
  for (const Record& record : records) {
    const Value* const own = record.find(path);
    if (own != nullptr && is_text(own->type()) && *own != "") paths.push_back(*own);
  }
  if (paths.empty()) return;

  // An index gives and compares text without its trailing blanks, but `a ` is not a version of `a`.
  const Condition has_blank = field(path).like("% ");
  for (const Condition& ending : {has_blank, !has_blank}) {
    std::map<Value, Origin> newest;
    std::set<ObjectId> with_ending;
    each_page(hive, {field(path).in(paths) && ending, {path}}, [&](Records& others) {
      for (const Record& other : others) {
        const Origin age{other.system.created, other.system.id};
        Origin& top = newest.try_emplace(other.at(path), age).first->second;
        top = std::max(top, age);
        with_ending.insert(age.id);
      }
      return true;
    });
    std::erase_if(records, [&](const Record& record) {
      if (!with_ending.contains(record.system.id)) return false;
      const ObjectId& top = newest.at(record.at(path)).id;
      if (top != record.system.id) successors.emplace(top, top);
      return top != record.system.id;
    });
  }
}

}  // namespace

void each_current(Hive& hive, const RecordSearch& search,
                  const std::function<bool(const Record&)>& visit) {
  const Schema schema = hive.schema();
  const bool has_links = keeps_items(schema);
  const Field* const path = schema.find(path_field);
  RecordSearch wider = search;
  if (has_links) {
    wider.optional.insert(wider.optional.end(), link_fields().begin(), link_fields().end());
  } else if (path != nullptr && is_text(path->type)) {
    wider.optional.push_back(path->name);
  }
  std::set<ObjectId> shown;  // Items, so that two versions or copies make one file.
  Successors successors;
  bool goes_on = true;
  const auto show = [&](Records& records) {
    (has_links ? leave_out_superseded : leave_out_displaced)(hive, records, successors);
    return goes_on = std::ranges::all_of(records, [&](const Record& record) {
             return !shown.insert(place_of(record).item).second || visit(record);
           });
  };
  each_page(hive, wider, show);

  // A version that was stored meanwhile may have landed where the search had already been.
  constexpr std::size_t most_at_once = 500;
  while (goes_on && !successors.empty()) {
    std::set<ObjectId> some;
    while (!successors.empty() && some.size() < most_at_once) {
      const auto successor = successors.extract(successors.begin());
      if (!shown.contains(successor.mapped())) some.insert(successor.key());
    }
    if (some.empty()) return;
    wider.condition = search.condition && field(fields::object_id).in(some);
    each_page(hive, wider, show);
  }
}

}  // namespace st5800::mock
