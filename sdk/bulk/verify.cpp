#include <st5800/bulk.hpp>

#include "sdk/bulk/bagit/bag_reader.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/journal/journal.hpp"
#include "sdk/bulk/journal/report.hpp"
#include "sdk/bulk/run/errors.hpp"

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

// What an unfinished run has found. Only its good verdicts are ever used.
constexpr const char* journal_table = R"(
  CREATE TABLE IF NOT EXISTS checks (
    id TEXT PRIMARY KEY, verdict INTEGER, detail TEXT, checked INTEGER, path TEXT, sums TEXT,
    store_id TEXT, created INTEGER) WITHOUT ROWID)";

// `objects` is what there is to check. `findings` is the report: a row for each of them, and for
// each file of the bag that is damaged or matches none. `earlier` marks an earlier run's verdict.
constexpr const char* scratch_tables = R"(
  CREATE TABLE objects (id TEXT PRIMARY KEY, size INTEGER, listed INTEGER) WITHOUT ROWID;
  CREATE TABLE raw_records (id TEXT PRIMARY KEY, document TEXT);
  CREATE TABLE findings (
    id TEXT UNIQUE, verdict INTEGER, detail TEXT, checked INTEGER, path TEXT, sums TEXT,
    store_id TEXT, created INTEGER, earlier INTEGER DEFAULT 0, in_bag INTEGER DEFAULT 0))";

/// The id and the true path that the bag has for one of its files.
Check identify(const Tree::Listed& file) {
  if (file.record.empty()) return {.path = file.path};
  const BagRecord entry = parse_record(file.record);
  return {.id = to_string(entry.record.system.id), .path = entry.path};
}

struct Reading : Check {
  std::optional<Unreadable> unreadable{};
};

class Verify {
 public:
  Verify(const Client& archive, const VerifyOptions& options)
      : archive_{archive},
        options_{options},
        selection_{selection_of(options.where, options.query)},
        file_fields_{archive.schema(options.run.context), options.fields},
        cell_{address_of(archive, options.run.context)},
        run_{options.run, {archive}, result_} {}

  Verification run() {
    if (!options_.bag.empty()) read_bag();
    choose_report_path();
    const Query query = options_.query ? *options_.query : to_query(selection_);
    inventory_.emplace(archive_, with_sizes(query), options_.until, run_.context());
    open_journal();
    list();
    if (!options_.restart) resume();
    check_objects();
    if (bag_) {
      reconcile();
      check_bag_files();
      if (const auto gap = bag_->incompleteness()) fail({}, *gap);
      if (const auto caveat = bag_->caveat()) run_.notice(*caveat);
    }
    write_report(scratch_,
                 {.cell = cell_,
                  .selection = selection_,
                  .fields = options_.fields,
                  .coverage = static_cast<const Coverage&>(result_),
                  .whole = result_.index_complete && result_.left == 0 && !run_.stopped()},
                 result_);
    if (options_.on_finding) each_finding(scratch_, options_.on_finding);
    if (!run_.stopped()) journal_->database().execute("DELETE FROM checks");
    return result_;
  }

 private:
  /// Every finding that is neither good nor left untried comes through here.
  void fail(Check check, const Error& error) {
    check.detail = error.what();
    write_check(add_finding_, check);
    run_.fail(prefixed(check.path.empty() ? check.id : path_for_cell(check.path), error));
  }

  void read_bag() {
    folder_.emplace(options_.bag);
    bag_.emplace(*folder_, run_.context());
    payload_.scan(*folder_, "data", run_);
    bag_->annotate(payload_);
    algorithms_ = bag_->algorithms();
    if (selection_.where.empty() && bag_->provenance()) selection_ = bag_->provenance()->selection;
  }

  /// Before the work, which may take days.
  void choose_report_path() {
    std::string date = to_string(now());
    std::erase(date, ':');
    result_.report = options_.report.empty()
                         ? state_directory() / fmt::format("verify-{}-{}.jsonl", date, ::getpid())
                         : fs::absolute(options_.report);
    if (std::error_code ignored; fs::exists(fs::symlink_status(result_.report, ignored))) {
      refuse("{} exists; give a new name for the report", result_.report.string());
    }
    make_parents(result_.report);
    if (::access(result_.report.parent_path().c_str(), W_OK) != 0) {
      detail::throw_errno("write", result_.report, ErrorCode::invalid_argument);
    }
  }

  void open_journal() {
    // What was found with other settings is of no use, since other things were read.
    std::string subject = selection_.where + '\0' + selection_.details;
    for (const std::string& algorithm : algorithms_) subject += algorithm + '\0';
    for (const auto& [from, to] : options_.fields) subject += fmt::format("{}={} ", from, to);
    subject = fingerprint(subject);
    const std::string& address = inventory_->hive().first_address();
    journal_.emplace(journal_path(options_.journal, "verify", address + subject), "verify");
    journal_->accept();
    journal_->database().execute(journal_table);
    inventory_->hive().expect_if_it_may_be(journal_->hive("hive", "SELECT id FROM checks", ""));
    if (bag_) inventory_->hive().expect_if_it_may_be(bag_->hive());
    if (options_.restart || journal_->setting("subject") != subject) {
      journal_->database().execute("DELETE FROM checks");
    }
    journal_->set("subject", subject);
    if (const auto began = count(journal_->database(), "SELECT min(checked) FROM checks")) {
      run_.notice(fmt::format("going on with the run of {}; what it found good is not read again",
                              to_string(Timestamp{std::chrono::milliseconds{began}})));
    }
  }

  /// The bag's objects are asked for by id too, in case the index misses them.
  void list() {
    Statement insert = scratch_.prepare("INSERT OR IGNORE INTO objects VALUES (?, ?, ?)");
    const KnownHive hive = inventory_->read(result_, [&](const Row& row) {
      insert.with(to_string(row.id()), size_in(row), true).step();
    });
    journal_->durably([&] { journal_->set("hive", hive); });
    each_file([&](const Tree::Listed& file) {
      if (file.record.empty()) return;
      const std::string id = identify(file).id;
      if (inventory_->hive().has(ObjectId::parse(id).cell())) insert.with(id, 0, false).step();
    });
  }

  void each_file(const std::function<void(const Tree::Listed&)>& visit) {
    for (auto file = payload_.after(""); file; file = payload_.after(file->path)) visit(*file);
  }

  /// Takes over what an unfinished run found good, and strikes that from the list.
  void resume() {
    Statement earlier =
        journal_->database().prepare("SELECT * FROM checks WHERE id = ? AND verdict = ?");
    Statement listed = scratch_.prepare("SELECT id FROM objects WHERE listed");
    while (listed.step()) {
      if (!earlier.with(listed.text(0), static_cast<int>(Verdict::good)).step()) continue;
      write_check(add_finding_, read_check(earlier));
    }
    scratch_.execute(
        "UPDATE findings SET earlier = 1; DELETE FROM objects WHERE id IN (SELECT id FROM "
        "findings)");
  }

  void check_objects() {
    Statement remember =
        journal_->database().prepare("REPLACE INTO checks VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
    run_.begin("verifying", count(scratch_, "SELECT count(*) FROM objects"),
               count(scratch_, "SELECT sum(size) FROM objects"));
    Statement objects = scratch_.prepare("SELECT id, size, listed FROM objects");
    while (objects.step()) {
      const std::string id{objects.text(0)};
      write_check(add_finding_, {.id = id, .detail = "the run did not get to it"});
      if (!run_.stopped()) submit(id, objects.integer(1), objects.integer(2) != 0, remember);
    }
    run_.wait();
  }

  void submit(const std::string& id, std::uint64_t size, bool listed, Statement& remember) {
    // The worker fills it in as far as it gets, so that a failure has the path too.
    const auto check = std::make_shared<Reading>(Reading{{.id = id}});
    const auto work = [this, check, size, &remember](const Progress& progress) -> Run::Finish {
      check_object(*check, progress);
      return [this, check, size, &remember] {
        keep_raw_record(*check);
        write_check(add_finding_, *check);
        if (!check->unreadable) write_check(remember, *check);  // The journal cannot hold it.
        ++result_.done;
        result_.bytes += size;
      };
    };
    const auto on_failure = [this, check, listed](const Error& error) {
      if (error.code() == ErrorCode::not_found && !listed) {
        scratch_.prepare("DELETE FROM findings WHERE id = ?").with(check->id).step();
        return;  // A copy may be there under another id.
      }
      if (error.code() == ErrorCode::not_found) check->verdict = Verdict::missing;
      if (error.code() == ErrorCode::integrity) check->verdict = Verdict::corrupt;
      keep_raw_record(*check);
      fail(*check, error);
    };
    run_.submit({.bytes = size,
                 .cell = ObjectId::parse(id).cell(),
                 .work = work,
                 .on_failure = on_failure});
  }

  void keep_raw_record(Reading& check) {
    if (!check.unreadable) return;
    ++result_.unreadable;
    check.detail = fmt::format("its fields cannot be read ({})", check.unreadable->fault);
    scratch_.prepare("INSERT INTO raw_records VALUES (?, ?)")
        .with(check.id, check.unreadable->document)
        .step();
    run_.notice(fmt::format("{}: {}; the report has its raw record", check.id, check.detail));
  }

  /// Runs on a worker, and throws unless the object is good.
  void check_object(Reading& check, const Progress& progress) const {
    check.checked = now().time_since_epoch().count();
    const AnyRecord record = read_record(archive_, ObjectId::parse(check.id), run_.context());
    check.unreadable = record.unreadable;
    check.path = file_fields_.path(record.fields);
    check.created = record.system.created.time_since_epoch().count();
    if (const Value* store_id = record.find(fields::store_id))
      check.store_id = to_string(*store_id);
    check.sums = pack(read_data(record, progress));
    check.verdict = Verdict::good;
  }

  Sums read_data(const Record& record, const Progress& progress) const {
    const std::string expected = file_fields_.sha256(record.fields);
    Algorithms algorithms = algorithms_;
    if (!expected.empty()) algorithms.insert("sha256");
    Digests digests{algorithms};
    const auto write = [&](std::string_view data) { digests.add(data); };
    archive_.retrieve(record.system, Sink::callback(write, [&] { digests = Digests{algorithms}; }),
                      {.progress = progress, .context = run_.context()});
    Sums sums = digests.finish();
    if (!expected.empty() && sums.at("sha256") != expected) {
      throw make_error(ErrorCode::integrity, "its data has the SHA-256 {}, and its record says {}",
                       sums.at("sha256"), expected);
    }
    if (!algorithms_.contains("sha256")) sums.erase("sha256");
    return sums;
  }

  /// Pairs each file with one object: by id, or else, as after a migration, by path and digests.
  void reconcile() {
    scratch_.execute("CREATE INDEX paths ON findings (path, in_bag, sums)");
    Statement by_id = scratch_.prepare("SELECT * FROM findings WHERE id = ?");
    Statement pair = scratch_.prepare("UPDATE findings SET in_bag = 1 WHERE id = ?");
    const auto is_there = [&](const Check& file) { return by_id.with(file.id).step(); };
    each_file([&](const Tree::Listed& file) {
      if (!is_there(identify(file))) return;
      Check object = read_check(by_id);
      if (object.verdict == Verdict::good && !agree(unpack(object.sums), unpack(file.sums))) {
        object.verdict = Verdict::corrupt;
        fail(object, {ErrorCode::integrity, "the bag's manifest has another digest for it"});
      }
      pair.with(object.id).step();
    });

    const bool saw_all = result_.shortfall.empty() && count(scratch_, Verdict::not_checked) == 0;
    each_file([&](const Tree::Listed& file) {
      const Check wanted = identify(file);
      if (file.sums.empty() || is_there(wanted)) return;
      if (const auto copy = find_copy(wanted.path, unpack(file.sums))) {
        pair.with(*copy).step();
        return;
      }
      fail({.verdict = saw_all ? Verdict::missing : Verdict::not_checked, .path = wanted.path},
           make_error(saw_all ? ErrorCode::not_found : ErrorCode::incomplete,
                      "no object {}matches the bag's data/{}", saw_all ? "" : "that was read ",
                      file.path));
    });

    Statement unpaired = scratch_.prepare(
        "SELECT * FROM findings WHERE id > ? AND verdict = ? AND NOT in_bag ORDER BY id LIMIT 1");
    for (Check object; unpaired.with(object.id, static_cast<int>(Verdict::good)).step();) {
      object = read_check(unpaired);
      object.verdict = Verdict::not_in_bag;
      fail(object, {ErrorCode::incomplete, "the bag lacks it"});
    }
  }

  std::optional<std::string> find_copy(const std::string& path, const Sums& sums) {
    Statement candidates = scratch_.prepare(
        "SELECT id, sums FROM findings WHERE path = ? AND in_bag = 0 AND sums >= ?2 AND sums < ?2 "
        "|| '~'");
    // Objects with no path are told apart by their first digest, where the file has that one.
    const bool has_first = sums.contains(*algorithms_.begin());
    const std::string first = has_first ? pack({*sums.begin()}) : "";
    for (candidates.with(path, first); candidates.step();) {
      if (agree(unpack(candidates.text(1)), sums)) return std::string{candidates.text(0)};
    }
    return std::nullopt;
  }

  void check_bag_files() {
    run_.begin("reading the bag", payload_.files(), payload_.bytes());
    each_file([&](const Tree::Listed& file) {
      if (run_.stopped()) return;
      const auto work = [this, file](const Progress&) -> Run::Finish {
        BagReader::check_listed(file);
        bag_->check(file, folder_->open("data/" + file.path), {});
        return [] {};
      };
      const auto on_failure = [this, file](const Error& error) {
        const bool damaged = error.code() == ErrorCode::integrity;
        fail({.verdict = damaged ? Verdict::corrupt : Verdict::not_checked,
              .path = identify(file).path},
             prefixed("data/" + file.path, error));
      };
      run_.submit({.bytes = file.size, .work = work, .on_failure = on_failure});
    });
    run_.wait();
  }

  const Client& archive_;
  const VerifyOptions& options_;
  Selection selection_;
  FileFields file_fields_;
  std::string cell_;
  Verification result_;
  std::optional<Folder> folder_;
  std::optional<BagReader> bag_;
  Algorithms algorithms_;
  Tree payload_;
  std::optional<Inventory> inventory_;
  std::optional<Journal> journal_;
  Database scratch_ = scratch_database(scratch_tables);
  Statement add_finding_ =
      scratch_.prepare("REPLACE INTO findings VALUES (nullif(?, ''), ?, ?, ?, ?, ?, ?, ?, 0, 0)");
  Run run_;
};

}  // namespace

Verification verify(const Client& archive, const VerifyOptions& options) {
  return Verify{archive, options}.run();
}

}  // namespace st5800::bulk
