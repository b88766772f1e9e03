#pragma once

// What a mirror, or the restore of a bag, may do at one path.

#include "tests/lifetime/shelf.hpp"

namespace st5800::test::lifetime {

inline std::size_t twins(const Leaves& leaves, const Leaf& leaf) {
  return only(leaves, [&](const Leaf& each) { return each.is_twin_of(leaf); }).size();
}

inline bool has_twin(const Leaves& leaves, const Leaf& leaf) { return twins(leaves, leaf) > 0; }

/// Whether one history has the last version of another, as often as that has come back to it.
inline bool has_reached(const Leaves& one, const Leaves& other) {
  return other.empty() || twins(one, other.back()) >= twins(other, other.back());
}

/// Whether two have the same versions in the same order, and the same withdrawals.
inline bool is_faithful(const Shelf& a, const Shelf& b) {
  const auto origins = [](const Shelf& shelf) {
    std::multiset<ObjectId> all;
    for (const Stone& stone : shelf.stones) all.insert(stone.origin);
    return all;
  };
  const auto is_same = [&](const Leaf& x, const Leaf& y) {
    return x.is_twin_of(y) && (!a.linked || !b.linked || x.place.origin == y.place.origin);
  };
  return origins(a) == origins(b) && std::ranges::equal(a.history(), b.history(), is_same);
}

class CopyRules {
 public:
  CopyRules(const Shelf& source, const Shelf& before, const Shelf& after, bool remove_withdrawn)
      : source_{source},
        before_{before},
        after_{after},
        remove_withdrawn_{remove_withdrawn},
        added_{after.not_in(before)},
        offered_{source.history()},
        kept_{only(before.history(), [&](const Leaf& leaf) {
          return after.has(leaf) && !after.is_withdrawn(leaf);
        })} {}

  /// Without links a copy is the newest record, so a target can only take what follows its own.
  bool may_refuse() const {
    const auto are_twins = [](const Leaf& a, const Leaf& b) { return a.is_twin_of(b); };
    const Leaves had = before_.history();
    return !before_.linked && !offered_.empty() &&
           std::ranges::mismatch(had, offered_, are_twins).in1 != had.end();
  }

  /// Whether the target has the source's current version, but gives the name to an older one.
  bool is_out_of_order() const {
    return !kept_.empty() && has_twin(offered_, kept_.back()) && has_twin(kept_, offered_.back()) &&
           !kept_.back().is_twin_of(offered_.back());
  }

  void judge(bool was_refused) const {
    judge_withdrawals();
    for (const Leaf& leaf : added_) judge_copy(leaf);
    if (was_refused && may_refuse() && added_.empty()) return;
    for (const Leaf& leaf : offered_) {
      const auto is_copy = [&](const Leaf& each) { return each.reads_as(leaf); };
      require(any(after_.leaves, is_copy) || may_be_kept_out(leaf), "every version is copied");
    }
    if (!may_keep_some_out() && !has_hidden_conflict()) judge_name();
  }

  bool may_keep_some_out() const {
    const auto is_kept_out = [&](const Leaf& leaf) {
      return may_be_kept_out(leaf) && !has_twin(after_.history(), leaf);
    };
    return any(offered_, is_kept_out);
  }

 private:
  static bool lists(const Stone& stone, const Leaf& leaf) {
    return stone.item == leaf.place.item || stone.ids.contains(leaf.place.origin.id) ||
           stone.digests.contains(leaf.sha1);
  }

  /// Whether a withdrawal in `from` may be about the item that `leaf` has in `holder`.
  static bool may_cover(const Shelf& from, const Shelf& holder, const Leaf& leaf) {
    return any(holder.leaves, [&](const Leaf& version) {
      const auto is_held = [&](const Leaf& each) {
        return from.is_withdrawn(each) && each.data == version.data;
      };
      return holder.are_one_item(version, leaf) &&
             (any(from.stones, [&](const Stone& stone) { return lists(stone, version); }) ||
              any(from.leaves, is_held));
    });
  }

  bool may_be_kept_out(const Leaf& leaf) const { return may_cover(after_, source_, leaf); }

  void judge_withdrawals() const {
    for (const Stone& stone : source_.stones) {
      const auto is_copy = [&](const Stone& each) { return each.origin == stone.origin; };
      require(!after_.linked || any(after_.stones, is_copy), "every withdrawal is copied");
      for (const Leaf& leaf : after_.leaves) {
        // The source may have other items with the same data, which are not withdrawn.
        const bool is_offered = any(offered_, [&](const Leaf& each) {
          return any(after_.leaves, [&](const Leaf& version) {
            return after_.are_one_item(version, leaf) && version.data == each.data;
          });
        });
        if (!lists(stone, leaf) || is_offered) continue;
        require(!remove_withdrawn_, "a withdrawn item is removed on request");
        // By its data alone, an item is known only if that is its current data, and in another hive
        // than the one that made the withdrawal.
        const auto is_original = [&](const Stone& each) {
          return is_copy(each) && each.id == each.origin;
        };
        const bool is_named =
            stone.ids.contains(leaf.place.origin.id) || stone.item == leaf.place.item;
        if (!is_named && (!lists(stone, after_.head_of(leaf)) || any(after_.stones, is_original)))
          continue;
        require(!after_.linked || after_.is_withdrawn(leaf), "a withdrawn item is not current");
      }
    }
    for (const Leaf& leaf : after_.leaves) {
      require(!remove_withdrawn_ || !source_.keeps_out(leaf), "withdrawn data goes on request");
    }
    for (const Stone& stone : before_.stones) {
      require(any(after_.stones, [&](const Stone& each) { return each.id == stone.id; }),
              "a withdrawal stays");
    }
    for (const Leaf& leaf : before_.leaves) {
      const bool is_covered = may_cover(source_, before_, leaf);
      require(after_.has(leaf) || (remove_withdrawn_ && is_covered), "nothing is lost");
      require(!after_.is_withdrawn(leaf) || before_.is_withdrawn(leaf) || is_covered,
              "no other item is withdrawn");
    }
  }

  void judge_copy(const Leaf& copy) const {
    require(any(offered_,
                [&](const Leaf& original) {
                  return original.is_twin_of(copy) &&
                         (!after_.linked || original.place.origin == copy.place.origin);
                }),
            "a copy has the data, fields and origin of a version that is not withdrawn");
    require(!after_.is_withdrawn(copy), "nothing is added to a withdrawn item");

    require(!before_.keeps_out(copy), "withdrawn data does not come back");

    const auto has_origin = [&](const Leaf& leaf) {
      return leaf.place.origin == copy.place.origin;
    };
    require(only(after_.leaves, has_origin).size() == 1, "no origin is there twice");
    // Where two hives disagree on the order, a further copy may be the only way to settle it.
    require(twins(after_.history(), copy) <= twins(offered_, copy) || !orders_agree(),
            "nothing is there twice");
  }

  /// Whether the target has nothing but versions of the source, in the source's order.
  bool orders_agree() const {
    auto next = offered_.begin();
    for (const Leaf& leaf : kept_) {
      next = std::find_if(next, offered_.end(), [&](auto& each) { return each.is_twin_of(leaf); });
      if (next == offered_.end()) return false;
      ++next;
    }
    return true;
  }

  /// Whether both changed one of several items. Its rank among them then goes by the winner.
  bool has_hidden_conflict() const {
    const auto is_changed_by_both = [&](const Leaf& own) {
      return !has_twin(offered_, own) &&
             any(added_, [&](const Leaf& copy) { return after_.are_one_item(copy, own); });
    };
    const Leaves all = after_.history();
    return source_.linked && after_.linked && any(kept_, is_changed_by_both) &&
           !after_.are_one_item(all.front(), all.back());
  }

  /// Whichever has gone past the other's current version has the say. If neither or both have,
  /// either may.
  void judge_name() const {
    if (offered_.empty() && kept_.empty()) return;
    const Leaf named = after_.named().value_or(Leaf{});
    const bool source_is_ahead = has_reached(offered_, kept_);
    const bool target_is_ahead = has_reached(kept_, offered_);
    const bool is_sources = !offered_.empty() && named.reads_as(offered_.back());
    const bool is_targets = !kept_.empty() && named.reads_as(kept_.back());
    require(is_sources || is_targets, "what has the name had it in the source or the target");
    if (source_is_ahead && !target_is_ahead) require(is_sources, "a later version gets the name");
    if (target_is_ahead && !source_is_ahead) require(is_targets, "an older version takes no name");
  }

  const Shelf& source_;
  const Shelf& before_;
  const Shelf& after_;
  bool remove_withdrawn_;
  Leaves added_;
  Leaves offered_;
  Leaves kept_;  // The target's versions that are still not withdrawn.
};

}  // namespace st5800::test::lifetime
