#include "examples/cli/failure.hpp"

#include "examples/cli/output/console.hpp"

#include <st5800/items.hpp>

#include <set>

namespace st5800::cli {
namespace {

/// Empty if the tool has no flag for it.
std::string_view what_to_type(Remedy remedy) {
  switch (remedy) {
    case Remedy::address_map:
      return "behind a tunnel or proxy, pass --address-map FROM=TO for each cell";
    case Remedy::gone_cells:
      return "if a cell is gone for good, pass --gone-cell ID";
    case Remedy::verbatim:
      return "";
    case Remedy::journal:
      return "give another journal with --journal FILE";
    case Remedy::fields:
      return "give the cell's field for a name with --field NAME=FIELD, or leave it out with "
             "--field NAME= (NAME may end in .* for a whole namespace)";
    case Remedy::encoding:
      return "only if the whole file is in another encoding, name it, as with --encoding "
             "windows-1252 or --encoding utf-16le";
    case Remedy::columns:
      return "give a column's field with --column HEADING=FIELD, or pass over it with --column "
             "HEADING=";
    case Remedy::key_column:
      return "or name that column with --column HEADING=path";
    case Remedy::worksheet:
      return "choose a sheet with --worksheet NAME";
    case Remedy::date_order:
      return "pass --date-order dmy or --date-order mdy";
    case Remedy::decimal:
      return "pass --decimal point or --decimal comma";
    case Remedy::time_zone:
      return "pass --time-zone with UTC, a zone like Europe/Oslo, or an offset like +01:00";
    case Remedy::as_before:
      return "to repeat the earlier run, give its --where and -p, and a --field for each "
             "NAME=FIELD of "
             "its field map, and no others";
    case Remedy::plain:
      return "--plain takes a bag as any other tree: it stores the tag files, and checks nothing";
    case Remedy::target:
      return "give another target with --to ADDRESS";
    case Remedy::verify:
      return "`st5800 verify` finds duplicates";
    case Remedy::item_fields:
      return "to keep versions and withdrawals, add this to the cell's schema:";
    case Remedy::resolve:
      return "`st5800 resolve OID` prints the OID that it has now";
    case Remedy::accept_partial:
      return "--accept-partial goes on all the same, and may make a conflict";
    case Remedy::prefix:
      return "--prefix PATH keeps the paths of different trees apart, and --as-versions makes a "
             "file the next version of what has its path; to use either now, first `st5800 rm` "
             "what this run stored";
    case Remedy::amend:
      return "`st5800 annotate` sets or unsets a field whatever it held before, and `st5800 put "
             "FILE --replace OID` makes a file current";
    case Remedy::remove_withdrawn:
      return "--remove-withdrawn deletes withdrawn items from the copy";
    case Remedy::without_items:
      return "--field 'st5800.*=' copies records without their order and withdrawals";
    case Remedy::path_field:
      return "name the source's field for paths with --field file.path=FIELD, or pass "
             "--field 'st5800.*=' if order does not matter";
    case Remedy::date_text:
      return "keep dates such as 1912 or ca. 1912 with -m dc.date_text=1912, or for a sheet with "
             "--column HEADING=dc.date_text";
    case Remedy::date_text_field:
      return "name a text field with -m FIELD=1912, or for a sheet with --column HEADING=FIELD; to "
             "have one for dates, add <field name=\"date_text\" type=\"string\" length=\"256\"/> "
             "to the namespace dc of the cell's schema";
    case Remedy::select:
      return "name each field to print with -s FIELD";
    case Remedy::folder:
      return "--to DIR fetches all that is in it";
    case Remedy::view:
      return "--view NAME --schema FILE lays records out by other fields";
    case Remedy::catalogue:
      return "name the catalogue with --catalogue FILE";
    case Remedy::mend_catalogue:
      return "`st5800 verify` writes a damaged entry anew if the hive still has its record";
    case Remedy::accept_loss:
      return "restore what is lost from a bag or a mirror, or accept the loss or change with "
             "`st5800 catalogue accept "
             "OID`; if this is another hive than before, give it its own --catalogue FILE";
    case Remedy::limit:
      return "`st5800 query --limit N` stops after N rows";
  }
  return "";
}

}  // namespace

void advise(const std::set<Remedy>& remedies) {
  static std::set<Remedy> given;
  for (const Remedy remedy : remedies) {
    const std::string_view hint = what_to_type(remedy);
    if (hint.empty() || !given.insert(remedy).second) continue;
    note(fmt::format("hint: {}", hint));
    if (remedy == Remedy::item_fields) quote_text(item_schema());
  }
}

Exit report(const Error& error) {
  note(error.what());
  advise(error.detail().remedies);
  switch (error.code()) {
    case ErrorCode::invalid_argument:
      return Exit::usage;
    case ErrorCode::not_found:
      return Exit::not_found;
    case ErrorCode::unavailable:
    case ErrorCode::outcome_unknown:
      return Exit::unavailable;
    case ErrorCode::integrity:
      return Exit::corrupt;
    case ErrorCode::incomplete:
      return Exit::partial;
    default:
      return Exit::failed;
  }
}

void note_coverage(const bulk::Coverage& coverage) {
  if (coverage.complete_until()) {
    note(fmt::format("the cell's list is complete {}; it may lack what was stored later",
                     coverage.caveat()));
  }
  if (!coverage.unrecorded.empty()) {
    note(
        "this machine cannot remember the hive's cells, so a later run may not notice that one has "
        "vanished: " +
        coverage.unrecorded);
  }
  if (coverage.shortfall.empty()) return;
  note("incomplete: " + coverage.shortfall);
  for (const CellId cell : coverage.missing_cells) {
    note(fmt::format("hint: if cell {0} is gone for good, pass --gone-cell {0}", cell));
  }
}

}  // namespace st5800::cli
