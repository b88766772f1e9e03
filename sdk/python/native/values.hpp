#pragma once

// The single values that pass between the languages. Each reader's `name` is for its errors.

#include "sdk/python/native/imported.hpp"

#include <st5800/error.hpp>
#include <st5800/value.hpp>

#include <filesystem>

namespace st5800::python {

/// Raises TypeError: "NAME must be WANTED, not TYPE".
[[noreturn]] void wrong_type(py::handle object, std::string_view name, std::string_view wanted);

Value read_value(py::handle object, std::string_view name);
std::string read_text(py::handle object, std::string_view name);
ObjectId read_id(py::handle object, std::string_view name);
/// From `least` to `most`.
std::int64_t read_integer(py::handle object, std::string_view name, std::int64_t least,
                          std::int64_t most);
std::filesystem::path read_path(py::handle object, std::string_view name);
/// These two are for options, and round up. A duration is seconds or a timedelta.
Timestamp read_instant(py::handle object, std::string_view name);
std::chrono::milliseconds read_duration(py::handle object, std::string_view name);

py::object value_to_python(const Value& value);
py::object id_to_python(const ObjectId& id);
/// Bytes that are not UTF-8 become surrogates, as in a file's name.
py::object text_to_python(std::string_view text);
/// They become `\xNN`, so that the result can always be printed.
py::object message_to_python(std::string_view text);
py::object path_to_python(const std::filesystem::path& path);
py::object error_to_python(const Error& error);
/// For each remedy, what to write in Python.
py::object hints_to_python(const std::set<Remedy>& remedies);

/// A Python object's bytes, which cannot be resized or freed while this lives.
class Buffer {
 public:
  /// `flags` are those of PyObject_GetBuffer.
  Buffer(py::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw py::error_already_set{};
  }
  ~Buffer() { PyBuffer_Release(&view_); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  std::span<char> bytes() const {
    return {static_cast<char*>(view_.buf), static_cast<std::size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

}  // namespace st5800::python
