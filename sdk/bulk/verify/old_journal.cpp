#include "sdk/bulk/verify/old_journal.hpp"

namespace st5800::bulk {

OldJournal::OldJournal(const std::filesystem::path& path, const std::string& subject, bool restart)
    : journal_{path, "verify"} {
  journal_.accept();
  // A run that was killed at its very start has not made it.
  journal_.database().execute(
      "CREATE TABLE IF NOT EXISTS checks (id TEXT PRIMARY KEY, verdict, checked, sums)");
  if (restart || journal_.setting("subject") != subject) clear();
}

std::optional<Timestamp> OldJournal::began() const {
  Statement first = journal_.database().prepare("SELECT min(checked) FROM checks");
  return first.step() && !first.is_null(0) ? std::optional{time_in(first, 0)} : std::nullopt;
}

void OldJournal::recall(Check& check) const {
  Statement row =
      journal_.database().prepare("SELECT checked, sums FROM checks WHERE id = ? AND verdict = ?");
  if (!row.with(check.id, static_cast<int>(Verdict::good)).step()) return;
  check.checked = time_in(row, 0);
  check.seen = row.text(1);
  check.is_earlier = true;
}

}  // namespace st5800::bulk
