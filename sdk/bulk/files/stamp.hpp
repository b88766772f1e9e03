#pragma once

#include "sdk/support/files/file.hpp"

#include <string>

namespace st5800::bulk {

/// Text that is the same later only for this very file with the same data. It is empty if the file
/// system cannot promise that, and then only the data can tell. Take it before reading the file.
std::string stamp_of(const detail::File& file);

}  // namespace st5800::bulk
