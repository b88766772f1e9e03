#pragma once

#include <st5800/record.hpp>
#include <st5800/schema.hpp>

#include <string_view>

namespace st5800::mock {

/// The fields of a metadata document, as a cell would keep them. A cell is more lenient than the
/// SDK: it rolls February 31 into March, keeps NaN, and ignores read-only namespaces.
/// Throws Failure, in the cell's words.
Metadata accept_metadata(std::string_view document, const Schema& schema);

}  // namespace st5800::mock
