#include "sdk/bulk/catalogue/census.hpp"

#include "sdk/bulk/catalogue/removals.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

// A question is new, sent or failed, and goes once it has an answer.
constexpr const char* census_tables = R"(
  CREATE TABLE listed (id BLOB PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE questions (id BLOB PRIMARY KEY, wanted INTEGER, state TEXT DEFAULT 'new') WITHOUT ROWID;
  CREATE TABLE absent (id BLOB PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE fates (id BLOB PRIMARY KEY, fate INTEGER) WITHOUT ROWID;
  CREATE TABLE removals (id BLOB PRIMARY KEY, done INTEGER, tries INTEGER, time INTEGER) WITHOUT ROWID)";

constexpr std::size_t absent_per_query = 200;

}  // namespace

Census::Census(Catalogue& catalogue, const Client& archive, const Schema& schema, Run& run,
               Fail fail)
    : catalogue_{catalogue},
      archive_{archive},
      schema_{schema},
      run_{run},
      fail_{std::move(fail)},
      scratch_{scratch_database(census_tables)},
      add_listed_{scratch_.prepare("INSERT OR IGNORE INTO listed VALUES (?)")},
      add_question_{scratch_.prepare("INSERT OR IGNORE INTO questions (id, wanted) VALUES (?, ?)")},
      strike_question_{scratch_.prepare("DELETE FROM questions WHERE id = ?")},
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

void Census::compare(const IdRange& range, const Visit& on_new) {
  Statement rows = scratch_.prepare("SELECT id FROM listed ORDER BY id");
  const auto next = [&] { return rows.step() ? std::optional{id_in(rows, 0)} : std::nullopt; };
  std::optional<ObjectId> listed = next();
  catalogue_.each(range, [&](const Catalogued& known) {
    for (; listed && *listed < known.id; listed = next()) on_new(*listed);
    const bool is_listed = listed == known.id;
    if (is_listed) listed = next();
    if (is_listed && !known.is_expected()) on_new(known.id);
    // An index may go on listing a record that is lost, so that proves nothing.
    if (known.fate == Fate::lost || (!is_listed && !known.fate)) {
      add_question_.with(known.id.bytes(), false).step();
    }
  });
  for (; listed; listed = next()) on_new(*listed);
}

void Census::doubt(const ObjectId& id) {
  const std::optional<Catalogued> known = catalogue_.find(id);
  if (known && known->is_expected()) add_question_.with(id.bytes(), false).step();
}

void Census::want(const ObjectId& id) { add_question_.with(id.bytes(), true).step(); }

void Census::each_untried(const std::function<void(const ObjectId&, bool)>& visit) const {
  Statement rows = scratch_.prepare("SELECT id, wanted FROM questions WHERE state <> 'failed'");
  while (rows.step()) visit(id_in(rows, 0), rows.integer(1) != 0);
}

void Census::note_unfetched(const ObjectId& id) {
  scratch_.prepare("REPLACE INTO questions VALUES (?, 1, 'failed')").with(id.bytes()).step();
}

void Census::enter_placeholders() {
  Statement ids = scratch_.prepare("SELECT id FROM questions WHERE wanted AND state = 'failed'");
  for (bool more = ids.step(); more && !run_.stopped();) {
    std::set<ObjectId> some;
    for (; more && some.size() < absent_per_query; more = ids.step()) some.insert(id_in(ids, 0));
    const auto work = [this, some](const Progress&) -> Run::Finish {
      const Query query =
          with_sizes(field(fields::object_id).in(some))
              .select({std::string{fields::object_hash}, std::string{fields::object_ctime}});
      std::vector<SystemRecord> records;
      for (const Row& row :
           archive_.query(query, {.accept_partial = true, .context = run_.context()})) {
        records.push_back(system_record_in(row));
      }
      return [this, records] {
        for (const SystemRecord& record : records) catalogue_.enter_placeholder(record);
      };
    };
    const auto on_failure = [this](const Error& error) {
      run_.notice(fmt::format("records that cannot be fetched have no entries: {}", error.what()));
    };
    run_.submit({.work = work, .on_failure = on_failure});
    run_.drain();
  }
}

std::uint64_t Census::count_wanted() const {
  return count(scratch_, "SELECT count(*) FROM questions WHERE wanted");
}

void Census::read_removals() {
  scratch_.execute("DELETE FROM removals");
  Statement add = scratch_.prepare(
      "INSERT INTO removals VALUES (?1, ?2, ?3, ?4) "
      "ON CONFLICT DO UPDATE SET done = done OR ?2, tries = tries + ?3, time = max(time, ?4)");
  each_removal_note([&](const ObjectId& id, Removal step, Timestamp time) {
    const int tries = step == Removal::tried ? 1 : step == Removal::not_done ? -1 : 0;
    add.with(id.bytes(), step == Removal::done, tries, to_column(time)).step();
  });
  scratch_.execute("DELETE FROM removals WHERE NOT done AND tries <= 0");
}

void Census::doubt_what_was_removed() {
  read_removals();
  for (Statement rows = scratch_.prepare("SELECT id FROM removals"); rows.step();) {
    doubt(id_in(rows, 0));
  }
}

void Census::ask(const std::function<void(const AnyRecord&, bool)>& on_found,
                 const std::function<bool()>& is_out_of_time) {
  const std::uint64_t total = count(scratch_, "SELECT count(*) FROM questions WHERE state = 'new'");
  if (total == 0 || run_.stopped()) return;
  const std::set<CellId> missing = archive_.last_known(run_.context()).missing_cells;
  run_.begin("reading records", total, 0);
  Statement mark = scratch_.prepare("UPDATE questions SET state = ? WHERE id = ?");
  // They are all sorted before the first comes, so those that `on_found` adds are not among them.
  Statement rows = scratch_.prepare(
      fmt::format("SELECT id, wanted FROM (SELECT lower(hex(id)) AS id, wanted FROM questions "
                  "WHERE state = 'new') ORDER BY wanted, {}",
                  cells_in_turn));
  while (!run_.stopped() && rows.step()) {
    const ObjectId id = ObjectId::parse(rows.text(0));
    const bool is_wanted = rows.integer(1) != 0;
    if (is_wanted && is_out_of_time && is_out_of_time()) break;
    if (missing.contains(id.cell())) continue;
    mark.with("sent", id.bytes()).step();
    const auto work = [this, id, is_wanted, on_found](const Progress&) -> Run::Finish {
      return [=, this, record = find_record(archive_, id, run_.context())] {
        strike_question_.with(id.bytes()).step();
        if (!record) return note_absent(id);
        catalogue_.enter(*record);
        on_found(*record, is_wanted);
      };
    };
    const auto on_failure = [this, id, is_wanted, &mark](const Error& error) {
      mark.with("failed", id.bytes()).step();
      fail_(id, is_wanted, error);
    };
    run_.submit({.cell = id.cell(), .work = work, .on_failure = on_failure});
  }
  run_.drain();
  catalogue_.flush();
}

void Census::explain() {
  catalogue_.flush();
  const std::uint64_t total = count(scratch_, "SELECT count(*) FROM absent");
  if (total == 0 || run_.stopped()) return;
  read_removals();

  bool knows_withdrawals = false;
  withdrawals_.emplace();
  run_.begin("listing withdrawals", 1, 0);
  const auto list_withdrawals = [&](const Progress&) -> Run::Finish {
    // If the list falls short, a record counts as lost until a later run knows better.
    withdrawals_->read(archive_, schema_, run_.context());
    return [&] { knows_withdrawals = true; };
  };
  const auto fail_all = [this](const Error& error) {
    for (Statement ids = scratch_.prepare("SELECT id FROM absent"); ids.step();) {
      fail_to_explain(id_in(ids, 0), error);
    }
  };
  run_.submit({.work = list_withdrawals, .on_failure = fail_all});
  run_.wait();

  if (knows_withdrawals) {
    run_.begin("looking for copies", (total + absent_per_query - 1) / absent_per_query, 0);
    Statement rows =
        scratch_.prepare("SELECT id, done, time FROM absent LEFT JOIN removals USING (id)");
    std::vector<Absent> batch;
    for (std::uint64_t taken = 1; !run_.stopped() && rows.step(); ++taken) {
      batch.push_back(recall(rows));
      if (batch.size() == absent_per_query || taken == total) submit(std::exchange(batch, {}));
    }
    run_.wait();
  }
  scratch_.execute("DELETE FROM absent");
  catalogue_.flush();
  if (lacking_fields_ == 0) return;
  run_.notice(
      fmt::format("records that have moved, and whose copies lack a field or have another "
                  "value for it: {}; the catalogue has both",
                  std::exchange(lacking_fields_, 0)));
}

void Census::fail_to_explain(const ObjectId& id, const Error& error) const {
  fail_(id, false, prefixed(fmt::format("cannot tell why {} is gone", to_string(id)), error));
}

/// `row` has its OID, and any removal's `done` and `time`.
Census::Absent Census::recall(const Statement& row) const {
  Absent absent{.record = {{id_in(row, 0)}}, .fate = row.is_null(1) ? Fate::lost : Fate::removed};
  const std::optional<Catalogued> known = catalogue_.find(absent.record.system.id);
  if (!known) return absent;
  // A delete that was tried has failed, if the record was checked after that. And none accounts for
  // a record that was lost before it.
  const std::optional<Fixity>& check = known->last_check;
  const Timestamp deleted = time_in(row, 2);
  const bool has_failed = row.integer(1) == 0 && check && check->verdict != Verdict::not_checked &&
                          check->time > deleted;
  if (has_failed || (known->fate && known->went <= deleted)) absent.fate = Fate::lost;
  if (!known->is_expected()) absent.fate = known->fate.value();
  if (const auto record = catalogue_.record_of(*known))
    absent.record = {record->system, record->fields};
  absent.was_present = !known->fate;
  absent.sha256 = known->sha256;
  return absent;
}

void Census::submit(std::vector<Absent> batch) {
  const auto on_failure = [this, batch](const Error& error) {
    for (const Absent& absent : batch) fail_to_explain(absent.record.system.id, error);
  };
  const auto work = [this, given = std::move(batch)](const Progress&) -> Run::Finish {
    std::vector<Absent> settled = given;
    for (Absent& absent : settled) {
      const std::set<ObjectId> found = withdrawals_->naming(absent.record);
      // A withdrawal is of its own item, which does not account for its going.
      if (found.empty() || withdrawal_of(absent.record)) continue;
      absent.fate = Fate::withdrawn;
      absent.successor = *found.begin();
    }
    return [this, copies = find_copies(settled), settled] {
      for (const AnyRecord& copy : copies) catalogue_.enter(copy);
      for (const Absent& absent : settled) settle(absent);
    };
  };
  run_.submit({.work = work, .on_failure = on_failure});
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
      absent.has_lost_fields = std::ranges::any_of(absent.record.fields, [&](const auto& field) {
        const Value* const there = copy.find(field.first);
        return !fields::is_automatic(field.first) &&
               (there == nullptr || to_string(*there) != to_string(field.second));
      });
    }
  }
  return copies;
}

void Census::settle(const Absent& absent) {
  const ObjectId& id = absent.record.system.id;
  catalogue_.close(id, absent.fate, absent.successor);
  set_fate_.with(id.bytes(), static_cast<int>(absent.fate)).step();
  if (absent.fate == Fate::moved && absent.successor)
    catalogue_.set_sha256(*absent.successor, absent.sha256);
  lacking_fields_ += absent.has_lost_fields ? 1 : 0;
  if (absent.was_present) ++gone_[absent.fate];
}

std::optional<Fate> Census::fate_of(const ObjectId& id) {
  Statement row = scratch_.prepare("SELECT fate FROM fates WHERE id = ?");
  if (!row.with(id.bytes()).step()) return std::nullopt;
  return static_cast<Fate>(row.integer(0));
}

}  // namespace st5800::bulk
