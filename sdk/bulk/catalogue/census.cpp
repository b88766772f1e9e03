#include "sdk/bulk/catalogue/census.hpp"

#include "sdk/bulk/catalogue/removals.hpp"

namespace st5800::bulk {
namespace {

constexpr const char* census_tables = R"(
  CREATE TABLE listed (id BLOB PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE doubts (id BLOB PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE absent (id BLOB PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE fates (id BLOB PRIMARY KEY, fate INTEGER) WITHOUT ROWID;
  CREATE TABLE removals (id BLOB PRIMARY KEY, notes INTEGER) WITHOUT ROWID)";

constexpr std::size_t absent_per_query = 200;

}  // namespace

Census::Census(Catalogue& catalogue, const Client& archive, const Schema& schema, Run& run)
    : catalogue_{catalogue},
      archive_{archive},
      schema_{schema},
      run_{run},
      scratch_{scratch_database(census_tables)},
      add_listed_{scratch_.prepare("INSERT OR IGNORE INTO listed VALUES (?)")},
      add_doubt_{scratch_.prepare("INSERT OR IGNORE INTO doubts VALUES (?)")},
      add_absent_{scratch_.prepare("INSERT OR IGNORE INTO absent VALUES (?)")},
      set_fate_{scratch_.prepare("REPLACE INTO fates VALUES (?, ?)")} {}

void Census::list(const IdRange& range) {
  Condition within = field(fields::object_id).is_not_null();
  if (range.after) within = within && field(fields::object_id) > *range.after;
  if (range.through) within = within && field(fields::object_id) <= *range.through;
  for (const Row& row :
       archive_.query(within, {.accept_partial = true, .context = run_.context()})) {
    note_listed(row.id());
  }
}

void Census::note_listed(const ObjectId& id) { add_listed_.with(id.bytes()).step(); }
void Census::note_absent(const ObjectId& id) { add_absent_.with(id.bytes()).step(); }

void Census::compare(const IdRange& range, const std::function<void(const ObjectId&)>& on_new) {
  Statement rows = scratch_.prepare("SELECT id FROM listed ORDER BY id");
  const auto next = [&] { return rows.step() ? std::optional{id_in(rows, 0)} : std::nullopt; };
  std::optional<ObjectId> listed = next();
  catalogue_.each(range, [&](const Catalogued& known) {
    for (; listed && *listed < known.id; listed = next()) on_new(*listed);
    const bool is_listed = listed == known.id;
    if (is_listed) listed = next();
    if (is_listed && known.fate) on_new(known.id);
    // An index may go on listing a record that is lost, so that proves nothing.
    if (known.fate == Fate::lost || (!is_listed && !known.fate)) {
      add_doubt_.with(known.id.bytes()).step();
    }
  });
  for (; listed; listed = next()) on_new(*listed);
}

void Census::doubt(const ObjectId& id) {
  const std::optional<Catalogued> known = catalogue_.find(id);
  if (known && known->is_expected()) add_doubt_.with(id.bytes()).step();
}

void Census::read_removals() {
  scratch_.execute("DELETE FROM removals");
  Statement add = scratch_.prepare(
      "INSERT INTO removals VALUES (?1, ?2) ON CONFLICT DO UPDATE SET notes = notes + ?2");
  each_removal_note([&](const ObjectId& id, int change) { add.with(id.bytes(), change).step(); });
}

void Census::doubt_what_was_removed() {
  read_removals();
  for (Statement rows = scratch_.prepare("SELECT id FROM removals WHERE notes > 0"); rows.step();) {
    doubt(id_in(rows, 0));
  }
}

void Census::ask(const std::function<void(const AnyRecord&)>& on_found) {
  for (const CellId cell : archive_.last_known(run_.context()).missing_cells) {
    scratch_.execute(fmt::format("DELETE FROM doubts WHERE substr(id, 3, 1) = x'{:02x}'", cell));
  }
  const std::uint64_t doubts = count(scratch_, "SELECT count(*) FROM doubts");
  if (doubts == 0) return;
  run_.begin("looking for records", doubts, 0);
  for (Statement rows = scratch_.prepare("SELECT id FROM doubts");
       !run_.stopped() && rows.step();) {
    const ObjectId id = id_in(rows, 0);
    const auto work = [this, id, on_found](const Progress&) -> Run::Finish {
      return [this, id, on_found, record = find_record(archive_, id, run_.context())] {
        if (!record) return note_absent(id);
        catalogue_.enter(*record);
        on_found(*record);
      };
    };
    run_.submit({.cell = id.cell(), .work = work});
  }
  run_.wait();
}

void Census::explain() {
  catalogue_.flush();
  const std::uint64_t total = count(scratch_, "SELECT count(*) FROM absent");
  if (total == 0 || run_.stopped()) return;
  read_removals();

  bool knows_withdrawals = false;
  Withdrawals& withdrawals = withdrawals_.emplace();
  run_.begin("listing withdrawals", 1, 0);
  run_.submit({.work = [&](const Progress&) -> Run::Finish {
    // If the list falls short, a record counts as lost until a later run knows better.
    withdrawals.read(archive_, schema_, run_.context());
    return [&] { knows_withdrawals = true; };
  }});
  run_.wait();
  if (!knows_withdrawals) return;

  run_.begin("looking for copies", (total + absent_per_query - 1) / absent_per_query, 0);
  Statement rows =
      scratch_.prepare("SELECT id, notes > 0 FROM absent LEFT JOIN removals USING (id)");
  std::vector<Absent> batch;
  for (std::uint64_t taken = 1; !run_.stopped() && rows.step(); ++taken) {
    Absent absent{.record = {{id_in(rows, 0)}},
                  .fate = rows.integer(1) != 0 ? Fate::removed : Fate::lost};
    if (const auto known = catalogue_.find(absent.record.system.id)) {
      absent.was_present = !known->fate;
      if (!known->is_expected()) absent.fate = known->fate.value();
      if (const auto record = catalogue_.record_of(*known)) absent.record = *record;
    }
    batch.push_back(std::move(absent));
    if (batch.size() == absent_per_query || taken == total) {
      submit(std::exchange(batch, {}), withdrawals);
    }
  }
  run_.wait();
  rows.reset();
  scratch_.execute("DELETE FROM absent");
  catalogue_.flush();
}

void Census::submit(std::vector<Absent> batch, const Withdrawals& withdrawals) {
  run_.submit(
      {.work = [this, given = std::move(batch), &withdrawals](const Progress&) -> Run::Finish {
        std::vector<Absent> settled = given;
        for (Absent& absent : settled) {
          const std::set<ObjectId> found = withdrawals.naming(absent.record);
          // A withdrawal is of its own item, which does not account for its going.
          if (found.empty() || withdrawal_of(absent.record)) continue;
          absent.fate = Fate::withdrawn;
          absent.successor = *found.begin();
        }
        return [this, copies = find_copies(settled), settled] {
          for (const AnyRecord& copy : copies) catalogue_.enter(copy);
          for (const Absent& absent : settled) settle(absent);
        };
      }});
}

/// Has each lost record moved, if the hive has one with its origin and its data. Returns those.
std::vector<AnyRecord> Census::find_copies(std::vector<Absent>& batch) const {
  std::set<ObjectId> origins;
  for (const Absent& absent : batch) {
    if (absent.fate == Fate::lost) origins.insert(place_of(absent.record).origin.id);
  }
  if (origins.empty() || !keeps_items(schema_)) return {};
  std::vector<AnyRecord> copies;
  for (const Row& row : archive_.query(originating_in(origins),
                                       {.accept_partial = true, .context = run_.context()})) {
    std::optional<AnyRecord> copy = find_record(archive_, row.id(), run_.context());
    if (copy) copies.push_back(std::move(*copy));
  }
  for (const AnyRecord& copy : copies) {
    const ObjectId origin = place_of(copy).origin.id;
    for (Absent& absent : batch) {
      if (absent.fate != Fate::lost || absent.record.system.sha1 != copy.system.sha1) continue;
      if (place_of(absent.record).origin.id != origin) continue;
      absent.fate = Fate::moved;
      absent.successor = copy.system.id;
    }
  }
  return copies;
}

void Census::settle(const Absent& absent) {
  const ObjectId& id = absent.record.system.id;
  catalogue_.close(id, absent.fate, absent.successor);
  set_fate_.with(id.bytes(), static_cast<int>(absent.fate)).step();
  if (absent.was_present) ++gone_[absent.fate];
}

std::optional<Fate> Census::fate_of(const ObjectId& id) {
  Statement row = scratch_.prepare("SELECT fate FROM fates WHERE id = ?");
  if (!row.with(id.bytes()).step()) return std::nullopt;
  return static_cast<Fate>(row.integer(0));
}

}  // namespace st5800::bulk
