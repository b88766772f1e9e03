// What is done with a catalogue and no cell.

#include <st5800/catalogue.hpp>

#include "sdk/bulk/catalogue/catalogue.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/hive/record_json.hpp"
#include "sdk/bulk/run/run.hpp"

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

constexpr int export_format = 1;

/// A pass over a catalogue, on the caller's thread.
class Perusal {
 public:
  Perusal(const fs::path& path, const RunOptions& options, Summary& summary)
      : options_{options}, summary_{summary}, catalogue{path, CatalogueFile::Open::existing} {}

  void begin(std::string_view stage, std::uint64_t items) { status_ = {stage, 0, items}; }

  void step() {
    throw_if_ended(options_.context);
    if (++status_.items_done % 1000 == 0 && options_.on_progress) options_.on_progress(status_);
  }

  void fail(const Error& error) const {
    ++summary_.failed;
    if (options_.on_failure) options_.on_failure(error);
  }

  /// Damage is a failure, and the pass goes on.
  void unless_damaged(const std::function<void()>& step) const try {
    step();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::integrity) throw;
    fail(error);
  }

  std::optional<AnyRecord> record(std::int64_t number) const {
    std::optional<AnyRecord> found;
    unless_damaged([&] { found = catalogue.entries().read(number); });
    return found;
  }

 private:
  const RunOptions& options_;
  Summary& summary_;
  Status status_;
  Interruption interruption_{options_.context};
  Interruption::Scope scope_{interruption_};

 public:
  Catalogue catalogue;
  const CatalogueFile& file = catalogue.file();
};

std::optional<ObjectId> optional_id_in(const Statement& row, int column) {
  return row.is_null(column) ? std::nullopt : std::optional{id_in(row, column)};
}

void add_history(CatalogueEntry& entry, const CatalogueFile& file, const Catalogued& known) {
  entry.sha256 = known.sha256;
  entry.fate = known.fate;
  if (known.fate) entry.went = known.went;
  const auto row = file.select(
      "SELECT appeared, successor, accepted, reason FROM records WHERE number = ?", known.number);
  row->step();
  entry.appeared = time_in(*row, 0);
  entry.successor = optional_id_in(*row, 1);
  if (!row->is_null(2)) entry.accepted = time_in(*row, 2);
  entry.reason = row->text(3);
  const auto checks = file.select(
      "SELECT verdict, first, last, times, detail FROM checks WHERE record = ? ORDER BY number",
      known.number);
  while (checks->step()) {
    entry.checks.push_back({static_cast<Verdict>(checks->integer(0)), time_in(*checks, 1),
                            time_in(*checks, 2), static_cast<std::uint64_t>(checks->integer(3)),
                            std::string{checks->text(4)}});
  }
}

/// Whether verify reports something of the record that the user can accept.
bool is_in_dispute(const Catalogued& known) {
  if (known.fate) return known.fate == Fate::lost;
  return known.last_check && !known.last_check->variant.empty() && !known.has_accepted_fields();
}

}  // namespace

std::string to_json(const CatalogueEntry& entry) {
  AnyRecord record{entry.record};
  if (!entry.fault.empty()) record.unreadable = {entry.raw_record, entry.fault};
  Json json = write_record(record, {{"format", export_format}});
  json["sha256"] = entry.sha256.empty() ? Json() : Json(entry.sha256);
  json["appeared"] = to_string(entry.appeared);
  json["went"] = text_or_null(entry.went);
  json["fate"] = text_or_null(entry.fate);
  json["successor"] = text_or_null(entry.successor);
  json["accepted"] = text_or_null(entry.accepted);
  json["reason"] = entry.reason;
  Json& all = json["checks"] = Json::array();
  for (const Checks& checks : entry.checks) {
    all.push_back({{"verdict", to_string(checks.verdict)},
                   {"first", to_string(checks.first)},
                   {"last", to_string(checks.last)},
                   {"times", checks.times},
                   {"detail", checks.detail}});
  }
  return line(json);
}

Summary read_catalogue(const fs::path& catalogue,
                       const std::function<void(const CatalogueEntry&)>& visit,
                       const RunOptions& options) {
  Summary summary;
  Perusal perusal{catalogue, options, summary};
  perusal.begin("reading", perusal.catalogue.entries().size());
  perusal.catalogue.each({}, [&](const Catalogued& known) {
    perusal.step();
    std::optional<AnyRecord> record = perusal.record(known.number);
    if (!record) return;
    const Unreadable raw = record->unreadable.value_or(Unreadable{});
    CatalogueEntry entry{
        .record = std::move(*record), .raw_record = raw.document, .fault = raw.fault};
    perusal.unless_damaged([&] { add_history(entry, perusal.file, known); });
    ++summary.done;
    summary.bytes += known.size;
    visit(entry);
  });
  // Last, so that all is read that can be.
  perusal.unless_damaged([&] { perusal.file.check(); });
  return summary;
}

Summary take_changes(const fs::path& catalogue, const TakeOptions& options) {
  Summary summary;
  Perusal perusal{catalogue, options.run, summary};
  const std::string path_field = mapped(options.fields, "file.path");
  const std::int64_t taken = perusal.file.number_setting("taken");
  const std::int64_t last = perusal.file.number("SELECT max(number) FROM changes");
  perusal.begin("reading changes", last - taken);
  for (std::int64_t number = taken + 1; number <= last; ++number) {
    perusal.step();
    auto row = perusal.file.select(
        "SELECT record, id, time, changes.fate, successor, size FROM changes JOIN records "
        "ON records.number = record WHERE changes.number = ?",
        number);
    if (!row->step()) {
      throw make_error(ErrorCode::integrity, "{} is damaged: it lacks its change number {}",
                       catalogue.string(), number);
    }
    const std::int64_t entry = row->integer(0);
    Change change{.id = id_in(*row, 1),
                  .time = time_in(*row, 2),
                  .size = static_cast<std::uint64_t>(row->integer(5))};
    if (!row->is_null(3)) {
      change.fate = static_cast<Fate>(row->integer(3));
      change.successor = optional_id_in(*row, 4);
    }
    row.reset();
    const std::optional<AnyRecord> record = perusal.record(entry);
    if (const Value* path = record ? record->find(path_field) : nullptr)
      change.path = to_string(*path);
    ++summary.done;
    if (options.on_change) options.on_change(change);
  }
  if (options.on_end) options.on_end();
  if (last != taken) perusal.file.set("taken", std::to_string(last));
  return summary;
}

Summary accept_losses(const fs::path& catalogue, const AcceptOptions& options) {
  if (options.all != options.ids.empty()) refuse("give either the OIDs to accept, or all of them");
  Summary summary;
  Perusal perusal{catalogue, options.run, summary};
  std::vector<Catalogued> given;
  for (const ObjectId& id : std::set<ObjectId>{options.ids.begin(), options.ids.end()}) {
    const std::optional<Catalogued> known = perusal.catalogue.find(id);
    if (!known) refuse("{} is not in {}", to_string(id), catalogue.string());
    if (is_in_dispute(*known)) {
      given.push_back(*known);
    } else if (known->fate == Fate::accepted || !known->accepted_variant.empty()) {
      ++summary.unchanged;
    } else {
      refuse(
          "{} is not known to be lost, or to have other fields, so there is nothing to accept; "
          "if its data is corrupt, delete or withdraw it",
          to_string(id));
    }
  }

  const auto accept = [&](const Catalogued& known) {
    ++summary.done;
    summary.bytes += known.size;
    if (options.on_record) options.on_record(known.id);
    if (options.dry_run) return;
    perusal.catalogue.later([&, known] {
      perusal.file.change(
          "UPDATE records SET accepted = ?, reason = ?, fate = iif(fate = ?, ?, fate), "
          "accepted_variant = ? WHERE number = ?",
          to_column(now()), options.reason, static_cast<int>(Fate::lost),
          static_cast<int>(Fate::accepted), known.fate ? "" : known.last_check.value().variant,
          known.number);
    });
  };
  for (const Catalogued& known : given) accept(known);
  if (options.all) {
    perusal.begin("accepting", perusal.catalogue.entries().size());
    perusal.catalogue.each({}, [&](const Catalogued& known) {
      perusal.step();
      if (is_in_dispute(known)) accept(known);
    });
  }
  perusal.catalogue.flush();
  return summary;
}

Compacted compact_catalogue(const fs::path& catalogue, const RunOptions& options) {
  Compacted result;
  Perusal perusal{catalogue, options, result};
  const Entries& entries = perusal.catalogue.entries();
  perusal.file.check();
  result.trained = entries.train();
  perusal.begin("compressing", entries.size());
  entries.recompress([&](const Entries::Visit& entry) {
    perusal.step();
    if (entry.damage) return perusal.fail(*entry.damage);
    ++(entry.rewritten ? result.done : result.unchanged);
    result.json_bytes += entry.json_bytes;
  });
  // A damaged entry may name the wrong dictionary, and yet be mended by hand with the right one.
  if (result.failed == 0) result.dropped = entries.drop_unused_dictionaries();
  perusal.file.database().execute("VACUUM");
  result.dictionaries = perusal.file.number("SELECT count(*) FROM dictionaries");
  result.stored_bytes = perusal.file.number("SELECT sum(length(data)) FROM entries") +
                        perusal.file.number("SELECT sum(length(data)) FROM dictionaries");
  return result;
}

}  // namespace st5800::bulk
