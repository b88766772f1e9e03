#pragma once

// What a hive or a bag holds, and which of it is current.

#include <st5800/items.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

namespace st5800::test::lifetime {

/// The product did what the model does not allow.
struct Violation : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void require(bool holds, std::string_view rule) {
  if (!holds) throw Violation{std::string{rule}};
}

/// A record that is no withdrawal.
struct Leaf {
  ObjectId id{};
  Place place{};
  std::string data{};
  Sha1 sha1{};
  std::string title{};
  std::string mtime{};  ///< Each edit has its own, so it tells a return to earlier data apart.

  bool reads_as(const Leaf& other) const { return data == other.data && title == other.title; }
  bool is_twin_of(const Leaf& other) const { return reads_as(other) && mtime == other.mtime; }
};
using Leaves = std::vector<Leaf>;

/// A withdrawal, and the origin that its copies share.
struct Stone : Withdrawal {
  ObjectId origin{};
};

template <typename Range, typename Predicate>
bool any(const Range& range, Predicate predicate) {
  return std::ranges::any_of(range, predicate);
}

template <typename Element, typename Predicate>
std::vector<Element> only(std::vector<Element> all, Predicate predicate) {
  std::erase_if(all, [&](const Element& each) { return !predicate(each); });
  return all;
}

/// All that one hive or bag has at one path.
struct Shelf {
  bool linked = false;  ///< The schema has the item fields.
  Leaves leaves{};
  std::vector<Stone> stones{};

  bool has(const Leaf& leaf) const {
    return any(leaves, [&](const Leaf& each) { return each.id == leaf.id; });
  }

  /// Whether its data was withdrawn here, and no other item has it.
  bool keeps_out(const Leaf& leaf) const {
    return any(stones, [&](const Stone& stone) { return stone.digests.contains(leaf.sha1); }) &&
           !any(history(), [&](const Leaf& each) { return each.data == leaf.data; });
  }

  bool is_withdrawn(const Leaf& leaf) const {
    return any(stones, [&](const Stone& stone) { return stone.item == leaf.place.item; });
  }

  /// Without links, only their data shows that one record corrects another.
  bool are_one_item(const Leaf& a, const Leaf& b) const {
    return linked ? a.place.item == b.place.item : a.data == b.data;
  }

  /// The current version of a record's item.
  Leaf head_of(const Leaf& leaf) const {
    return std::ranges::max(
        only(leaves, [&](const Leaf& each) { return are_one_item(each, leaf); }), {},
        [](const Leaf& each) {
          return std::tuple{each.place.version, each.place.origin};
        });
  }

  /// What is not withdrawn, item by item and oldest first. The last has the name.
  Leaves history() const {
    Leaves live = only(leaves, [&](const Leaf& leaf) { return !is_withdrawn(leaf); });
    std::ranges::sort(live, {}, [&](const Leaf& leaf) {
      const Place head = linked ? head_of(leaf).place : leaf.place;
      return std::tuple{head.data_time, head.origin, leaf.place.version, leaf.place.origin};
    });
    return live;
  }

  std::optional<Leaf> named() const {
    const Leaves live = history();
    return live.empty() ? std::nullopt : std::optional{live.back()};
  }

  bool is_named(const Leaf& leaf) const { return named().value_or(Leaf{}).id == leaf.id; }

  Leaves not_in(const Shelf& other) const {
    return only(leaves, [&](const Leaf& leaf) { return !other.has(leaf); });
  }

  /// Whether they have the same records.
  bool is(const Shelf& other) const {
    return not_in(other).empty() && other.not_in(*this).empty() &&
           std::ranges::equal(stones, other.stones, {}, &Stone::id, &Stone::id);
  }
};

/// By path.
using Shelves = std::map<std::string, Shelf>;

inline std::string describe(const Shelf& shelf) {
  const auto brief = [](const ObjectId& id) {
    return fmt::format("{:04x}", std::hash<std::string>{}(to_string(id)) & 0xffff);
  };
  const auto leaf_text = [&](const Leaf& leaf, std::string_view remark) {
    const std::string links = fmt::format(" {}.{} from {}", brief(leaf.place.item),
                                          leaf.place.version, brief(leaf.place.origin.id));
    return fmt::format(" [{} '{}' :{}{}{}]", leaf.data, leaf.title, leaf.mtime,
                       shelf.linked ? links : "", remark);
  };
  std::string text;
  for (const Leaf& leaf : shelf.leaves) {
    if (shelf.is_withdrawn(leaf)) text += leaf_text(leaf, ", withdrawn");
  }
  for (const Leaf& leaf : shelf.history()) text += leaf_text(leaf, "");
  for (const Stone& stone : shelf.stones) {
    text += fmt::format(" <withdrawal of {} from {}>", brief(stone.item), brief(stone.origin));
  }
  return text;
}

}  // namespace st5800::test::lifetime
