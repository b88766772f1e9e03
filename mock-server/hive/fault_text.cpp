#include <st5800/mock.hpp>

#include "mock-server/hive/faults.hpp"
#include "sdk/support/errors.hpp"
#include "sdk/support/text/ascii.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/quantities.hpp"
#include "sdk/support/text/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace st5800::mock {
namespace {

template <typename Enum, std::size_t Size>
Enum named(const std::array<std::string_view, Size>& names, std::string_view kind,
           std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    detail::refuse("there is no {} {}; choose from {}", kind, detail::quote(name),
                   fmt::join(names, ", "));
  }
  return static_cast<Enum>(found - names.begin());
}

template <typename Number>
Number number(std::string_view key, std::string_view text) {
  const auto parsed = detail::parse_number<Number>(text);
  if (!parsed) detail::refuse("a fault's {} must be a number, not {}", key, detail::quote(text));
  return *parsed;
}

void set(Fault& fault, std::string_view key, std::string_view value) {
  if (key == "operation") {
    fault.operation = named<Operation>(operation_names, "operation", value);
  } else if (key == "cell") {
    fault.cell = number<CellId>(key, value);
  } else if (key == "node") {
    fault.node = number<int>(key, value);
  } else if (key == "skip") {
    fault.skip = number<int>(key, value);
  } else if (key == "count") {
    fault.count = value == "always" ? Fault::always : number<int>(key, value);
  } else if (key == "duration") {
    fault.duration = parse_duration(value);
  } else if (key == "probability") {
    fault.probability = number<double>(key, value);
  } else if (key == "offset") {
    fault.offset = number<std::uint64_t>(key, value);
  } else if (key == "status") {
    fault.status = number<int>(key, value);
  } else if (key == "delay") {
    fault.delay = parse_duration(value);
  } else if (key == "retry_after") {
    fault.retry_after = std::chrono::ceil<std::chrono::seconds>(parse_duration(value));
  } else {
    detail::refuse(
        "a fault has no setting {}; write NAME=VALUE with one of operation, cell, node, skip, "
        "count, duration, probability, offset, status, delay, retry_after, message",
        detail::quote(key));
  }
}

}  // namespace

std::string_view to_string(Operation operation) {
  return operation_names.at(static_cast<std::size_t>(operation));
}

std::string_view to_string(Effect effect) {
  return effect_names.at(static_cast<std::size_t>(effect));
}

std::chrono::milliseconds parse_duration(std::string_view text) {
  return detail::parse_duration(text);
}

Fault parse_fault(std::string_view text) {
  Fault fault{.effect = named<Effect>(effect_names, "fault", detail::take_until(text, ','))};
  while (!text.empty()) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    const std::string_view key = detail::take_until(text, '=');
    if (key == "message") {
      fault.message = std::exchange(text, {});
    } else {
      set(fault, key, detail::take_until(text, ','));
    }
  }
  return fault;
}

}  // namespace st5800::mock
