#include "sdk/bulk/journal/store_log.hpp"

#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/support/threads/task.hpp"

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

constexpr const char* columns_since_format_1 = R"(
  SAVEPOINT columns;
  ALTER TABLE stores ADD item TEXT;
  ALTER TABLE stores ADD sha1 TEXT;
  ALTER TABLE stores ADD run INTEGER DEFAULT 0;
  RELEASE columns)";

/// From the first five columns.
Sighting read_sighting(const Statement& row) {
  const auto id = [&](int column) {
    return row.text(column).empty() ? std::nullopt
                                    : std::optional{ObjectId::parse(row.text(column))};
  };
  return {id(0), id(1), std::string{row.text(2)}, std::string{row.text(3)},
          std::string{row.text(4)}};
}

std::string hive_setting(std::int64_t section) { return fmt::format("hive {}", section); }

}  // namespace

void StoreLog::make_tables(const Journal& journal) {
  const Database& database = journal.database();
  database.execute(tables);
  if (count(database, "SELECT count(*) FROM pragma_table_info('stores') WHERE name = 'run'") == 0) {
    database.execute(columns_since_format_1);
  }
}

StoreLog::StoreLog(const Journal& journal, const Client& target, const Schema& schema,
                   Holdings& holdings, const FieldMap& fields, Run& run,
                   std::optional<std::int64_t> last_section)
    : journal_{journal},
      target_{target},
      schema_{schema},
      holdings_{holdings},
      run_{run},
      field_map_{line(fields)},
      hive_{target_, run_.context()},
      section_{find_section(last_section)},
      run_number_{static_cast<std::int64_t>(
          1 + count(journal.database(), "SELECT value FROM settings WHERE name = 'runs'"))},
      select_{journal.database().prepare(
          "SELECT id, item, sha1, sha256, fields, indexed_yet, stamp, pending_store_id, "
          "pending_version FROM stores WHERE section = ? AND key = ?")},
      select_elsewhere_{journal.database().prepare(
          "SELECT id, item, sha1, sha256, fields, "
          "  address = (SELECT address FROM hives WHERE section = ?1) "
          "FROM hives CROSS JOIN stores USING (section) "
          "WHERE key = ?2 AND section <> ?1 AND coalesce(id, item) IS NOT NULL AND run > coalesce("
          "  (SELECT run FROM stores WHERE section = ?1 AND key = ?2 AND id IS NOT NULL), -1)")},
      intend_{journal.database().prepare(
          "INSERT INTO stores (section, key, pending_store_id, pending_version, fields) "
          "VALUES (?1, ?2, ?3, ?4, ?5) "
          "ON CONFLICT DO UPDATE SET pending_store_id = ?3, pending_version = ?4, fields = ?5")},
      settle_{journal.database().prepare(
          "INSERT INTO stores (section, key, id, item, sha1, sha256, fields, indexed_yet, stamp, "
          "run) "
          "VALUES (?1, ?2, nullif(?3, ''), nullif(?4, ''), ?5, ?6, ?7, ?8, ?9, ?10) "
          "ON CONFLICT DO UPDATE SET id = nullif(?3, ''), item = nullif(?4, ''), sha1 = ?5, "
          "sha256 = ?6, fields = ?7, indexed_yet = ?8, stamp = ?9, run = ?10, "
          "pending_store_id = CASE WHEN ?11 THEN pending_store_id END")},
      untie_{journal.database().prepare(
          "UPDATE stores SET id = NULL, item = NULL, sha1 = '', sha256 = '', fields = '', "
          "stamp = '' WHERE section IN (SELECT section FROM hives) AND key = ? AND item = ?")},
      note_field_map_{journal.database().prepare("INSERT OR IGNORE INTO mappings VALUES (?, ?)")} {
  journal.set("runs", std::to_string(run_number_));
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

std::int64_t StoreLog::find_section(std::optional<std::int64_t> last) {
  const Database& database = journal_.database();
  make_tables(journal_);
  const std::string address = address_of(target_, run_.context());
  detail::Task date{run_.context(), [this](const Context& own) { began_ = target_.date(own); }};
  date.start();
  const std::optional<std::int64_t> known =
      last && hive_.evidence_for(hive_of(*last, address)) != HiveMemory::Evidence::against
          ? last
          : recognise(address);
  date.wait();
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
    std::vector<ObjectId> ids;
    bool found = false;
    const auto look = [&] {
      find_records(target_, std::exchange(ids, {}), run_.context(),
                   [&](const ObjectId& /*id*/, const auto& record) {
                     found = record.has_value();
                     return !found;
                   });
    };
    // The first nearly always settles it.
    std::size_t at_once = 1;
    for (sample.with(section, most); !found && sample.step();) {
      const ObjectId id = ObjectId::parse(sample.text(0));
      if (hive_.has(id.cell())) ids.push_back(id);
      if (ids.size() < at_once) continue;
      look();
      at_once = records_sampled;
    }
    if (!found) look();
    return found;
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

void StoreLog::note_listing(const std::string& shortfall) {
  if (shortfall.empty()) return;
  listing_is_whole_ = false;
  // finish() tells of a missing cell.
  if (!hive_.missing().empty()) return;
  run_.notice("what this journal does not know of may be stored again, since in the target " +
              shortfall);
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
    if (has_sent_) target_.cells(run_.context());
    hive_.refresh();
  } catch (const Error& error) {
    run_.notice(error.what());  // Every item is settled, so this takes nothing from them.
  }
  save_hive();
}

void StoreLog::drain() {
  flush();
  run_.drain();
}

void StoreLog::finish() {
  const std::set<CellId> missed = hive_.missing();
  if (!run_.stopped()) look_at_hive_again();
  for (const CellId cell : missed) {
    if (hive_.missing().contains(cell)) continue;
    run_.notice(fmt::format(
        "cell {} had vanished when this run began, and is back; run this again for what is left",
        cell));
  }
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

Entry StoreLog::find(const std::string& key) {
  Entry entry;
  if (!select_.with(section_, key).step()) return entry;
  static_cast<Sighting&>(entry) = read_sighting(select_);
  entry.was_here = entry.id && hive_.has(entry.id->cell());
  entry.indexed = select_.is_null(5) || select_.integer(5) != 0;
  entry.stamp = select_.text(6);
  entry.resume = select_.blob(7).size() == entry.store_id.size();
  if (entry.resume) std::ranges::copy(select_.blob(7), entry.store_id.begin());
  entry.pending_version = select_.text(8);
  select_.reset();
  return entry;
}

void StoreLog::each(const std::function<void(std::string_view key, const Entry&)>& visit) const {
  Statement rows = journal_.database().prepare(
      "SELECT key, id, fields, coalesce(indexed_yet, 1) FROM stores "
      "WHERE section = ? AND id IS NOT NULL");
  for (rows.with(section_); rows.step();) {
    visit(rows.text(0), {{.id = ObjectId::parse(rows.text(1)), .marks = std::string{rows.text(2)}},
                         rows.integer(3) != 0});
  }
}

/// Nothing if the item has to wait for a missing cell.
std::optional<Entry> StoreLog::intend(const Intent& intent) {
  Entry entry = find(intent.key);
  for (const Held& sent :
       entry.resume ? holdings_.with_store_id(entry.store_id) : std::vector<Held>{}) {
    entry.resume = false;
    // A correction may be of another's data, and so says nothing of the file's.
    if (sent.place.data_time != sent.place.origin.time) continue;
    static_cast<Sighting&>(entry) = {sent.id(),   sent.place.item, to_string(sent.system.sha1),
                                     sent.sha256, entry.marks,     true,
                                     true};
    entry.stamp.clear();
    write(intent.key, entry, false);
  }
  entry.resume &= entry.pending_version == intent.version;
  if (!entry.resume) entry.store_id = intent.store_id;

  const std::set<CellId>& missing = hive_.missing();
  if (entry.id && missing.contains(entry.id->cell())) return std::nullopt;
  // What the journal has no record of may be there too.
  if ((entry.resume || !entry.id) && !missing.empty()) return std::nullopt;
  intend_
      .with(section_, intent.key, std::span<const std::uint8_t>{entry.store_id}, intent.version,
            intent.marks ? intent.marks(entry.marks) : entry.marks)
      .step();

  for (select_elsewhere_.with(section_, intent.key); select_elsewhere_.step();) {
    Sighting& seen = entry.elsewhere.emplace_back(read_sighting(select_elsewhere_));
    seen.is_own = false;
    seen.was_here = select_elsewhere_.integer(5) != 0;
  }
  return entry;
}

std::optional<Held> StoreLog::confirm(Entry& entry) const {
  if (!entry.id) return std::nullopt;
  std::optional<Held> found = holdings_.get(*entry.id);
  if (const auto record = found ? std::nullopt : find_record(target_, *entry.id, run_.context())) {
    found = holdings_.add(*record);
    holdings_.read_items(target_, schema_, {found->place.item}, run_.context());
  }
  if (found && !entry.indexed && !journal_.is_dry_run()) {
    entry.indexed = target_.check_indexed(*entry.id, run_.context()) != IndexState::not_indexed;
  }
  return found;
}

Stored StoreLog::send(const Entry& entry, const std::function<Stored(StoreOptions)>& store) const {
  // Without a store id, a look would read every record of the same data, and the listing has
  // already shown what it could find.
  has_sent_ = true;
  const bool can_look = schema_.find(fields::store_id) != nullptr;
  Stored stored = store({.store_id = entry.store_id,
                         .resume = entry.resume && can_look,
                         .allow_read_only = true,
                         .context = run_.context()});
  if (entry.resume && !can_look && !listing_is_whole_) ++stored.unsettled_attempts;
  return stored;
}

void StoreLog::remember(const std::string& key, const Entry& entry) {
  // Only a whole listing rules out what an earlier run may have sent.
  write(key, entry, entry.resume && !listing_is_whole_);
  if (entry.id && !entry.indexed && !journal_.is_dry_run()) note_unindexed(key, *entry.id);
}

void StoreLog::keep(const std::string& key, const Entry& entry) {
  ++run_.summary().unchanged;
  remember(key, entry);
}

void StoreLog::record(const std::string& key, const std::string& name, Entry entry,
                      const Stored& stored) {
  // Told before it is written, since the next run would not know to tell.
  const std::string prefix = fmt::format("{} is stored as {}", name, to_string(stored.id));
  for (const ObjectId& other : stored.possible_duplicates) {
    run_.notice(fmt::format("{}, and {} may be a duplicate", prefix, to_string(other)));
  }
  const bool unsettled = stored.unsettled_attempts > 0;
  if (unsettled) run_.notice(prefix + ", and may have a duplicate that is not indexed yet");
  if (unsettled || !stored.possible_duplicates.empty()) ++run_.summary().duplicates;
  const bool may_be_unindexed = entry.resume && !sees_earlier_runs();
  if (unsettled || (may_be_unindexed && !stored.found)) ++repeated_;
  if (!stored.indexed) note_unindexed(name, stored.id);

  if (stored.found) ++run_.summary().unchanged;
  if (entry.id && !hive_.has(entry.id->cell())) ++from_gone_cells_;
  // A correction of a version with other data leaves the file tied to the version with its own.
  if (entry.sha1.empty() || entry.sha1 == to_string(stored.sha1)) {
    entry.id = stored.id;
    entry.indexed = stored.indexed;
  }
  if (hive_.add(stored.id)) save_hive();
  note_field_map_.with(section_, field_map_).step();
  write(key, entry, false);
}

void StoreLog::untie(const std::string& key, const ObjectId& item) {
  untie_.with(key, to_string(item)).step();
}

void StoreLog::write(const std::string& key, const Entry& entry, bool still_pending) {
  if (entry.id && hive_.has(entry.id->cell())) hive_.add(*entry.id);
  const auto text = [](const std::optional<ObjectId>& id) { return id ? to_string(*id) : ""; };
  settle_
      .with(section_, key, text(entry.id), text(entry.item), entry.sha1, entry.sha256, entry.marks,
            entry.indexed, entry.stamp, run_number_, still_pending)
      .step();
}

void StoreLog::note_unindexed(const std::string& name, const ObjectId& id) {
  ++run_.summary().unindexed;
  run_.notice(
      fmt::format("{} is stored as {}, but queries miss it; run this again later to index it", name,
                  to_string(id)));
}

}  // namespace st5800::bulk
