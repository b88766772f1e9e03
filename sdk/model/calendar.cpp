#include "sdk/model/calendar.hpp"

namespace st5800::model {
namespace {

using namespace std::chrono;

std::optional<std::string> date_fault(Date date) {
  if (date.year() < 1y || date.year() > 9999y) return "its year is not from 1 to 9999";
  if (!is_cell_date(date)) return "there is no such day in the cell's calendar";
  return std::nullopt;
}

}  // namespace

bool is_cell_date(Date date) {
  if (date > 1582y / 10 / 4 && date < 1582y / 10 / 15) return false;
  const bool julian_leap_day = date.year() < 1582y && static_cast<int>(date.year()) % 4 == 0 &&
                               date.month() == February && date.day() == 29d;
  return date.ok() || julian_leap_day;
}

std::optional<std::string> calendar_fault(const Value& value) {
  if (const auto* date = value.get_if<Date>()) return date_fault(*date);
  if (const auto* time = value.get_if<TimeOfDay>(); time && (*time < 0s || *time >= 24h)) {
    return "it is not from 00:00:00 to 23:59:59";
  }
  if (const auto* instant = value.get_if<Timestamp>()) {
    // Compared first, since a year far out of range would wrap.
    if (*instant < sys_days{1y / 1 / 1}) return date_fault(0y / 1 / 1);
    if (*instant >= sys_days{10000y / 1 / 1}) return date_fault(10000y / 1 / 1);
    return date_fault(floor<days>(*instant));
  }
  return std::nullopt;
}

}  // namespace st5800::model
