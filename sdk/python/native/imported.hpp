#pragma once

#include <pybind11/pybind11.h>

#include <string>
#include <string_view>

namespace st5800::python {

namespace py = pybind11;

/// An object of the package's Python half, such as `_records.Row`. It is looked up at its first
/// use, since that half imports this one, and is then kept for good. It needs the GIL.
class Imported {
 public:
  constexpr explicit Imported(std::string_view name = {}) noexcept : name_{name} {}

  py::handle get() { return get(name_); }
  py::handle get(std::string_view name) {
    if (object_ != nullptr) return object_;
    const std::size_t dot = name.rfind('.');
    const std::string module = "st5800." + std::string{name.substr(0, dot)};
    py::object found = py::module_::import(module.c_str()).attr(py::str{name.substr(dot + 1)});
    return object_ = found.release().ptr();
  }

 private:
  std::string_view name_;
  PyObject* object_ = nullptr;
};

/// Takes the result of a function of Python's C API, which is null if it has raised.
inline py::object owned(PyObject* result) {
  if (result == nullptr) throw py::error_already_set{};
  return py::reinterpret_steal<py::object>(result);
}

}  // namespace st5800::python
