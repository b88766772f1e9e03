#pragma once

// Each file adds its own part to the module st5800._native.

#include "sdk/python/native/imported.hpp"

namespace st5800::python {

void define_calls(py::module_& module);
void define_values(py::module_& module);
void define_errors();
void define_builder(py::module_& module);
void define_rows(py::module_& module);
void define_client(py::module_& module);
void define_bulk(py::module_& module);
void define_mock(py::module_& module);

}  // namespace st5800::python
