#include "sdk/bulk/corrections/targets.hpp"

#include "sdk/bulk/corrections/path_finder.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"
#include "sdk/support/text/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

namespace st5800::bulk {
namespace {

constexpr const char* target_table = R"(
  CREATE TABLE targets (id TEXT, current TEXT, row INTEGER, leads INTEGER);
  CREATE INDEX leaders ON targets (current, leads))";

constexpr std::size_t most_rows_listed = 40;
constexpr std::size_t most_rivals_listed = 10;

Error needs_links(const Held& record, std::string_view why) {
  return {ErrorCode::invalid_argument,
          fmt::format("cannot amend {}: the cell's schema does not link records, so {}",
                      to_string(record.id()), why),
          {.remedies = {Remedy::item_fields}}};
}

/// For items that share a path. Nothing if they have the same data, and so are one file.
std::optional<Error> rivalry(const std::vector<Held>& records, const SheetRow& row) {
  const auto same_data = [&](const Held& each) {
    return each.system.sha1 == records.front().system.sha1 && each.path == records.front().path;
  };
  if (std::ranges::all_of(records, same_data)) return std::nullopt;
  std::vector<std::string> ids;
  for (const Held& record : records) {
    if (ids.size() < most_rivals_listed) ids.push_back(to_string(record.id()));
  }
  return make_error(ErrorCode::invalid_argument,
                    "row {}: {} different items have the path {}; name one by its OID: {}", row.row,
                    records.size(), detail::quote(row.path), fmt::join(ids, ", "));
}

}  // namespace

Targets::Targets(const AnnotateOptions& options, const Sheet& sheet, Survey& survey, Run& run)
    : options_{options},
      sheet_{sheet},
      survey_{survey},
      run_{run},
      database_{scratch_database(target_table)},
      add_{database_.prepare("INSERT INTO targets VALUES (?, ?, ?, ?)")},
      leader_{database_.prepare("SELECT row FROM targets WHERE current = ? AND leads = 1")} {
  if (options.query) {
    add_matches();
  } else if (sheet.size() == 0) {
    add_ids();
  } else if (sheet[0].id) {
    add_rows_by_id();
  } else {
    add_rows_by_path();
  }
  if (faults_ == 0) return;
  refuse("{} does not fit the cell in {} of its rows:{}", options.sheet.string(), faults_,
         fault_lines_);
}

void Targets::add_ids() {
  const std::vector<ObjectId> absent = survey_.choose(options_.ids);
  survey_.read_versions();
  for (const ObjectId& id : absent) {
    run_.fail(
        make_error(ErrorCode::not_found, "cannot amend {}: {}", to_string(id), why_absent(id)));
  }
  survey_.each_chosen([&](const Held& record) { add(record); });
}

void Targets::add_matches() {
  survey_.choose(options_.query.value());
  survey_.read_versions();
  survey_.each_chosen([&](const Held& record) {
    const std::optional<Held> current = survey_.current_of(record);
    if (!current || current->id() != record.id()) return;
    if (!survey_.is_traceless(record)) return add(record);
    run_.fail(needs_links(
        record,
        "a query cannot tell one that has no path from its corrections; name it by its OID"));
  });
}

void Targets::add_rows_by_id() {
  std::vector<ObjectId> ids;
  ids.reserve(sheet_.size());
  for (std::size_t i = 0; i < sheet_.size(); ++i) ids.push_back(sheet_[i].id.value());
  survey_.choose(ids);
  survey_.read_versions();
  for (std::size_t i = 0; i < sheet_.size(); ++i) {
    const std::optional<Held> record = survey_.held().get(ids[i]);
    const std::string path = sheet_[i].path;
    if (!record) {
      add_fault(i, fmt::format("{}: {}", to_string(ids[i]), why_absent(ids[i])));
    } else if (!path.empty() && !spells(path, *record, survey_)) {
      add_fault(i, fmt::format("its record's path is {}, not {}; correct the row, or remove the "
                               "column path",
                               detail::quote(record->path), detail::quote(path)));
    } else {
      add(*record, i);
    }
  }
}

void Targets::add_rows_by_path() {
  std::vector<std::string> paths;
  std::unordered_set<std::string> keys;
  for (std::size_t i = 0; i < sheet_.size(); ++i) {
    keys.insert(loose_path(paths.emplace_back(sheet_[i].path)));
  }
  for (const SheetRow& row : sheet_.above_header()) paths.push_back(row.path);
  PathFinder finder{survey_, paths};
  for (const SheetRow& row : sheet_.above_header()) {
    if (finder.find(row.path, std::nullopt).empty()) continue;
    refuse("row {} of the sheet, for {}, is above the header; move it below", row.row,
           detail::quote(row.path));
  }
  for (std::size_t i = 0; i < sheet_.size(); ++i) {
    const std::optional<std::string> moved_to = new_path(i);
    const std::string next_key = loose_path(moved_to.value_or(paths[i]));
    const std::vector<Held> found = finder.find(paths[i], moved_to);
    if (found.empty()) {
      add_fault(i, fmt::format("no current record has the path {}", detail::quote(paths[i])));
    } else if (next_key != loose_path(paths[i]) && keys.contains(next_key)) {
      // A second run would take this record for the other row's.
      add_fault(i, "its new path is the key of another row; key the sheet by id");
    } else if (const auto error = rivalry(found, sheet_[i])) {
      run_.fail(*error);
    } else {
      add(*std::ranges::max_element(found, &Held::ranks_below), i);
    }
  }
}

void Targets::add(const Held& record, std::optional<std::size_t> row) {
  const std::optional<Held> current = survey_.current_of(record);
  if (!current) {
    return run_.fail(
        make_error(ErrorCode::superseded, "cannot amend {}: its item was withdrawn; see {}",
                   to_string(record.id()),
                   to_string(survey_.held().item(record.place.item).withdrawals.front().id())));
  }
  if (!survey_.keeps_items() && !record.path.empty() &&
      new_path(row).value_or(record.path) != record.path) {
    return run_.fail(needs_links(record, "its path must stay"));
  }
  const std::string key = to_string(current->id());
  bool leads = record.place.origin.id == current->place.origin.id;
  if (leads && leader_.with(key).step()) {
    if (row && !sheet_[*row].id) {
      add_fault(*row, fmt::format("it names the record of row {} too",
                                  sheet_[static_cast<std::size_t>(leader_.integer(0))].row));
    }
    leads = false;
  }
  leader_.reset();
  add_.with(to_string(record.id()), key, row ? static_cast<std::int64_t>(*row) : -1, leads).step();
}

void Targets::each(bool leading, const std::function<void(const Target&)>& visit) const {
  Statement rows = database_.prepare("SELECT * FROM targets WHERE leads = ? ORDER BY rowid");
  for (rows.with(leading); !run_.stopped() && rows.step();) {
    Target target{ObjectId::parse(rows.text(0)), ObjectId::parse(rows.text(1))};
    if (rows.integer(2) >= 0) target.row = static_cast<std::size_t>(rows.integer(2));
    visit(target);
  }
}

std::optional<std::string> Targets::new_path(std::optional<std::size_t> row) const {
  const std::string& name = survey_.path_field();
  const Amendment& common = options_.amendment;
  Metadata set = row ? sheet_[*row].metadata : Metadata{};
  if (const auto given = common.set.find(name); given != common.set.end()) set.insert(*given);
  if (set.contains(name)) return survey_.held().path_in(set);
  return std::ranges::count(common.unset, name) > 0 ? std::optional<std::string>{""} : std::nullopt;
}

std::string Targets::why_absent(const ObjectId& id) {
  const std::optional<Held> withdrawal = survey_.withdrawal_listing(id);
  return withdrawal ? "its item was withdrawn; see " + to_string(withdrawal->id())
                    : "there is no such object";
}

void Targets::add_fault(std::size_t row, std::string_view cause) {
  if (++faults_ > most_rows_listed) return;
  fault_lines_ += fmt::format("\n  row {}: {}", sheet_[row].row, cause);
}

}  // namespace st5800::bulk
