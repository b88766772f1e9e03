#include <st5800/bulk.hpp>

#include "sdk/bulk/bagit/bag_reader.hpp"
#include "sdk/bulk/hive/inventory.hpp"
#include "sdk/bulk/verify/baseline.hpp"
#include "sdk/bulk/verify/comparison.hpp"
#include "sdk/bulk/verify/losses.hpp"
#include "sdk/bulk/verify/report.hpp"
#include "sdk/bulk/verify/rota.hpp"

namespace st5800::bulk {
namespace {

class Verify {
 public:
  Verify(const Client& archive, const VerifyOptions& options)
      : archive_{archive},
        options_{options},
        selection_{selection_of(options.where, options.query)},
        rota_{options},
        schema_{archive.schema(options.run.context)},
        cell_{address_of(archive, options.run.context)},
        run_{options.run, {archive}, result_} {}

  Verification run() {
    if (!options_.bag.empty()) read_bag();
    prepare();
    if (bag_) report_breaches();
    if (const auto error = baseline_->catalogue().displacement()) fail({}, *error);
    list();
    losses_->take_census();
    check_objects();
    losses_->report(result_);
    report_unread_faults();
    if (bag_) {
      compare();
      check_bag_files(*bag_, payload_, run_, std::bind_front(&Verify::fail, this));
      if (const auto gap = bag_->incompleteness()) fail({}, *gap);
      if (const auto caveat = bag_->caveat()) run_.notice(*caveat);
    }
    finish();
    return result_;
  }

 private:
  bool is_for_all() const { return selection_.where.empty(); }
  Query query() const { return options_.query ? *options_.query : to_query(selection_); }

  void fail(const Check& check, const Error& error) { findings_.fail(check, error, run_); }

  void read_bag() {
    folder_.emplace(options_.bag);
    bag_.emplace(*folder_, run_.context());
    bag_->files().list_payload(payload_, run_);
    bag_->annotate(payload_);
    if (selection_.where.empty() && bag_->provenance()) selection_ = bag_->provenance()->selection;
  }

  void prepare() {
    const Algorithms algorithms = bag_ ? bag_->algorithms() : Algorithms{};
    fields_.emplace(schema_, options_.fields, bag_ ? &*bag_ : nullptr);
    reader_.emplace(archive_, fields_->files(), algorithms, run_.context());
    if (bag_) comparison_.emplace(*bag_, payload_, *fields_, run_);
    result_.report = check_outputs(options_);
    inventory_.emplace(archive_, with_sizes(query()).select({std::string{fields::object_ctime}}),
                       options_.until, run_.context());
    baseline_.emplace(options_, selection_, algorithms, rota_.is_rolling(), *reader_, archive_,
                      inventory_->hive(), run_);
    result_.catalogue = std::filesystem::absolute(baseline_->catalogue().file().path());
    losses_.emplace(
        archive_, schema_,
        Losses::Parts{*baseline_, rota_, findings_, comparison_ ? &*comparison_ : nullptr, run_},
        is_for_all());
    result_.baseline = baseline_->catalogue().entries().size();
    if (bag_) inventory_->hive().expect_if_it_may_be(bag_->hive());
  }

  void report_breaches() {
    const auto& [notices, breaches, wrong_size] = bag_->findings();
    for (const auto& [name, words] : notices) run_.notice(words);
    for (const Error& breach : breaches) fail({.verdict = Verdict::corrupt}, breach);
    if (wrong_size) fail({.verdict = Verdict::corrupt}, *wrong_size);
  }

  /// The bag's objects are asked for by id too, in case the index misses them.
  void list() {
    baseline_->catalogue().remember(inventory_->read(result_, [&](const Row& row) {
      rota_.add({row.id(), size_in(row)}, created_in(row));
      losses_->note_listed(row.id());
    }));
    if (!comparison_) return;
    const std::string shortfall = comparison_->list(archive_, schema_, [&](const ObjectId& id) {
      if (inventory_->hive().has(id.cell())) rota_.add({.id = id, .is_listed = false}, {});
    });
    if (!result_.index_complete || shortfall.empty()) return;
    result_.index_complete = false;
    result_.shortfall = shortfall;
  }

  void check_objects() {
    const auto take_over = [&](const Catalogued& known) {
      const std::optional<Reading> check = baseline_->resume(known);
      if (!check) return false;
      findings_.put(*check);
      if (comparison_) comparison_->add(*check, check->record);
      return true;
    };
    rota_.plan(baseline_->catalogue(), baseline_->resumes() ? std::function{take_over} : nullptr);

    const Amount planned = rota_.planned();
    run_.begin("verifying", planned.objects, planned.bytes);
    std::uint64_t begun = 0;
    rota_.each_planned([&](const Rota::Turn& turn) {
      if (begun != 0 && rota_.is_out_of_time()) return false;
      findings_.put({.id = to_string(turn.id), .detail = not_reached, .size = turn.size});
      if (!run_.stopped()) submit(turn, begun == 0);
      ++begun;
      return true;
    });
    run_.wait(planned.objects - begun);
  }

  void submit(const Rota::Turn& turn, bool is_first) {
    // The worker fills it in as far as it gets, so that a failure has the path too.
    const auto check = std::make_shared<Reading>(baseline_->recall(turn.id));
    const auto work = [this, check, turn, is_first](const Progress& progress) -> Run::Finish {
      if (!is_first && rota_.is_out_of_time()) return [this, check] { findings_.drop(check->id); };
      reader_->read(*check, progress);
      return [this, check, turn] { on_good(*check, turn); };
    };
    run_.submit(
        {.bytes = turn.size,
         .cell = turn.id.cell(),
         .work = work,
         .on_failure = [this, check, turn](const Error& error) { on_fault(*check, turn, error); }});
  }

  void on_good(Reading& check, const Rota::Turn& turn) {
    try {
      baseline_->mend_entry(check);
    } catch (const Error& error) {
      if (check.verdict != Verdict::differs) throw;
      return on_fault(check, turn, error);
    }
    keep_raw_record(check);
    findings_.put(check);
    keep(check, turn);
    if (check.is_earlier) return;
    ++result_.done;
    result_.bytes += turn.size;
  }

  void on_fault(Reading& check, const Rota::Turn& turn, const Error& error) {
    if (error.code() == ErrorCode::not_found && !check.record) {
      // Of one that only the bag tells of, a copy may be there under another id.
      if (!turn.is_listed) return findings_.drop(check.id);
      rota_.note_read(turn.id);
      return losses_->note_denied(check);
    }
    if (check.verdict != Verdict::differs) {
      check.verdict = error.code() == ErrorCode::not_found   ? Verdict::missing
                      : error.code() == ErrorCode::integrity ? Verdict::corrupt
                                                             : Verdict::not_checked;
    }
    if (!check.record && !check.known) losses_->note_unfetched(turn.id);
    keep_raw_record(check);
    check.detail = error.what();
    fail(check, error);
    keep(check, turn);
  }

  void keep(const Reading& check, const Rota::Turn& turn) {
    baseline_->keep(check);
    if (check.verdict != Verdict::not_checked) rota_.note_read(turn.id);
    if (comparison_) comparison_->add(check, check.record);
  }

  void keep_raw_record(Reading& check) {
    if (!check.record || !check.record->unreadable) return;
    const Unreadable& raw = *check.record->unreadable;
    ++result_.unreadable;
    check.detail = fmt::format("its fields cannot be read ({})", raw.fault);
    findings_.keep_raw_record(check.id, raw.document);
    run_.notice(fmt::format("{}: {}; the report has its raw record", check.id, check.detail));
  }

  /// A fault stands until a check finds the object good, even if a limit keeps it from being read.
  void report_unread_faults() {
    rota_.each_unread_fault([&](const ObjectId& id) {
      if (findings_.find(to_string(id))) return;
      const Reading check = baseline_->recall_last(baseline_->catalogue().find(id).value());
      fail(check, make_error(ErrorCode::integrity, "{} (by its last check)", check.detail));
    });
  }

  void compare() {
    findings_.each_with_detail(not_reached,
                               [&](const Check& check) { comparison_->add(check, {}); });
    const bool saw_all = result_.shortfall.empty() && findings_.count(Verdict::not_checked) == 0;
    comparison_->finish(saw_all, findings_, [&](Check check, const Error& error) {
      if (const std::optional<Check> found = findings_.find(check.id)) {
        if (found->verdict != Verdict::good) return;  // It has failed once.
        const Verdict verdict = check.verdict;
        check = *found;
        check.verdict = verdict;
      }
      fail(check, error);
    });
  }

  void finish() {
    rota_.sum_up(result_);
    const bool read_all = result_.left + result_.not_due.objects + result_.overdue.objects == 0 &&
                          !run_.stopped() && !losses_->has_doubts();
    if (read_all && is_for_all() && findings_.count(Verdict::not_checked) == 0) {
      baseline_->catalogue().note_whole(result_);
    }
    baseline_->catalogue().flush();
    if (!options_.sums.empty() && !run_.stopped()) list_sums();
    findings_.sum_up(result_);
    const Provenance provenance{.cell = cell_,
                                .selection = selection_,
                                .fields = options_.fields,
                                .coverage = static_cast<const Coverage&>(result_),
                                .whole = result_.index_complete && read_all};
    write_report(findings_, provenance, result_);
    if (!options_.html.empty()) write_page(options_.html, findings_, provenance, result_);
    if (options_.on_finding) findings_.each(options_.on_finding);
    baseline_->finish();
  }

  /// The report is written whatever becomes of this.
  void list_sums() try {
    TreeList tree{archive_, {.query = query(), .fields = fields_->files().map()}, run_.context()};
    tree.read("", TreeList::Depth::all_and_pathless);
    const std::uint64_t left_out = write_sums(options_.sums, tree, baseline_->catalogue(),
                                              fields_->files(), result_.began.value());
    if (left_out == 0) return;
    throw make_error(ErrorCode::incomplete, "it leaves out {} files whose SHA-256 is not known yet",
                     left_out);
  } catch (const Error& error) {
    fail({}, prefixed(options_.sums.string(), error));
  }

  const Client& archive_;
  const VerifyOptions& options_;
  Selection selection_;
  Rota rota_;
  Schema schema_;
  std::string cell_;
  Verification result_;
  Findings findings_;
  std::optional<Folder> folder_;
  std::optional<BagReader> bag_;
  Tree payload_;
  std::optional<FieldMatcher> fields_;
  std::optional<ObjectReader> reader_;
  std::optional<Comparison> comparison_;
  std::optional<Inventory> inventory_;
  std::optional<Baseline> baseline_;
  std::optional<Losses> losses_;
  Run run_;
};

}  // namespace

Verification verify(const Client& archive, const VerifyOptions& options) {
  return Verify{archive, options}.run();
}

}  // namespace st5800::bulk
