#include <st5800/bulk.hpp>

#include "sdk/bulk/bagit/bag_reader.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/files/local_path.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/files/state_directory.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/bulk/hive/records.hpp"
#include "sdk/bulk/journal/journal.hpp"
#include "sdk/bulk/journal/report.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/bulk/verify/comparison.hpp"

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

// What an unfinished run has found. Only its good verdicts are ever used. A check that has no line
// in `records` has a bare store id where the others have a twin key.
constexpr const char* journal_table = R"(
  CREATE TABLE IF NOT EXISTS checks (
    id TEXT PRIMARY KEY, verdict INTEGER, detail TEXT, checked INTEGER, path TEXT, sums TEXT,
    store_id TEXT, created INTEGER) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS records (id TEXT PRIMARY KEY, record TEXT))";
constexpr const char* clear_journal = "DELETE FROM checks; DELETE FROM records";

// `objects` is what there is to check. `findings` is the report: a row for each of them, and for
// each file of the bag that is damaged or matches none. `earlier` marks an earlier run's verdict.
constexpr const char* scratch_tables = R"(
  CREATE TABLE objects (id TEXT PRIMARY KEY, size INTEGER, listed INTEGER) WITHOUT ROWID;
  CREATE TABLE raw_records (id TEXT PRIMARY KEY, document TEXT);
  CREATE TABLE findings (
    id TEXT UNIQUE, verdict INTEGER, detail TEXT, checked INTEGER, path TEXT, sums TEXT,
    twin_key TEXT, created INTEGER, earlier INTEGER DEFAULT 0))";

constexpr const char* not_reached = "the run did not get to it";

struct Reading : Check {
  std::optional<AnyRecord> record{};  ///< Unset until it is read.
  bool is_earlier = false;            ///< An unfinished run found its data good.
};

class Verify {
 public:
  Verify(const Client& archive, const VerifyOptions& options)
      : archive_{archive},
        options_{options},
        selection_{selection_of(options.where, options.query)},
        schema_{archive.schema(options.run.context)},
        cell_{address_of(archive, options.run.context)},
        run_{options.run, {archive}, result_} {}

  Verification run() {
    if (!options_.bag.empty()) read_bag();
    fields_.emplace(schema_, options_.fields, bag_ ? &*bag_ : nullptr);
    if (bag_) comparison_.emplace(*bag_, payload_, *fields_, run_);
    choose_report_path();
    const Query query = options_.query ? *options_.query : to_query(selection_);
    inventory_.emplace(archive_, with_sizes(query), options_.until, run_.context());
    open_journal();
    if (bag_) report_findings();
    list();
    if (!options_.restart) resume();
    check_objects();
    if (bag_) {
      compare();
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
    if (!run_.stopped()) journal_->database().execute(clear_journal);
    return result_;
  }

 private:
  using Remember = std::function<void(const Reading&)>;

  /// Every finding that is neither good nor left untried comes through here.
  void fail(Check check, const Error& error) {
    check.detail = error.what();
    write_check(add_finding_, check);
    run_.fail(prefixed(check.path.empty() ? check.id : path_for_cell(check.path), error));
  }

  void read_bag() {
    folder_.emplace(options_.bag);
    bag_.emplace(*folder_, run_.context());
    bag_->files().list_payload(payload_, run_);
    bag_->annotate(payload_);
    algorithms_ = bag_->algorithms();
    if (selection_.where.empty() && bag_->provenance()) selection_ = bag_->provenance()->selection;
  }

  void report_findings() {
    const auto& [notices, breaches, wrong_size] = bag_->findings();
    for (const auto& [name, words] : notices) run_.notice(words);
    for (const Error& breach : breaches) fail({.verdict = Verdict::corrupt}, breach);
    if (wrong_size) fail({.verdict = Verdict::corrupt}, *wrong_size);
  }

  /// Before the work, which may take days.
  void choose_report_path() {
    check_local(options_.report, "a report");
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
      journal_->database().execute(clear_journal);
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
    if (!comparison_) return;
    const std::string shortfall = comparison_->list(archive_, schema_, [&](const ObjectId& id) {
      if (inventory_->hive().has(id.cell())) insert.with(to_string(id), 0, false).step();
    });
    if (!result_.index_complete || shortfall.empty()) return;
    result_.index_complete = false;
    result_.shortfall = shortfall;
  }

  Statement prepare_earlier() const {
    return journal_->database().prepare(
        fmt::format("SELECT checks.*, record FROM checks LEFT JOIN records USING (id) "
                    "WHERE id = ? AND verdict = {}",
                    static_cast<int>(Verdict::good)));
  }

  /// Takes over what an unfinished run found good. That is struck from the list, unless its record
  /// must be read again.
  void resume() {
    Statement earlier = prepare_earlier();
    Statement update = scratch_.prepare("UPDATE objects SET size = 0 WHERE id = ?");
    Statement listed = scratch_.prepare("SELECT id FROM objects WHERE listed");
    while (listed.step()) {
      if (!earlier.with(listed.text(0)).step()) continue;
      if (earlier.is_null(8)) {
        update.with(listed.text(0)).step();
      } else {
        keep({read_check(earlier), parse_record(earlier.text(8)).record, true});
      }
    }
    scratch_.execute("DELETE FROM objects WHERE id IN (SELECT id FROM findings)");
  }

  void check_objects() {
    const Database& journal = journal_->database();
    Statement add_check = journal.prepare("REPLACE INTO checks VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
    Statement add_record = journal.prepare("REPLACE INTO records VALUES (?, ?)");
    const Remember remember = [&](const Reading& check) {
      write_check(add_check, check);
      add_record.with(check.id, to_json(BagRecord{check.record.value()})).step();
    };
    run_.begin("verifying", count(scratch_, "SELECT count(*) FROM objects"),
               count(scratch_, "SELECT sum(size) FROM objects"));
    Statement earlier = prepare_earlier();
    Statement objects = scratch_.prepare(
        fmt::format("SELECT id, size, listed FROM objects ORDER BY {}", cells_in_turn));
    while (objects.step()) {
      Reading check{{.id = std::string{objects.text(0)}}};
      const bool listed = objects.integer(2) != 0;
      write_check(add_finding_, {.id = check.id, .detail = not_reached});
      if (listed && earlier.with(check.id).step()) check = {read_check(earlier), {}, true};
      earlier.reset();
      if (!run_.stopped()) submit(std::move(check), objects.integer(1), listed, remember);
    }
    run_.wait();
  }

  void submit(Reading start, std::uint64_t size, bool listed, const Remember& remember) {
    // The worker fills it in as far as it gets, so that a failure has the path too.
    const auto check = std::make_shared<Reading>(std::move(start));
    const auto work = [this, check, size, &remember](const Progress& progress) -> Run::Finish {
      check_object(*check, progress);
      return [this, check, size, &remember] {
        keep_raw_record(*check);
        keep(*check);
        if (!check->record->unreadable) remember(*check);  // The fault may have been on the way.
        result_.done += check->is_earlier ? 0 : 1;
        result_.bytes += size;
      };
    };
    const auto on_failure = [this, check, listed](const Error& error) {
      if (error.code() == ErrorCode::not_found && !listed) {
        scratch_.prepare("DELETE FROM findings WHERE id = ?").with(check->id).step();
        return;  // A copy may be there under another id.
      }
      check->verdict = Verdict::not_checked;
      if (error.code() == ErrorCode::not_found) check->verdict = Verdict::missing;
      if (error.code() == ErrorCode::integrity) check->verdict = Verdict::corrupt;
      keep_raw_record(*check);
      fail(*check, error);
      if (comparison_) comparison_->add(*check, check->record);
    };
    run_.submit({.bytes = size,
                 .cell = ObjectId::parse(check->id).cell(),
                 .work = work,
                 .on_failure = on_failure});
  }

  /// Every good finding comes through here.
  void keep(const Reading& check) {
    write_check(add_finding_, check);
    if (check.is_earlier) mark_earlier_.with(check.id).step();
    if (comparison_) comparison_->add(check, check.record);
  }

  void keep_raw_record(Reading& check) {
    if (!check.record || !check.record->unreadable) return;
    const Unreadable& raw = *check.record->unreadable;
    ++result_.unreadable;
    check.detail = fmt::format("its fields cannot be read ({})", raw.fault);
    scratch_.prepare("INSERT INTO raw_records VALUES (?, ?)").with(check.id, raw.document).step();
    run_.notice(fmt::format("{}: {}; the report has its raw record", check.id, check.detail));
  }

  /// Runs on a worker, and throws unless the object is good.
  void check_object(Reading& check, const Progress& progress) const {
    if (!check.is_earlier) check.checked = now().time_since_epoch().count();
    const AnyRecord& record =
        check.record.emplace(read_record(archive_, ObjectId::parse(check.id), run_.context()));
    check.path = fields_->files().path(record.fields);
    check.created = record.system.created.time_since_epoch().count();
    // A store id alone is not enough: a resumed store may have used it again for an edited file.
    if (const Value* store_id = record.find(fields::store_id)) {
      check.twin_key = fingerprint(to_string(*store_id) + to_string(record.system.sha1) +
                                   fingerprint_of(record.fields));
    }
    if (!check.is_earlier) check.sums = pack(read_data(record, progress));
    check.verdict = Verdict::good;
  }

  Sums read_data(const Record& record, const Progress& progress) const {
    const std::string expected = fields_->files().sha256(record.fields);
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

  void compare() {
    Statement untried = scratch_.prepare("SELECT * FROM findings WHERE detail = ?");
    for (untried.with(not_reached); untried.step();) comparison_->add(read_check(untried), {});
    Statement find = scratch_.prepare("SELECT * FROM findings WHERE id = ?");
    const bool saw_all = result_.shortfall.empty() && count(scratch_, Verdict::not_checked) == 0;
    comparison_->finish(saw_all, [&](Check check, const Error& error) {
      if (find.with(check.id).step()) {
        const Verdict verdict = check.verdict;
        check = read_check(find);
        find.reset();
        if (std::exchange(check.verdict, verdict) != Verdict::good) return;  // It has failed once.
      }
      fail(std::move(check), error);
    });
  }

  void check_bag_files() {
    run_.begin("reading the bag", payload_.files(), payload_.bytes());
    for (auto next = payload_.after(""); next && !run_.stopped();
         next = payload_.after(next->path)) {
      const Tree::Listed& file = *next;
      const auto work = [this, file](const Progress&) -> Run::Finish {
        if (const auto fault = BagReader::fault_of(file)) throw Error{*fault};
        BagReader::check(file, bag_->files().open_payload(file), {}, run_.context());
        return [] {};
      };
      const auto on_failure = [this, file](const Error& error) {
        const bool damaged = error.code() == ErrorCode::integrity;
        fail(
            {.verdict = damaged ? Verdict::corrupt : Verdict::not_checked, .path = true_path(file)},
            prefixed("data/" + file.path, error));
      };
      run_.submit({.bytes = file.size, .work = work, .on_failure = on_failure});
    }
    run_.wait();
  }

  const Client& archive_;
  const VerifyOptions& options_;
  Selection selection_;
  Schema schema_;
  std::string cell_;
  Verification result_;
  std::optional<Folder> folder_;
  std::optional<BagReader> bag_;
  Algorithms algorithms_;
  Tree payload_;
  std::optional<FieldMatcher> fields_;
  std::optional<Comparison> comparison_;
  std::optional<Inventory> inventory_;
  std::optional<Journal> journal_;
  Database scratch_ = scratch_database(scratch_tables);
  Statement add_finding_ =
      scratch_.prepare("REPLACE INTO findings VALUES (nullif(?, ''), ?, ?, ?, ?, ?, ?, ?, 0)");
  Statement mark_earlier_ = scratch_.prepare("UPDATE findings SET earlier = 1 WHERE id = ?");
  Run run_;
};

}  // namespace

Verification verify(const Client& archive, const VerifyOptions& options) {
  return Verify{archive, options}.run();
}

}  // namespace st5800::bulk
