#include "sdk/bulk/verify/baseline.hpp"

#include "sdk/bulk/files/local_path.hpp"
#include "sdk/bulk/files/state_directory.hpp"

#include <algorithm>

namespace st5800::bulk {
namespace {

namespace fs = std::filesystem;

std::string subject_of(const Selection& selection, const Algorithms& algorithms,
                       const FieldMap& fields) {
  std::string subject = selection.where + '\0' + selection.details;
  for (const std::string& algorithm : algorithms) subject += algorithm + '\0';
  for (const auto& [from, to] : fields) subject += fmt::format("{}={} ", from, to);
  return fingerprint(subject);
}

fs::path catalogue_for(const VerifyOptions& options) {
  check_local(options.journal, "a journal");
  if (options.journal.empty() || Journal::is_one(options.journal)) return options.catalogue;
  if (options.catalogue.empty()) return options.journal;
  refuse(
      "{} is no journal of an earlier verify, and the catalogue takes the place of one; give only "
      "that",
      options.journal.string());
}

}  // namespace

Baseline::Baseline(const VerifyOptions& options, const Selection& selection, Algorithms algorithms,
                   bool is_rolling, const ObjectReader& reader, const Client& archive,
                   HiveMemory& hive, Run& run)
    : reader_{reader},
      run_{run},
      algorithms_{std::move(algorithms)},
      catalogue_{catalogue_for(options), archive, hive, run} {
  catalogue_.file().check();
  if (!is_rolling) {
    const std::string subject = subject_of(selection, algorithms_, options.fields);
    unfinished_ = "unfinished " + subject;
    const bool has_place = !options.journal.empty() || !state_directory_if_any().empty();
    const fs::path journal =
        has_place ? journal_path(options.journal, "verify", hive.first_address() + subject) : "";
    if (Journal::is_one(journal)) {
      hive.expect_if_it_may_be(old_journal_.emplace(journal, subject, options.restart).hive());
    }
  }
  begin(options.restart);
}

void Baseline::begin(bool restart) {
  const CatalogueFile& file = catalogue_.file();
  file.at_once([&] {
    number_ = restart ? 0 : file.number_setting(unfinished_);
    resumes_ = number_ != 0;
    if (resumes_) return;
    number_ = file.number_setting("runs") + 1;
    file.set("runs", std::to_string(number_));
    if (!unfinished_.empty()) file.set(unfinished_, std::to_string(number_));
  });
  std::optional<Timestamp> began = old_journal_ ? old_journal_->began() : std::nullopt;
  if (resumes_ && !began) {
    const auto first = file.select("SELECT min(last) FROM checks WHERE run >= ?", number_);
    if (first->step() && !first->is_null(0)) began = time_in(*first, 0);
  }
  if (!began) return;
  run_.notice(fmt::format("going on with the run of {}; what it found good is not read again",
                          to_string(*began)));
}

Reading Baseline::start_of(const Catalogued& known) const {
  Reading check{
      {.id = to_string(known.id), .size = known.size}, known, catalogue_.record_of(known)};
  if (check.baseline) reader_.describe(check, *check.baseline);
  return check;
}

Reading Baseline::recall(const ObjectId& id) const {
  const std::optional<Catalogued> known = catalogue_.find(id);
  Reading check = known ? start_of(*known) : Reading{{.id = to_string(id)}};
  // Any check in the catalogue is later than the journal's.
  const bool has_failed_since =
      check.known && check.known->last_check && check.known->last_check->verdict != Verdict::good;
  if (old_journal_ && !has_failed_since) old_journal_->recall(check);
  return check;
}

Reading Baseline::recall_last(const Catalogued& known) const {
  const Fixity& last = known.last_check.value();
  Reading check = start_of(known);
  check.verdict = last.verdict;
  check.detail = last.detail;
  check.checked = last.time;
  check.seen = last.sums;
  return check;
}

std::optional<Reading> Baseline::resume(const Catalogued& known) const {
  if (known.last_check.value().run < number_) return std::nullopt;
  Reading check = recall_last(known);
  // The fault in a record that could not be read may have been on the way.
  if (!check.baseline || check.baseline->unreadable || !known.last_check->variant.empty()) {
    return std::nullopt;
  }
  Sums seen = unpack(check.seen);
  seen["sha1"] = to_string(check.baseline->system.sha1);
  if (!known.sha256.empty()) seen["sha256"] = known.sha256;
  if (!std::ranges::all_of(algorithms_, [&](const auto& name) { return seen.contains(name); })) {
    return std::nullopt;
  }
  check.seen = pack(seen);
  check.record = check.baseline;
  check.is_earlier = true;
  return check;
}

void Baseline::mend_entry(Reading& check) {
  if (!check.known) return;
  const AnyRecord& record = check.record.value();
  if (check.baseline) {
    if (check.baseline->unreadable && !record.unreadable) catalogue_.rewrite(*check.known, record);
    return;
  }
  if (!catalogue_.entries().was_made_from(check.known->number, record) &&
      variant_of(record) != check.known->accepted_variant) {
    check.variant = variant_of(record);
    check.verdict = Verdict::differs;
    throw Error{
        ErrorCode::integrity,
        "its entry in the catalogue is damaged, and its record does not have the entry's digest",
        {.remedies = {Remedy::accept_loss}}};
  }
  catalogue_.rewrite(*check.known, record);
  ++mended_;
}

void Baseline::keep(const Reading& check) {
  const bool is_whole =
      check.known && !check.known->fate && !(check.baseline && is_placeholder(*check.baseline));
  if (check.record && !is_whole) catalogue_.enter(*check.record);
  const bool has_later_check = check.is_earlier && check.known && check.known->last_check;
  if (has_later_check && check.verdict == Verdict::good) return;
  const ObjectId id = ObjectId::parse(check.id);
  Sums sums = unpack(check.seen);
  if (check.verdict == Verdict::good) {
    if (!check.known || check.known->sha256.empty()) catalogue_.set_sha256(id, sums["sha256"]);
    sums.erase("sha1");
    sums.erase("sha256");
  }
  catalogue_.add_check(
      id, {check.verdict, check.checked, number_, check.detail, pack(sums), check.variant});
}

void Baseline::finish() {
  if (mended_ != 0) {
    run_.notice(
        fmt::format("entries of {} that were damaged, and are written anew from the hive: {}",
                    catalogue_.file().path().string(), mended_));
  }
  if (run_.stopped()) return catalogue_.flush();
  if (!unfinished_.empty()) catalogue_.set(unfinished_, "");
  catalogue_.end_run();
  if (old_journal_) old_journal_->clear();
}

}  // namespace st5800::bulk
