#include "sdk/bulk/copy/pairs.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

// A copy leaves `contents` once it has a partner, so many equal records still take linear time.
constexpr const char* pair_tables = R"(
  CREATE TABLE pairs (original TEXT PRIMARY KEY, copy TEXT UNIQUE, known INTEGER, bare INTEGER,
    same_mtime INTEGER);
  CREATE TABLE candidates (sha1 TEXT, is_copy INTEGER, id TEXT, PRIMARY KEY (sha1, is_copy, id))
    WITHOUT ROWID;
  CREATE TABLE contents (
    id TEXT, is_copy INTEGER, exact TEXT, loose TEXT, unreadable INTEGER, data_time INTEGER,
    version INTEGER, PRIMARY KEY (id, is_copy));
  CREATE INDEX exact ON contents (exact, is_copy, data_time, version);
  CREATE INDEX loose ON contents (loose, is_copy, data_time, version))";

}  // namespace

Pairs::Pairs(const Holdings& source, const Holdings& target)
    : source_{source},
      target_{target},
      database_{scratch_database(pair_tables)},
      by_original_{
          database_.prepare("SELECT copy, known, bare, same_mtime FROM pairs WHERE original = ?")},
      by_copy_{database_.prepare("SELECT original FROM pairs WHERE copy = ?")},
      add_{database_.prepare("INSERT OR IGNORE INTO pairs VALUES (?, ?, ?, ?, 0)")},
      remove_{database_.prepare("DELETE FROM pairs WHERE original = ?")},
      mark_{database_.prepare("UPDATE pairs SET same_mtime = 1 WHERE original = ?")},
      take_{database_.prepare("DELETE FROM contents WHERE id = ? AND is_copy = 1")},
      content_{database_.prepare(
          "SELECT exact, loose, unreadable FROM contents WHERE id = ? AND is_copy = ?")},
      set_content_{database_.prepare("REPLACE INTO contents VALUES (?, ?, ?, ?, ?, ?, ?)")},
      exact_{database_.prepare(
          "SELECT id FROM contents WHERE exact = ? AND is_copy = 1 ORDER BY data_time, version")},
      loose_{database_.prepare(
          "SELECT id FROM contents WHERE loose = ? AND is_copy = 1 ORDER BY data_time, version")} {}

std::optional<Pairs::Pair> Pairs::of(const Held& original) const {
  if (!by_original_.with(to_string(original.id())).step()) return std::nullopt;
  return Pair{target_.get(ObjectId::parse(by_original_.text(0))).value(),
              by_original_.integer(1) != 0, by_original_.integer(2) != 0,
              by_original_.integer(3) != 0};
}

std::optional<Held> Pairs::original_of(const Held& copy) const {
  if (!by_copy_.with(to_string(copy.id())).step()) return std::nullopt;
  return source_.get(ObjectId::parse(by_copy_.text(0)));
}

bool Pairs::add(const Held& original, const Held& copy, bool is_known, bool is_bare) {
  if (original.system.sha1 != copy.system.sha1 || original.is_withdrawal != copy.is_withdrawal) {
    return false;
  }
  if (!is_known && outlives(original, copy)) return false;
  add_.with(to_string(original.id()), to_string(copy.id()), is_known, is_bare).step();
  if (sqlite3_changes(database_.handle()) == 0) return false;
  if (!is_known) take_.with(to_string(copy.id())).step();
  return true;
}

void Pairs::remove(const Held& original) { remove_.with(to_string(original.id())).step(); }

bool Pairs::outlives(const Held& original, const Held& copy) const {
  const auto is_in_source = [&](const Held& withdrawal) {
    return !source_.with_origin(withdrawal.place.origin.id).empty();
  };
  const bool is_withdrawn =
      source_.item(copy.place.item).is_withdrawn() ||
      std::ranges::any_of(target_.item(copy.place.item).withdrawals, is_in_source);
  return is_withdrawn && !source_.item(original.place.item).is_withdrawn();
}

void Pairs::add_by_identity() {
  // Store ids first, since they tell apart records that have one origin.
  source_.each([&](const Held& original) {
    for (const Held& copy : target_.with_store_id(store_id_of_copy(original.id()))) {
      add(original, copy, true);
    }
  });
  target_.each([&](const Held& record) {
    for (const Held& copy : source_.with_store_id(store_id_of_copy(record.id()))) {
      add(copy, record, true);
    }
  });
  source_.each([&](const Held& original) {
    for (const Held& copy : target_.with_origin(original.place.origin.id)) {
      add(original, copy, true);
    }
  });
}

std::uint64_t Pairs::find_candidates() {
  Statement add = database_.prepare("INSERT OR IGNORE INTO candidates VALUES (?, ?, ?)");
  const auto note = [&](const Held& record, bool is_copy) {
    Statement& partner = is_copy ? by_copy_ : by_original_;
    if (record.is_withdrawal || partner.with(to_string(record.id())).step()) return;
    add.with(to_string(record.system.sha1), is_copy, to_string(record.id())).step();
  };
  target_.each([&](const Held& record) { note(record, true); });
  if (count(database_, "SELECT count(*) FROM candidates") == 0) return 0;
  source_.each([&](const Held& record) { note(record, false); });
  database_.execute(
      "DELETE FROM candidates AS one WHERE NOT EXISTS "
      "(SELECT 1 FROM candidates WHERE sha1 = one.sha1 AND is_copy = 1 - one.is_copy)");
  return count(database_, "SELECT count(*) FROM candidates");
}

void Pairs::each_candidate(const std::function<void(const Held&, bool is_copy)>& visit) {
  for (Statement rows = database_.prepare("SELECT id, is_copy FROM candidates"); rows.step();) {
    const bool is_copy = rows.integer(1) != 0;
    visit((is_copy ? target_ : source_).get(ObjectId::parse(rows.text(0))).value(), is_copy);
  }
}

void Pairs::set_content(const Held& record, bool is_copy, const Content& content) {
  set_content_
      .with(to_string(record.id()), is_copy, content.exact, content.without_mtime,
            content.unreadable, to_column(record.place.data_time), record.place.version)
      .step();
}

void Pairs::add_if_equal(const Held& original, const Held& copy) {
  if (!content_.with(to_string(copy.id()), true).step()) return;
  const std::string wanted{content_.text(0)};
  if (!content_.with(to_string(original.id()), false).step()) return;
  if (content_.text(0) == wanted) add(original, copy, false, content_.integer(2) != 0);
}

void Pairs::add_by_content(std::span<const Held> records) {
  for (const bool is_exact : {true, false}) {
    for (const Held& original : records) {
      if (!content_.with(to_string(original.id()), false).step() || of(original)) continue;
      const bool unreadable = content_.integer(2) != 0;
      const bool has_mtime = is_exact && content_.text(0) != content_.text(1);
      Statement& equal = (is_exact ? exact_ : loose_).with(content_.text(is_exact ? 0 : 1));
      while (equal.step()) {
        const Held copy = target_.get(ObjectId::parse(equal.text(0))).value();
        if (!add(original, copy, false, unreadable)) continue;
        if (has_mtime) mark_.with(to_string(original.id())).step();
        break;
      }
      equal.reset();
    }
  }
}

}  // namespace st5800::bulk
