#include "sdk/bulk/export/earlier_bag.hpp"

#include "sdk/bulk/bagit/staged.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <algorithm>

namespace st5800::bulk {

Additions additions_to(const BagReader& finished) {
  const BagFiles& bag = finished.files();
  for (const std::string& name : bag.names()) {
    const bool lists_payload = name == "fetch.txt" || bag.is_manifest(name);
    if (bag_algorithms().contains(algorithm_of(name)) || !lists_payload) continue;
    refuse("{} is not the export's own, and would go out of date; move it out of the bag",
           (bag.path() / name).string());
  }
  Additions additions{.tag_files = finished.listed_tag_files()};
  if (!bag.has(tag_files::info)) return additions;
  bool is_added = false;
  bag.each_line(tag_files::info, [&](std::string_view line) {
    if (line.find_first_of(" \t") != 0) is_added = !BagWriter::writes(parse_element(line).label);
    if (is_added) additions.info += fmt::format("{}\n", line);
  });
  return additions;
}

void adopt_bag(BagReader& finished, const Folder& bag, Journal& journal) {
  Statement forget = journal.database().prepare("DELETE FROM objects WHERE id = ?");
  for (Statement rows = journal.database().prepare("SELECT id FROM objects"); rows.step();) {
    const std::string id{rows.text(0)};
    if (!bag.has(staged::waiting_name(id))) forget.with(id).step();
  }
  if (!journal.setting("hive")) journal.set("hive", finished.hive());
  // Release 1.0 gave no start, and could miss the matches of an OR.
  const Provenance& provenance = *finished.provenance();
  if (const auto time = provenance.coverage.integrity_time;
      time && provenance.whole && provenance.coverage.began) {
    journal.set("vouched", to_string(*time));
    journal.set("vouched by", provenance.hive);
  }
  Tree payload;
  finished.annotate(payload);
  Statement insert =
      journal.database().prepare("REPLACE INTO objects VALUES (?, 0, ?, ?, ?, ?, NULL)");
  for (auto file = payload.after(""); file; file = payload.after(file->path)) {
    if (file->record.empty() || file->sums.empty()) {
      refuse("the manifests and the records of {} differ on data/{}; give a new directory",
             bag.path().string(), file->path);
    }
    const SystemRecord system = parse_record(file->record).record.system;
    insert.with(to_string(system.id), system.size, file->record, file->path, file->sums).step();
  }
  finished.each_withdrawal([&](const BagRecord& entry) {
    insert.with(to_string(entry.record.system.id), 0, to_json(entry), nullptr, nullptr).step();
  });
}

Coverage coverage_of_bag(const Journal& journal, const Coverage& of_run) {
  Coverage coverage = of_run;
  const auto earlier = journal.setting("vouched");
  if (!earlier || !coverage.missing_cells.empty()) return coverage;
  const KnownHive by = parse(journal.setting("vouched by").value(), read_hive);
  const auto vouched_then = [&](CellId cell) { return by.cells.contains(cell); };
  if (!std::ranges::all_of(coverage.cells, vouched_then)) return coverage;
  const std::optional vouched = Value::parse(Type::timestamp, *earlier).as<Timestamp>();
  coverage.integrity_time = std::max(coverage.integrity_time, vouched);
  coverage.index_complete = true;
  return coverage;
}

}  // namespace st5800::bulk
