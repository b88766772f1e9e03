#pragma once

// The files that verify writes. None takes the place of another, which may be evidence.

#include "sdk/bulk/browse/tree_list.hpp"
#include "sdk/bulk/catalogue/catalogue.hpp"
#include "sdk/bulk/files/field_map.hpp"
#include "sdk/bulk/hive/provenance.hpp"
#include "sdk/bulk/verify/findings.hpp"
#include "sdk/support/files/file.hpp"

namespace st5800::bulk {

/// Refuses a name that is taken or cannot be written, before work that may take days. Returns the
/// report's.
std::filesystem::path check_outputs(const VerifyOptions& options);
void write_new_file(const std::filesystem::path& path,
                    const std::function<void(const detail::File&)>& write);

std::string tool_version();

/// These need findings that are summed up.
void write_report(const Findings& findings, const Provenance& provenance,
                  const Verification& result);
void write_page(const std::filesystem::path& path, const Findings& findings,
                const Provenance& provenance, const Verification& result);

/// Lists the files of `tree` as sha256sum does. Returns how many of those from before `began` it
/// has left out, since their digest is not known.
std::uint64_t write_sums(const std::filesystem::path& path, const TreeList& tree,
                         const Catalogue& catalogue, const FileFields& fields, Timestamp began);

}  // namespace st5800::bulk
