#include <st5800/bulk.hpp>

#include "sdk/bulk/bagit/bag_names.hpp"
#include "sdk/bulk/bagit/bag_reader.hpp"
#include "sdk/bulk/bagit/bag_writer.hpp"
#include "sdk/bulk/bagit/lines.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/journal/journal.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <sys/file.h>

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

// `record` is null until it is fetched, `file` until a name is chosen, and `sums` until the file
// has been written. No row says that a file is there: each run reads the file to find out.
constexpr const char* table = R"(
  CREATE TABLE IF NOT EXISTS objects (
    id TEXT UNIQUE, created INTEGER, size INTEGER, record TEXT, file TEXT, sums TEXT, error TEXT))";

Folder make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) refuse("cannot create the directory '{}': {}", path.string(), error.message());
  Folder folder{path};
  if (::flock(folder.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    refuse("another export is writing {}; wait for it to end", path.string());
  }
  return folder;
}

Selection recordable(Selection selection) {
  if (selection.details.size() < longest_line / 2) return selection;
  refuse("the query has too many values for a bag to record; export it in parts");
}

void set_mtime(const File& file, Timestamp mtime) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(mtime);
  const std::array<timespec, 2> times{
      {{0, UTIME_OMIT},
       {seconds.time_since_epoch().count(), (mtime - seconds).count() * 1'000'000}}};
  ::futimens(file.descriptor(), times.data());  // The record has it, if the file system cannot.
}

/// A bag may be the last copy of its objects, so a later export never takes one out or renames it.
class Export {
 public:
  Export(const Client& archive, const fs::path& path, const ExportOptions& options)
      : archive_{archive},
        options_{options},
        selection_{recordable(selection_of(options.where, options.query))},
        schema_{archive.schema(options.run.context)},
        file_fields_{schema_, options.fields},
        inventory_{archive, with_sizes(options.query ? *options.query : to_query(selection_)),
                   options.until, options.run.context},
        cell_{address_of(archive, options.run.context)},
        bag_{make_folder(path)},
        run_{options.run, {archive}, summary_} {}

  Summary run() {
    try {
      open_staging();
      list();
      schema_ = archive_.schema(run_.context());  // It may have grown for an object just listed.
    } catch (const Error&) {
      tidy_if_untouched();
      throw;
    }
    fetch_records();
    if (!run_.stopped()) {
      choose_names();
      fetch_files();
    }
    if (run_.stopped()) {
      tidy_if_untouched();
      return summary_;
    }
    report_strays();
    write_tags();
    close_staging();
    return summary_;
  }

 private:
  const Database& database() const { return journal_->database(); }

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

  void open_staging() {
    std::optional<BagReader> finished;
    std::vector<std::string> entries = bag_.list("");
    std::erase(entries, "lost+found");
    if (std::error_code ignored;
        bag_.has(tag_files::declaration) && exists(bag_.path() / tag_files::provenance, ignored)) {
      finished.emplace(bag_, run_.context());
    }
    const bool unfinished = bag_.has(tag_files::staging) && !bag_.has(tag_files::declaration);
    if (finished && finished->provenance()) {
      check_options(finished->provenance()->selection, finished->provenance()->fields);
      close_staging();
    } else if (!entries.empty() && !unfinished) {
      refuse("{} is neither empty nor a bag that st5800 exported; give a new directory",
             bag_.path().string());
    }

    staging_.emplace(bag_.make_directory(tag_files::staging));
    for (const std::string& name : staging_->list("")) {
      const bool is_link = fs::is_symlink(staging_->path() / name);
      if (is_link || !name.starts_with("journal.db")) staging_->remove(name);
    }
    journal_.emplace(staging_->path() / "journal.db", "export");
    database().execute(table);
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
      if (finished) adopt(*finished);
    });
  }

  void close_staging() {
    journal_.reset();
    std::error_code error;
    fs::remove_all(bag_.path() / tag_files::staging, error);
    if (error)
      run_.notice(fmt::format("cannot remove {}: {}", tag_files::staging, error.message()));
  }

  /// A bag keeps its declaration until the first change, and until then needs no journal.
  void tidy_if_untouched() {
    if (journal_ && bag_.has(tag_files::declaration)) close_staging();
  }

  void adopt(const BagReader& finished) {
    journal_->set("hive", finished.hive());
    // Release 1.0 gave no start, and could miss the matches of an OR.
    const Provenance& provenance = *finished.provenance();
    if (const auto time = provenance.coverage.integrity_time;
        time && provenance.whole && provenance.coverage.began) {
      journal_->set("vouched", to_string(*time));
      journal_->set("vouched by", provenance.hive);
    }
    Tree payload;
    finished.annotate(payload);
    Statement insert = database().prepare("INSERT INTO objects VALUES (?, 0, ?, ?, ?, ?, NULL)");
    for (auto file = payload.after(""); file; file = payload.after(file->path)) {
      if (file->record.empty() || file->sums.empty()) {
        refuse("the manifests and the records of {} differ on data/{}; give a new directory",
               bag_.path().string(), file->path);
      }
      const SystemRecord system = parse_record(file->record).record.system;
      insert.with(to_string(system.id), system.size, file->record, file->path, file->sums).step();
    }
  }

  void list() {
    const KnownHive earlier = journal_->hive("hive", "SELECT id FROM objects", "");
    HiveMemory& hive = inventory_.hive();
    hive.expect_if_it_may_be(earlier);
    journal_->durably([&] {
      const std::uint64_t known = count(database(), "SELECT count(*) FROM objects");
      std::uint64_t met_again = 0;
      Statement insert = database().prepare("INSERT OR IGNORE INTO objects (id) VALUES (?)");
      const auto add = [&](const Row& row) { insert.with(to_string(row.id())).step(); };
      hive_ = inventory_.read(summary_, [&](const Row& row) {
        add(row);
        met_again += sqlite3_changes(database().handle()) == 0 ? 1 : 0;
      });
      // Any object of the bag proves the hive, even one that has moved and lost the samples.
      if (met_again != 0 && hive.expect(earlier)) hive_ = inventory_.read(summary_, add);
      journal_->set("hive", hive_);
      if (known == met_again) return;
      if (met_again == 0 && !hive.recognises(earlier)) {
        refuse("{} holds objects of another cell, or that are all gone; give a new directory",
               bag_.path().string());
      }
      run_.notice(
          fmt::format("objects that stay in the bag though the cell no longer lists them: {}",
                      known - met_again));
    });
  }

  /// Submits an item for each row that meets `condition`. It holds no cursor open meanwhile, which
  /// would keep SQLite from ever folding its log into the database.
  void run_stage(std::string_view stage, std::string_view condition,
                 const std::function<Run::Work(const ObjectId&, const Statement& row)>& work) {
    const auto total = [&](std::string_view what) {
      return count(database(), fmt::format("SELECT {} FROM objects WHERE {}", what, condition));
    };
    run_.begin(stage, total("count(*)"), total("sum(size)"));
    Statement next = database().prepare(fmt::format(
        "SELECT id, size, record, file, sums FROM objects WHERE id > ? AND {} ORDER BY id LIMIT 1",
        condition));
    for (std::string id; !run_.stopped() && next.with(id).step();) {
      id = next.text(0);
      const ObjectId object = ObjectId::parse(id);
      Run::Item item{.bytes = static_cast<std::uint64_t>(next.integer(1)),
                     .cell = object.cell(),
                     .work = work(object, next),
                     .on_failure = [this, id, file = std::string{next.text(3)}](
                                       const Error& error) { fail(id, file, error); }};
      next.reset();
      run_.submit(std::move(item));
    }
    run_.wait();
  }

  void fail(const std::string& id, const std::string& file, const Error& error) {
    const Error named = prefixed(file, error);
    database().prepare("UPDATE objects SET error = ? WHERE id = ?").with(named.what(), id).step();
    run_.fail(named);
  }

  /// The client would wait for the cell to come back, for each object in turn.
  void check_reach(const ObjectId& id) const {
    if (!summary_.missing_cells.contains(id.cell())) return;
    throw make_error(ErrorCode::incomplete, "{} is in cell {}, which has vanished from the hive",
                     to_string(id), id.cell());
  }

  void fetch_records() {
    Statement update =
        database().prepare("UPDATE objects SET created = ?, size = ?, record = ? WHERE id = ?");
    // One that was unreadable is read again, in case the fault was on the way.
    constexpr std::string_view wanted = R"((record IS NULL OR record LIKE '%"raw_hex":%'))";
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

  /// Newest first, so that of a file's versions it is the latest that keeps the name.
  void choose_names() {
    BagNames names{bag_.has(".ST5800-EXPORT")};  // Only a file system that folds case finds it.
    Statement taken = database().prepare("SELECT file FROM objects WHERE file IS NOT NULL");
    while (taken.step()) names.reserve(std::string{taken.text(0)});
    journal_->durably([&] {
      Statement unnamed = database().prepare(
          "SELECT id, record FROM objects WHERE file IS NULL AND record IS NOT NULL "
          "ORDER BY created DESC, id");
      Statement update = database().prepare("UPDATE objects SET file = ? WHERE id = ?");
      while (unnamed.step()) {
        throw_if_ended(run_.context());
        const BagRecord entry = parse_record(unnamed.text(1));
        update.with(names.choose(entry.path, entry.record.system.id), unnamed.text(0)).step();
      }
    });
  }

  void fetch_files() {
    Statement update = database().prepare("UPDATE objects SET sums = ? WHERE id = ?");
    run_stage("exporting", "file IS NOT NULL", [&](const ObjectId& id, const Statement& row) {
      return [this, id, &update, json = std::string{row.text(2)}, written = !row.is_null(4),
              name = "data/" + std::string{row.text(3)}](const Progress& progress) -> Run::Finish {
        const AnyRecord record = parse_record(json).record;
        const std::optional<Sums> present = examine(name, record.system);
        if (!present && !written) check_vacant(name);
        const std::string sums = pack(present ? *present : download(name, record, progress));
        return [this, id, &update, sums, size = record.system.size, fresh = !present] {
          update.with(sums, to_string(id)).step();
          ++(fresh ? summary_.done : summary_.unchanged);
          summary_.bytes += fresh ? size : 0;
        };
      };
    });
  }

  /// The digests of the file, if it is there and is the object's data.
  std::optional<Sums> examine(const std::string& name, const SystemRecord& system) const {
    if (::faccessat(bag_.descriptor(), name.c_str(), F_OK, 0) != 0) return std::nullopt;
    Algorithms algorithms = bag_algorithms();
    algorithms.insert("sha1");
    try {
      Sums sums = sums_of(bag_.open(name), algorithms, run_.context());
      if (sums.extract("sha1").mapped() == to_string(system.sha1)) return sums;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::io || lacks_descriptors(error)) throw;
    }
    return std::nullopt;
  }

  /// An empty file is no loss, and is what a power cut leaves of one of ours.
  void check_vacant(const std::string& name) const {
    struct stat status {};
    if (::fstatat(bag_.descriptor(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return;
    if (status.st_size == 0) return;
    throw Error{ErrorCode::io, "something else has this name; move it out of the bag"};
  }

  Sums download(const std::string& name, const Record& record, const Progress& progress) const {
    check_reach(record.system.id);
    const std::string id = to_string(record.system.id);
    detail::DraftFile draft{staging_->create(id), staging_->descriptor(), id};
    Digests digests{bag_algorithms()};
    const auto write = [&](std::string_view data) {
      draft.file().write(data);
      digests.add(data);
    };
    const auto restart = [&] {
      draft.file().clear();
      digests = Digests{bag_algorithms()};
    };
    archive_.retrieve(record.system, Sink::callback(write, restart),
                      {.progress = progress, .context = run_.context()});
    if (const auto mtime = file_fields_.mtime(record.fields)) set_mtime(draft.file(), *mtime);
    bag_.remove(tag_files::declaration);
    bag_.publish(draft, name);
    return digests.finish();
  }

  /// They are not ours to delete, but the bag does not validate with them.
  void report_strays() {
    if (!bag_.has("data")) return;
    database().execute("CREATE INDEX IF NOT EXISTS files ON objects (file)");
    Statement ours =
        database().prepare("SELECT 1 FROM objects WHERE file = ? AND sums IS NOT NULL");
    const auto visit = [&](const std::string& name, const struct stat& /*status*/) {
      if (ours.with(name).step()) return;
      run_.fail(make_error(ErrorCode::io,
                           "data/{} is no part of the export; move it out of the bag", name));
    };
    bag_.walk("data", run_.context(), visit, [&](const Error& error) { run_.fail(error); });
  }

  /// A bag loses nothing, so a cell that now vouches for less does not take back what it did.
  Coverage coverage_of_bag() const {
    Coverage coverage = static_cast<const Coverage&>(summary_);
    const auto earlier = journal_->setting("vouched");
    if (!earlier || !coverage.missing_cells.empty()) return coverage;
    const KnownHive by = parse(journal_->setting("vouched by").value(), read_hive);
    const auto vouched_then = [&](CellId cell) { return by.cells.contains(cell); };
    if (!std::ranges::all_of(coverage.cells, vouched_then)) return coverage;
    const std::optional vouched = Value::parse(Type::timestamp, *earlier).as<Timestamp>();
    coverage.integrity_time = std::max(coverage.integrity_time, vouched);
    coverage.index_complete = true;
    return coverage;
  }

  void write_tags() {
    BagWriter writer{bag_, *staging_};
    Statement rows =
        database().prepare("SELECT id, record, file, sums, error FROM objects ORDER BY file");
    while (rows.step()) {
      throw_if_ended(run_.context());
      if (rows.is_null(3) || !rows.is_null(4)) {
        writer.add_failure(rows.text(0), rows.is_null(4) ? "it was not tried" : rows.text(4));
      }
      if (rows.is_null(3)) continue;
      BagRecord entry = parse_record(rows.text(1));
      entry.file = rows.text(2);
      writer.add(entry, unpack(rows.text(3)));
      if (const auto& raw = entry.record.unreadable) {
        ++summary_.unreadable;
        run_.notice(fmt::format("the fields of data/{} cannot be read ({}); {} has its raw record",
                                entry.file, raw->fault, tag_files::records));
      }
      if (entry.path.empty() || entry.path == entry.file) continue;
      ++summary_.renamed;
      run_.notice(fmt::format("{} is written as data/{}", entry.path, entry.file));
    }
    const Coverage coverage = coverage_of_bag();
    writer.finish({.cell = cell_,
                   .selection = selection_,
                   .fields = options_.fields,
                   .coverage = coverage,
                   .whole = summary_.failed + summary_.left == 0 && coverage.index_complete,
                   .hive = hive_},
                  schema_);
  }

  const Client& archive_;
  const ExportOptions& options_;
  Selection selection_;
  Schema schema_;
  FileFields file_fields_;
  Inventory inventory_;
  std::string cell_;
  KnownHive hive_;
  Folder bag_;
  std::optional<Folder> staging_;
  Summary summary_;
  std::optional<Journal> journal_;
  Run run_;
};

}  // namespace

Summary export_bag(const Client& archive, const fs::path& bag, const ExportOptions& options) {
  return Export{archive, bag, options}.run();
}

}  // namespace st5800::bulk
