#include "mock-server/adopt/survey.hpp"

#include "sdk/support/text/bytes.hpp"
#include "sdk/wire/values.hpp"

namespace st5800::mock {
namespace {

using detail::as_chars;

// A line of the merged list is a family's key, an OID, its side and its creation time.
constexpr std::size_t silo_end = 5;  // An OID begins with its cell and silo location.
constexpr std::size_t key_size = silo_end + std::tuple_size_v<Sha1> + sizeof(std::int64_t);
constexpr std::size_t side_at = key_size + ObjectId::size;
constexpr char new_side = 'n';
constexpr char old_side = 'o';

std::string line_for(const SystemRecord& record, char side) {
  const std::string_view id = as_chars(record.id.bytes());
  std::string line{id.substr(0, silo_end)};
  line += as_chars(record.sha1);
  detail::wire::append_i64(line, static_cast<std::int64_t>(record.size));
  line.append(id).push_back(side);
  detail::wire::append_i64(line, record.created.time_since_epoch().count());
  return line;
}

ObjectId id_at(std::string_view text, std::size_t offset) {
  return ObjectId::from_bytes(detail::as_bytes(text.substr(offset, ObjectId::size))).value();
}

/// A kept family is a list of OIDs, each after its place here.
constexpr std::array<std::vector<ObjectId> Family::*, 4> family_parts{
    &Family::held, &Family::lacking, &Family::doubtful, &Family::withdrawn};

}  // namespace

Survey::Survey(OldHive& old, const NewHive& hive, Restore restore, const Reporter& reporter)
    : hive_{hive}, restore_{std::move(restore)} {
  detail::Sorter listed{{}};
  std::uint64_t lines = 0;
  const auto add = [&](const SystemRecord& record, char side) {
    listed.add(line_for(record, side));
    reporter.progress("listing", ++lines, 0);
  };
  listing_ = old.list([&](const SystemRecord& record) { add(record, old_side); });
  std::vector<Withdrawal> withdrawals;
  hive.each_record([&](const SystemRecord& record) {
    add(record, new_side);
    if (record.size > 0) return;
    if (auto found = withdrawal_in(record.id)) withdrawals.push_back(*std::move(found));
  });
  note(withdrawals);
  compare(listed);
  if (listing_.shortfall.empty()) listing_.shortfall = old.shortfall_without(unlisted_cells_);
}

std::optional<Withdrawal> Survey::withdrawal_in(const ObjectId& id) const try {
  const auto stored = hive_.find(id);
  return stored ? withdrawal_of({stored->system, read_document(stored->document)}) : std::nullopt;
} catch (const detail::wire::Malformed&) {
  return std::nullopt;  // No withdrawal has such a document.
}

// A withdrawal lists only the versions that its hive had at the time.
void Survey::note(const std::vector<Withdrawal>& withdrawals) {
  for (const Withdrawal& withdrawal : withdrawals) {
    withdrawn_.insert(withdrawal.item);
    withdrawn_.insert(withdrawal.ids.begin(), withdrawal.ids.end());
    withdrawn_.merge(hive_.records_of_item(withdrawal.item));
  }
  for (const Withdrawal& withdrawal : withdrawals) withdrawn_.erase(withdrawal.id);
}

bool Survey::is_withdrawn(const SystemRecord& system, const Metadata& fields) const {
  const Record record{system, fields};
  return !withdrawal_of(record) &&
         (withdrawn_.contains(record.system.id) || withdrawn_.contains(place_of(record).item));
}

void Survey::compare(detail::Sorter& listed) {
  Family family;
  for (auto next = listed.next(); next;) {
    const std::string line{*next};
    next = listed.next();
    const bool is_paired = next && next->starts_with(std::string_view{line}.substr(0, side_at));
    const bool is_same = is_paired && next->ends_with(std::string_view{line}.substr(side_at + 1));
    if (is_paired) next = listed.next();
    sort_into(family, id_at(line, key_size), is_paired || line[side_at] == old_side,
              line[side_at] == new_side, is_same);
    if (!next || !next->starts_with(std::string_view{line}.substr(0, key_size))) {
      keep(std::exchange(family, {}));
    }
  }
}

void Survey::sort_into(Family& family, const ObjectId& id, bool is_old, bool is_new, bool is_same) {
  if (is_new) family.held.push_back(id);
  if (is_same) {
    ++counts_.same;
  } else if (!is_new) {
    const bool is_known = hive_.is_in_ledger(id);
    // With other data, it is doubtful in another family.
    if (is_known && hive_.find(id)) return;
    if (is_known && !restore_.all && !restore_.ids.contains(id)) {
      ++counts_.deleted;
    } else {
      family.lacking.push_back(id);
    }
  } else if (!is_old && withdrawn_.contains(id)) {
    family.withdrawn.push_back(id);
  } else if (!is_old && !hive_.is_in_ledger(id)) {
    ++counts_.own;
  } else if (listing_.cells.contains(id.cell())) {
    family.doubtful.push_back(id);
    counts_.unlisted += is_old ? 0 : 1;
  } else {
    ++counts_.elsewhere;
    unlisted_cells_.insert(id.cell());
  }
}

void Survey::keep(const Family& family) {
  if (family.lacking.empty() && family.doubtful.empty() && family.withdrawn.empty()) return;
  counts_.withdrawn += family.withdrawn.size();
  counts_.lacking += family.lacking.size();
  counts_.doubtful += family.doubtful.size();
  std::string text;
  for (std::size_t part = 0; part < family_parts.size(); ++part) {
    for (const ObjectId& id : family.*family_parts[part]) {
      text.append(1, static_cast<char>(part)).append(as_chars(id.bytes()));
    }
  }
  // In order of silo location, so that all the cells are kept busy.
  families_.add(text.substr(1 + silo_end - 2, 2) + text);
}

std::optional<Family> Survey::next() {
  const std::optional<std::string_view> text = families_.next();
  if (!text) return std::nullopt;
  Family family;
  for (std::size_t at = 2; at < text->size(); at += 1 + ObjectId::size) {
    (family.*family_parts.at((*text)[at])).push_back(id_at(*text, at + 1));
  }
  return family;
}

}  // namespace st5800::mock
