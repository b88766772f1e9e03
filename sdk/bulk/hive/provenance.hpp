#pragma once

#include <st5800/bulk.hpp>

#include "sdk/bulk/files/json.hpp"
#include "sdk/bulk/hive/hive_memory.hpp"
#include "sdk/bulk/hive/selection.hpp"

namespace st5800::bulk {

/// Which objects a bag or a report covers, and how far that list can be trusted.
struct Provenance {
  std::string cell{};
  Selection selection{};
  FieldMap fields{};
  Coverage coverage{};
  bool whole = false;  ///< Nothing is lacking, as far as `coverage` goes.
  KnownHive hive{};    ///< It has no cells in a bag of st5800 1.0.
};

/// The keys that both have.
inline Json write_provenance(const Provenance& provenance, int format) {
  const auto& [where, details] = provenance.selection;
  const Coverage& coverage = provenance.coverage;
  const std::optional<Timestamp> until =
      provenance.whole ? coverage.complete_until() : std::nullopt;
  return {{"format", format},
          {"cell", provenance.cell},
          {"where", where},
          {"query", details.empty() ? Json() : Json::parse(details)},
          {"fields", provenance.fields},
          {"integrity_time", text_or_null(coverage.integrity_time)},
          {"complete", provenance.whole && !until},
          {"complete_until", text_or_null(until)},
          {"caveat", until ? Json("complete " + coverage.caveat()) : Json()},
          {"began", text_or_null(coverage.began)},
          {"cells", coverage.cells},
          {"missing_cells", coverage.missing_cells}};
}

}  // namespace st5800::bulk
