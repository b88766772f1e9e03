#include "sdk/bulk/verify/findings.hpp"

#include "sdk/bulk/files/digests.hpp"
#include "sdk/bulk/files/names.hpp"
#include "sdk/bulk/run/errors.hpp"

#include <fmt/core.h>

#include <array>

namespace st5800::bulk {
namespace {

constexpr std::array verdicts{Verdict::good,        Verdict::corrupt,    Verdict::missing,
                              Verdict::not_checked, Verdict::not_in_bag, Verdict::differs};

constexpr const char* finding_tables = R"(
  CREATE TABLE raw_records (id TEXT PRIMARY KEY, document TEXT);
  CREATE TABLE findings (
    id TEXT UNIQUE, verdict INTEGER, detail TEXT, checked INTEGER, path TEXT, twin_key TEXT,
    created INTEGER, size INTEGER, expected TEXT, seen TEXT, earlier INTEGER))";

constexpr const char* report_view = R"(
  CREATE INDEX twin_keys ON findings (twin_key, created, id);
  CREATE VIEW report AS SELECT *, nullif((
    SELECT id FROM findings WHERE twin_key = f.twin_key AND twin_key <> ''
    ORDER BY created, id LIMIT 1), id) AS duplicate_of FROM findings AS f)";

Check read_check(const Statement& row) {
  const auto text = [&](int column) { return std::string{row.text(column)}; };
  const auto size = row.is_null(7) ? std::nullopt : std::optional<std::uint64_t>{row.integer(7)};
  return {text(0),
          static_cast<Verdict>(row.integer(1)),
          text(2),
          time_in(row, 3),
          text(4),
          text(5),
          time_in(row, 6),
          size,
          text(8),
          text(9),
          row.integer(10) != 0};
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, verdicts.size()> names{
      "good", "corrupt", "missing", "not checked", "not in bag", "differs"};
  return names.at(static_cast<std::size_t>(verdict));
}

Findings::Findings()
    : database_{scratch_database(finding_tables)},
      put_{database_.prepare("REPLACE INTO findings VALUES (nullif(?, ''), ?, ?, ?, ?, ?, ?, "
                             "nullif(?, -1), ?, ?, ?)")},
      find_{database_.prepare("SELECT * FROM findings WHERE id = ?")} {}

void Findings::put(const Check& check) {
  put_.with(check.id, static_cast<int>(check.verdict), check.detail, to_column(check.checked),
            check.path, check.twin_key, to_column(check.created), check.size.value_or(-1),
            check.expected, check.seen, check.is_earlier && check.verdict == Verdict::good)
      .step();
}

void Findings::fail(const Check& check, const Error& error, Run& run) {
  Check fault = check;
  fault.detail = error.what();
  put(fault);
  run.fail(prefixed(check.path.empty() ? check.id : path_for_cell(check.path), error));
}

void Findings::drop(std::string_view id) {
  database_.prepare("DELETE FROM findings WHERE id = ?").with(id).step();
}

std::optional<Check> Findings::find(std::string_view id) {
  if (!find_.with(id).step()) return std::nullopt;
  Check check = read_check(find_);
  find_.reset();
  return check;
}

void Findings::keep_raw_record(std::string_view id, std::string_view document) {
  database_.prepare("INSERT INTO raw_records VALUES (?, ?)").with(id, document).step();
}

void Findings::each_with_detail(std::string_view detail,
                                const std::function<void(const Check&)>& visit) const {
  Statement rows = database_.prepare("SELECT * FROM findings WHERE detail = ? ORDER BY path");
  for (rows.with(detail); rows.step();) visit(read_check(rows));
}

std::uint64_t Findings::count(Verdict verdict) const {
  return bulk::count(database_, fmt::format("SELECT count(*) FROM findings WHERE verdict = {}",
                                            static_cast<int>(verdict)));
}

void Findings::sum_up(Verification& result) const {
  database_.execute(report_view);
  result.duplicates = bulk::count(database_, "SELECT count(duplicate_of) FROM report");
  for (const Verdict verdict : verdicts) result.counts[verdict] = count(verdict);
  result.unchanged = bulk::count(database_, "SELECT count(*) FROM findings WHERE earlier");
  result.counts[Verdict::good] -= result.unchanged;
}

void Findings::each(const std::function<void(const Finding&)>& visit) const {
  Statement rows = database_.prepare(
      "SELECT report.*, document FROM report LEFT JOIN raw_records USING (id) "
      "ORDER BY verdict, path, id");
  while (rows.step()) {
    const Check check = read_check(rows);
    Finding finding{.path = path_for_cell(check.path),
                    .verdict = check.verdict,
                    .detail = check.detail,
                    .checked = check.checked,
                    .raw_record = std::string{rows.text(12)},
                    .size = check.size,
                    .expected = unpack(check.expected),
                    .seen = unpack(check.seen)};
    if (!check.id.empty()) finding.id = ObjectId::parse(check.id);
    if (!rows.is_null(11)) finding.twin_of = ObjectId::parse(rows.text(11));
    visit(finding);
  }
}

}  // namespace st5800::bulk
