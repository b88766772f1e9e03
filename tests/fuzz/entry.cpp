// What libFuzzer calls. The build names the target.

#include "tests/fuzz/target.hpp"

#include <cstddef>
#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  st5800::fuzz::ST5800_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
