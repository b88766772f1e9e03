// Client::history() and Client::withdraw().

#include "sdk/client/call.hpp"
#include "sdk/client/items/index.hpp"
#include "sdk/client/items/place.hpp"
#include "sdk/client/items/records.hpp"
#include "sdk/support/text/ascii.hpp"

#include <st5800/client.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace st5800 {

using namespace detail::client;

namespace {

/// The index knows the links of a record whose fields cannot be read.
ItemIndex::Member member_of(const Record& record, ItemIndex& index) {
  const auto indexed = record.fields.empty() ? index.find(record.system.id) : std::nullopt;
  return indexed.value_or(
      ItemIndex::Member{record.system.id, place_of(record), withdrawal_of(record).has_value()});
}

void sort_and_mark(History& history) {
  std::ranges::sort(history.withdrawals, {}, [](const Withdrawal& each) {
    return std::pair{each.time, each.id};
  });
  std::vector<Version>& versions = history.versions;
  std::ranges::sort(versions, {}, [](const Version& each) { return each.record.system.id; });
  std::ranges::stable_sort(versions, &Place::is_before, &Version::place);
  for (Version& version : versions) {
    const auto peers = std::ranges::equal_range(versions, version.place.version, {},
                                                [](auto& each) { return each.place.version; });
    version.conflict = peers.front().place.origin != peers.back().place.origin;
    version.current =
        history.withdrawals.empty() && !version.place.is_before(versions.back().place);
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
      history.withdrawals.push_back(withdrawal_of({{.id = stored.id}, values}).value());
      history.withdrawals.back().item = history.item;
    }
  }
}

}  // namespace

History Client::history(const ObjectId& id, const Context& context) const {
  Call call{*session_, "list the versions of " + to_string(id), context};
  if (!keeps_items(call.schema())) require_items(schema(context), "tell an item's versions");

  ItemIndex index{session_, call, false};
  const std::optional<Record> given = find_record(*this, id, context);
  const auto item = given ? member_of(*given, index).place.item : index.item_that_knows(id);
  if (!item) call.fail(ErrorCode::not_found, "there is no such object");

  // The index lacks a record that is too new for it, and one whose delete failed halfway. So any
  // that is named here, or by a withdrawal, is also asked for.
  std::vector<ObjectId> ids = index.ids_in(*item);
  ids.insert(ids.end(), {id, *item});
  History history{.item = *item};
  for (std::set<ObjectId> asked; !ids.empty();) {
    const ObjectId next = ids.back();
    ids.pop_back();
    if (!next.is_record() || !asked.insert(next).second) continue;
    const auto record = next == id ? given : find_record(*this, next, context);
    if (!record) continue;
    const ItemIndex::Member member = member_of(*record, index);
    if (member.place.item != *item) continue;
    if (!member.is_withdrawal) {
      history.versions.push_back({*record, member.place});
      continue;
    }
    const Withdrawal& withdrawal = history.withdrawals.emplace_back(withdrawal_of(*record).value_or(
        Withdrawal{.id = next, .item = *item, .time = record->system.created}));
    ids.insert(ids.end(), withdrawal.ids.begin(), withdrawal.ids.end());
  }
  sort_and_mark(history);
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
    result.withdrawal = item.withdrawals.front();
    if (item.versions.empty()) return result;

    // The given one goes last, so that the query which found it finds it until all are gone.
    std::ranges::stable_partition(item.versions,
                                  [&](auto& each) { return each.record.system.id != id; });
    for (Version& version : item.versions) {
      deleted.insert(version.record.system.id);
      try {
        remove(version.record.system.id, context);
        result.deleted.push_back(std::move(version.record));
      } catch (const Error& error) {
        if (error.code() != ErrorCode::not_found) throw;
      }
    }
  }
}

}  // namespace st5800
