#include "sdk/bulk/copy/copy_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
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

/// Whether an item that is not withdrawn has the data of `version` at its path.
bool has_live_data(const Holdings& holdings, const Held& version) {
  return std::ranges::any_of(
      holdings.with_data(version.system.sha1, version.path),
      [&](const Held& record) { return !holdings.item(record.place.item).is_withdrawn(); });
}

/// Whether the pair shows which of a path's records the copy is, and not only what it holds.
bool is_certain(const Pairs::Pair& pair) { return pair.is_known || pair.has_same_mtime; }

/// Whether `one` would leave the name to `other`, were each the last of its item.
bool gives_way(const Place& one, const Place& other) {
  return Held{.place = one}.ranks_below(Held{.place = other});
}

/// Moves `place` as little as it takes to be after `other`, if `by` is 1, or before it, if -1.
void move_past(Place& place, const Place& other, int by) {
  if (by > 0 ? gives_way(other, place) : gives_way(place, other)) return;
  if (place.item == other.item) {
    place.version = other.version + by;
  } else {
    place.data_time = other.data_time + std::chrono::milliseconds{by};
  }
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
    add.with(name, last.path.empty() ? name : '/' + last.path, to_column(last.place.data_time),
             to_column(last.place.origin.time), to_string(last.place.origin.id))
        .step();
  });

  Statement rows = chains.prepare(
      "SELECT item, chain FROM items ORDER BY chain, data_time, origin_time, origin");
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
  items.reserve(names.size());
  for (const ObjectId& name : names) {
    std::erase_if(items.emplace_back(source_.item(name)).versions,
                  [&](const Held& version) { return stand_in_for(version).has_value(); });
  }
  pair(items);

  std::vector<CopyStep> chain;
  for (const HeldItem& item : items) {
    for (const Held& version : item.versions) chain.push_back({version, pairs_.of(version)});
    const std::span steps = std::span{chain}.last(item.versions.size());
    const auto withdrawal =
        item.is_withdrawn() ? item.withdrawals.front() : withdrawal_in_target(steps);
    for (CopyStep& step : steps) {
      step.withdrawal = withdrawal || step.pair ? withdrawal : withdrawal_of_data(step.original);
    }
    place(steps);
    if (!map_.keeps_links && !map_.without_items) refuse_former_paths(steps);
  }
  if (map_.without_items) return chain;
  if (map_.keeps_links) {
    settle_name(chain);
  } else {
    refuse_what_would_displace(chain);
  }
  refuse_if_out_of_order(chain);
  return chain;
}

std::optional<Held> CopyPlan::stand_in_for(const Held& record) const {
  if (record.is_withdrawal || pairs_.of(record)) return std::nullopt;
  std::vector<Held> same = source_.with_origin(record.place.origin.id);
  std::erase_if(same, [&](const Held& other) {
    return other.place.item != record.place.item || other.system.sha1 != record.system.sha1;
  });
  const auto paired =
      std::ranges::find_if(same, [&](const Held& each) { return pairs_.of(each).has_value(); });
  const Held& chosen = paired != same.end() ? *paired : same.back();
  return chosen.id() != record.id() ? std::optional{chosen} : std::nullopt;
}

/// Records with one content are the same record in whatever order each hive has them, unless that
/// leaves the hives at odds over which is current.
void CopyPlan::pair(const std::vector<HeldItem>& items) {
  std::vector<Held> live;
  std::vector<Held> withdrawn;
  for (const HeldItem& item : items) {
    std::ranges::copy(item.versions, std::back_inserter(item.is_withdrawn() ? withdrawn : live));
  }
  const std::string& path = items.back().versions.back().path;
  const std::vector<Held> before = current_in_target(path);
  if (!live.empty() && !before.empty()) pairs_.add_if_equal(live.back(), before.back());
  pairs_.add_by_content(live);
  pairs_.add_by_content(withdrawn);

  for (const HeldItem& item : items) {
    const auto pair = item.is_withdrawn() ? std::nullopt : pairs_.of(item.versions.back());
    if (!pair) continue;
    const Held current = target_.item(pair->copy.place.item).versions.back();
    const std::optional<Held> original = pairs_.original_of(current);
    if (original && original->place.item == item.versions.back().place.item) {
      untangle(item.versions.back(), current);
    }
  }
  const std::vector<Held> rivals = current_in_target(path);
  if (!live.empty() && !rivals.empty()) untangle(live.back(), rivals.back());
}

/// If each of two current versions is paired with an older one of the other hive, a file or a field
/// has gone back to what it was. The one that did so is a version in its own right.
void CopyPlan::untangle(const Held& last, const Held& current) {
  const std::optional<Pairs::Pair> pair = pairs_.of(last);
  const std::optional<Held> older = pairs_.original_of(current);
  if (!pair || !older || older->id() == last.id()) return;
  const Pairs::Pair other = pairs_.of(*older).value();
  const bool are_two_files =
      last.system.sha1 != older->system.sha1 && current.place.item != pair->copy.place.item;
  if (are_two_files && is_certain(*pair) && is_certain(other)) return;
  const bool older_is_known = other.is_known;
  if (!pair->is_known && (older_is_known || current.place.origin < last.place.origin)) {
    pairs_.remove(last);
  } else if (!older_is_known) {
    pairs_.remove(*older);
  }
}

/// Of each item at a path that this run will not withdraw. The last has the name.
std::vector<Held> CopyPlan::current_in_target(const std::string& path) const {
  std::set<ObjectId> seen;
  for (const Held& record : source_.at_path(path)) {
    if (!record.is_withdrawal || !map_.keeps_links) continue;
    for (const HeldItem& item : covered_by(record).items) seen.insert(item.versions[0].place.item);
  }
  std::vector<Held> all;
  for (const Held& record : target_.at_path(path)) {
    if (!seen.insert(record.place.item).second) continue;
    const HeldItem item = target_.item(record.place.item);
    if (item.current() != nullptr && item.current()->path == path) all.push_back(*item.current());
  }
  std::ranges::sort(all, &Held::ranks_below);
  return all;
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
  for (CopyStep& step : std::views::reverse(item)) {
    if (step.pair) anchor = &step;
    if (anchor == nullptr || anchor->original.place.version == step.original.place.version)
      continue;
    const Place& there = anchor->pair.value().copy.place;
    if (there.item != step.place.item) continue;
    step.place.version = std::min(step.place.version, there.version - 1);
  }
}

/// Hives that got the same versions in different ways have given them different places, so a copy's
/// own says little of its rank in the target. The name goes to the source's current version if that
/// follows the target's, and otherwise stays where it is.
void CopyPlan::settle_name(std::span<CopyStep> chain) const {
  const auto has_moved = [](const CopyStep& step) {
    return step.pair && step.pair->copy.place != step.original.place;
  };
  CopyStep* const last = last_of(chain);
  if (last == nullptr || std::ranges::none_of(chain, has_moved)) return;
  const std::vector<Held> rivals = current_in_target(last->original.path);
  if (rivals.empty()) return;

  const Place* named = &rivals.back().place;
  if (is_to_copy(*last) && (pairs_.original_of(rivals.back()) || gives_way(*named, last->place))) {
    for (const Held& rival : rivals) move_past(last->place, rival.place, 1);
    named = &last->place;
  }
  for (CopyStep& step : chain) {
    if (is_to_copy(step) && &step.place != named) move_past(step.place, *named, -1);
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
    const std::vector<Held> listing = target_.withdrawals_of(step.original.place.origin.id);
    if (!listing.empty()) return listing.front();
  }
  // If the source has that withdrawal too, it has kept this item knowingly.
  std::optional<Held> withdrawal = withdrawal_of_data(item.back().original);
  if (withdrawal && !source_.with_origin(withdrawal->place.origin.id).empty()) withdrawal.reset();
  return withdrawal;
}

/// Data that was withdrawn from a path comes back in no item, unless one there still has it.
std::optional<Held> CopyPlan::withdrawal_of_data(const Held& version) const {
  for (const Held& withdrawal : target_.withdrawals_of(version.system.sha1)) {
    if (withdrawal.path != version.path) continue;
    // Data alone says less. The source may have kept the record when it withdrew another, or have
    // got it since.
    const Origin& withdrawn = withdrawal.place.origin;
    const bool is_known_to_source =
        source_.get(withdrawn.id) ||
        (withdrawn < version.place.origin && !source_.with_origin(withdrawn.id).empty());
    if (version.path.empty() && (version.system.size == 0 || is_known_to_source)) continue;
    if (!has_live_data(target_, version)) return withdrawal;
  }
  return std::nullopt;
}

void CopyPlan::refuse_former_paths(std::span<CopyStep> item) {
  for (CopyStep& step : item) {
    const std::string& path = item.back().original.path;
    if (step.withdrawal || step.original.path == path) continue;
    step.refusal = Error{
        ErrorCode::superseded,
        fmt::format("its item has moved from '{}' to '{}', and with no fields to link them the "
                    "target {} it for a file of its own",
                    step.original.path, path, step.pair ? "takes its copy of" : "would take"),
        {.remedies = {Remedy::item_fields, Remedy::without_items}}};
  }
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
  if (last == nullptr || !last->pair || !is_certain(*last->pair) || last->original.path.empty())
    return;
  const std::vector<Held> rivals = current_in_target(last->original.path);
  if (rivals.empty()) return;
  const Held& current = last->pair->copy;
  const Held& older = rivals.back();
  const std::optional<Held> original = pairs_.original_of(older);
  if (!original || older.place.item == current.place.item) return;
  const Pairs::Pair other = pairs_.of(*original).value();
  if (older.place.origin == original->place.origin || !is_certain(other)) return;
  const bool are_known = last->pair->is_known && other.is_known;
  if (!are_known && older.system.sha1 == current.system.sha1) return;
  last->refusal = Error{
      ErrorCode::superseded,
      fmt::format("its copy {} was made before {}, the copy of an older version of {}, so the "
                  "target takes that for the current one; remove the {} from the target, and run "
                  "this again",
                  to_string(current.id()), to_string(older.id()), last->original.path,
                  map_.keeps_links ? "second" : "first"),
      {.remedies = {Remedy::without_items}}};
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
  Covered covered;
  // Items that have nothing in common with the withdrawn one but some data at its path.
  std::set<ObjectId> guessed;
  for (const Sha1& digest : listed.digests) {
    for (const Held& record : target_.with_data(digest, withdrawal.path)) {
      if (record.system.size == 0 || names.contains(record.place.item)) continue;
      if (!record.path.empty()) {
        guessed.insert(record.place.item);
      } else if (!has_live_data(source_, record) &&
                 !target_.item(record.place.item).is_withdrawn()) {
        covered.alike.push_back(record.id());
      }
    }
  }
  names.insert(guessed.begin(), guessed.end());
  // With those under its other paths.
  std::set<Sha1> all_data;
  for (const Held& each : source_.item(listed.item).withdrawals) {
    all_data.merge(source_.withdrawal(each).digests);
  }

  const auto lives_in_source = [&](const Held& copy) {
    const std::optional<Held> original = pairs_.original_of(copy);
    return original && !source_.item(original->place.item).is_withdrawn();
  };
  const auto is_stray = [&](const Held& version) {
    return listed.digests.contains(version.system.sha1) && !lives_in_source(version) &&
           !has_live_data(source_, version);
  };
  for (const Held& copy : target_.with_origin(withdrawal.place.origin.id)) covered.copy = copy.id();
  for (const ObjectId& name : names) {
    HeldItem item = target_.item(name);
    if (item.versions.empty()) continue;
    // An item that has gone on to other data may only have begun alike. And the hive that made the
    // withdrawal has kept the rest knowingly.
    const bool is_apart = guessed.contains(name) && !item.is_withdrawn() &&
                          (target_.get(withdrawal.place.origin.id) ||
                           !all_data.contains(item.versions.back().system.sha1));
    if (is_apart || (name != listed.item && std::ranges::any_of(item.versions, lives_in_source))) {
      std::ranges::copy_if(item.versions, std::back_inserter(covered.strays), is_stray);
    } else {
      covered.items.push_back(std::move(item));
    }
  }
  return covered;
}

}  // namespace st5800::bulk
