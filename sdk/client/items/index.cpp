#include "sdk/client/items/index.hpp"

#include "sdk/client/items/place.hpp"
#include "sdk/client/paging/fetcher.hpp"

#include <algorithm>
#include <ranges>

namespace st5800::detail::client {
namespace {

Condition links_to(std::string_view name, const std::ranges::range auto& ids) {
  std::vector<Value> links;
  for (const ObjectId& id : ids) links.push_back(to_link(id));
  return field(name).in(std::move(links));
}

/// The highest of an item's linked records.
struct Top {
  std::int64_t version = 0;
  std::optional<ObjectId> id{};  ///< Unset if several have that version.
  bool withdrawn = false;
};

}  // namespace

void ItemIndex::each_row(const Query& query, const std::function<void(const Row&)>& visit) {
  Fetcher rows{session_, query, options_};
  while (rows.has_next()) visit(rows.take());
  const auto time = rows.shortfall().empty() ? rows.integrity_time() : 0;
  if (time) integrity_time_ = std::min(*time, integrity_time_.value_or(*time));
}

std::map<ObjectId, std::vector<ItemIndex::Member>> ItemIndex::members(
    const std::set<ObjectId>& items) {
  const Query query{links_to(fields::item, items) || links_to(fields::origin_id, items) ||
                    field(fields::object_id).in(items)};
  std::map<ObjectId, std::vector<Member>> found;
  each_row(with_places(query, session_->cached_schema().value())
               .select({std::string{fields::withdrawn}}),
           [&](const Row& row) {
             const Member member{row.id(), place_of(row), row.find(fields::withdrawn) != nullptr};
             if (items.contains(member.place.item)) found[member.place.item].push_back(member);
           });
  for (auto& [item, records] : found) {
    std::ranges::stable_sort(records, &Place::is_before, &Member::place);
  }
  return found;
}

std::vector<bool> ItemIndex::are_current(std::span<const Claim> claims) {
  std::set<ObjectId> items;
  for (const Claim& claim : claims) items.insert(claim.item);
  const std::string item{fields::item};

  std::map<ObjectId, Top> tops;
  const auto item_of = [&](const Row& row) {
    return from_link(row.find(item)).value_or(ObjectId{});
  };
  each_row(Query{links_to(item, items)}.require({item, std::string{fields::version}}),
           [&](const Row& row) {
             const Top next{row.get<std::int64_t>(fields::version), row.id()};
             const auto [top, is_new] = tops.try_emplace(item_of(row), next);
             if (!is_new && next.version == top->second.version) top->second.id.reset();
             if (next.version > top->second.version) top->second = next;
           });
  if (tops.empty()) return std::vector(claims.size(), true);
  each_row(Query{links_to(item, std::views::keys(tops)) && field(fields::withdrawn).is_not_null()}
               .require({item}),
           [&](const Row& row) { tops[item_of(row)].withdrawn = true; });

  // A tie is settled by origins, and a first version has no links by which to be found above.
  const auto verdict = [&](const Claim& claim) -> std::optional<bool> {
    const auto found = tops.find(claim.item);
    if (found == tops.end()) return true;
    const Top& top = found->second;
    const std::int64_t version = claim.version.value_or(1);
    if (top.withdrawn || top.version > version) return false;
    if (top.version < version || (top.id == claim.id && version > 1)) return true;
    return std::nullopt;
  };
  std::set<ObjectId> unsettled;
  for (const Claim& claim : claims) {
    if (!verdict(claim)) unsettled.insert(claim.item);
  }
  auto records = unsettled.empty() ? decltype(members({})){} : members(unsettled);
  const auto wins = [&](const Claim& claim) {
    const std::vector<Member>& all = records[claim.item];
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

}  // namespace st5800::detail::client
