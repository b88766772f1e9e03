#pragma once

// Values between their three forms: hc_value_t, the SDK's Value, and the C API's text.

#include "sdk/capi/boundary.hpp"

#include <st5800/schema.hpp>
#include <st5800/value.hpp>

#include <string>
#include <string_view>

namespace st5800::detail::capi {

/// An hc_value_t, and the memory of its string or bytes.
struct CValue {
  hc_value_t value = HC_EMPTY_VALUE_INIT;
  Block memory{nullptr, nullptr};
};

hc_type_t c_type(Type type);
inline bool is_c_string(hc_type_t type) { return type == HC_STRING_TYPE || type == HC_CHAR_TYPE; }
inline bool is_bytes(hc_type_t type) { return type == HC_BINARY_TYPE || type == HC_OBJECTID_TYPE; }

/// Refuses an unknown name with HCERR_ILLEGAL_VALUE_FOR_METADATA.
const Field& field_of(const Schema& schema, const char* name);

/// `value` as a field of `type` shows it.
CValue to_c(const Value& value, Type type);
/// These keep the argument as it is, whether or not the cell would take it.
hc_value_t c_date(const tm* date);
hc_value_t c_time(time_t time);
hc_value_t c_timestamp(const timespec* instant);

/// Throws invalid_argument, naming `name`, for a date or timestamp that a Value cannot hold.
Value from_c(const hc_value_t& value, std::string_view name);

/// Refuses bad hex with HCERR_XML_PARSE_ERROR, and other bad text with HCERR_XML_MALFORMED_XML.
CValue parse(Type type, const char* text);
std::string format(const hc_value_t& value);

}  // namespace st5800::detail::capi
