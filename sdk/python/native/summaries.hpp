#pragma once

// What runs over collections report, as st5800/bulk/_results.py has it. See convert.hpp.

#include "sdk/python/native/records.hpp"

#include <st5800/catalogue.hpp>
#include <st5800/corrections.hpp>
#include <st5800/files.hpp>
#include <st5800/stats.hpp>

namespace st5800::python {

inline auto words(bulk::Verdict /*tag*/, Here /*tag*/) {
  return words_up_to(bulk::Verdict::differs);
}
inline auto words(bulk::Fate /*tag*/, Here /*tag*/) { return words_up_to(bulk::Fate::moved); }

const char* members(bulk::Status& it, auto& visit) {
  MEMBER(stage), MEMBER(items_done), MEMBER(items), MEMBER(bytes_done), MEMBER(bytes);
  return "bulk._results.Status";
}

const char* members(bulk::Coverage& it, auto& visit) {
  MEMBER(began), MEMBER(integrity_time), MEMBER(cells), MEMBER(missing_cells), MEMBER(shortfall);
  MEMBER(unrecorded), visit("complete_until", it.complete_until());
  return "bulk._results.Coverage";
}

const char* members(bulk::Summary& it, auto& visit) {
  members(static_cast<bulk::Coverage&>(it), visit);
  MEMBER(done), MEMBER(bytes), MEMBER(unchanged), MEMBER(failed), MEMBER(left), MEMBER(skipped);
  MEMBER(renamed), MEMBER(duplicates), MEMBER(unindexed), MEMBER(unreadable), MEMBER(corrected);
  MEMBER(withdrawn), MEMBER(removed), MEMBER(stopped);
  visit("hints", it.remedies), visit("whole", it.whole());
  return "bulk._results.Summary";
}

const char* members(bulk::IngestedFile& it, auto& visit) {
  MEMBER(path), MEMBER(id), MEMBER(unchanged), MEMBER(corrected), MEMBER(withdrawn), MEMBER(old_id);
  return "bulk._results.IngestedFile";
}

const char* members(bulk::Finding& it, auto& visit) {
  MEMBER(id), MEMBER(path), MEMBER(verdict), MEMBER(detail), MEMBER(checked), MEMBER(twin_of);
  MEMBER(size), MEMBER(expected), MEMBER(seen);
  return "bulk._results.Finding";
}

const char* members(bulk::Amount& it, auto& visit) {
  MEMBER(objects), MEMBER(bytes);
  return "bulk._results.Amount";
}

const char* members(bulk::Tally& it, auto& visit) {
  MEMBER(objects), MEMBER(bytes);
  return "bulk._results.Amount";
}

const char* members(bulk::Verification& it, auto& visit) {
  members(static_cast<bulk::Summary&>(it), visit);
  MEMBER(counts), MEMBER(report), MEMBER(catalogue), MEMBER(gone), MEMBER(baseline), MEMBER(listed);
  MEMBER(not_due), MEMBER(overdue);
  return "bulk._results.Verification";
}

const char* members(bulk::Annotated& it, auto& visit) {
  MEMBER(old_id), MEMBER(new_id), MEMBER(unchanged);
  return "bulk._results.Annotated";
}

const char* members(bulk::Outline& it, auto& visit) {
  members(it.system, visit);
  MEMBER(place), MEMBER(path), MEMBER(is_withdrawal);
  return "bulk._results.Outline";
}

const char* members(bulk::WithdrawalPlan& it, auto& visit) {
  MEMBER(items), MEMBER(records), MEMBER(first);
  return "bulk._results.WithdrawalPlan";
}

const char* members(bulk::WithdrawnItem& it, auto& visit) {
  MEMBER(deleted), MEMBER(withdrawal);
  return "bulk._results.WithdrawnItem";
}

const char* members(bulk::TreeEntry& it, auto& visit) {
  MEMBER(path), MEMBER(name), MEMBER(record), MEMBER(mtime), MEMBER(shared);
  return "bulk._results.TreeEntry";
}

const char* members(bulk::Evenness& it, auto& visit) {
  MEMBER(places), MEMBER(used), MEMBER(variation), MEMBER(random_limit), visit("even", it.even());
  return "bulk._results.Evenness";
}

const char* members(bulk::Stats& it, auto& visit) {
  members(static_cast<bulk::Coverage&>(it), visit);
  MEMBER(total), MEMBER(by_cell), MEMBER(fullness), MEMBER(by_size), MEMBER(by_month);
  MEMBER(over_cells), MEMBER(over_layout_maps);
  return "bulk._results.Stats";
}

const char* members(bulk::Synced& it, auto& visit) {
  members(static_cast<bulk::Summary&>(it), visit);
  MEMBER(catalogue), MEMBER(gone), MEMBER(lost), MEMBER(looked_for_all), MEMBER(is_new);
  return "bulk._results.Synced";
}

const char* members(bulk::Compacted& it, auto& visit) {
  members(static_cast<bulk::Summary&>(it), visit);
  MEMBER(json_bytes), MEMBER(stored_bytes);
  return "bulk._results.Compacted";
}

const char* members(bulk::Checks& it, auto& visit) {
  MEMBER(verdict), MEMBER(first), MEMBER(last), MEMBER(times), MEMBER(detail);
  return "bulk._results.Checks";
}

const char* members(bulk::CatalogueEntry& it, auto& visit) {
  visit("raw_record", Bytes(it.raw_record.begin(), it.raw_record.end()));
  MEMBER(record), MEMBER(fault), MEMBER(sha256), MEMBER(appeared), MEMBER(went), MEMBER(fate);
  MEMBER(successor), MEMBER(accepted), MEMBER(reason), MEMBER(checks);
  return "bulk._results.CatalogueEntry";
}

const char* members(bulk::Change& it, auto& visit) {
  MEMBER(id), MEMBER(time), MEMBER(fate), MEMBER(successor), MEMBER(size), MEMBER(path);
  return "bulk._results.Change";
}

}  // namespace st5800::python
