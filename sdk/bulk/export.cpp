#include <st5800/bulk.hpp>

#include "sdk/bulk/bagit/bag_reader.hpp"
#include "sdk/bulk/bagit/bag_writer.hpp"
#include "sdk/bulk/bagit/lines.hpp"
#include "sdk/bulk/bagit/staged.hpp"
#include "sdk/bulk/export/destination.hpp"
#include "sdk/bulk/export/earlier_bag.hpp"
#include "sdk/bulk/export/listing.hpp"
#include "sdk/bulk/export/naming.hpp"
#include "sdk/bulk/export/objects.hpp"
#include "sdk/bulk/export/payload.hpp"
#include "sdk/bulk/export/placing.hpp"
#include "sdk/bulk/export/staging.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/files/local_path.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/journal/journal.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/task.hpp"

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

// `leaving` has the versions of withdrawn items, and, with no item, the withdrawals that the cell
// has deleted. `needed` has the withdrawals that cover an object, but that the query did not list.
constexpr const char* sorting_tables = R"(
  CREATE TEMP TABLE leaving (id TEXT PRIMARY KEY, item TEXT, name TEXT) WITHOUT ROWID;
  CREATE TEMP TABLE needed (id TEXT PRIMARY KEY) WITHOUT ROWID)";

// It is null, and so is its opposite, for a record that could not be fetched.
constexpr std::string_view is_withdrawal = R"(instr(record, '"st5800.withdrawn":'))";

Selection recordable(Selection selection) {
  if (selection.details.size() < longest_line / 2) return selection;
  refuse("the query has too many values for a bag to record; export it in parts");
}

/// A bag may be the last copy of its objects, so a later export takes one out only on request.
class Export {
 public:
  Export(const Client& archive, const fs::path& path, const ExportOptions& options)
      : archive_{archive},
        options_{options},
        selection_{recordable(selection_of(options.where, options.query))},
        schema_{archive.schema(options.run.context)},
        file_fields_{schema_, options.fields},
        listing_{archive, options.query ? *options.query : to_query(selection_), options},
        cell_{address_of(archive, options.run.context)},
        bag_{claim_directory(path)},
        staging_{bag_, options.run},
        run_{options.run, {archive}, summary_} {}

  Summary run() {
    read_bag();
    try {
      staging_.open();
      open_journal();
      fetch();
      if (!run_.stopped()) update_bag();
    } catch (const Error&) {
      tidy();
      throw;
    }
    tidy();
    return summary_;
  }

 private:
  const Database& database() const { return journal_->database(); }

  /// Gets what the bag lacks. A bag that is whole stays as it is, but for the repair of a file.
  void fetch() {
    hive_ = listing_.read(*journal_, schema_, bag_.path(), summary_);
    // It may have grown for an object just listed.
    detail::Task schema{run_.context(),
                        [this](const Context& own) { schema_ = archive_.schema(own); }};
    schema.start();
    forget_unread_if_withdrawn();
    // One that was unreadable is read again, in case the fault was on the way.
    fetch_records(R"((record IS NULL OR record LIKE '%"raw_hex":%'))");
    if (run_.stopped()) return;
    schema.wait();
    sort_out();
    if (run_.stopped()) return;
    rules_ = try_names(staging_.folder());
    naming_.decide(rules_, run_.context());
    if (!earlier_) name_first_files();
    fetch_files();
  }

  void update_bag() {
    refuse_to_drop_waiting_files();
    const bool lacks_objects = summary_.failed + summary_.left != 0;
    report_withdrawn();
    for (const Error& breach : finished_ ? finished_->findings().breaches : std::vector<Error>{}) {
      run_.notice(fmt::format("{}; the tag files are written anew", breach.what()));
    }
    Placing placing{bag_, database(), naming_, staging_, run_};
    if (placing.report_strays()) naming_.decide(rules_, run_.context());
    placing.choose_targets();
    if (write_tags(lacks_objects)) {
      placing.take_out_files();
      staging_.commit();
    }
    is_updated_ = true;
  }

  /// A file that an earlier run fetched may be the last copy, even if its journal is lost.
  void refuse_to_drop_waiting_files() {
    Statement known = database().prepare("SELECT 1 FROM objects WHERE id = ?");
    staging_.each_waiting([&](const std::string& id) {
      const std::optional<std::string> name = staging_.waiting(id);
      if (!name || known.with(id).step()) return;
      refuse(
          "{} is the data of an object that neither the cell nor the journal lists; move it out of "
          "the bag, and export again",
          (bag_.path() / *name).string());
    });
  }

  /// The staging directory stays only if it has something that the next run can use.
  void tidy() {
    journal_.reset();
    const bool is_needed =
        !bag_.has(tag_files::declaration) || bag_.has(staged::waiting) || bag_.has(staged::next);
    if (is_needed && !is_updated_) return;
    try {
      staging_.close();
    } catch (const Error& error) {
      run_.notice(error.what());
    }
  }

  /// The files that are there were chosen, named and dated by the earlier options.
  void check_options(const Selection& selection, const FieldMap& fields) const {
    constexpr std::string_view way_out = "repeat that, or give a new directory";
    if (!is_same(selection, selection_)) {
      refuse(Remedy::as_before, "{} holds an export of {}; {}", bag_.path().string(),
             in_words(selection), way_out);
    }
    if (fields != options_.fields) {
      refuse(Remedy::as_before, "{} was exported with {}; {}", bag_.path().string(),
             in_words(fields), way_out);
    }
  }

  /// Refuses a directory that is not this export's to write.
  void read_bag() {
    staging_.settle();
    if (bag_.has(tag_files::declaration) && bag_.has(tag_files::provenance)) {
      earlier_ = finished_.emplace(bag_, run_.context()).provenance();
    }
    if (earlier_) {
      additions_ = additions_to(finished_.value());
      return check_options(earlier_->selection, earlier_->fields);
    }
    std::vector<std::string> entries = bag_.list("");
    std::erase(entries, "lost+found");
    if (entries.empty() || (bag_.has(tag_files::staging) && !bag_.has(tag_files::declaration)))
      return;
    refuse("{} is neither empty nor a bag that st5800 exported; give a new directory",
           bag_.path().string());
  }

  void open_journal() {
    const fs::path path = staging_.folder().path() / "journal.db";
    try {
      journal_.emplace(path, "export");
    } catch (const Error& error) {
      if (!error.detail().remedies.contains(Remedy::journal)) throw;
      refuse("{} is damaged or is not an export's; remove it, and export again", path.string());
    }
    database().execute(objects_table);
    // A run that listed nothing, such as one whose query the cell refused, binds no later one.
    if (const auto fields = journal_->setting("fields");
        fields && count(database(), "SELECT count(*) FROM objects") != 0) {
      check_options({journal_->setting("where").value(), journal_->setting("query").value_or("")},
                    parse_field_map(*fields));
    }
    journal_->accept();
    journal_->durably([&] {
      journal_->set("where", selection_.where);
      journal_->set("query", selection_.details);
      journal_->set("fields", line(options_.fields));
      database().execute("UPDATE objects SET error = NULL WHERE error IS NOT NULL");
      database().execute("UPDATE objects SET sums = NULL WHERE file IS NULL");
      if (finished_) adopt_bag(*finished_, bag_, *journal_);
    });
  }

  void each_object(std::string_view condition, const std::function<void(const BagRecord&)>& visit) {
    Statement rows =
        database().prepare(fmt::format("SELECT id, record, file FROM objects WHERE {}", condition));
    while (rows.step()) {
      throw_if_ended(run_.context());
      visit(record_in(rows.text(0), rows.text(1), rows.text(2)));
    }
  }

  /// Submits an item for each row that meets `condition`. It holds no cursor open meanwhile, which
  /// would keep SQLite from ever folding its log into the database.
  void run_stage(std::string_view stage, std::string_view condition,
                 const std::function<Run::Work(const ObjectId&, const Statement& row)>& work) {
    const auto total = [&](std::string_view what) {
      return count(database(), fmt::format("SELECT {} FROM objects WHERE {}", what, condition));
    };
    run_.begin(stage, total("count(*)"), total("sum(size)"));
    database().execute(
        fmt::format(
            "CREATE TEMP TABLE IF NOT EXISTS turns (id); DELETE FROM turns; INSERT INTO turns "
            "SELECT id FROM objects WHERE {} ORDER BY {}",
            condition, cells_in_turn)
            .c_str());
    Statement next = database().prepare(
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

  void fail(const std::string& id, const Error& error) {
    const Error named = prefixed(naming_.file_of(id), error);
    database().prepare("UPDATE objects SET error = ? WHERE id = ?").with(named.what(), id).step();
    run_.fail(named);
  }

  /// The client would wait for the cell to come back, for each object in turn.
  void check_reach(const ObjectId& id) const {
    if (!summary_.missing_cells.contains(id.cell())) return;
    throw make_error(ErrorCode::incomplete, "{} is in cell {}, which has vanished from the hive",
                     to_string(id), id.cell());
  }

  /// An earlier run may have listed what can now be read no more.
  void forget_unread_if_withdrawn() {
    Statement forget = database().prepare("DELETE FROM objects WHERE id = ?");
    each_object("record IS NULL", [&](const BagRecord& entry) {
      const ObjectId& id = entry.record.system.id;
      if (listing_.has(id) || listing_.withdrawals().covering(entry.record).empty()) return;
      forget.with(to_string(id)).step();
    });
  }

  void fetch_records(std::string_view wanted) {
    Statement update =
        database().prepare("UPDATE objects SET created = ?, size = ?, record = ? WHERE id = ?");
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
          update
              .with(system.created.time_since_epoch().count(), system.size, json,
                    to_string(system.id))
              .step();
        };
      };
    });
  }

  /// Brings the bag's withdrawals up to date, and has `naming_` name all that is to be payload.
  void sort_out() {
    database().execute(sorting_tables);
    Withdrawals& withdrawals = listing_.withdrawals();
    journal_->durably([&] {
      Statement leave = database().prepare("INSERT INTO leaving VALUES (?, nullif(?, ''), ?)");
      Statement need = database().prepare("INSERT OR IGNORE INTO needed VALUES (?)");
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
        if (entry.file.empty() || options_.remove_withdrawn) return;
        naming_.add(entry, {.gone = true, .superseded = true});
      });
      database().execute(
          "DELETE FROM needed WHERE id IN (SELECT id FROM objects);"
          "INSERT INTO objects (id) SELECT id FROM needed");
      if (unlisted == 0) return;
      run_.notice(fmt::format(
          "objects that stay in the bag though the cell no longer lists them: {}", unlisted));
    });
    if (count(database(), "SELECT count(*) FROM needed") != 0) fetch_records("id IN needed");
  }

  /// Files go straight to their names while there is no bag to keep whole, and no name is taken.
  void name_first_files() {
    if (count(database(), "SELECT count(file) FROM objects") != 0) return;
    journal_->durably([&] {
      Statement update = database().prepare("UPDATE objects SET file = nullif(?, '') WHERE id = ?");
      for (Statement rows = database().prepare("SELECT id FROM objects"); rows.step();) {
        throw_if_ended(run_.context());
        update.with(naming_.file_of(rows.text(0)), rows.text(0)).step();
      }
    });
  }

  void fetch_files() {
    Statement update = database().prepare("UPDATE objects SET sums = ? WHERE id = ?");
    Statement leaving = database().prepare("SELECT 1 FROM leaving WHERE id = ?");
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
  Sums download(const std::string& name, const Record& record, const std::string& loss,
                const Progress& progress) const try {
    check_reach(record.system.id);
    Download data{archive_,
                  record.system,
                  staging_.folder(),
                  {.progress = progress, .context = run_.context()}};
    if (const auto mtime = file_fields_.mtime(record.fields)) data.set_mtime(*mtime);
    bag_.publish(data.draft, name);
    return data.sums;
  } catch (const Error& error) {
    if (loss.empty()) throw;
    throw prefixed(loss, error);
  }

  void report_withdrawn() {
    Statement items = database().prepare(
        "SELECT max(name), count(sums) FROM leaving JOIN objects USING (id) "
        "WHERE item IS NOT NULL GROUP BY item ORDER BY 1");
    while (items.step()) {
      const bool is_held = items.integer(1) != 0;
      const bool goes = is_held && options_.remove_withdrawn;
      ++(goes ? summary_.removed : summary_.withdrawn);
      const std::string_view outcome = goes      ? "is removed from the bag"
                                       : is_held ? "the bag still holds it"
                                                 : "is left out of the bag";
      run_.notice(fmt::format("{} was withdrawn, and {}", items.text(0), outcome),
                  is_held && !goes ? std::optional{Remedy::remove_withdrawn} : std::nullopt);
    }
  }

  /// Whether the bag already says all that this run would about where it is from and how whole.
  bool is_as_before(const Provenance& now) const {
    const auto is_complete = [](const Provenance& export_run) {
      return export_run.whole && export_run.coverage.began && !export_run.coverage.complete_until();
    };
    return earlier_ && is_complete(*earlier_) && is_complete(now) && !options_.until &&
           earlier_->cell == now.cell && write_hive(earlier_->hive) == write_hive(now.hive);
  }

  /// False if the bag is to stay as it is.
  bool write_tags(bool lacks_objects) {
    BagWriter writer{bag_, additions_, run_.context()};
    std::uint64_t older = 0;
    Statement rows = database().prepare(
        "SELECT id, record, target, sums, error FROM objects LEFT JOIN targets USING (id) "
        "WHERE target IS NOT NULL OR id NOT IN (SELECT id FROM leaving) ORDER BY target, id");
    while (rows.step()) {
      throw_if_ended(run_.context());
      const BagRecord entry = record_in(rows.text(0), rows.text(1), rows.text(2));
      if (withdrawal_of(entry.record)) {
        writer.add_withdrawal(entry);
        continue;
      }
      if (rows.is_null(3) || !rows.is_null(4)) {
        writer.add_failure(rows.text(0), rows.is_null(4) ? "it was not tried" : rows.text(4));
      }
      if (rows.is_null(3)) continue;
      writer.add(entry, unpack(rows.text(3)));
      if (const auto& raw = entry.record.unreadable) {
        ++summary_.unreadable;
        run_.notice(fmt::format("the fields of data/{} cannot be read ({}); {} has its raw record",
                                entry.file, raw->fault, tag_files::records));
      }
      if (entry.path.empty() || entry.path == entry.file) continue;
      ++summary_.renamed;
      if (naming_.of(rows.text(0)).value().is_older) {
        ++older;
      } else {
        run_.notice(fmt::format("{} is written as data/{}", entry.path, entry.file));
      }
    }
    if (older != 0) {
      run_.notice(
          fmt::format("versions that are not current, and so have marked names: {}", older));
    }
    const Coverage coverage = coverage_of_bag(*journal_, summary_);
    const Provenance provenance{.cell = cell_,
                                .selection = selection_,
                                .fields = options_.fields,
                                .coverage = coverage,
                                .whole = !lacks_objects && coverage.index_complete,
                                .hive = hive_};
    const bool needs_commit =
        bag_.has(staged::waiting) || (finished_ && !finished_->findings().breaches.empty());
    return writer.finish(provenance, schema_, !needs_commit && is_as_before(provenance));
  }

  const Client& archive_;
  const ExportOptions& options_;
  Selection selection_;
  Schema schema_;
  FileFields file_fields_;
  Listing listing_;
  Naming naming_;
  std::string cell_;
  KnownHive hive_;
  Folder bag_;
  std::optional<BagReader> finished_;  // The bag of an earlier run.
  std::optional<Provenance> earlier_;  // Of that bag.
  Additions additions_;
  Staging staging_;
  NameRules rules_;
  bool is_updated_ = false;
  Summary summary_;
  std::optional<Journal> journal_;
  Run run_;
};

}  // namespace

Summary export_bag(const Client& archive, const fs::path& bag, const ExportOptions& options) {
  check_local(bag, "a bag");
  // First, so that a bag is put in order even if its cell is gone for good.
  if (std::error_code ignored; exists(bag / tag_files::staging, ignored)) {
    const Folder folder = claim_directory(bag);
    Staging{folder, options.run}.settle();
  }
  return Export{archive, bag, options}.run();
}

}  // namespace st5800::bulk
