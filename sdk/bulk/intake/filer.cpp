#include "sdk/bulk/intake/filer.hpp"

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/sheet/listing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace st5800::bulk {

/// In hex. Either may be unknown.
struct DataDigests {
  std::string sha1;
  std::string sha256;

  bool are_of(const Held& record) const {
    if (record.is_withdrawal) return false;
    const bool by_sha256 = !sha256.empty() && !record.sha256.empty();
    if (by_sha256 && sha256 != record.sha256) return false;
    return sha1.empty() ? by_sha256 : sha1 == to_string(record.system.sha1);
  }

  bool are_of_any(const std::vector<Held>& records) const {
    return std::ranges::any_of(records, [this](const Held& record) { return are_of(record); });
  }
};

namespace {

void keep_higher(std::optional<Held>& highest, const Held& record) {
  if (!highest || highest->ranks_below(record)) highest = record;
}

}  // namespace

Metadata Arrival::fields() const {
  Metadata all = given.values();
  all.insert(described.begin(), described.end());
  return all;
}

/// The work of one call.
class Filer::Decision {
 public:
  Decision(const Filer& filer, const std::string& path, const Given& given,
           std::vector<Sighting> sightings)
      : filer_{filer},
        holdings_{filer.holdings_},
        path_{path},
        given_{given},
        sightings_{std::move(sightings)},
        at_path_{holdings_.at_path(path)} {}

  Filing of_file(const Arrival& arrival) {
    marks_ = arrival.marks;
    const DataDigests data{to_string(arrival.sha1), arrival.sha256};
    std::erase_if(sightings_, [&](const Sighting& seen) {
      const std::optional<Held> record = seen.id ? holdings_.get(*seen.id) : std::nullopt;
      const std::optional<ObjectId> item = record ? record->place.item : seen.item;
      return item && is_of_another_file(*item, data);
    });
    recall(data);

    std::optional<Held> match;
    for (const Held& record : candidates()) {
      if (!data.are_of(record) || is_contradicted(record, arrival)) continue;
      const HeldItem& item = item_of(record);
      if (item.is_withdrawn()) withdrawal_ = item.withdrawals.front();
      if (!item.is_withdrawn()) keep_higher(match, record);
    }
    // Data that the tree has gone back to is a new version, though an old one has it too.
    if (match && !(left_behind_ && match->ranks_below(*left_behind_))) {
      note_if_older(*match);
      of_record(*match);
      if (sightings_.empty()) note_if_overwritten();
      return filing_;
    }

    if (!match) find_withdrawal_of(arrival);
    if (!match && withdrawal_) return pass_over(*withdrawal_);
    if (!base_) choose_base(data);
    if (!base_ && withdrawal_) return pass_over(*withdrawal_);
    return of_new_data(arrival);
  }

  Filing of_record(const Held& match) {
    if (item_of(match).is_withdrawn()) return pass_over(item_of(match).withdrawals.front());
    filing_.match = match;
    base_ = filing_.current = item_of(match).versions.back();
    for (const Held& version : item_of(match).versions) {
      if (base_->path == path_ && version.path != path_) filing_.former_paths.insert(version.path);
    }
    const std::vector<std::string> changes = find_changes();
    if (changes.empty()) {
      filing_.action = Filing::Action::keep;
      return filing_;
    }
    if (!filer_.keeps_items_ && !at_path_.empty() && base_->ranks_below(at_path_.back())) {
      throw Error{ErrorCode::superseded,
                  fmt::format("its fields cannot be corrected, since the new record would displace "
                              "{}, which is newer and has its path",
                              to_string(at_path_.back().id())),
                  {.remedies = {Remedy::item_fields}}};
    }
    filing_.action = Filing::Action::correct;
    filing_.fields = own_fields(*base_);
    apply(changes);
    return finish(base_->place.amended());
  }

 private:
  /// Whether an item whose path was corrected has gone there with its file, and left this path to
  /// another. If the files have stayed where they were, it is still this one's.
  bool is_of_another_file(const ObjectId& name, const DataDigests& data) const {
    const HeldItem item = holdings_.item(name);
    const Held* const current = item.current();
    if (current == nullptr || current->path.empty() || path_.empty() || current->path == path_) {
      return false;
    }
    if (data.are_of_any(item.versions)) return false;
    const auto has_moved_here = [&](const Held& record) {
      return data.are_of(record) && holdings_.item(record.place.item).versions.back().path == path_;
    };
    return std::ranges::any_of(at_path_, has_moved_here) ||
           DataDigests{filer_.sha1_in_tree_(current->path), ""}.are_of_any(item.versions);
  }

  const HeldItem& item_named(const ObjectId& name) {
    if (!items_.contains(name)) items_.emplace(name, holdings_.item(name));
    return items_.at(name);
  }
  const HeldItem& item_of(const Held& record) { return item_named(record.place.item); }

  /// The records at the path, and the other versions of the items that were looked at.
  std::vector<Held> candidates() const {
    std::vector<Held> all = at_path_;
    for (const auto& [name, item] : items_) {
      all.insert(all.end(), item.versions.begin(), item.versions.end());
    }
    return all;
  }

  /// Where the cell keeps no SHA-256, the journal's still tells data of one SHA-1 apart.
  bool is_contradicted(const Held& record, const Arrival& arrival) const {
    return std::ranges::any_of(sightings_, [&](const Sighting& seen) {
      return seen.id == record.id() && !seen.sha256.empty() && seen.sha256 != arrival.sha256;
    });
  }

  /// Finds in the hive what the journal has seen of the file: by its record, its item or its data.
  void recall(const DataDigests& now) {
    for (const Sighting& seen : sightings_) {
      const DataDigests then{seen.sha1, seen.sha256};
      std::optional<Held> record = seen.id ? holdings_.get(*seen.id) : std::nullopt;
      if (!record && seen.id) {
        for (const Held& copy : holdings_.with_origin(*seen.id)) record = copy;
        for (const Held& withdrawal : holdings_.withdrawals_of(*seen.id)) withdrawal_ = withdrawal;
        if (seen.was_here) lost_ = seen.id;
      }
      if (record) follow(item_of(*record));
      if (seen.item) follow(item_named(*seen.item));

      if (!seen.sha1.empty() && !path_.empty()) {
        for (const Held& withdrawal : holdings_.withdrawals_of(parse_sha1(seen.sha1))) {
          if (withdrawal.path == path_) withdrawal_ = withdrawal;
        }
      }

      // Unlinked records of one path and one data are one file, corrected or copied.
      std::optional<Held> same_data;
      for (const Held& other : candidates()) {
        if (!then.are_of(other)) continue;
        follow(item_of(other));
        keep_higher(same_data, other);
      }
      if (!record) record = same_data;
      if (record && item_of(*record).is_withdrawn()) continue;
      if (record && (!now.are_of(*record) || is_changed(seen, now))) {
        keep_higher(left_behind_, *record);
      }
    }
    if (!base_) return;
    // It may have been corrected by a record that has no link to it.
    const Sha1 data = base_->system.sha1;
    for (const Held& other : at_path_) {
      if (!other.is_withdrawal && other.system.sha1 == data) follow(item_of(other));
    }
    withdrawal_.reset();
  }

  static bool is_changed(const Sighting& seen, const DataDigests& now) {
    return !seen.sha256.empty() && seen.sha256 != now.sha256;
  }

  void follow(const HeldItem& item) {
    if (item.is_withdrawn()) withdrawal_ = item.withdrawals.front();
    if (const Held* const current = item.current()) keep_higher(base_, *current);
  }

  void note_if_older(const Held& match) {
    // Without links, the newest record of the path may be another tree's.
    const bool by_path = !filer_.keeps_items_ && !at_path_.empty() && sightings_.empty();
    const Held& current = by_path ? at_path_.back() : item_of(match).versions.back();
    if (current.system.sha1 == match.system.sha1) return;
    say(fmt::format("is in the cell as an older version; the current one, {}, has other data",
                    to_string(current.id())),
        Remedy::amend);
  }

  /// Two trees may have the same file at one path, and each its own fields for it.
  void note_if_overwritten() {
    if (filing_.action != Filing::Action::correct || filer_.as_versions_) return;
    if (std::ranges::includes(filing_.fields, own_fields(*base_))) return;
    say(fmt::format("changes fields of {}, which has its path and data, though nothing shows that "
                    "it came from this tree",
                    to_string(base_->id())),
        Remedy::prefix);
  }

  void find_withdrawal_of(const Arrival& arrival) {
    for (const Held& withdrawal : holdings_.withdrawals_of(arrival.sha1)) {
      for (const Held& other : item_of(withdrawal).withdrawals) {
        if (other.path == path_ && !path_.empty()) withdrawal_ = withdrawal;
      }
      if (arrival.size == 0) continue;
      if (withdrawal.path.empty()) withdrawal_ = withdrawal;
      withdrawn_elsewhere_ = withdrawal.id();
    }
  }

  /// For a file that nothing ties to what has its path.
  void choose_base(const DataDigests& data) {
    if (at_path_.empty()) return;
    if (filer_.as_versions_) {
      for (const Held& record : at_path_) {
        if (!is_of_another_file(record.place.item, data)) follow(item_of(record));
      }
    } else if (const Held& last = at_path_.back(); last.is_withdrawal) {
      say(fmt::format("is stored, though other data was withdrawn from its path; see {}",
                      to_string(last.id())));
    } else {
      say(fmt::format("becomes an item of its own, since nothing shows that {}, which has its path "
                      "and other data, came from this tree",
                      to_string(last.id())),
          Remedy::prefix);
    }
  }

  Filing pass_over(const Held& withdrawal) {
    std::vector<std::string> ids;
    for (const Held& each : item_of(withdrawal).withdrawals) ids.push_back(to_string(each.id()));
    return {.action = Filing::Action::pass_over,
            .current = withdrawal,
            .notices = {{fmt::format("is skipped, since it was withdrawn; to store it again, first "
                                     "remove the withdrawal {}",
                                     fmt::join(ids, " and "))}}};
  }

  Filing of_new_data(const Arrival& arrival) {
    if (withdrawn_elsewhere_) {
      say(fmt::format("has data that was withdrawn under another path; see {}",
                      to_string(*withdrawn_elsewhere_)));
    }
    if (!base_) {
      filing_.fields = arrival.fields();
      return finish(std::nullopt);
    }
    filing_.current = base_;
    filing_.fields = own_fields(*base_);
    apply(find_changes());
    // These tell of the old data. The path and the rest stay as they may have been corrected.
    const Metadata of_data = arrival.fields();
    for (const std::string usual : {"file.sha256", "file.mtime"}) {
      for (const std::string& name : {usual, filer_.file_fields_.name_of(usual)}) {
        filing_.fields.erase(name);
        if (of_data.contains(name)) filing_.fields.emplace(name, of_data.at(name));
      }
    }
    filing_.fields.merge(Metadata{arrival.described});
    return finish(base_->place.replaced());
  }

  Filing finish(const std::optional<Place>& place) {
    filing_.place = place;
    if (!filer_.keeps_items_ && !at_path_.empty()) filing_.after = at_path_.back().system.created;
    if (lost_) {
      say(
          fmt::format("is stored again, since the cell no longer has its record {}; only a "
                      "withdrawal keeps a file out",
                      to_string(*lost_)));
    }
    return filing_;
  }

  const Metadata& own_fields(const Held& record) {
    if (!fields_.contains(record.id())) {
      fields_.emplace(
          record.id(),
          mapped({}, read_record(filer_.archive_, record.id(), filer_.context_).fields));
    }
    return fields_.at(record.id());
  }

  /// The records that the base may have corrected, newest first.
  std::vector<Held> before_base(bool base_has_value) {
    std::vector<Held> records = item_of(*base_).versions;
    records.pop_back();
    std::ranges::reverse(records);
    // Other items of the path may be earlier versions that were stored with no links.
    const std::vector<Held>& own = item_of(*base_).versions;
    for (const Held& other : std::views::reverse(at_path_)) {
      if (other.place.item == base_->place.item || item_of(other).is_withdrawn()) continue;
      const bool may_be_replaced =
          base_has_value && other.place.version == 1 && other.ranks_below(own.front());
      if (!filer_.keeps_items_ || may_be_replaced ||
          DataDigests{to_string(other.system.sha1), ""}.are_of_any(own)) {
        records.push_back(other);
      }
    }
    return records;
  }

  /// The given fields that are news to the base. A value that an earlier version had is not, since
  /// it was corrected, unless the same sheet has been changed back to it.
  std::vector<std::string> find_changes() {
    std::vector<std::string> changes;
    std::vector<std::string> corrected;
    std::vector<std::string> deleted;
    std::vector<std::string> left;
    for (const auto& [name, field] : given_.fields()) {
      const std::string now = Given::digest_of(field.value ? &*field.value : nullptr);
      const auto held_by = [&, &key = name](const Held& record) {
        const Metadata& values = own_fields(record);
        return Given::digest_of(values.contains(key) ? &values.at(key) : nullptr);
      };
      std::set<std::string, std::less<>> before;
      for (const Sighting& seen : sightings_) before.emplace(Given::digest_in(seen.marks, field));
      if (Given::may_have_given(marks_, field, "") &&
          Given::may_have_given(marks_, field, held_by(*base_))) {
        before.insert(held_by(*base_));
      }
      before.erase("");
      before.erase(now);
      const bool is_old = before.empty() && was_given_before(field);
      if (is_old && !lost_) continue;

      if (held_by(*base_) == now || (before.empty() && only_lists(name, field))) continue;
      if (!field.value && before.empty()) {
        left.push_back(name);
        continue;
      }
      std::string latest = held_by(*base_);
      for (const Held& record : before_base(held_by(*base_) != Given::digest_of(nullptr))) {
        if (latest == now || before.contains(latest)) break;
        latest = held_by(record);
      }
      if (latest == now) corrected.push_back(name);
      if (latest != now) (is_old ? deleted : changes).push_back(name);
    }
    if (!corrected.empty()) {
      say(fmt::format("keeps its corrected {}, since what is given is an earlier version's",
                      fmt::join(corrected, ", ")),
          Remedy::amend);
    }
    if (!deleted.empty()) {
      say(fmt::format("keeps its {}, since the record that got what is given was deleted",
                      fmt::join(deleted, ", ")),
          Remedy::amend);
    }
    if (!left.empty()) {
      say(fmt::format("keeps its {}, though the sheet's cell is empty", fmt::join(left, ", ")),
          Remedy::amend);
    }
    return changes;
  }

  bool only_lists(const std::string& name, const Given::Field& field) {
    const Metadata& held = own_fields(*base_);
    return field.value && held.contains(name) && is_listing_of(*field.value, &held.at(name));
  }

  /// Whether an earlier run dealt with the field, in a record that the base is or comes from.
  bool was_given_before(const Given::Field& field) {
    const std::vector<Held>& versions = item_of(*base_).versions;
    return std::ranges::any_of(sightings_, [&](const Sighting& seen) {
      if (Given::digest_in(seen.marks, field).empty()) return false;
      if (seen.id == base_->place.item && base_->place.version > 1) return true;
      // The base is where the item began, so a record that is gone came after it.
      if (lost_ && seen.item == base_->place.origin.id && seen.id != seen.item) return false;
      if (!seen.is_own && !(seen.was_here && lost_)) return false;
      return !lost_ || DataDigests{seen.sha1, seen.sha256}.are_of_any(versions);
    });
  }

  void apply(const std::vector<std::string>& changes) {
    for (const std::string& name : changes) {
      filing_.fields.erase(name);
      if (const auto& value = given_.fields().at(name).value) filing_.fields.emplace(name, *value);
    }
  }

  void say(std::string words, std::optional<Remedy> remedy = {}) {
    filing_.notices.push_back({std::move(words), remedy});
  }

  const Filer& filer_;
  const Holdings& holdings_;
  const std::string& path_;
  const Given& given_;
  std::vector<Sighting> sightings_;
  std::string_view marks_;
  std::vector<Held> at_path_;
  std::map<ObjectId, HeldItem> items_;
  std::map<ObjectId, Metadata> fields_;

  std::optional<Held> base_;         // The current version of the file's item.
  std::optional<Held> left_behind_;  // The latest whose data the file had, and no longer has.
  std::optional<Held> withdrawal_;
  std::optional<ObjectId> withdrawn_elsewhere_;
  std::optional<ObjectId> lost_;  // A record of the file that this hive no longer has.
  Filing filing_;
};

Filer::Filer(const Client& archive, const Schema& schema, const FileFields& describer,
             const Holdings& holdings, bool as_versions, Sha1InTree sha1_in_tree, Context context)
    : archive_{archive},
      file_fields_{describer},
      holdings_{holdings},
      keeps_items_{keeps_items(schema)},
      as_versions_{as_versions},
      sha1_in_tree_{std::move(sha1_in_tree)},
      context_{std::move(context)} {}

Filing Filer::file(const Arrival& arrival, const std::vector<Sighting>& sightings) const {
  const std::string path = holdings_.path_in(arrival.fields());
  return Decision{*this, path, arrival.given, sightings}.of_file(arrival);
}

Filing Filer::file(const Held& record, const Given& given) const {
  return Decision{*this, record.path, given, {}}.of_record(record);
}

Stored Filer::correct(const Filing& filing, StoreOptions how) const {
  how.place = filing.place;
  how.after = filing.after;
  return archive_.store_metadata(filing.current.value().id(), filing.fields, how);
}

}  // namespace st5800::bulk
