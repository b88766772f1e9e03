#pragma once

#include <st5800/export.hpp>
#include <st5800/object_id.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace st5800 {

/// The nine types of field. Each comment gives the schema's word and the C++ type of its values.
enum class Type {
  integer,    ///< `long`: std::int64_t
  real,       ///< `double`: double
  string,     ///< `string`: std::string in UTF-8, of U+0001 to U+FFFF
  latin1,     ///< `char`: std::string in UTF-8, of U+0001 to U+00FF
  binary,     ///< `binary`: Bytes
  date,       ///< `date`: Date
  time,       ///< `time`: TimeOfDay
  timestamp,  ///< `timestamp`: Timestamp
  object_id,  ///< `objectid`: ObjectId
};

/// Whether values of this type are std::string.
constexpr bool is_text(Type type) { return type == Type::string || type == Type::latin1; }

/// The schema's word for a type, such as "long".
ST5800_API std::string_view to_string(Type type);
/// The type that a schema's word names, if any.
ST5800_API std::optional<Type> parse_type(std::string_view word);

using Bytes = std::vector<std::uint8_t>;
using Date = std::chrono::year_month_day;
/// Time since midnight, in no zone.
using TimeOfDay = std::chrono::seconds;
using Timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

/// The value of one field. There is no null: a record leaves the field out.
class ST5800_API Value {
 public:
  using Variant =
      std::variant<std::int64_t, double, std::string, Bytes, Date, TimeOfDay, Timestamp, ObjectId>;

  /// Any integer but bool and characters. Throws invalid_argument past the range of a long.
  template <std::integral T>
    requires(!std::same_as<T, bool> && !std::same_as<T, char>)
  Value(T number) : variant_{static_cast<std::int64_t>(number)} {
    if (!std::in_range<std::int64_t>(number)) throw_too_large(static_cast<std::uint64_t>(number));
  }
  template <std::floating_point T>
    requires(sizeof(T) <= sizeof(double))
  Value(T number) : variant_{static_cast<double>(number)} {}
  Value(std::string text) : variant_{std::move(text)} {}
  Value(std::string_view text) : variant_{std::string{text}} {}
  Value(const char* text) : variant_{std::string{text}} {}
  Value(std::nullptr_t) = delete;
  Value(Bytes bytes) : variant_{std::move(bytes)} {}
  Value(Date date) : variant_{date} {}
  template <typename Rep, typename Period>
    requires std::convertible_to<std::chrono::duration<Rep, Period>, TimeOfDay>
  Value(std::chrono::duration<Rep, Period> time) : variant_{TimeOfDay{time}} {}
  /// The cell keeps milliseconds: round a finer time first, with std::chrono::floor.
  template <std::convertible_to<std::chrono::milliseconds> Duration>
  Value(std::chrono::sys_time<Duration> instant) : variant_{Timestamp{instant}} {}
  Value(const ObjectId& id) : variant_{id} {}

  /// Reads what to_string() writes for `type`. It also takes upper-case hex, unpadded months, days
  /// and hours, and a timestamp with no fraction. Throws invalid_argument, showing the right form.
  static Value parse(Type type, std::string_view text);

  /// Text is always Type::string. Only a schema tells a `char` field from a `string` field.
  Type type() const noexcept;

  /// The value as one of the Variant's types. Throws invalid_argument if it holds another.
  template <typename T>
  const T& as() const& {
    if (const T* held = get_if<T>()) return *held;
    throw_wrong_type(Value{T{}}.type());
  }

  /// Null if the value holds another type.
  template <typename T>
  const T* get_if() const& noexcept {
    return std::get_if<T>(&variant_);
  }

  /// For std::visit.
  const Variant& variant() const& noexcept { return variant_; }
  Variant& variant() & noexcept { return variant_; }

  // A temporary gives copies, which outlive it.
  template <typename T>
  T as() const&& {
    return as<T>();
  }
  template <typename T>
  std::unique_ptr<const T> get_if() const&& {
    const T* held = get_if<T>();
    return held != nullptr ? std::make_unique<const T>(*held) : nullptr;
  }
  Variant variant() const&& { return variant_; }

  /// A long and a double compare as numbers, and a date as its first instant in UTC. Other values
  /// of different types are unequal, and order by type. These are members so that nothing is
  /// converted to a Value just to be compared.
  bool operator==(const Value& other) const;
  std::partial_ordering operator<=>(const Value& other) const;

 private:
  [[noreturn]] static void throw_too_large(std::uint64_t number);
  [[noreturn]] void throw_wrong_type(Type wanted) const;

  Variant variant_;
};

/// The cell's canonical text, whatever the locale and time zone: `-42`, `1.5E200`, text as it is,
/// lower-case hex, `2008-06-10`, `17:26:59`, `2008-06-10T17:26:59.123Z`.
ST5800_API std::string to_string(const Value& value);
ST5800_API std::ostream& operator<<(std::ostream& out, const Value& value);

}  // namespace st5800
