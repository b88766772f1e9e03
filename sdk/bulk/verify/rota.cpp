#include "sdk/bulk/verify/rota.hpp"

#include "sdk/bulk/run/errors.hpp"
#include "sdk/bulk/run/run.hpp"

namespace st5800::bulk {
namespace {

// A state is planned, not due, deferred or read. `last` is null for those that come first.
constexpr const char* rota_table = R"(
  CREATE TABLE objects (
    id TEXT PRIMARY KEY, size INTEGER, listed INTEGER, created INTEGER, last INTEGER, fault INTEGER,
    state TEXT DEFAULT 'planned') WITHOUT ROWID)";

constexpr std::string_view oldest_first = "last, created, id";

}  // namespace

Rota::Rota(const VerifyOptions& options)
    : options_{options},
      database_{scratch_database(rota_table)},
      add_{database_.prepare(
          "INSERT OR IGNORE INTO objects (id, size, listed, created) VALUES (?, ?, ?, ?)")},
      find_{database_.prepare("SELECT 1 FROM objects WHERE id = ?")},
      set_state_{database_.prepare("UPDATE objects SET state = ? WHERE id = ?")} {
  if (!is_rolling()) return;
  if (!options.bag.empty()) {
    refuse("a comparison with a bag reads every object, so it cannot have an age or a limit");
  }
  if (!options.restart) {
    refuse(
        "a check with an age or a limit always goes on from the last, so do not ask it to resume");
  }
}

bool Rota::is_rolling() const noexcept {
  return options_.older_than || options_.max_bytes || options_.max_time;
}

void Rota::add(const Turn& turn, Timestamp created) {
  add_.with(to_string(turn.id), turn.size, turn.is_listed, to_column(created)).step();
}

bool Rota::has(const ObjectId& id) { return find_.with(to_string(id)).step(); }

void Rota::plan(const Catalogue& catalogue, const std::function<bool(const Catalogued&)>& is_done) {
  if (!is_rolling() && !is_done) return;
  const Timestamp time = now();
  Statement update = database_.prepare(
      "UPDATE objects SET last = nullif(?, 0), fault = ? WHERE id = ? AND listed");
  catalogue.each({}, [&](const Catalogued& known) {
    if (!known.last_check || known.fate) return;
    const std::string id = to_string(known.id);
    const Fixity& check = *known.last_check;
    const bool is_good = check.verdict == Verdict::good;
    // What could not be checked keeps its turn once. And a check that seems to be in the future was
    // made by a wrong clock, and may be of any age.
    const bool is_urgent =
        (check.verdict == Verdict::not_checked && check.times == 1) || check.time > time;
    const Timestamp last = is_urgent ? Timestamp{} : check.time;
    const bool is_accepted = check.verdict == Verdict::differs && known.has_accepted_fields();
    update.with(to_column(last), !is_good && !is_accepted, id).step();
    if (sqlite3_changes(database_.handle()) == 0 || !is_good) return;
    if (options_.older_than && time - last < *options_.older_than)
      set_state_.with("not due", id).step();
    if (is_done && is_done(known)) set_state_.with("read", id).step();
  });
  if (!options_.max_bytes) return;
  // The first is read whatever its size, or it would hold up all the rest for ever.
  database_
      .prepare(fmt::format(
          "UPDATE objects SET state = 'deferred' WHERE id IN (SELECT id FROM ("
          "  SELECT id, row_number() OVER so_far AS turn, sum(size) OVER so_far AS bytes FROM "
          "objects"
          "  WHERE state = 'planned' WINDOW so_far AS (ORDER BY {})) WHERE turn > 1 AND bytes > ?)",
          oldest_first))
      .with(std::min<std::uint64_t>(*options_.max_bytes, INT64_MAX))
      .step();
}

Amount Rota::amount(std::string_view condition) const {
  Statement row =
      database_.prepare(fmt::format("SELECT count(*), sum(size) FROM objects WHERE {}", condition));
  row.step();
  return {static_cast<std::uint64_t>(row.integer(0)), static_cast<std::uint64_t>(row.integer(1))};
}

Amount Rota::planned() const { return amount("state = 'planned'"); }

void Rota::each_planned(const std::function<bool(const Turn&)>& visit) const {
  Statement rows = database_.prepare(
      fmt::format("SELECT id, size, listed FROM objects WHERE state = 'planned' ORDER BY {}",
                  is_rolling() ? oldest_first : cells_in_turn));
  while (rows.step() &&
         visit({ObjectId::parse(rows.text(0)), static_cast<std::uint64_t>(rows.integer(1)),
                rows.integer(2) != 0})) {
  }
}

bool Rota::is_out_of_time() const {
  using std::chrono::milliseconds;
  return options_.max_time && std::chrono::floor<milliseconds>(std::chrono::steady_clock::now() -
                                                               began_) >= *options_.max_time;
}

void Rota::note_read(const ObjectId& id) {
  if (is_rolling()) set_state_.with("read", to_string(id)).step();
}

void Rota::each_unread_fault(const std::function<void(const ObjectId&)>& visit) const {
  if (!is_rolling()) return;
  Statement rows = database_.prepare("SELECT id FROM objects WHERE fault AND state <> 'read'");
  while (rows.step()) visit(ObjectId::parse(rows.text(0)));
}

void Rota::sum_up(Verification& result) const {
  result.listed = amount("listed");
  if (!is_rolling()) return;
  result.not_due = amount("state = 'not due'");
  result.overdue = amount("state IN ('planned', 'deferred')");
}

}  // namespace st5800::bulk
