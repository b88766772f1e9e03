#pragma once

#include "examples/cli/output/listing.hpp"

#include <map>
#include <string>
#include <vector>

namespace st5800::cli {

/// One object on one line, with its line break. Each of `nested` is added as an array of objects.
/// Numbers are exact. NaN and the infinities, which JSON lacks, are strings like every other type.
std::string json_line(const std::vector<std::string>& columns, const Entries& row,
                      const std::map<std::string, Listing>& nested = {});

}  // namespace st5800::cli
