#include "sdk/client/items/index.hpp"

#include "sdk/client/items/place.hpp"
#include "sdk/client/paging/fetcher.hpp"

#include <algorithm>

namespace st5800::detail::client {
namespace {

/// More than a store takes to be indexed, and than the clocks of a hive differ.
constexpr std::chrono::minutes recently{1};

Condition may_be_in(const std::set<ObjectId>& items) {
  return linked_to(items) || originating_in(items);
}

/// The highest of an item's linked records.
struct Top {
  std::int64_t version = 0;
  std::optional<ObjectId> id{};  ///< Unset if several have that version.
  bool withdrawn = false;
};

}  // namespace

void ItemIndex::each_row(const Query& query, const std::function<void(const Row&)>& visit) {
  Fetcher rows{session_, query, {.accept_partial = true, .context = call_.context()}};
  while (rows.has_next()) visit(rows.take());
  std::optional<std::int64_t> time = rows.integrity_time();
  if (const std::string why = rows.shortfall(); !why.empty()) {
    const std::string cause = "a later version cannot be ruled out: " + why;
    ErrorDetail detail;
    if (!rows.missing_cells().empty()) detail.remedies = {Remedy::gone_cells};
    if (!accept_partial_) call_.fail(ErrorCode::incomplete, cause, std::move(detail));
    shortfall_ = cause;
    time = 0;
  }
  keep_lowest(integrity_time_, time);
}

void ItemIndex::each_member(const Condition& condition,
                            const std::function<void(const Member&)>& visit) {
  const Query query = with_places(condition, session_->cached_schema().value());
  each_row(query.select({std::string{fields::withdrawn}}), [&](const Row& row) {
    visit({row.id(), place_of(row), row.find(fields::withdrawn) != nullptr, created_in(row)});
  });
}

std::map<ObjectId, std::vector<ItemIndex::Member>> ItemIndex::members(
    const std::set<ObjectId>& items) {
  std::map<ObjectId, std::vector<Member>> found;
  each_member(may_be_in(items), [&](const Member& member) {
    if (items.contains(member.place.item)) found[member.place.item].push_back(member);
  });
  for (auto& [item, records] : found) {
    std::ranges::stable_sort(records, &Place::is_before, &Member::place);
  }
  return found;
}

std::vector<ObjectId> ItemIndex::ids_in(const ObjectId& item) {
  std::vector<ObjectId> ids;
  each_row(may_be_in({item}), [&](const Row& row) { ids.push_back(row.id()); });
  return ids;
}

std::optional<ItemIndex::Member> ItemIndex::find(const ObjectId& id) {
  std::optional<Member> found;
  each_member(field(fields::object_id) == id, [&](const Member& member) { found = member; });
  return found;
}

Cutoff ItemIndex::cutoff(Timestamp now) {
  Cutoff cutoff{now - recently};
  each_row(field(fields::object_ctime) >= cutoff.recent_from.time_since_epoch().count() &&
               field(fields::version) > 1,
           [&](const Row& row) { cutoff.recent.push_back(row.id()); });
  std::ranges::sort(cutoff.recent);
  return cutoff;
}

std::vector<bool> ItemIndex::are_current(std::span<const Claim> claims, const Cutoff& cutoff) {
  std::set<ObjectId> items;
  for (const Claim& claim : claims) items.insert(claim.item);
  const std::string item{fields::item};

  std::set<ObjectId> linked;
  std::map<ObjectId, Top> tops;
  const auto item_of = [&](const Row& row) {
    return from_link(row.find(item)).value_or(ObjectId{});
  };
  each_row(Query{linked_to(items)}.require(
               {item, std::string{fields::version}, std::string{fields::object_ctime}}),
           [&](const Row& row) {
             const Top next{row.get<std::int64_t>(fields::version), row.id()};
             linked.insert(item_of(row));
             if (cutoff.excludes(row.id(), next.version, created_in(row))) return;
             const auto [top, is_new] = tops.try_emplace(item_of(row), next);
             if (!is_new && next.version == top->second.version) top->second.id.reset();
             if (next.version > top->second.version) top->second = next;
           });
  if (!linked.empty()) {
    each_row(Query{linked_to(linked) && field(fields::withdrawn).is_not_null()}.require({item}),
             [&](const Row& row) { tops[item_of(row)].withdrawn = true; });
  }

  // A tie is settled by origins, and a first version has no links by which to be found above.
  const auto verdict = [&](const Claim& claim) -> std::optional<bool> {
    const std::int64_t version = claim.version.value_or(1);
    if (cutoff.excludes(claim.id, version, claim.created)) return false;
    const auto found = tops.find(claim.item);
    const Top top = found != tops.end() ? found->second : Top{version, claim.id};
    if (top.withdrawn || top.version > version) return false;
    if (top.version == version && top.id != claim.id) return std::nullopt;
    if (claim.version && version <= 1) return std::nullopt;
    return true;
  };
  std::set<ObjectId> unsettled;
  for (const Claim& claim : claims) {
    if (!verdict(claim)) unsettled.insert(claim.item);
  }
  auto records = unsettled.empty() ? decltype(members({})){} : members(unsettled);
  const auto wins = [&](const Claim& claim) {
    std::vector<Member>& all = records[claim.item];
    std::erase_if(all, [&](const Member& member) {
      return cutoff.excludes(member.id, member.place.version, member.created);
    });
    const auto own = std::ranges::find(all, claim.id, &Member::id);
    return own != all.end() && !own->place.is_before(all.back().place);
  };

  std::vector<bool> current;
  for (const Claim& claim : claims) {
    const std::optional<bool> plain = verdict(claim);
    current.push_back(plain ? *plain : wins(claim));
  }
  return current;
}

std::optional<ObjectId> ItemIndex::item_that_knows(const ObjectId& id) {
  std::optional<ObjectId> item;
  // The last reads every withdrawal, so it is asked only if it must be.
  for (const Condition& knows :
       {field(fields::origin_id) == to_link(id), field(fields::item) == to_link(id),
        field(fields::removed).like('%' + to_string(id) + '%')}) {
    each_member(knows, [&](const Member& member) { item = item.value_or(member.place.item); });
    if (item) break;
  }
  return item;
}

}  // namespace st5800::detail::client
