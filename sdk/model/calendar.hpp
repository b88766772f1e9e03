#pragma once

#include <st5800/value.hpp>

#include <optional>
#include <string_view>

namespace st5800::detail {

/// Whether a date exists for the cell, whose calendar is Julian before 15 October 1582.
bool is_cell_date(Date date);

/// Why the cell would alter or refuse this date, time or timestamp. Nothing if it would not, or if
/// the value has another type.
std::optional<std::string_view> calendar_fault(const Value& value);

/// Value::parse() for these three types.
Date parse_date(std::string_view text);
TimeOfDay parse_time(std::string_view text);
Timestamp parse_timestamp(std::string_view text);

}  // namespace st5800::detail
