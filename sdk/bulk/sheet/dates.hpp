#pragma once

#include <st5800/sheet.hpp>
#include <st5800/value.hpp>

#include <chrono>
#include <functional>
#include <optional>
#include <string_view>

namespace st5800::bulk::sheet {

/// Reads dates, times and timestamps as people and spreadsheets write them. All of it throws
/// invalid_argument.
class DateReader {
 public:
  explicit DateReader(const SheetOptions& options);

  Date date(std::string_view text) const;
  static TimeOfDay time(std::string_view text);
  Timestamp timestamp(std::string_view text) const;

  using LocalTime = std::chrono::local_time<std::chrono::milliseconds>;
  /// A zone's offset from UTC, or nothing for a time that its clocks skip or show twice.
  using Zone = std::function<std::optional<std::chrono::milliseconds>(LocalTime)>;

 private:
  std::optional<DateOrder> order_;
  Zone zone_;
};

}  // namespace st5800::bulk::sheet
