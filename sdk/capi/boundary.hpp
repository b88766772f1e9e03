#pragma once

// What every C function needs: exceptions turned into codes, the program's allocator, and handles.

#include "sdk/support/errors.hpp"

#pragma GCC visibility push(default)
#include <hcclient.h>
#pragma GCC visibility pop

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

namespace st5800::detail::capi {

/// Ends a C function with a code that needs no message.
class Refusal : public std::exception {
 public:
  explicit Refusal(hcerr_t code) : code_{code} {}
  hcerr_t code() const noexcept { return code_; }
  const char* what() const noexcept override { return hc_decode_hcerr(code_); }

 private:
  hcerr_t code_;
};

inline void require(bool condition, hcerr_t otherwise = HCERR_ILLEGAL_ARGUMENT) {
  if (!condition) throw Refusal{otherwise};
}

/// What a pointer argument points at.
template <typename T>
T& at(T* argument) {
  require(argument != nullptr);
  return *argument;
}

inline std::string_view text_of(const char* argument) { return &at(argument); }

/// C lets an enum hold any int and C++ does not, so one from a program is first read as bytes.
template <typename Enum>
int number_of(const Enum& argument) {
  int number = 0;
  static_assert(sizeof argument == sizeof number);
  std::memcpy(&number, &argument, sizeof number);
  return number;
}

/// The code for the exception that is being handled.
hcerr_t current_code() noexcept;

/// Runs the body of a C function.
template <typename Body>
hcerr_t guarded(const Body& body) noexcept {
  try {
    body();
    return HCERR_OK;
  } catch (...) {
    return current_code();
  }
}

/// Memory from the program's allocator. It goes back to that one, even if another is installed.
using Block = std::unique_ptr<void, deallocator_t>;

/// Throws std::bad_alloc if the allocator has none.
Block allocate(std::size_t size);
/// With a terminator.
Block copy_of(std::string_view text);
deallocator_t installed_deallocator();

/// Handles are pointers to void, so no compiler stops a program from passing the wrong kind.
enum class Kind : std::uint32_t { session = 0x5800'0001, schema, record, statement, result_set };

/// The first base of whatever a handle points at.
struct Handle {
  explicit Handle(Kind its_kind) : kind{its_kind} {}
  Kind kind;
  deallocator_t deallocator = nullptr;
};

struct Destroy {
  template <typename T>
  void operator()(T* object) const {
    const Block memory{object, object->deallocator};
    std::destroy_at(object);
  }
};

template <typename T>
using Owned = std::unique_ptr<T, Destroy>;

template <typename T, typename... Arguments>
Owned<T> create(Arguments&&... arguments) {
  Block memory = allocate(sizeof(T));
  T* const object = new (memory.get()) T{std::forward<Arguments>(arguments)...};
  object->deallocator = memory.get_deleter();
  return Owned<T>{static_cast<T*>(memory.release())};
}

template <typename T>
T& open(void* handle, Kind kind, hcerr_t otherwise) {
  require(handle != nullptr && static_cast<Handle*>(handle)->kind == kind, otherwise);
  return *static_cast<T*>(handle);
}

/// Comes first in a call that makes a handle, since programs free whatever is not null.
inline void clear(void** handle) {
  if (handle != nullptr) *handle = nullptr;
}

}  // namespace st5800::detail::capi
