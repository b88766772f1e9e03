#include <st5800/object_id.hpp>

#include "sdk/support/errors.hpp"
#include "sdk/support/text/bytes.hpp"
#include "sdk/support/text/text.hpp"

#include <algorithm>
#include <ostream>

namespace st5800 {
namespace {

constexpr std::size_t layout_map_at = 21;
constexpr std::size_t kind_at = 25;
constexpr std::uint8_t record_kind = 2;

}  // namespace

ObjectId ObjectId::parse(std::string_view hex) {
  if (hex.size() == 56 && hex.starts_with("01") && detail::from_hex(hex)) {
    detail::refuse(Remedy::resolve,
                   "{} is an OID of Sun's release 1.0, and its object has another now; resolve it",
                   hex);
  }
  if (const std::size_t length = detail::utf16_length(hex); length != 2 * size) {
    detail::refuse("{} is not an OID: it has {} characters, and an OID is {} hex digits",
                   detail::quote(hex), length, 2 * size);
  }
  const auto bytes = detail::from_hex(hex);
  if (!bytes) detail::refuse("{} is not an OID: it holds more than hex digits", detail::quote(hex));
  const auto id = from_bytes(*bytes);
  if (!id) {
    detail::refuse("{} is not an OID: an OID starts with 0200 and a cell number from 00 to 7f",
                   detail::quote(hex));
  }
  return *id;
}

std::optional<ObjectId> ObjectId::from_bytes(std::span<const std::uint8_t> bytes) noexcept {
  std::optional<ObjectId> id;
  if (bytes.size() == size && bytes[0] == 2 && bytes[1] == 0 && bytes[2] <= 127) {
    std::ranges::copy(bytes.first<size>(), id.emplace().bytes_.begin());
  }
  return id;
}

std::int32_t ObjectId::layout_map() const noexcept {
  std::uint32_t map = 0;
  for (const std::uint8_t byte : std::span{bytes_}.subspan(layout_map_at, 4)) map = map << 8 | byte;
  return static_cast<std::int32_t>(map);
}

bool ObjectId::is_record() const noexcept { return bytes_[kind_at] == record_kind; }

std::string to_string(const ObjectId& id) { return detail::to_hex(id.bytes()); }

std::ostream& operator<<(std::ostream& out, const ObjectId& id) { return out << to_string(id); }

}  // namespace st5800
