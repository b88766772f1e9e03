#include "sdk/bulk/verify/losses.hpp"

namespace st5800::bulk {
namespace {

/// The detail of a finding until the census has told why.
constexpr const char* denied = "the cell lists it, and says that it has no such object";

}  // namespace

Losses::Losses(const Client& archive, const Schema& schema, Parts parts, bool is_for_all)
    : parts_{parts},
      is_for_all_{is_for_all},
      census_{parts.baseline.catalogue(), archive, schema, parts.run,
              std::bind_front(&Losses::on_census_failure, this)} {}

void Losses::note_listed(const ObjectId& id) {
  if (is_for_all_) census_.note_listed(id);
}

/// A record that is gone cannot be asked whether it matches, so any run looks for them all. A
/// rolling check may not get to a new record for months, and must not lose it unseen meanwhile.
void Losses::take_census() {
  Rota& rota = parts_.rota;
  if (parts_.baseline.catalogue().entries().size() == 0 && !rota.is_rolling()) return;
  if (!is_for_all_) census_.list({});
  census_.compare({}, [&](const ObjectId& id) {
    if (rota.is_rolling() && rota.has(id)) census_.want(id);
  });
  const auto on_found = [&](const AnyRecord& record, bool /*was_wanted*/) {
    if (is_for_all_) rota.add({record.system.id, record.system.size}, record.system.created);
  };
  census_.ask(on_found, [&] { return rota.is_out_of_time(); });
  if (const std::uint64_t left = census_.count_wanted(); left != 0) {
    parts_.run.notice(
        fmt::format("new records that could not be put in the catalogue first: {}", left));
  }
  census_.explain();
}

/// A wanted record is checked in its turn, and one that is lost is reported as that.
void Losses::on_census_failure(const ObjectId& id, bool was_wanted, const Error& error) {
  if (was_wanted) return;
  const Reading check = parts_.baseline.recall(id);
  if (check.known && check.known->fate) return;
  has_doubts_ = true;
  parts_.findings.fail(check, error, parts_.run);
}

void Losses::note_denied(const Check& check) {
  Check marked = check;
  marked.detail = denied;
  parts_.findings.put(marked);
  census_.note_absent(ObjectId::parse(check.id));
}

void Losses::report_absent(Reading check, Verdict verdict, const Error& error) const {
  check.verdict = verdict;
  check.twin_key.clear();
  parts_.findings.fail(check, error, parts_.run);
  if (parts_.comparison != nullptr) parts_.comparison->add(check, check.baseline);
}

void Losses::report(Verification& result) {
  census_.enter_placeholders();
  census_.explain();
  Findings& findings = parts_.findings;
  parts_.baseline.catalogue().each_lost([&](const Catalogued& known) {
    // It may have been listed, and read after all.
    const std::optional<Check> found = findings.find(to_string(known.id));
    if (found && found->detail != denied && found->detail != not_reached) return;
    report_absent(
        parts_.baseline.recall(known.id), Verdict::missing,
        {ErrorCode::not_found,
         "the hive had it, and no longer does; that was noticed at " + to_string(known.went),
         {.remedies = {Remedy::accept_loss}}});
  });
  findings.each_with_detail(denied, [&](const Check& check) {
    const std::optional<Fate> fate = census_.fate_of(ObjectId::parse(check.id));
    if (fate && fate != Fate::lost) return findings.drop(check.id);
    report_absent({check}, fate ? Verdict::missing : Verdict::not_checked,
                  {ErrorCode::not_found, denied});
  });
  report_untried(result);
  result.gone = census_.gone();
}

void Losses::report_untried(Verification& result) const {
  census_.each_untried([&](const ObjectId& id, bool is_wanted) {
    if (is_wanted || parts_.findings.find(to_string(id))) return;
    const bool has_vanished = result.missing_cells.contains(id.cell());
    if (has_vanished && !is_for_all_) return;
    Reading check = parts_.baseline.recall(id);
    check.detail = has_vanished ? "its cell has vanished" : not_reached;
    parts_.findings.put(check);
    ++result.left;
    if (has_vanished && parts_.comparison != nullptr) parts_.comparison->add(check, check.baseline);
  });
}

}  // namespace st5800::bulk
