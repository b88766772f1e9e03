#pragma once

// Amounts as people type them: a whole number and a unit.

#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

namespace st5800::detail {

/// Nothing unless `text` has one of `units`, and comes to at most `most`.
inline std::optional<std::uint64_t> parse_quantity(
    std::string_view text, std::initializer_list<std::pair<std::string_view, std::uint64_t>> units,
    std::uint64_t most) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = parse_number<std::uint64_t>(text.substr(0, digits));
  for (const auto& [name, unit] : units) {
    if (count && text.substr(digits) == name && *count <= most / unit) return *count * unit;
  }
  return std::nullopt;
}

inline std::chrono::milliseconds parse_duration(std::string_view text) {
  constexpr std::uint64_t day = 86'400'000;
  const auto count = parse_quantity(
      text, {{"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}, {"d", day}}, 73'000 * day);
  if (count) return std::chrono::milliseconds{*count};
  refuse(
      "'{:.80}' is not a duration; write a whole number and a unit, up to 200 years, as in 500ms, "
      "20s, 5min, 1h or "
      "90d",
      text);
}

inline std::uint64_t parse_size(std::string_view text) {
  constexpr std::uint64_t k = 1000;
  constexpr std::uint64_t ki = 1024;
  const auto bytes = parse_quantity(text,
                                    {{"", 1},
                                     {"B", 1},
                                     {"kB", k},
                                     {"KB", k},
                                     {"MB", k * k},
                                     {"GB", k * k * k},
                                     {"TB", k * k * k * k},
                                     {"KiB", ki},
                                     {"MiB", ki * ki},
                                     {"GiB", ki * ki * ki},
                                     {"TiB", ki * ki * ki * ki}},
                                    INT64_MAX);
  if (bytes) return *bytes;
  refuse(
      "'{:.80}' is not a size; write a whole number of bytes, or one with a unit, as in 500MB or "
      "2TiB",
      text);
}

}  // namespace st5800::detail
