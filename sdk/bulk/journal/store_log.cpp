#include "sdk/bulk/journal/store_log.hpp"

#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/hive/records.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace st5800::bulk {
namespace {

constexpr std::size_t intents_per_sync = 128;
constexpr int records_sampled = 64;

constexpr const char* tables = R"(
  CREATE TABLE IF NOT EXISTS hives (section INTEGER PRIMARY KEY, address TEXT);
  CREATE TABLE IF NOT EXISTS mappings (section INTEGER, flags TEXT, UNIQUE (section, flags));
  CREATE TABLE IF NOT EXISTS stores (
    section INTEGER, key TEXT,
    id TEXT, indexed_yet INTEGER, stamp TEXT, sha256 TEXT, fields TEXT,
    pending_store_id BLOB, pending_version TEXT,
    PRIMARY KEY (section, key)) WITHOUT ROWID)";

std::string hive_setting(std::int64_t section) { return fmt::format("hive {}", section); }

}  // namespace

void StoreLog::make_tables(const Journal& journal) { journal.database().execute(tables); }

StoreLog::StoreLog(const Journal& journal, const Client& target, const FieldMap& fields, Run& run)
    : journal_{journal},
      target_{target},
      run_{run},
      field_map_{line(fields)},
      hive_{target_, run_.context()},
      section_{find_section()},
      select_{journal.database().prepare(
          "SELECT id, indexed_yet, stamp, sha256, fields, pending_store_id, pending_version "
          "FROM stores WHERE section = ? AND key = ?")},
      intend_{journal.database().prepare(
          "INSERT INTO stores (section, key, pending_store_id, pending_version) "
          "VALUES (?1, ?2, ?3, ?4) "
          "ON CONFLICT DO UPDATE SET pending_store_id = ?3, pending_version = ?4")},
      settle_{journal.database().prepare(
          "UPDATE stores SET id = ?, indexed_yet = ?, stamp = ?, sha256 = ?, fields = ?, "
          "pending_store_id = CASE WHEN ? THEN pending_store_id END "
          "WHERE section = ? AND key = ?")},
      note_field_map_{journal.database().prepare("INSERT OR IGNORE INTO mappings VALUES (?, ?)")} {
  hive_.refresh();
  save_hive();
  Statement others =
      journal.database().prepare("SELECT flags FROM mappings WHERE section = ? AND flags <> ?");
  for (others.with(section_, field_map_); others.step();) {
    run_.notice(fmt::format("an earlier run had {}, and this one has {}; the records that it made "
                            "keep their fields",
                            in_words(parse_field_map(others.text(0))), in_words(fields)),
                Remedy::as_before);
  }
}

KnownHive StoreLog::hive_of(std::int64_t section, std::string_view address) const {
  return journal_.hive(
      hive_setting(section),
      fmt::format("SELECT id FROM stores WHERE section = {} AND id IS NOT NULL", section),
      std::string{address});
}

void StoreLog::save_hive() {
  if (journal_.is_dry_run()) return;
  journal_.durably([&] { journal_.set(hive_setting(section_), hive_.save()); });
  if (!hive_.fault().empty()) run_.summary().unrecorded = hive_.fault();
}

std::int64_t StoreLog::find_section() {
  const Database& database = journal_.database();
  make_tables(journal_);
  const std::string address = address_of(target_, run_.context());
  const std::optional<std::int64_t> known = recognise(address);
  if (known) hive_.expect(hive_of(*known, address));
  const std::int64_t section = known.value_or(count(database, "SELECT count(*) FROM hives"));
  journal_.durably([&] {
    database.prepare("REPLACE INTO hives VALUES (?, ?)").with(section, address).step();
    if (known) return;
    // Any unfinished store may have gone to this hive, and looking for it is harmless if not.
    database
        .prepare(
            "INSERT OR IGNORE INTO stores (section, key, pending_store_id, pending_version) "
            "SELECT ?, key, pending_store_id, pending_version FROM stores JOIN hives USING "
            "(section) "
            "WHERE pending_store_id IS NOT NULL ORDER BY address = ? DESC, section DESC")
        .with(section, address)
        .step();
  });
  return section;
}

std::optional<std::int64_t> StoreLog::recognise(const std::string& address) const {
  Statement hives = journal_.database().prepare(
      "SELECT section, address = ? AS here, address FROM hives ORDER BY here DESC, section DESC");
  Statement sample = journal_.database().prepare(
      "SELECT id FROM stores WHERE section = ? AND id IS NOT NULL ORDER BY random() LIMIT ?");
  const auto has_any = [&](std::int64_t section, int most) {
    for (sample.with(section, most); sample.step();) {
      const ObjectId id = ObjectId::parse(sample.text(0));
      if (hive_.has(id.cell()) && find_record(target_, id, run_.context())) return true;
    }
    return false;
  };
  for (hives.with(address); hives.step();) {
    if (has_any(hives.integer(0), records_sampled)) return hives.integer(0);
  }
  // A sample misses a hive from which nearly everything has been deleted.
  constexpr int no_limit = -1;
  for (hives.with(address); hives.step() && hives.integer(1) != 0;) {
    if (has_any(hives.integer(0), no_limit)) return hives.integer(0);
  }
  for (hives.with(address); hives.step();) {
    if (hive_.recognises(hive_of(hives.integer(0), hives.text(2)))) return hives.integer(0);
  }
  return std::nullopt;
}

void StoreLog::submit(Intent intent) {
  waiting_.push_back(std::move(intent));
  if (waiting_.size() == intents_per_sync) flush();
}

void StoreLog::flush() {
  const std::vector<Intent> intents = std::exchange(waiting_, {});
  if (run_.stopped()) return;
  std::vector<std::optional<Entry>> entries;
  journal_.durably([&] {
    for (const Intent& intent : intents) entries.push_back(intend(intent));
  });
  for (std::size_t i = 0; i < intents.size(); ++i) {
    if (const auto& entry = entries[i]) run_.submit(intents[i].item(*entry));
  }
}

/// A cell may have vanished with some of what was just stored.
void StoreLog::look_at_hive_again() {
  try {
    hive_.refresh();
  } catch (const Error& error) {
    run_.notice(error.what());  // Every item is settled, so this takes nothing from them.
  }
  save_hive();
}

void StoreLog::finish() {
  flush();
  run_.wait();
  if (!run_.stopped()) look_at_hive_again();
  if (!hive_.missing().empty()) {
    run_.summary().shortfall += fmt::format(
        "{}cell {} has vanished from the hive that is stored to, so what it may hold is left as it "
        "is; run this again when it is back, or declare it gone for good",
        run_.summary().shortfall.empty() ? "" : "; and ", fmt::join(hive_.missing(), " and cell "));
  }
  if (from_gone_cells_ != 0) {
    run_.notice(
        fmt::format("stored again, since their cell is gone: {}; if it ever returns, the hive will "
                    "have them twice",
                    from_gone_cells_));
  }
  if (repeated_ == 0) return;
  run_.notice(
      fmt::format(
          "stores that were sent again, and so may have a duplicate: {}; verifying the hive finds "
          "any by its st5800.store_id once the cell has indexed it, which can take some 12 hours "
          "after a power-on or master failover",
          repeated_),
      Remedy::verify);
}

/// Nothing if the item has to wait for a missing cell.
std::optional<Entry> StoreLog::intend(const Intent& intent) {
  Entry entry{.store_id = intent.store_id};
  if (select_.with(section_, intent.key).step()) {
    if (!select_.is_null(0)) entry.id = ObjectId::parse(select_.text(0));
    entry.indexed = select_.integer(1) != 0;
    entry.stamp = select_.text(2);
    entry.sha256 = select_.text(3);
    entry.fields = select_.text(4);
    entry.resume =
        select_.blob(5).size() == entry.store_id.size() && select_.text(6) == intent.version;
    if (entry.resume) std::ranges::copy(select_.blob(5), entry.store_id.begin());
  }
  select_.reset();
  const std::set<CellId>& missing = hive_.missing();
  if (entry.id && missing.contains(entry.id->cell())) return std::nullopt;
  if (entry.resume && !missing.empty()) return std::nullopt;
  intend_.with(section_, intent.key, std::span<const std::uint8_t>{entry.store_id}, intent.version)
      .step();
  return entry;
}

std::optional<Record> StoreLog::confirm(Entry& entry) const {
  if (!entry.id) return std::nullopt;
  std::optional<Record> found = find_record(target_, *entry.id, run_.context());
  if (found && !entry.indexed) {
    entry.indexed = target_.check_indexed(*entry.id, run_.context()) != IndexState::not_indexed;
  }
  return found;
}

void StoreLog::each_record(
    const std::function<void(std::string_view, std::string_view)>& visit) const {
  Statement rows = journal_.database().prepare(
      "SELECT key, id FROM stores WHERE section = ? AND id IS NOT NULL");
  for (rows.with(section_); rows.step();) visit(rows.text(0), rows.text(1));
}

void StoreLog::keep(const std::string& key, const Entry& entry) {
  ++run_.summary().unchanged;
  // Nothing has looked for what an earlier run may have sent, so the next store still must.
  write(key, entry, entry.resume);
}

void StoreLog::record(const std::string& key, Entry entry, const Stored& stored) {
  // Told before it is written, since the next run would not know to tell.
  const std::string prefix = fmt::format("{} is stored as {}", key, to_string(stored.id));
  for (const ObjectId& other : stored.possible_duplicates) {
    run_.notice(fmt::format("{}, and {} may be a duplicate", prefix, to_string(other)));
  }
  const bool unsettled = stored.unsettled_attempts > 0;
  if (unsettled) run_.notice(prefix + ", and may have a duplicate that is not indexed yet");
  if (unsettled || !stored.possible_duplicates.empty()) ++run_.summary().duplicates;
  if (unsettled || (entry.resume && !stored.found)) ++repeated_;
  if (stored.found) {
    ++run_.summary().unchanged;
  } else {
    ++run_.summary().done;
    run_.summary().bytes += stored.size;
  }
  if (entry.id && !hive_.has(entry.id->cell())) ++from_gone_cells_;
  entry.id = stored.id;
  entry.indexed = stored.indexed;
  note_field_map_.with(section_, field_map_).step();
  write(key, entry, false);
}

void StoreLog::write(const std::string& key, const Entry& entry, bool still_pending) {
  if (hive_.add(*entry.id)) save_hive();
  const std::string id = to_string(*entry.id);
  settle_
      .with(id, entry.indexed, entry.stamp, entry.sha256, entry.fields, still_pending, section_,
            key)
      .step();
  if (entry.indexed) return;
  ++run_.summary().unindexed;
  run_.notice(fmt::format(
      "{} is stored as {}, but queries miss it; run this again later to index it", key, id));
}

}  // namespace st5800::bulk
