#pragma once

// Sources and sinks, in the three forms that st5800/_streams.py leaves: a path, a buffer, or
// functions. Each class is made and destroyed with the GIL, and opened without it.

#include "sdk/python/native/values.hpp"

#include <st5800/io.hpp>

#include <optional>

namespace st5800::python {

class PythonSource {
 public:
  /// For functions it is `(size, read)`: `read(offset, most)` gives bytes, and a size of None
  /// means that they can be read only in order.
  explicit PythonSource(py::handle given);
  Source open() const;

 private:
  std::optional<std::filesystem::path> path_;
  std::optional<Buffer> buffer_;
  std::optional<std::uint64_t> size_;
  py::object read_;
};

class PythonSink {
 public:
  /// The function is `write(bytes)`. None makes a new `bytes`.
  explicit PythonSink(py::handle given);
  Sink open();

  /// That new object. The data was written straight into it.
  py::object bytes() const { return bytes_; }

 private:
  void make_room(std::uint64_t size);

  std::optional<std::filesystem::path> path_;
  std::optional<Buffer> buffer_;
  py::handle write_;
  py::object bytes_;
  std::span<char> room_;  // What is not written yet.
};

}  // namespace st5800::python
