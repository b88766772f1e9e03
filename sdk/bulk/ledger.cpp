#include "sdk/bulk/ledger.hpp"

#include "sdk/bulk/objects.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace st5800::bulk {
namespace {

constexpr std::size_t intents_per_sync = 128;

constexpr const char* tables = R"(
  CREATE TABLE IF NOT EXISTS hives (section INTEGER PRIMARY KEY, address TEXT);
  CREATE TABLE IF NOT EXISTS stores (
    section INTEGER, key TEXT,
    id TEXT, indexed_yet INTEGER, stamp TEXT, sha256 TEXT, fields TEXT,
    pending_store_id BLOB, pending_version TEXT,
    PRIMARY KEY (section, key)) WITHOUT ROWID)";

}  // namespace

Ledger::Ledger(const Journal& journal, Client target, Summary& summary, const Context& context)
    : journal_{journal},
      target_{std::move(target)},
      summary_{summary},
      section_{find_section(context)},
      select_{journal.database().prepare(
          "SELECT id, indexed_yet, stamp, sha256, fields, pending_store_id, pending_version "
          "FROM stores WHERE section = ? AND key = ?")},
      intend_{journal.database().prepare(
          "INSERT INTO stores (section, key, pending_store_id, pending_version) "
          "VALUES (?1, ?2, ?3, ?4) "
          "ON CONFLICT DO UPDATE SET pending_store_id = ?3, pending_version = ?4")},
      settle_{journal.database().prepare(
          "REPLACE INTO stores VALUES (?, ?, ?, ?, ?, ?, ?, NULL, NULL)")} {}

std::int64_t Ledger::find_section(const Context& context) const {
  const Database& database = journal_.database();
  database.execute(tables);
  const std::string address = address_of(target_, context);

  const auto choose = [&]() -> std::optional<std::int64_t> {
    std::optional<std::int64_t> fallback;
    Statement hives = database.prepare(
        "SELECT section, address = ? AS here FROM hives ORDER BY here DESC, section DESC");
    Statement sample = database.prepare(
        "SELECT id FROM stores WHERE section = ? AND id IS NOT NULL ORDER BY random() LIMIT 64");
    for (hives.with(address); hives.step();) {
      bool has_records = false;
      for (sample.with(hives.integer(0)); sample.step(); has_records = true) {
        if (find_record(target_, ObjectId::parse(sample.text(0)), context)) return hives.integer(0);
      }
      // One with only intents may be this hive's, and looking for them is harmless if it is not.
      if (!fallback && (hives.integer(1) != 0 || !has_records)) fallback = hives.integer(0);
    }
    return fallback;
  };
  const auto section = choose().value_or(count(database, "SELECT count(*) FROM hives"));
  database.prepare("REPLACE INTO hives VALUES (?, ?)").with(section, address).step();
  return section;
}

void Ledger::submit(Run& run, Intent intent) {
  waiting_.push_back(std::move(intent));
  if (waiting_.size() == intents_per_sync) flush(run);
}

void Ledger::flush(Run& run) {
  const std::vector<Intent> intents = std::exchange(waiting_, {});
  if (run.stopped()) return;
  std::vector<Entry> entries;
  journal_.durably([&] {
    for (const Intent& intent : intents) entries.push_back(intend(intent));
  });
  for (std::size_t i = 0; i < intents.size(); ++i) run.submit(intents[i].item(entries[i]));
}

void Ledger::finish(Run& run) {
  flush(run);
  run.wait();
  if (resent_ == 0) return;
  run.notice(fmt::format(
      "{} stores that an earlier run may have sent were made now; a copy that the cell indexes "
      "late would be a duplicate, which `st5800 verify` finds by its st5800.store_id",
      resent_));
}

Entry Ledger::intend(const Intent& intent) {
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
  intend_.with(section_, intent.key, std::span<const std::uint8_t>{entry.store_id}, intent.version)
      .step();
  return entry;
}

bool Ledger::confirm(Entry& entry, const Context& context) const {
  if (!entry.id || !find_record(target_, *entry.id, context)) return false;
  if (!entry.indexed) {
    entry.indexed = target_.check_indexed(*entry.id, context) != IndexState::not_indexed;
  }
  return true;
}

void Ledger::keep(const Run& run, const std::string& key, const Entry& entry) {
  ++summary_.unchanged;
  write(run, key, entry);
}

void Ledger::record(const Run& run, const std::string& key, Entry entry, const Stored& stored) {
  // Told before it is written, since the next run would not know to tell.
  const std::string prefix = fmt::format("{} is stored as {}", key, to_string(stored.id));
  for (const ObjectId& other : stored.possible_duplicates) {
    run.notice(fmt::format("{}, and {} may be a duplicate", prefix, to_string(other)));
  }
  if (!stored.possible_duplicates.empty()) ++summary_.duplicates;
  if (stored.unsettled_attempts > 0) {
    run.notice(prefix + "; an attempt with no reply left no copy, unless one is indexed late");
  }
  if (stored.found) {
    ++summary_.unchanged;
  } else {
    ++summary_.done;
    summary_.bytes += stored.size;
    resent_ += entry.resume ? 1 : 0;
  }
  entry.id = stored.id;
  entry.indexed = stored.indexed;
  write(run, key, entry);
}

void Ledger::write(const Run& run, const std::string& key, const Entry& entry) {
  const std::string id = to_string(*entry.id);
  settle_.with(section_, key, id, entry.indexed, entry.stamp, entry.sha256, entry.fields).step();
  if (entry.indexed) return;
  ++summary_.unindexed;
  run.notice(fmt::format(
      "{} is stored as {}, but queries miss it; run this again later to index it", key, id));
}

}  // namespace st5800::bulk
