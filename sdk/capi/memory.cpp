// The program's allocator.

#include "sdk/capi/boundary.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace st5800::detail::capi {
namespace {

std::atomic<allocator_t> allocator{std::malloc};
std::atomic<deallocator_t> deallocator{std::free};
std::atomic<reallocator_t> reallocator{std::realloc};

enum class State { untouched, initialised, cleaned_up };
std::atomic<State> state{State::untouched};

/// A first use counts as hc_init with the C library's allocator, so hc_cleanup then succeeds.
template <typename Function>
Function use(const std::atomic<Function>& function) {
  State expected = State::untouched;
  if (state == expected) state.compare_exchange_strong(expected, State::initialised);
  return function;
}

}  // namespace

deallocator_t installed_deallocator() { return use(deallocator); }

Block allocate(std::size_t size) {
  Block memory{use(allocator)(std::max<std::size_t>(size, 1)), installed_deallocator()};
  if (!memory) throw std::bad_alloc{};
  return memory;
}

Block copy_of(std::string_view text) {
  Block memory = allocate(text.size() + 1);
  *std::ranges::copy(text, static_cast<char*>(memory.get())).out = '\0';
  return memory;
}

}  // namespace st5800::detail::capi

using namespace st5800::detail::capi;

hcerr_t hc_init(allocator_t a, deallocator_t d, reallocator_t r) {
  if (a == nullptr || d == nullptr || r == nullptr) return HCERR_ILLEGAL_ARGUMENT;
  allocator = a;
  deallocator = d;
  reallocator = r;
  return state.exchange(State::initialised) == State::initialised ? HCERR_ALREADY_INITED : HCERR_OK;
}

hcerr_t hc_cleanup() {
  State expected = State::initialised;
  return state.compare_exchange_strong(expected, State::cleaned_up) ? HCERR_OK : HCERR_NOT_INITED;
}

void* hc_alloc(size_t size) { return use(allocator)(size); }

void hc_free(void* p) { use(deallocator)(p); }

void* hc_realloc(void* p, size_t size) { return use(reallocator)(p, size); }
