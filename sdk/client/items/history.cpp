// Client::history() and Client::withdraw().

#include "sdk/client/call.hpp"
#include "sdk/client/items/index.hpp"
#include "sdk/client/items/place.hpp"
#include "sdk/client/items/records.hpp"
#include "sdk/support/ascii.hpp"

#include <st5800/client.hpp>

#include <algorithm>

namespace st5800 {

using namespace detail::client;

namespace {

/// The item that knows `id`, which is no record of this hive.
std::optional<ObjectId> item_that_knows(const Client& client, const ObjectId& id,
                                        const Context& context) {
  const Schema schema = client.schema(context);
  // The last reads every withdrawal, so it is asked only if it must be.
  for (const Condition& knows :
       {field(fields::origin_id) == to_link(id) || field(fields::item) == to_link(id),
        field(fields::removed).like('%' + to_string(id) + '%')}) {
    Results rows = client.query(with_places(knows, schema), {.context = context});
    if (const Row* const row = rows.next()) return place_of(*row).item;
  }
  return std::nullopt;
}

void mark_versions(History& history) {
  std::vector<Version>& versions = history.versions;
  std::ranges::stable_sort(versions, &Place::is_before, &Version::place);
  for (std::size_t i = 0; i < versions.size(); ++i) {
    const Place& place = versions[i].place;
    versions[i].current = history.withdrawals.empty() && !place.is_before(versions.back().place);
    if (i == 0 || versions[i - 1].place.version != place.version) continue;
    if (versions[i - 1].place.origin == place.origin) continue;
    versions[i - 1].conflict = versions[i].conflict = true;
  }
}

/// Stores the withdrawals that list the versions which none lists yet, one for each path.
void record_withdrawal(const Client& client, History& history, const Metadata& words,
                       const ItemOptions& options) {
  std::map<std::optional<Value>, std::vector<Version>> by_path;
  for (const Version& version : history.versions) {
    const auto lists = [&](const Withdrawal& withdrawal) {
      return withdrawal.ids.contains(version.place.origin.id);
    };
    if (std::ranges::any_of(history.withdrawals, lists)) continue;
    const Value* const path = version.record.find(options.path_field);
    by_path[path != nullptr ? std::optional{*path} : std::nullopt].push_back(version);
  }
  for (const auto& [path, versions] : by_path) {
    for (const std::string& removed : list_removed(versions)) {
      Metadata values = words;
      values.emplace(fields::removed, removed);
      if (path) values.emplace(options.path_field, *path);
      const Stored stored = client.store(Source::memory(std::string_view{}), values,
                                         {.allow_read_only = true,
                                          .context = options.context,
                                          .place = history.versions.back().place.replaced()});
      if (!stored.indexed) {
        client.remove(stored.id, options.context);
        throw detail::make_error(ErrorCode::incomplete,
                                 "cannot withdraw the item {}: the cell does not index its "
                                 "withdrawal, so nothing is deleted; try again later",
                                 to_string(history.item));
      }
      history.withdrawals.push_back(withdrawal_of({stored, values}).value());
      history.withdrawals.back().item = history.item;
    }
  }
}

}  // namespace

History Client::history(const ObjectId& id, const Context& context) const {
  Call call{*session_, "list the versions of " + to_string(id), context};
  if (!keeps_items(call.schema())) require_items(schema(context), "tell an item's versions");

  // It is read by its OID too, since the index may not have it yet.
  const std::optional<Record> given = find_record(*this, id, context);
  const auto item = given ? place_of(*given).item : item_that_knows(*this, id, context);
  if (!item) call.fail(ErrorCode::not_found, "there is no such object");

  History history{.item = *item};
  const auto add = [&](const Record& record, const Place& place) {
    if (const auto withdrawal = withdrawal_of(record)) {
      history.withdrawals.push_back(*withdrawal);
    } else {
      history.versions.push_back({record, place});
    }
  };
  if (given) add(*given, place_of(*given));
  auto members = ItemIndex{session_, context, false}.members({*item});
  for (const ItemIndex::Member& member : members[*item]) {
    if (member.id == id) continue;
    if (const auto record = find_record(*this, member.id, context)) add(*record, member.place);
  }
  mark_versions(history);
  return history;
}

Withdrawn Client::withdraw(const ObjectId& id, std::string_view reason,
                           const ItemOptions& options) const {
  const Context& context = options.context;
  Call call{*session_, "withdraw " + to_string(id), context};
  if (!keeps_items(call.schema())) require_items(schema(context), "keep a withdrawal");
  if (detail::trim(reason).empty()) call.fail(ErrorCode::invalid_argument, "give a reason");
  const Metadata words = call.with_schema([&](const Schema& schema) {
    return Metadata{{std::string{fields::reason}, schema.at(fields::reason).fit(reason)},
                    {std::string{fields::withdrawn}, date(context)}};
  });

  Withdrawn result;
  std::set<ObjectId> deleted;
  // Again until none is left, since another writer may have been making a version.
  for (History item = history(id, context);; item = history(item.withdrawals.at(0).id, context)) {
    std::erase_if(item.versions,
                  [&](auto& each) { return deleted.contains(each.record.system.id); });
    record_withdrawal(*this, item, words, options);
    if (item.withdrawals.empty()) call.fail(ErrorCode::not_found, "there is no such object");
    result.withdrawal = std::ranges::min(item.withdrawals, {}, &Withdrawal::time);
    if (item.versions.empty()) return result;

    // The given one goes last, so that the query which found it finds it until all are gone.
    std::ranges::stable_partition(item.versions,
                                  [&](auto& each) { return each.record.system.id != id; });
    for (Version& version : item.versions) {
      deleted.insert(version.record.system.id);
      try {
        remove(version.record.system.id, context);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::not_found) throw;
      }
      result.deleted.push_back(std::move(version.record));
    }
  }
}

}  // namespace st5800
