#include "sdk/python/native/module.hpp"

#include <st5800/version.hpp>

#include <fmt/format.h>

PYBIND11_MODULE(_native, module) {
  using namespace st5800::python;
  module.attr("version") =
      fmt::format("{}.{}.{}", ST5800_VERSION_MAJOR, ST5800_VERSION_MINOR, ST5800_VERSION_PATCH);
  define_calls(module);
  define_values(module);
  define_errors();
  define_builder(module);
  define_rows(module);
  define_client(module);
  define_bulk(module);
  define_mock(module);
}
