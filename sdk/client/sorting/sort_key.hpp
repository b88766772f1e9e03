#pragma once

// Values as bytes, for a Sorter.

#include <st5800/value.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace st5800::detail::client {

/// Adds bytes that are in the same order as the values of one field, and of which none is the start
/// of another. No value comes last, in either direction.
void append_key(std::string& bytes, const Value* value, bool descending);

/// Adds a value so that take_last() can read it back, whatever is before it.
void append_value(std::string& bytes, const Value* value);
/// Removes the value at the end of `bytes`.
std::optional<Value> take_last(std::string_view& bytes);

}  // namespace st5800::detail::client
