#pragma once

#include <st5800/value.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace st5800::detail::wire {

template <typename Held>
struct Base64;

/// The values of a page, in two allocations. A vector of Value takes another for each long text,
/// and making, moving and freeing those costs more than downloading them.
class ValueList {
 public:
  std::size_t size() const noexcept { return slots_.size(); }
  /// Keeps the memory.
  void clear() noexcept;

  void push_back(const Value& value);
  /// Adds what decode_value() gives for each of `texts`. Throws Malformed.
  void push_encoded(std::span<const std::string_view> texts);
  void replace(std::size_t index, const Value& value);

  Value operator[](std::size_t index) const;
  /// Puts the values from `first` on into those `columns` of `row`, reusing the memory that is
  /// there.
  void copy_to(std::size_t first, std::span<const std::size_t> columns,
               std::span<std::optional<Value>> row) const;

 private:
  /// Where in `bytes_` a `Held` lies.
  template <typename Held>
  struct Extent {
    std::size_t start;
    std::size_t size;
  };
  using Slot = std::variant<std::int64_t, double, Date, TimeOfDay, Timestamp, Extent<std::string>,
                            Extent<Bytes>, Extent<ObjectId>>;

  template <typename Small>
  void push(Small value);
  template <typename Held>
  void push(Base64<Held> encoded);
  void push(const std::string& text);
  void push(const Bytes& bytes);
  void push(const ObjectId& id);
  template <typename Held>
  void push_bytes(std::string_view bytes);
  char* room_for(std::size_t size);

  template <typename Small>
  void unpack(Small slot, Value::Variant& value) const;
  template <typename Held>
  void unpack(Extent<Held> slot, Value::Variant& value) const;
  void unpack(Extent<ObjectId> slot, Value::Variant& value) const;

  std::vector<Slot> slots_;
  std::string bytes_;
  std::size_t used_ = 0;  // Of `bytes_`.
};

}  // namespace st5800::detail::wire
