#include <st5800/bulk.hpp>

#include "sdk/bulk/bagit/bag_reader.hpp"
#include "sdk/bulk/bagit/bag_writer.hpp"
#include "sdk/bulk/bagit/lines.hpp"
#include "sdk/bulk/bagit/staged.hpp"
#include "sdk/bulk/export/destination.hpp"
#include "sdk/bulk/export/earlier_bag.hpp"
#include "sdk/bulk/export/fetching.hpp"
#include "sdk/bulk/export/listing.hpp"
#include "sdk/bulk/export/naming.hpp"
#include "sdk/bulk/export/objects.hpp"
#include "sdk/bulk/export/placing.hpp"
#include "sdk/bulk/export/staging.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/files/local_path.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/journal/journal.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/threads/task.hpp"

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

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
        bag_{path},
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
    Fetching& fetching = fetching_.emplace(archive_, options_, file_fields_, bag_, journal_.value(),
                                           listing_, naming_, staging_, run_);
    fetching.read_records();
    if (run_.stopped()) return;
    schema.wait();
    fetching.sort_out();
    if (run_.stopped()) return;
    rules_ = try_names(staging_.folder());
    naming_.decide(rules_, run_.context());
    if (!earlier_) fetching.name_first_files();
    fetching.fetch_files();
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
  ClaimedFolder bag_;
  std::optional<BagReader> finished_;  // The bag of an earlier run.
  std::optional<Provenance> earlier_;  // Of that bag.
  Additions additions_;
  Staging staging_;
  NameRules rules_;
  bool is_updated_ = false;
  Summary summary_;
  std::optional<Journal> journal_;
  std::optional<Fetching> fetching_;
  Run run_;
};

}  // namespace

Summary export_bag(const Client& archive, const fs::path& bag, const ExportOptions& options) {
  check_local(bag, "a bag");
  // First, so that a bag is put in order even if its cell is gone for good.
  if (std::error_code ignored; exists(bag / tag_files::staging, ignored)) {
    const ClaimedFolder folder{bag};
    Staging{folder, options.run}.settle();
  }
  return Export{archive, bag, options}.run();
}

}  // namespace st5800::bulk
