#include "mock-server/store/ids.hpp"

#include "sdk/support/digest.hpp"
#include "sdk/support/text/bytes.hpp"

#include <st5800/options.hpp>

#include <fmt/format.h>

namespace st5800::mock {
namespace {

constexpr int data_kind = 1;
constexpr int record_kind = 2;

ObjectId new_id(CellId cell, std::optional<int> silo, std::string_view uuid, int kind) {
  const std::string digest = detail::to_hex(detail::Sha1Hasher::of(uuid));
  const auto hash = detail::parse_number<std::uint64_t>(digest.substr(0, 16), 16).value();
  return ObjectId::parse(fmt::format(
      "0200{:02x}{:04x}{}{:08x}{:02x}00000000", cell, silo.value_or(32767 - 327 * (hash % 100)),
      detail::to_hex(detail::as_bytes(uuid)), hash / 100 % 10'000, kind));
}

}  // namespace

std::string IdSource::next_uuid() {
  if (!seed_) return std::string{detail::as_chars(random_store_id())};
  const auto digest =
      detail::Sha1Hasher::of(fmt::format("{} {} {} {}", *seed_, cell_, run_, drawn_++));
  return std::string{detail::as_chars(digest).substr(0, StoreId{}.size())};
}

ObjectId IdSource::for_data() { return new_id(cell_, std::nullopt, next_uuid(), data_kind); }

ObjectId IdSource::for_record(const ObjectId& relative) {
  const int silo = relative.bytes()[3] << 8 | relative.bytes()[4];
  return new_id(cell_, silo, next_uuid(), record_kind);
}

ObjectId null_id(CellId cell) {
  return ObjectId::parse(fmt::format("0200{:02x}ffff{:032}ffffffff00ffffffff", cell, 0));
}

std::string internal_hex(const ObjectId& id) { return to_string(id).replace(2, 4, "0101"); }

}  // namespace st5800::mock
