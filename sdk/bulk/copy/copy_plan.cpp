#include "sdk/bulk/copy/copy_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace st5800::bulk {
namespace {

bool is_to_copy(const CopyStep& step) { return !step.pair && !step.withdrawal && !step.refusal; }

/// The record that has the chain's path. Null if all are withdrawn.
CopyStep* last_of(std::span<CopyStep> chain) {
  const auto last = std::ranges::find_if(chain.rbegin(), chain.rend(),
                                         [](const CopyStep& step) { return !step.withdrawal; });
  return last != chain.rend() ? &*last : nullptr;
}

}  // namespace

void CopyPlan::each_chain(const std::function<void(const std::vector<CopyStep>&)>& visit) {
  const Database chains = scratch_database(
      "CREATE TABLE items (item TEXT PRIMARY KEY, chain TEXT, data_time INTEGER, origin_time "
      "INTEGER, origin TEXT) WITHOUT ROWID");
  Statement is_known = chains.prepare("SELECT 1 FROM items WHERE item = ?");
  Statement add = chains.prepare("INSERT INTO items VALUES (?, ?, ?, ?, ?)");
  source_.each([&](const Held& record) {
    const std::string name = to_string(record.place.item);
    if (record.is_withdrawal || is_known.with(name).step()) return;
    const Held last = source_.item(record.place.item).versions.back();
    add.with(name, last.path.empty() ? name : '/' + last.path,
             last.place.data_time.time_since_epoch().count(),
             last.place.origin.time.time_since_epoch().count(), to_string(last.place.origin.id))
        .step();
  });

  Statement rows =
      chains.prepare("SELECT item, chain FROM items ORDER BY chain, data_time, origin_time, origin");
  for (bool more = rows.step(); more;) {
    const std::string chain{rows.text(1)};
    std::vector<ObjectId> items;
    for (; more && rows.text(1) == chain; more = rows.step()) {
      items.push_back(ObjectId::parse(rows.text(0)));
    }
    visit(plan(items));
  }
}

std::vector<CopyStep> CopyPlan::plan(const std::vector<ObjectId>& names) {
  std::vector<HeldItem> items;
  std::vector<Held> records;
  for (const ObjectId& name : names) {
    const HeldItem& item = items.emplace_back(source_.item(name));
    records.insert(records.end(), item.versions.begin(), item.versions.end());
  }
  pairs_.add_by_content(records, map_.keeps_links);

  std::vector<CopyStep> chain;
  chain.reserve(records.size());
  for (const HeldItem& item : items) {
    for (const Held& version : item.versions) chain.push_back({version, pairs_.of(version)});
    const std::span steps = std::span{chain}.last(item.versions.size());
    const auto withdrawal =
        item.is_withdrawn() ? item.withdrawals.front() : withdrawal_in_target(steps);
    for (CopyStep& step : steps) step.withdrawal = withdrawal;
    place(steps);
  }
  if (map_.without_items) return chain;
  if (!map_.keeps_links) refuse_what_would_displace(chain);
  refuse_if_out_of_order(chain);
  return chain;
}

/// The target may know the item by another name and other numbers, if it got some version by
/// itself. A copy then goes by those: it follows the nearest older version that the target has,
/// and stays below every later one.
void CopyPlan::place(std::span<CopyStep> item) const {
  const auto is_paired = [](const CopyStep& step) { return step.pair.has_value(); };
  const auto first = std::ranges::find_if(item, is_paired);
  const CopyStep* anchor = first != item.end() ? &*first : nullptr;
  for (CopyStep& step : item) {
    step.place = step.original.place;
    if (step.pair) anchor = &step;
    if (anchor == nullptr) continue;
    const Place& there = anchor->pair.value().copy.place;
    step.place.item = there.item;
    step.place.version += there.version - anchor->original.place.version;
  }
  anchor = nullptr;
  for (auto step = item.rbegin(); step != item.rend(); ++step) {
    if (step->pair) anchor = &*step;
    if (anchor == nullptr || anchor->original.place.version == step->original.place.version) continue;
    const Place& there = anchor->pair.value().copy.place;
    if (there.item != step->place.item) continue;
    step->place.version = std::min(step->place.version, there.version - 1);
  }
}

std::optional<Held> CopyPlan::withdrawal_in_target(std::span<const CopyStep> item) const {
  const auto of_item = [&](const ObjectId& name) { return target_.item(name).withdrawals; };
  for (const Held& withdrawal : of_item(item.front().original.place.item)) return withdrawal;
  bool is_there = false;
  for (const CopyStep& step : item) {
    if (!step.pair) continue;
    is_there = true;
    if (step.pair->copy.place.item == step.original.place.item) continue;
    for (const Held& withdrawal : of_item(step.pair->copy.place.item)) return withdrawal;
  }
  if (is_there) return std::nullopt;

  for (const CopyStep& step : item) {
    const Held& version = step.original;
    for (const Held& withdrawal : target_.withdrawals_of(version.place.origin.id)) return withdrawal;
    // If the source has that withdrawal too, it has kept this record knowingly.
    for (const Held& withdrawal : target_.withdrawals_of(version.system.sha1)) {
      if (version.path.empty() || withdrawal.path != version.path) continue;
      if (source_.with_origin(withdrawal.place.origin.id).empty()) return withdrawal;
    }
  }
  return std::nullopt;
}

/// Without links the newest record of a path is its current one, and a copy is always the newest.
void CopyPlan::refuse_what_would_displace(std::span<CopyStep> chain) const {
  const CopyStep* const last = last_of(chain);
  if (last == nullptr || std::ranges::none_of(chain, is_to_copy)) return;
  std::optional<ObjectId> later;
  if (last->pair) later = last->pair->copy.id();
  for (const Held& other : target_.at_path(last->original.path)) {
    if (other.system.created > last->original.place.origin.time && !pairs_.original_of(other)) {
      later = other.id();
    }
  }
  for (CopyStep& step : chain) {
    if (!later || !is_to_copy(step)) continue;
    step.refusal = Error{
        ErrorCode::superseded,
        fmt::format("it is not copied, since the target has the later version {}, and with no "
                    "fields to link them the copy would be taken for the current one",
                    to_string(*later)),
        {.remedies = {Remedy::item_fields, Remedy::without_items}}};
  }
}

/// Copies that were made in any order, and with no origins, have only their new creation times.
void CopyPlan::refuse_if_out_of_order(std::span<CopyStep> chain) const {
  CopyStep* const last = last_of(chain);
  if (last == nullptr || !last->pair || !last->pair->is_known || last->original.path.empty()) return;
  const Held& current = last->pair->copy;
  for (const CopyStep& step : chain) {
    if (step.withdrawal || !step.pair || !step.pair->is_known) continue;
    const Held& older = step.pair->copy;
    if (older.place.origin == step.original.place.origin || !current.ranks_below(older)) continue;
    if (older.place.item == current.place.item) continue;
    last->refusal = Error{
        ErrorCode::superseded,
        fmt::format("its copy {} was made before {}, the copy of an older version of {}, so the "
                    "target takes that for the current one; remove the {} from the target, and run "
                    "this again",
                    to_string(current.id()), to_string(older.id()), last->original.path,
                    map_.keeps_links ? "second" : "first"),
        {.remedies = {Remedy::without_items}}};
  }
}

Covered CopyPlan::covered_by(const Held& withdrawal) const {
  const Withdrawal listed = source_.withdrawal(withdrawal);
  std::set<ObjectId> names{listed.item};
  const auto add = [&](const std::vector<Held>& records) {
    for (const Held& record : records) names.insert(record.place.item);
  };
  for (const ObjectId& id : listed.ids) {
    if (const auto record = target_.get(id)) add({*record});
    add(target_.with_origin(id));
    add(target_.with_store_id(store_id_of_copy(id)));
  }
  for (const Held& version : source_.item(listed.item).versions) {
    if (const auto pair = pairs_.of(version)) add({pair->copy});
  }
  for (const Held& record : target_.at_path(withdrawal.path)) {
    if (!record.is_withdrawal && listed.digests.contains(record.system.sha1)) add({record});
  }

  const auto lives_in_source = [&](const Held& copy) {
    const std::optional<Held> original = pairs_.original_of(copy);
    return original && !source_.item(original->place.item).is_withdrawn();
  };
  Covered covered;
  for (const Held& copy : target_.with_origin(withdrawal.place.origin.id)) covered.copy = copy.id();
  for (const ObjectId& name : names) {
    HeldItem item = target_.item(name);
    if (item.versions.empty()) continue;
    if (name != listed.item && std::ranges::any_of(item.versions, lives_in_source)) continue;
    covered.items.push_back(std::move(item));
  }
  return covered;
}

}  // namespace st5800::bulk
