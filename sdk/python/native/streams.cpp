#include "sdk/python/native/streams.hpp"

#include "sdk/python/native/convert.hpp"

namespace st5800::python {

PythonSource::PythonSource(py::handle given) {
  if (PyTuple_Check(given.ptr())) {
    const auto pair = given.cast<py::tuple>();
    size_ = from_python<std::optional<std::uint64_t>>(pair[0], "the source's size");
    read_ = pair[1];
  } else if (PyObject_CheckBuffer(given.ptr()) != 0) {
    buffer_.emplace(given, PyBUF_SIMPLE);
  } else {
    path_ = read_path(given, "the source");
  }
}

Source PythonSource::open() const {
  if (path_) return Source::file(*path_);
  if (buffer_) return Source::memory(buffer_->bytes());
  const auto read = [this](std::uint64_t offset, std::span<char> room) {
    std::size_t count = 0;
    with_gil([&] {
      const Buffer data{invoke(read_, py::make_tuple(offset, room.size())), PyBUF_SIMPLE};
      count = data.bytes().size();  // The library refuses one that is too many.
      std::copy_n(data.bytes().begin(), std::min(count, room.size()), room.begin());
    });
    return count;
  };
  if (size_) return Source::callback(*size_, read);
  return Source::callback([read](std::span<char> room) { return read(0, room); });
}

PythonSink::PythonSink(py::handle given) {
  if (PyObject_CheckBuffer(given.ptr()) != 0) {
    buffer_.emplace(given, PyBUF_WRITABLE);
  } else if (PyCallable_Check(given.ptr()) != 0) {
    write_ = given;
  } else if (!given.is_none()) {
    path_ = read_path(given, "the sink");
  }
}

Sink PythonSink::open() {
  if (path_) return Sink::file(*path_);
  if (write_) {
    return Sink::callback([this](std::string_view data) {
      with_gil([&] { invoke(write_, py::make_tuple(py::bytes{data})); });
    });
  }
  // The library gives no more than it has announced.
  const auto write = [this](std::string_view data) {
    room_ = room_.subspan(data.copy(room_.data(), room_.size()));
  };
  return Sink::callback(
      write, [] {}, [this](std::uint64_t size) { make_room(size); });
}

void PythonSink::make_room(std::uint64_t size) {
  if (buffer_) {
    room_ = buffer_->bytes();
    if (size <= room_.size()) return;
    detail::refuse("the buffer has room for {} bytes, and there are {}", room_.size(), size);
  }
  with_gil([&] {
    bytes_ = {};  // That of an earlier pass goes first.
    bytes_ = owned(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)));
    room_ = {PyBytes_AS_STRING(bytes_.ptr()), size};
  });
}

}  // namespace st5800::python
