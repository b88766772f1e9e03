#pragma once

#include <st5800/value.hpp>

#include <optional>
#include <string>

namespace st5800::model {

/// Whether a date exists for the cell, whose calendar is Julian before 15 October 1582.
bool is_cell_date(Date date);

/// Why the cell would alter or refuse this date, time or timestamp. Nothing if it would not, or if
/// the value has another type.
std::optional<std::string> calendar_fault(const Value& value);

}  // namespace st5800::model
