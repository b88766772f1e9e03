#pragma once

// What an ingest may do with one file.

#include "tests/lifetime/shelf.hpp"

#include <ranges>

namespace st5800::test::lifetime {

/// A file as one run of ingest met it.
struct Visit {
  int hive = 0;
  std::string data{};
  Sha1 sha1{};
  std::string sheet{};  ///< Empty if the run gave the file no title.
  std::string title{};
  bool as_versions = false;

  bool finished = true;              ///< If not, the journal may or may not know of it.
  std::set<ObjectId> items{};        ///< Those that the run may have taken the file for.
  std::optional<ObjectId> record{};  ///< The latest that had its data afterwards.
};

/// One file on its way into a hive. `journal` has the earlier visits, oldest first.
class IngestRules {
 public:
  IngestRules(const Shelf& before, const Visit& now, const std::vector<Visit>& journal)
      : before_{before},
        live_{before.history()},
        now_{now},
        journal_{journal},
        same_data_{only(live_, [&](const Leaf& leaf) { return leaf.data == now.data; })} {}

  /// Returns what happened, in a few words. `may_fail` lets a correction be refused.
  std::string judge(const Shelf& after, bool may_fail) const {
    require(before_.not_in(after).empty() && before_.stones.size() == after.stones.size(),
            "ingest deletes nothing, and withdraws nothing");
    const Leaves added = after.not_in(before_);
    require(added.size() <= 1, "a file makes at most one record");
    if (added.empty()) return now_.finished ? judge_nothing_stored(may_fail) : "cut off";

    const Leaf& leaf = added[0];
    require(!after.is_withdrawn(leaf), "nothing is added to a withdrawn item");
    require(after.head_of(leaf).id == leaf.id, "a new record is its item's current version");
    const auto is_corrected = [&](const Leaf& match) {
      const Leaf head = before_.head_of(match);
      return after.are_one_item(head, leaf) && head.data == leaf.data && head.mtime == leaf.mtime;
    };
    for (const Leaf& match : only(same_data_, is_corrected)) {
      const Leaf head = before_.head_of(match);
      require(!must_go_back(), "a file that went back to earlier data is current again");
      require(leaf.title != head.title, "nothing is stored twice");
      require(titles_after(head).contains(leaf.title), "a correction stands");
      require(after.is_named(leaf) == before_.is_named(head), "a correction moves no name");
      return "corrected";
    }

    require(leaf.data == now_.data && after.is_named(leaf), "the file's data gets the name");
    if (!same_data_.empty()) require(may_go_back(), "an older version's data is already there");
    if (same_data_.empty()) require(!must_be_skipped(), "a withdrawn file stays out");
    return judge_place(leaf);
  }

  /// The visit, with what the journal may have learnt from it.
  Visit noted(const Shelf& after) const {
    Visit visit = now_;
    if (const auto named = before_.named(); named && now_.as_versions) {
      visit.items.insert(named->place.item);
    }
    for (const Leaf& leaf : after.leaves) {
      if (leaf.data == now_.data) visit.items.insert(leaf.place.item);
    }
    for (const Leaf& leaf : after.history()) {
      if (leaf.data == now_.data) visit.record = leaf.id;
    }
    for (const Stone& stone : after.stones) {
      if (!visit.record && may_be_of(stone)) visit.items.insert(stone.item);
    }
    return visit;
  }

 private:
  std::string judge_nothing_stored(bool may_fail) const {
    if (same_data_.empty()) {
      require(any(before_.stones, [&](const Stone& stone) { return may_be_of(stone); }),
              "new data is stored");
      return "skipped as withdrawn";
    }
    require(!must_go_back(), "a file that went back to earlier data is current again");
    const Leaf head = before_.head_of(same_data_.back());
    if (may_fail && !before_.linked && !before_.is_named(head)) return "refused";
    require(titles_after(head).contains(head.title), "a new title is stored");
    if (!now_.sheet.empty() && now_.title != head.title) return "kept a correction";
    return before_.named().value().data == now_.data ? "already there" : "there as an old version";
  }

  /// New data follows the item that the journal ties it to, and keeps that item's title.
  std::string judge_place(const Leaf& leaf) const {
    // A record with the same data may be a correction that has no link.
    const auto may_be_tied = [&](const Leaf& each) {
      return any(live_, [&](const Leaf& known) {
        return (known.id == each.id || before_.head_of(known).data == each.data) &&
               any(journal_, [&](const Visit& visit) { return may_tie(visit, known); });
      });
    };
    const auto is_tied = [&](const Leaf& each) {
      return any(certain_visits(), [&](const Visit& visit) { return visit.data == each.data; });
    };
    const bool has_tie = any(live_, is_tied);
    for (const Leaf& each : live_) {
      const Leaf head = before_.head_of(each);
      const bool is_asked_for = now_.as_versions && !has_tie && before_.is_named(each);
      if (!may_be_tied(each) && !is_asked_for) continue;
      if (before_.linked && leaf.place.item != head.place.item) continue;
      if (before_.linked)
        require(leaf.place.version == head.place.version + 1, "versions count up");
      if (!titles_after(head).contains(leaf.title)) continue;
      if (!same_data_.empty()) return "went back";
      return may_be_tied(each) ? "next version" : "version on request";
    }
    require(!has_tie && (!now_.as_versions || live_.empty()) && leaf.place.item == leaf.id,
            "an edit is the next version of its item, and has the title that is due");
    require(leaf.title == now_.title, "an item of its own has only the fields that it is given");
    return live_.empty() ? "first version" : "item of its own";
  }

  /// The titles that the item of `head` may have afterwards.
  std::set<std::string> titles_after(const Leaf& head) const {
    if (now_.sheet.empty() || now_.title == head.title) return {head.title};
    const auto of_sheet =
        only(journal_, [&](const Visit& each) { return each.sheet == now_.sheet; });
    const auto here = only(of_sheet, [&](const Visit& each) { return each.hive == now_.hive; });
    const auto gave_it = [&](const Visit& visit) { return visit.title == now_.title; };
    const Leaves had_it = only(live_, [&](const Leaf& leaf) { return leaf.title == now_.title; });
    const auto is_of_item = [&](const Leaf& leaf) {
      return !before_.linked || before_.are_one_item(leaf, head);
    };

    if (had_it.empty() && !any(here, gave_it)) return {now_.title};
    if (any(had_it, is_of_item) && std::ranges::all_of(of_sheet, gave_it)) return {head.title};
    const bool is_edited_back =
        !here.empty() && here.back().finished && here.back().title == head.title;
    if (is_edited_back) return {now_.title};
    return {head.title, now_.title};
  }

  /// The last visit, and the last to this hive, unless they were cut off.
  std::vector<Visit> certain_visits() const {
    std::vector<Visit> visits;
    const auto here = only(journal_, [&](const Visit& each) { return each.hive == now_.hive; });
    if (!here.empty()) visits.push_back(here.back());
    if (!journal_.empty()) visits.push_back(journal_.back());
    return only(visits, [](const Visit& visit) { return visit.finished; });
  }

  static bool may_tie(const Visit& visit, const Leaf& leaf) {
    return visit.data == leaf.data || visit.items.contains(leaf.place.item);
  }

  bool may_be_of(const Stone& stone) const {
    const auto lists = [&](const Visit& visit) {
      const auto is_held = [&](const Leaf& leaf) {
        return leaf.place.item == stone.item && may_tie(visit, leaf);
      };
      return stone.digests.contains(visit.sha1) ||
             any(visit.items,
                 [&](auto& item) { return item == stone.item || stone.ids.contains(item); }) ||
             any(before_.leaves, is_held);
    };
    return lists(now_) || any(journal_, lists) || (now_.as_versions && live_.empty());
  }

  bool must_be_skipped() const {
    const auto is_listed = [&](const Stone& stone) { return stone.digests.contains(now_.sha1); };
    const auto is_held = [&](const Leaf& leaf) { return leaf.data == now_.data; };
    if (any(before_.stones, is_listed) || any(before_.leaves, is_held)) return true;

    const auto may_have_another_item = [&](const Visit& visit) {
      return any(live_, [&](const Leaf& leaf) { return may_tie(visit, leaf); });
    };
    const auto was_withdrawn = [&](const Visit& visit) {
      return any(before_.stones,
                 [&](const Stone& stone) { return stone.digests.contains(visit.sha1); });
    };
    return any(certain_visits(), was_withdrawn) && !any(journal_, may_have_another_item);
  }

  /// The file had data that the hive ranks above what it has now.
  bool must_go_back() const {
    return any(certain_visits(), [&](const Visit& visit) {
      const auto is_either = [&](const Leaf& leaf) {
        return leaf.id == visit.record || leaf.data == now_.data;
      };
      return visit.hive == now_.hive && only(live_, is_either).back().data != now_.data;
    });
  }

  bool may_go_back() const {
    if (live_.back().data == now_.data) return false;
    for (const Visit& visit : std::views::reverse(journal_)) {
      if (visit.data != now_.data) return true;
      if (visit.hive == now_.hive && visit.finished) break;
    }
    return false;
  }

  const Shelf& before_;
  Leaves live_;
  const Visit& now_;
  const std::vector<Visit>& journal_;
  Leaves same_data_;
};

}  // namespace st5800::test::lifetime
