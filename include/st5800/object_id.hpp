#pragma once

#include <st5800/export.hpp>

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace st5800 {

/// The number of a cell within its hive, 0 to 127.
using CellId = int;

/// The name of a stored record (an OID): 30 bytes, written as 60 hex digits.
/// Ids order by their unsigned bytes, as the cell's results do. That is not the order of storing.
class ST5800_API ObjectId {
 public:
  static constexpr std::size_t size = 30;

  /// The null id, which names nothing. Every call refuses it.
  ObjectId() = default;

  /// Reads 60 hex digits of either case. Throws invalid_argument, naming what is wrong.
  static ObjectId parse(std::string_view hex);

  /// Nothing unless `bytes` is an id in the external form of protocol 1.1.
  static std::optional<ObjectId> from_bytes(std::span<const std::uint8_t> bytes) noexcept;

  const std::array<std::uint8_t, size>& bytes() const& noexcept { return bytes_; }
  std::array<std::uint8_t, size> bytes() const&& noexcept { return bytes_; }

  /// The cell that holds the object.
  CellId cell() const noexcept { return bytes_[2]; }

  /// Which of the cell's disk layouts holds the object.
  std::int32_t layout_map() const noexcept;

  /// True for the id of a metadata record, which is what stores and queries return; false for the
  /// id of bare data and for the null id.
  bool is_record() const noexcept;

  friend auto operator<=>(const ObjectId&, const ObjectId&) = default;

 private:
  std::array<std::uint8_t, size> bytes_{};
};

/// 60 lower-case hex digits.
ST5800_API std::string to_string(const ObjectId& id);
ST5800_API std::ostream& operator<<(std::ostream& out, const ObjectId& id);

}  // namespace st5800

template <>
struct std::hash<st5800::ObjectId> {
  std::size_t operator()(const st5800::ObjectId& id) const noexcept {
    return std::hash<std::string_view>{}(
        {reinterpret_cast<const char*>(id.bytes().data()), id.bytes().size()});
  }
};
