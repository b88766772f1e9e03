#include "sdk/client/sorting/sort_key.hpp"

#include "sdk/support/text/bytes.hpp"
#include "sdk/wire/values.hpp"

#include <bit>
#include <limits>

namespace st5800::detail::client {
namespace {

constexpr std::int64_t sign_bit = std::numeric_limits<std::int64_t>::min();

void append_ordered(std::string& bytes, std::int64_t number) {
  wire::append_i64(bytes, number ^ sign_bit);
}

void append_ordered(std::string& bytes, double number) {
  const auto bits = std::bit_cast<std::int64_t>(number + 0.0);  // The sum is never -0.0.
  wire::append_i64(bytes, bits < 0 ? ~bits : bits ^ sign_bit);
}

/// Two zeros end it, so a zero within it is followed by a one.
void append_ordered(std::string& bytes, std::string_view text) {
  for (const char byte : text) {
    bytes += byte;
    if (byte == '\0') bytes += '\1';
  }
  bytes.append(2, '\0');
}

void append_ordered(std::string& bytes, const Bytes& data) {
  append_ordered(bytes, as_chars(data));
}
void append_ordered(std::string& bytes, const ObjectId& id) { bytes += as_chars(id.bytes()); }
void append_ordered(std::string& bytes, TimeOfDay time) { append_ordered(bytes, time.count()); }
void append_ordered(std::string& bytes, Timestamp instant) {
  append_ordered(bytes, instant.time_since_epoch().count());
}
/// Not as a count of days, in which the cell's 1500-02-29 would be 1 March.
void append_ordered(std::string& bytes, Date date) {
  const std::int64_t month = std::int64_t{int{date.year()}} * 12 + unsigned{date.month()};
  append_ordered(bytes, month * 32 + unsigned{date.day()});
}

}  // namespace

void append_key(std::string& bytes, const Value* value, bool descending) {
  bytes += value != nullptr ? 'a' : 'z';
  if (value == nullptr) return;
  const std::size_t start = bytes.size();
  std::visit([&](const auto& held) { append_ordered(bytes, held); }, value->variant());
  if (!descending) return;
  for (char& byte : std::span{bytes}.subspan(start)) byte = static_cast<char>(~byte);
}

// No encoded value has a space.
void append_value(std::string& bytes, const Value* value) {
  bytes += ' ';
  if (value != nullptr) bytes += wire::encode_value(*value);
}

std::optional<Value> take_last(std::string_view& bytes) {
  const std::size_t space = bytes.rfind(' ');
  const std::string_view text = bytes.substr(space + 1);
  bytes = bytes.substr(0, space);
  return text.empty() ? std::nullopt : std::optional{wire::decode_value(text)};
}

}  // namespace st5800::detail::client
