// The summary of a verify as one page of HTML, which needs no other file.

#include "sdk/bulk/verify/report.hpp"
#include "sdk/support/text/xml.hpp"

#include <fmt/ranges.h>

namespace st5800::bulk {
namespace {

constexpr std::uint64_t most_faults_shown = 20;

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>Fixity check</title>
<style>
body { font: 14px/1.4 sans-serif; max-width: 52em; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em } h2 { font-size: 1.1em }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .2em 1em .2em 0; border-top: 1px solid #ccc }
th { width: 12em } td { overflow-wrap: anywhere }
</style>
)";

/// A path or a message may have any bytes, and JSON's writer has a way to replace the wrong ones.
std::string as_html(std::string_view text) {
  return detail::escape_xml(Json::parse(line(text)).get<std::string>());
}

std::string table_row(std::string_view heading, std::string_view text) {
  if (text.empty()) return "";
  return fmt::format("<tr><th>{}<td>{}\n", as_html(heading), as_html(text));
}

std::string in_words(const Amount& amount) {
  return fmt::format("{} objects, {} bytes", amount.objects, amount.bytes);
}

std::string_view outcome_of(const Verification& result) {
  const std::uint64_t faults =
      result.failed - std::min(result.failed, result.counts.at(Verdict::not_checked));
  if (faults != 0) return "faults were found";
  if (!result.whole()) return "not everything was checked";
  return result.overdue.objects != 0 ? "no fault was found, and some checks are overdue"
                                     : "no fault was found";
}

std::string scope_rows(const Provenance& provenance, const Verification& result) {
  const bool is_rolling = result.not_due.objects + result.overdue.objects != 0;
  return table_row("Date", to_string(now())) + table_row("Hive", provenance.cell) +
         table_row("Cells covered",
                   result.cells.empty()
                       ? "none"
                       : fmt::format("cell {}", fmt::join(result.cells, ", cell "))) +
         table_row("Selection", in_words(provenance.selection)) +
         table_row("Listed", in_words(result.listed)) +
         table_row("The list is complete", result.caveat()) +
         table_row("Incomplete", result.shortfall) +
         table_row("Stopped", result.stopped ? result.stopped->what() : "") +
         table_row("Not due", is_rolling ? in_words(result.not_due) : "") +
         table_row("Overdue", is_rolling ? in_words(result.overdue) : "") +
         table_row("Digests", "SHA-1 and SHA-256") +
         table_row("Catalogue", result.catalogue.string()) +
         table_row("Baseline", result.baseline != 0 ? fmt::format("{} records", result.baseline)
                                                    : "none, so no earlier loss could show") +
         table_row("Full report", result.report.string()) +
         table_row("Tool", "st5800 " + tool_version());
}

std::string count_rows(const Verification& result) {
  std::string rows;
  for (const auto& [verdict, number] : result.counts) {
    if (number == 0 && verdict > Verdict::not_checked) continue;
    rows += table_row(to_string(verdict), std::to_string(number));
  }
  if (result.unchanged != 0) rows += table_row("good earlier", std::to_string(result.unchanged));
  for (const auto& [fate, number] : result.gone) {
    if (fate == Fate::lost) continue;
    rows += table_row(fmt::format("{}, and no loss", to_string(fate)), std::to_string(number));
  }
  return rows;
}

std::string fault_section(const Findings& findings) {
  std::string rows;
  std::uint64_t faults = 0;
  findings.each([&](const Finding& finding) {
    if (finding.verdict == Verdict::good || ++faults > most_faults_shown) return;
    rows += fmt::format("<tr><th>{}<td><bdi>{}</bdi> <code>{}</code><br>{}\n",
                        to_string(finding.verdict), as_html(finding.path),
                        finding.id ? to_string(*finding.id) : "", as_html(finding.detail));
  });
  if (faults == 0) return "";
  std::string section = "<h2>Faults</h2>\n<table>\n" + rows + "</table>\n";
  if (faults <= most_faults_shown) return section;
  return section + fmt::format("<p>The full report has {} more.\n", faults - most_faults_shown);
}

}  // namespace

void write_page(const std::filesystem::path& path, const Findings& findings,
                const Provenance& provenance, const Verification& result) {
  write_new_file(path, [&](const detail::File& page) {
    page.write(
        fmt::format("{}<h1>Fixity check: "
                    "{}</h1>\n<table>\n{}</table>\n<h2>Verdicts</h2>\n<table>\n{}</table>\n{}"
                    "</html>\n",
                    page_head, outcome_of(result), scope_rows(provenance, result),
                    count_rows(result), fault_section(findings)));
  });
}

}  // namespace st5800::bulk
