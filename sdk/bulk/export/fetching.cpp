#include "sdk/bulk/export/fetching.hpp"

#include "sdk/bulk/bagit/bag_writer.hpp"
#include "sdk/bulk/bagit/staged.hpp"
#include "sdk/bulk/export/objects.hpp"
#include "sdk/bulk/export/payload.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/run/errors.hpp"

namespace st5800::bulk {
namespace {

// `leaving` has the versions of withdrawn items, and, with no item, the withdrawals that the cell
// has deleted. `needed` has the withdrawals that cover an object, but that the query did not list.
constexpr const char* sorting_tables = R"(
  CREATE TEMP TABLE leaving (id TEXT PRIMARY KEY, item TEXT, name TEXT) WITHOUT ROWID;
  CREATE TEMP TABLE needed (id TEXT PRIMARY KEY) WITHOUT ROWID)";

// It is null, and so is its opposite, for a record that could not be fetched.
constexpr std::string_view is_withdrawal = R"(instr(record, '"st5800.withdrawn":'))";

}  // namespace

void Fetching::each_object(std::string_view condition,
                           const std::function<void(const BagRecord&)>& visit) {
  Statement rows =
      database_.prepare(fmt::format("SELECT id, record, file FROM objects WHERE {}", condition));
  while (rows.step()) {
    throw_if_ended(run_.context());
    visit(record_in(rows.text(0), rows.text(1), rows.text(2)));
  }
}

/// Submits an item for each row that meets `condition`. It holds no cursor open meanwhile, which
/// would keep SQLite from ever folding its log into the database.
void Fetching::run_stage(
    std::string_view stage, std::string_view condition,
    const std::function<Run::Work(const ObjectId&, const Statement& row)>& work) {
  const auto total = [&](std::string_view what) {
    return count(database_, fmt::format("SELECT {} FROM objects WHERE {}", what, condition));
  };
  run_.begin(stage, total("count(*)"), total("sum(size)"));
  database_.execute(fmt::format(
      "CREATE TEMP TABLE IF NOT EXISTS turns (id); DELETE FROM turns; INSERT INTO turns "
      "SELECT id FROM objects WHERE {} ORDER BY {}",
      condition, cells_in_turn));
  Statement next = database_.prepare(
      "SELECT id, size, record, file, sums FROM turns JOIN objects USING (id) WHERE turns.rowid "
      "= ?");
  for (std::int64_t turn = 1; !run_.stopped() && next.with(turn).step(); ++turn) {
    const std::string id{next.text(0)};
    const ObjectId object = ObjectId::parse(id);
    Run::Item item{.bytes = static_cast<std::uint64_t>(next.integer(1)),
                   .cell = object.cell(),
                   .work = work(object, next),
                   .on_failure = [this, id](const Error& error) { fail(id, error); }};
    next.reset();
    run_.submit(std::move(item));
  }
  run_.wait();
}

void Fetching::fail(const std::string& id, const Error& error) {
  const Error named = prefixed(naming_.file_of(id), error);
  database_.prepare("UPDATE objects SET error = ? WHERE id = ?").with(named.what(), id).step();
  run_.fail(named);
}

/// The client would wait for the cell to come back, for each object in turn.
void Fetching::check_reach(const ObjectId& id) const {
  if (!summary_.missing_cells.contains(id.cell())) return;
  throw make_error(ErrorCode::incomplete, "{} is in cell {}, which has vanished from the hive",
                   to_string(id), id.cell());
}

void Fetching::read_records() {
  forget_unread_if_withdrawn();
  // One that was unreadable is read again, in case the fault was on the way.
  fetch_records(R"((record IS NULL OR record LIKE '%"raw_hex":%'))");
}

/// An earlier run may have listed what can now be read no more.
void Fetching::forget_unread_if_withdrawn() {
  Statement forget = database_.prepare("DELETE FROM objects WHERE id = ?");
  each_object("record IS NULL", [&](const BagRecord& entry) {
    const ObjectId& id = entry.record.system.id;
    if (listing_.has(id) || listing_.withdrawals().covering(entry.record).empty()) return;
    forget.with(to_string(id)).step();
  });
}

void Fetching::fetch_records(std::string_view wanted) {
  Statement update =
      database_.prepare("UPDATE objects SET created = ?, size = ?, record = ? WHERE id = ?");
  run_stage("reading records", wanted, [&](const ObjectId& id, const Statement& row) {
    return [this, id, &update, again = !row.is_null(2)](const Progress&) -> Run::Finish {
      if (again && summary_.missing_cells.contains(id.cell())) return [] {};
      check_reach(id);
      const std::optional<AnyRecord> found = again ? find_record(archive_, id, run_.context())
                                                   : read_record(archive_, id, run_.context());
      if (!found) return [] {};
      const AnyRecord& record = *found;
      const std::string json = to_json(BagRecord{record, file_fields_.path(record.fields)});
      return [&update, system = record.system, json] {
        update.with(to_column(system.created), system.size, json, to_string(system.id)).step();
      };
    };
  });
}

void Fetching::sort_out() {
  database_.execute(sorting_tables);
  Withdrawals& withdrawals = listing_.withdrawals();
  journal_.durably([&] {
    Statement leave = database_.prepare("INSERT INTO leaving VALUES (?, nullif(?, ''), ?)");
    Statement need = database_.prepare("INSERT OR IGNORE INTO needed VALUES (?)");
    each_object(is_withdrawal, [&](const BagRecord& entry) {
      const ObjectId& id = entry.record.system.id;
      if (!listing_.is_gone(id)) return withdrawals.add(entry.record);
      leave.with(to_string(id), "", "").step();
    });
    std::uint64_t unlisted = 0;
    each_object(fmt::format("NOT {}", is_withdrawal), [&](const BagRecord& entry) {
      const bool is_listed = listing_.has(entry.record.system.id);
      const std::set<ObjectId> covering =
          is_listed ? withdrawals.of_item(entry.record) : withdrawals.covering(entry.record);
      const std::string id = to_string(entry.record.system.id);
      if (covering.empty()) {
        unlisted += is_listed ? 0 : 1;
        return naming_.add(entry, listing_.standing_of(entry));
      }
      for (const ObjectId& each : covering) need.with(to_string(each)).step();
      leave.with(id, to_string(place_of(entry.record).item), entry.path.empty() ? id : entry.path)
          .step();
      if (entry.file.empty() || remove_withdrawn_) return;
      naming_.add(entry, {.gone = true, .superseded = true});
    });
    database_.execute(
        "DELETE FROM needed WHERE id IN (SELECT id FROM objects);"
        "INSERT INTO objects (id) SELECT id FROM needed");
    if (unlisted == 0) return;
    run_.notice(fmt::format("objects that stay in the bag though the cell no longer lists them: {}",
                            unlisted));
  });
  if (count(database_, "SELECT count(*) FROM needed") != 0) fetch_records("id IN needed");
}

void Fetching::name_first_files() {
  if (count(database_, "SELECT count(file) FROM objects") != 0) return;
  journal_.durably([&] {
    Statement update = database_.prepare("UPDATE objects SET file = nullif(?, '') WHERE id = ?");
    for (Statement rows = database_.prepare("SELECT id FROM objects"); rows.step();) {
      throw_if_ended(run_.context());
      update.with(naming_.file_of(rows.text(0)), rows.text(0)).step();
    }
  });
}

void Fetching::fetch_files() {
  Statement update = database_.prepare("UPDATE objects SET sums = ? WHERE id = ?");
  Statement leaving = database_.prepare("SELECT 1 FROM leaving WHERE id = ?");
  const std::string payload = fmt::format(
      "NOT {} AND (file IS NOT NULL OR id NOT IN (SELECT id FROM leaving))", is_withdrawal);
  run_stage("exporting", payload, [&](const ObjectId& id, const Statement& row) {
    const bool written = !row.is_null(4);
    const bool stays = naming_.of(row.text(0)).has_value();
    // What is not fetched is still looked for, since a killed run may have written it.
    const bool wanted = stays && (written || !leaving.with(row.text(0)).step());
    leaving.reset();
    return [=, this, &update, json = std::string{row.text(2)},
            file = std::string{row.text(3)}](const Progress& progress) -> Run::Finish {
      const AnyRecord record = parse_record(json).record;
      const std::string waiting = staged::waiting_name(to_string(id));
      std::string name = file.empty() || bag_.has(waiting) ? waiting : "data/" + file;
      const std::optional<Sums> present = examine(bag_, name, record.system, run_.context());
      if (!present && !wanted) return [] {};
      const bool is_own = written && bag_.kind_of(name) == S_IFREG;
      if (!present && !is_own && !bag_.is_vacant(name)) name = waiting;
      const std::string loss = present || !written ? ""
                               : is_own            ? "the bag's file was damaged or changed"
                                                   : "the bag's file was absent";
      const std::string sums = pack(present ? *present : download(name, record, loss, progress));
      return [=, this, &update, size = record.system.size, fresh = !present] {
        if (!loss.empty()) run_.notice(fmt::format("{}: {}, and is fetched again", file, loss));
        update.with(sums, to_string(id)).step();
        if (stays) ++(fresh ? summary_.done : summary_.unchanged);
        summary_.bytes += fresh ? size : 0;
      };
    };
  });
}

/// `loss` says what became of the bag's file, if it had one.
Sums Fetching::download(const std::string& name, const Record& record, const std::string& loss,
                        const Progress& progress) const try {
  check_reach(record.system.id);
  Download data{archive_,
                record.system,
                staging_.folder(),
                bag_algorithms(),
                {.progress = progress, .context = run_.context()}};
  if (const auto mtime = file_fields_.mtime(record.fields)) set_mtime(data.draft.file(), *mtime);
  bag_.publish(data.draft, name);
  return data.sums;
} catch (const Error& error) {
  if (loss.empty()) throw;
  throw prefixed(loss, error);
}

}  // namespace st5800::bulk
