#include "mock-server/store/ids.hpp"

#include "sdk/support/bytes.hpp"
#include "sdk/support/digest.hpp"
#include "sdk/wire/values.hpp"

#include <st5800/options.hpp>

#include <fmt/format.h>

namespace st5800::mock {
namespace {

enum class Kind : char { null = 0, data = 1, record = 2 };

ObjectId assemble(CellId cell, int silo, std::string_view uuid, std::int32_t layout_map,
                  Kind kind) {
  std::string bytes{2, 0, static_cast<char>(cell), static_cast<char>(silo >> 8),
                    static_cast<char>(silo)};
  bytes += uuid;
  detail::wire::append_i32(bytes, layout_map);
  bytes += static_cast<char>(kind);
  detail::wire::append_i32(bytes, kind == Kind::null ? -1 : 0);
  return ObjectId::from_bytes(detail::as_bytes(bytes)).value();
}

ObjectId new_id(CellId cell, std::optional<int> silo, std::string_view uuid, Kind kind) {
  const auto digest = detail::Sha1Hasher::of(uuid);
  std::string_view bytes = detail::as_chars(digest);
  const auto hash = static_cast<std::uint64_t>(detail::wire::take_i64(bytes));
  return assemble(cell, silo.value_or(32767 - 327 * static_cast<int>(hash % 100)), uuid,
                  static_cast<std::int32_t>(hash / 100 % 10'000), kind);
}

}  // namespace

std::string IdSource::next_uuid() {
  if (!seed_) return std::string{detail::as_chars(random_store_id())};
  const auto digest =
      detail::Sha1Hasher::of(fmt::format("{} {} {} {}", *seed_, cell_, run_, drawn_++));
  return std::string{detail::as_chars(digest).substr(0, StoreId{}.size())};
}

ObjectId IdSource::for_data() { return new_id(cell_, std::nullopt, next_uuid(), Kind::data); }

ObjectId IdSource::for_record(const ObjectId& data) {
  return new_id(cell_, data.bytes()[3] << 8 | data.bytes()[4], next_uuid(), Kind::record);
}

ObjectId null_id(CellId cell) { return assemble(cell, -1, std::string(16, '\0'), -1, Kind::null); }

std::string internal_hex(const ObjectId& id) { return to_string(id).replace(2, 4, "0101"); }

}  // namespace st5800::mock
