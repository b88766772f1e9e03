#include "sdk/capi/values.hpp"

#include "sdk/support/text/bytes.hpp"
#include "sdk/support/threads/fork_guard.hpp"

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace st5800::detail::capi {
namespace {

using namespace std::chrono;

constexpr int first_tm_year = 1900;

void fill(CValue& out, std::int64_t number) { out.value.hcv.hcv_long = number; }
void fill(CValue& out, double number) { out.value.hcv.hcv_double = number; }
void fill(CValue& out, TimeOfDay time) { out.value.hcv.hcv_timespec = {time.count(), 0}; }

void fill(CValue& out, const std::string& text) {
  out.memory = copy_of(text);
  out.value.hcv.hcv_string = static_cast<char*>(out.memory.get());
}

void fill(CValue& out, std::span<const std::uint8_t> bytes) {
  out.memory = copy_of(as_chars(bytes));
  out.value.hcv.hcv_bytearray = {static_cast<int>(bytes.size()),
                                 static_cast<unsigned char*>(out.memory.get())};
}

void fill(CValue& out, const ObjectId& id) { fill(out, id.bytes()); }

void fill(CValue& out, Date date) {
  tm& fields = out.value.hcv.hcv_tm = {};
  fields.tm_year = static_cast<int>(date.year()) - first_tm_year;
  fields.tm_mon = static_cast<int>(static_cast<unsigned>(date.month())) - 1;
  fields.tm_mday = static_cast<int>(static_cast<unsigned>(date.day()));
}

void fill(CValue& out, Timestamp instant) {
  const auto whole = floor<seconds>(instant);
  out.value.hcv.hcv_timespec = {whole.time_since_epoch().count(),
                                nanoseconds{instant - whole}.count()};
}

std::string date_text(const tm& date) {
  return fmt::format("{:04}-{:02}-{:02}", std::int64_t{date.tm_year} + first_tm_year,
                     std::int64_t{date.tm_mon} + 1, date.tm_mday);
}

/// By way of text, since a number that is out of range would wrap into another date.
Value date_of(const tm& date, std::string_view name) {
  return Field{.name = std::string{name}, .type = Type::date}.fit(date_text(date));
}

Timestamp timestamp_of(const timespec& instant, std::string_view name) {
  const sys_seconds whole{seconds{instant.tv_sec}};
  const nanoseconds fraction{instant.tv_nsec};
  if (whole < sys_days{1y / 1 / 1} || whole >= sys_days{10000y / 1 / 1} || fraction < 0s ||
      fraction >= 1s) {
    refuse(
        "{} cannot have tv_sec {} and tv_nsec {}: a timestamp is from the years 1 to 9999, with "
        "tv_nsec from 0 to 999999999",
        name, instant.tv_sec, instant.tv_nsec);
  }
  return whole + floor<milliseconds>(fraction);
}

void expect(bool well_formed) { require(well_formed, HCERR_XML_MALFORMED_XML); }

/// Text may follow a time, but ignoring a zone's offset would store another time.
void expect_no_offset(std::string_view rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
  expect(!rest.starts_with('+') && !rest.starts_with('-'));
}

double parse_double(const char* text) {
  const ForkGuard first_use;
  static const locale_t plain = ::newlocale(LC_ALL_MASK, "C", nullptr);
  char* end = nullptr;
  errno = 0;
  const double number = ::strtod_l(text, &end, plain);
  expect(*end == '\0' && !(errno == ERANGE && std::isinf(number)));
  return number;
}

hc_value_t parse_date(const char* text) {
  tm date{};
  expect(std::sscanf(text, "%9d-%9d-%9d", &date.tm_year, &date.tm_mon, &date.tm_mday) == 3);
  date.tm_year -= first_tm_year;
  date.tm_mon -= 1;
  return c_date(&date);
}

/// Takes `H:M:S` from the front of `text`.
Value take_time(const char*& text) {
  int hour = 0, minute = 0, second = 0, length = 0;
  expect(std::sscanf(text, "%9d:%9d:%9d%n", &hour, &minute, &second, &length) == 3);
  text += length;
  return Value::parse(Type::time, fmt::format("{}:{}:{}", hour, minute, second));
}

Value parse_timestamp(const char* text) {
  const std::string day = date_text(parse_date(text).hcv.hcv_tm);
  const std::size_t mark = std::string_view{text}.find('T');
  expect(mark != std::string_view::npos);
  text += mark + 1;
  const Value time = take_time(text);
  expect(*text == '.');
  const std::string_view rest = text + 1;
  const std::string_view fraction = rest.substr(0, rest.find_first_not_of("0123456789"));
  expect(!fraction.empty());
  expect_no_offset(rest.substr(fraction.size()));
  return Value::parse(Type::timestamp,
                      fmt::format("{}T{}.{:0<3.3}Z", day, to_string(time), fraction));
}

Bytes parse_hex(std::string hex) {
  if (hex.size() % 2 != 0) hex += '0';
  auto bytes = from_hex(hex);
  require(bytes.has_value(), HCERR_XML_PARSE_ERROR);
  return std::move(*bytes);
}

Value parse_value(Type type, const char* text) {
  switch (type) {
    case Type::integer:
      return *text == '\0' ? Value{0} : Value::parse(type, text);
    case Type::real:
      return parse_double(text);
    case Type::binary:
    case Type::object_id:
      return parse_hex(text);
    case Type::time: {
      Value time = take_time(text);
      expect_no_offset(text);
      return time;
    }
    case Type::timestamp:
      return parse_timestamp(text);
    default:
      return text;
  }
}

}  // namespace

hc_type_t c_type(Type type) {
  switch (type) {
    case Type::integer:
      return HC_LONG_TYPE;
    case Type::real:
      return HC_DOUBLE_TYPE;
    case Type::string:
      return HC_STRING_TYPE;
    case Type::latin1:
      return HC_CHAR_TYPE;
    case Type::binary:
      return HC_BINARY_TYPE;
    case Type::date:
      return HC_DATE_TYPE;
    case Type::time:
      return HC_TIME_TYPE;
    case Type::timestamp:
      return HC_TIMESTAMP_TYPE;
    case Type::object_id:
      return HC_OBJECTID_TYPE;
  }
  return HC_UNKNOWN_TYPE;
}

const Field& field_of(const Schema& schema, const char* name) {
  const Field* const field = schema.find(text_of(name));
  require(field != nullptr, HCERR_ILLEGAL_VALUE_FOR_METADATA);
  return *field;
}

CValue to_c(const Value& value, Type type) {
  CValue out;
  // The value decides which member is filled, so the field may only choose between its readings.
  const hc_type_t held = c_type(value.type());
  const hc_type_t declared = c_type(type);
  const bool alike =
      (is_c_string(held) && is_c_string(declared)) || (is_bytes(held) && is_bytes(declared));
  out.value.hcv_type = alike ? declared : held;
  std::visit([&](const auto& content) { fill(out, content); }, value.variant());
  return out;
}

hc_value_t c_date(const tm* date) { return {HC_DATE_TYPE, {.hcv_tm = at(date)}}; }

hc_value_t c_time(time_t time) { return {HC_TIME_TYPE, {.hcv_timespec = {time, 0}}}; }

hc_value_t c_timestamp(const timespec* instant) {
  return {HC_TIMESTAMP_TYPE, {.hcv_timespec = at(instant)}};
}

Value from_c(const hc_value_t& value, std::string_view name) {
  const auto& held = value.hcv;
  switch (value.hcv_type) {
    case HC_STRING_TYPE:
    case HC_CHAR_TYPE:
      return held.hcv_string;
    case HC_LONG_TYPE:
      return held.hcv_long;
    case HC_DOUBLE_TYPE:
      return held.hcv_double;
    case HC_BINARY_TYPE:
    case HC_OBJECTID_TYPE:
      return Bytes(held.hcv_bytearray.bytes, held.hcv_bytearray.bytes + held.hcv_bytearray.len);
    case HC_DATE_TYPE:
      return date_of(held.hcv_tm, name);
    case HC_TIME_TYPE:
      return (seconds{held.hcv_timespec.tv_sec} % days{1} + days{1}) % days{1};
    case HC_TIMESTAMP_TYPE:
      return timestamp_of(held.hcv_timespec, name);
    default:
      throw Refusal{HCERR_NO_SUCH_TYPE};
  }
}

CValue parse(Type type, const char* text) {
  require(text != nullptr);
  if (type == Type::date) return {.value = parse_date(text)};
  try {
    return to_c(parse_value(type, text), type);
  } catch (const Error&) {
    throw Refusal{HCERR_XML_MALFORMED_XML};
  }
}

std::string format(const hc_value_t& value) {
  if (value.hcv_type == HC_DOUBLE_TYPE) return fmt::format("{:.17G}", value.hcv.hcv_double);
  if (value.hcv_type == HC_DATE_TYPE) return date_text(value.hcv.hcv_tm);
  try {
    return to_string(from_c(value, {}));
  } catch (const Error&) {
    throw Refusal{HCERR_ILLEGAL_VALUE_FOR_METADATA};
  }
}

}  // namespace st5800::detail::capi
