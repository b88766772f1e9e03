#pragma once

#include <st5800/value.hpp>

#include "sdk/wire/values.hpp"

#include <optional>
#include <string_view>

/// A cell reads values with Java's own parsers, which take more than the SDK writes: `2007-1-2`
/// passes, and February 31 becomes March 3.
namespace st5800::mock {

namespace wire = detail::wire;

/// A canonical string, as a cell reads it. Nothing if a cell refuses it.
std::optional<Value> parse_leniently(Type type, std::string_view text);

/// The type of a tagged date, time or timestamp. Nothing for any other value.
std::optional<Type> calendar_type(std::string_view tagged);

/// wire::decode_value(), as a cell does it. Throws wire::Malformed.
Value decode_leniently(std::string_view tagged);

}  // namespace st5800::mock
