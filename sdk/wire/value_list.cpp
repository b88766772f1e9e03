#include "sdk/wire/value_list.hpp"

#include "sdk/wire/tags.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace st5800::detail::wire {

inline char* ValueList::room_for(std::size_t size) {
  constexpr std::size_t spare = 4 << 10;
  if (bytes_.size() < used_ + size) bytes_.resize(used_ + size + spare);
  return bytes_.data() + used_;
}

template <typename Small>
void ValueList::push(Small value) {
  slots_.emplace_back(value);
}

template <typename Held>
void ValueList::push(Base64<Held> encoded) {
  const std::size_t size = decode_base64_into(encoded.text, room_for(base64_room(encoded.text)));
  push(Extent<Held>{std::exchange(used_, used_ + size), size});
}

template <typename Held>
void ValueList::push_bytes(std::string_view bytes) {
  bytes.copy(room_for(bytes.size()), bytes.size());
  push(Extent<Held>{std::exchange(used_, used_ + bytes.size()), bytes.size()});
}

void ValueList::push(const std::string& text) { push_bytes<std::string>(text); }
void ValueList::push(const Bytes& bytes) { push_bytes<Bytes>(as_chars(bytes)); }
void ValueList::push(const ObjectId& id) { push_bytes<ObjectId>(as_chars(id.bytes())); }

template <typename Small>
void ValueList::unpack(Small slot, Value::Variant& value) const {
  value = slot;
}

template <typename Held>
void ValueList::unpack(Extent<Held> slot, Value::Variant& value) const {
  Held& held = std::holds_alternative<Held>(value) ? std::get<Held>(value) : value.emplace<Held>();
  if (held.size() != slot.size) held.resize(slot.size);
  std::copy_n(bytes_.data() + slot.start, slot.size, reinterpret_cast<char*>(held.data()));
}

void ValueList::unpack(Extent<ObjectId> slot, Value::Variant& value) const {
  const auto bytes = as_bytes(bytes_).subspan(slot.start, slot.size);
  value = ObjectId::from_bytes(bytes).value_or(ObjectId{});
}

void ValueList::clear() noexcept {
  slots_.clear();
  used_ = 0;
}

void ValueList::push_back(const Value& value) {
  std::visit([this](const auto& held) { this->push(held); }, value.variant());
}

[[gnu::flatten]] void ValueList::push_encoded(std::span<const std::string_view> texts) {
  for (const std::string_view text : texts) {
    decode_tagged(text, [this](const auto& value) { this->push(value); });
  }
}

void ValueList::replace(std::size_t index, const Value& value) {
  push_back(value);
  slots_[index] = slots_.back();
  slots_.pop_back();
}

Value ValueList::operator[](std::size_t index) const {
  std::array<std::optional<Value>, 1> row;
  copy_to(index, std::array{std::size_t{0}}, row);
  return std::move(*row[0]);
}

void ValueList::copy_to(std::size_t first, std::span<const std::size_t> columns,
                        std::span<std::optional<Value>> row) const {
  const Slot* next = slots_.data() + first;
  for (const std::size_t column : columns) {
    Value& value = row[column] ? *row[column] : row[column].emplace(0);
    std::visit([&](auto slot) { this->unpack(slot, value.variant()); }, *next++);
  }
}

}  // namespace st5800::detail::wire
