#pragma once

#include <st5800/export.hpp>
#include <st5800/object_id.hpp>
#include <st5800/value.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace st5800 {

/// Values by the full names of their fields, such as `dc.title`.
using Metadata = std::map<std::string, Value, std::less<>>;

using Sha1 = std::array<std::uint8_t, 20>;

/// 40 lower-case hex digits.
ST5800_API std::string to_string(const Sha1& digest);

/// What the cell records about every object.
struct SystemRecord {
  ObjectId id{};
  std::uint64_t size = 0;  ///< Bytes of data.
  Sha1 sha1{};             ///< Of the data.
  /// By the cell's clock. A store's reply and the kept record can differ by milliseconds.
  Timestamp created{};

  friend bool operator==(const SystemRecord&, const SystemRecord&) = default;
};

/// An object's whole metadata, non-queryable fields included.
struct ST5800_API Record {
  SystemRecord system{};
  Metadata fields{};

  /// Null if the record lacks the field.
  const Value* find(std::string_view name) const&;
  /// Throws invalid_argument if the record lacks the field.
  const Value& at(std::string_view name) const&;
  /// Throws invalid_argument if the record lacks the field or it has another type.
  template <typename T>
  const T& get(std::string_view name) const& {
    return at(name).as<T>();
  }

  // A temporary gives copies, which outlive it.
  std::unique_ptr<const Value> find(std::string_view name) const&& {
    const Value* value = find(name);
    return value != nullptr ? std::make_unique<const Value>(*value) : nullptr;
  }
  Value at(std::string_view name) const&& { return at(name); }
  template <typename T>
  T get(std::string_view name) const&& {
    return get<T>(name);
  }
};

/// A record that need not be readable. A 1.0 client wrote its values unescaped and in the charset
/// of its platform, so `Smith & Sons` leaves a document that is not XML.
struct RawRecord {
  SystemRecord system{};
  std::string document{};            ///< The metadata document, byte for byte.
  std::optional<Metadata> fields{};  ///< Unset if the document cannot be read.
  std::string fault{};               ///< Why it cannot.
};

/// Names of fields that the library itself uses.
namespace fields {
inline constexpr std::string_view object_id = "system.object_id";
inline constexpr std::string_view object_size = "system.object_size";
inline constexpr std::string_view object_hash = "system.object_hash";
inline constexpr std::string_view object_hash_alg = "system.object_hash_alg";
inline constexpr std::string_view object_ctime = "system.object_ctime";
inline constexpr std::string_view object_layout_map = "system.object_layoutMapId";
/// Where a schema has this field (binary, 16), a store whose reply is lost is not duplicated.
inline constexpr std::string_view store_id = "st5800.store_id";

/// True for the six `system.object_*` fields, which the cell fills in for every object.
constexpr bool is_system(std::string_view name) { return name.starts_with("system.object_"); }
}  // namespace fields

}  // namespace st5800
