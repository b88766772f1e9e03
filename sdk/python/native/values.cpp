#include "sdk/python/native/values.hpp"

#include "sdk/python/native/call.hpp"
#include "sdk/python/native/module.hpp"
#include "sdk/support/errors.hpp"

#include <datetime.h>

#include <cmath>
#include <limits>

namespace st5800::python {
namespace {

using detail::refuse;
using std::chrono::milliseconds;

constinit Imported id_type{"_records.ObjectId"};

std::string shown(py::handle object) { return py::str{object}; }

/// Whole milliseconds, and whether anything is left over. Python does the arithmetic, so that the
/// nanoseconds of a pandas.Timestamp count.
std::pair<Timestamp, bool> split_instant(py::handle object, std::string_view name) {
  if (PyDateTime_Check(object.ptr()) == 0) wrong_type(object, name, "a datetime");
  if (py::bool_{object.attr("__ne__")(object)}) refuse("{} is NaT: leave it out", name);
  if (object.attr("utcoffset")().is_none()) {
    refuse("{} is {} in no time zone: give it a tzinfo, such as datetime.UTC", name, shown(object));
  }
  const py::object epoch = owned(PyDateTimeAPI->DateTime_FromDateAndTime(
      1970, 1, 1, 0, 0, 0, 0, PyDateTime_TimeZone_UTC, PyDateTimeAPI->DateTimeType));
  const py::tuple parts =
      owned(PyNumber_Divmod((object - epoch).ptr(), owned(PyDelta_FromDSU(0, 0, 1000)).ptr()));
  return {Timestamp{milliseconds{parts[0].cast<std::int64_t>()}}, py::bool_{parts[1]}};
}

TimeOfDay read_time(py::handle object, std::string_view name) {
  PyObject* const time = object.ptr();
  if (PyDateTime_TIME_GET_MICROSECOND(time) != 0 || PyDateTime_TIME_GET_TZINFO(time) != Py_None) {
    refuse("{} is {}, but a cell keeps a time in whole seconds and with no zone", name,
           shown(object));
  }
  return std::chrono::hours{PyDateTime_TIME_GET_HOUR(time)} +
         std::chrono::minutes{PyDateTime_TIME_GET_MINUTE(time)} +
         std::chrono::seconds{PyDateTime_TIME_GET_SECOND(time)};
}

struct ToPython {
  py::object operator()(std::int64_t number) const { return owned(PyLong_FromLongLong(number)); }
  py::object operator()(double number) const { return owned(PyFloat_FromDouble(number)); }
  py::object operator()(const std::string& text) const { return text_to_python(text); }
  py::object operator()(const ObjectId& id) const { return id_to_python(id); }
  py::object operator()(const Bytes& bytes) const {
    return owned(
        PyBytes_FromStringAndSize(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)));
  }
  py::object operator()(Date date) const {
    return owned(PyDate_FromDate(int{date.year()}, static_cast<int>(unsigned{date.month()}),
                                 static_cast<int>(unsigned{date.day()})));
  }
  py::object operator()(TimeOfDay time) const {
    const auto second = static_cast<int>(time.count());
    return owned(PyTime_FromTime(second / 3600, second / 60 % 60, second % 60, 0));
  }
  py::object operator()(Timestamp instant) const {
    const auto day = std::chrono::floor<std::chrono::days>(instant);
    const Date date{day};
    const auto part = static_cast<int>((instant - day).count());
    return owned(PyDateTimeAPI->DateTime_FromDateAndTime(
        int{date.year()}, static_cast<int>(unsigned{date.month()}),
        static_cast<int>(unsigned{date.day()}), part / 3'600'000, part / 60'000 % 60,
        part / 1000 % 60, part % 1000 * 1000, PyDateTime_TimeZone_UTC,
        PyDateTimeAPI->DateTimeType));
  }
};

}  // namespace

void wrong_type(py::handle object, std::string_view name, std::string_view wanted) {
  throw py::type_error{fmt::format("{} must be {}, not {}", name, wanted,
                                   object.is_none() ? "None" : Py_TYPE(object.ptr())->tp_name)};
}

Value read_value(py::handle object, std::string_view name) {
  PyObject* const given = object.ptr();
  if (py::isinstance(object, id_type.get())) return read_id(object, name);
  if (PyUnicode_Check(given)) return read_text(object, name);
  if (PyFloat_Check(given)) return PyFloat_AS_DOUBLE(given);
  if (PyIndex_Check(given) != 0 && !PyBool_Check(given)) {
    using Limits = std::numeric_limits<std::int64_t>;
    return read_integer(object, name, Limits::min(), Limits::max());
  }
  if (PyBytes_Check(given) || PyByteArray_Check(given) || PyMemoryView_Check(given)) {
    const Buffer buffer{object, PyBUF_SIMPLE};
    return Bytes(buffer.bytes().begin(), buffer.bytes().end());
  }
  if (PyDateTime_Check(given)) {
    const auto [instant, is_finer] = split_instant(object, name);
    if (!is_finer) return instant;
    refuse(
        "{} is {}, but a cell keeps whole milliseconds: round it, as with .replace(microsecond=0)",
        name, shown(object));
  }
  if (PyDate_Check(given)) {
    return std::chrono::year{PyDateTime_GET_YEAR(given)} / PyDateTime_GET_MONTH(given) /
           PyDateTime_GET_DAY(given);
  }
  if (PyTime_Check(given)) return read_time(object, name);
  if (object.is_none()) {
    throw py::type_error{fmt::format(
        "{} cannot be None, since a cell has no null: leave the field out, or unset= it", name)};
  }
  wrong_type(object, name, "an int, float, str, bytes, date, time, datetime or ObjectId");
}

std::string read_text(py::handle object, std::string_view name) {
  if (!PyUnicode_Check(object.ptr())) wrong_type(object, name, "a str");
  // A name from os.listdir() gets its bytes back, and the library refuses them where it needs
  // UTF-8.
  return py::bytes{owned(PyUnicode_AsEncodedString(object.ptr(), "utf-8", "surrogateescape"))};
}

ObjectId read_id(py::handle object, std::string_view name) {
  if (!PyUnicode_Check(object.ptr())) wrong_type(object, name, "an ObjectId or its text");
  return ObjectId::parse(read_text(object, name));
}

std::int64_t read_integer(py::handle object, std::string_view name, std::int64_t least,
                          std::int64_t most) {
  if (PyIndex_Check(object.ptr()) == 0 || PyBool_Check(object.ptr())) {
    wrong_type(object, name, "an int");
  }
  int overflow = 0;
  const std::int64_t number =
      PyLong_AsLongLongAndOverflow(owned(PyNumber_Index(object.ptr())).ptr(), &overflow);
  if (overflow != 0 || number < least || number > most) {
    refuse("{} must be from {} to {}, not {}", name, least, most, shown(object));
  }
  return number;
}

std::filesystem::path read_path(py::handle object, std::string_view name) {
  if (!PyUnicode_Check(object.ptr()) && !py::hasattr(object, "__fspath__")) {
    wrong_type(object, name, "a path");
  }
  PyObject* encoded = nullptr;
  PyUnicode_FSConverter(object.ptr(), &encoded);
  const std::string path = py::bytes{owned(encoded)};
  if (path.empty()) refuse("{} is an empty path", name);  // The library would take it as not given.
  return path;
}

Timestamp read_instant(py::handle object, std::string_view name) {
  const auto [instant, is_finer] = split_instant(object, name);
  return instant + milliseconds{is_finer ? 1 : 0};
}

milliseconds read_duration(py::handle object, std::string_view name) {
  constexpr double century = 100 * 365.25 * 24 * 3600;
  const bool is_delta = PyDelta_Check(object.ptr());
  if (!is_delta && (PyNumber_Check(object.ptr()) == 0 || PyBool_Check(object.ptr()))) {
    wrong_type(object, name, "seconds or a timedelta");
  }
  const auto seconds =
      (is_delta ? object.attr("total_seconds")() : py::handle{object}.cast<py::object>())
          .cast<double>();
  if (!(std::abs(seconds) <= century))
    refuse("{} must be within 100 years, not {} s", name, seconds);
  // By way of microseconds, since 1.1 is a little more than 1100 ms.
  return std::chrono::ceil<milliseconds>(
      std::chrono::round<std::chrono::microseconds>(std::chrono::duration<double>{seconds}));
}

py::object value_to_python(const Value& value) try {
  return std::visit(ToPython{}, value.variant());
} catch (const py::error_already_set& error) {
  // Python has no 1500-02-29 and no year 10000. The cell's text for them loses nothing.
  if (!error.matches(PyExc_ValueError)) throw;
  return text_to_python(to_string(value));
}

py::object id_to_python(const ObjectId& id) {
  // Past ObjectId.__new__, which would read the text again.
  auto* const type = reinterpret_cast<PyTypeObject*>(id_type.get().ptr());
  return owned(PyUnicode_Type.tp_new(type, py::make_tuple(to_string(id)).ptr(), nullptr));
}

py::object text_to_python(std::string_view text) {
  return owned(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

py::object message_to_python(std::string_view text) {
  return owned(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

py::object path_to_python(const std::filesystem::path& path) {
  return py::module_::import("pathlib").attr("Path")(
      owned(PyUnicode_DecodeFSDefault(path.c_str())));
}

void define_values(py::module_& module) {
  PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) throw py::error_already_set{};
  define(module, "parse_id", [](py::handle text) { return to_string(read_id(text, "an OID")); });
}

}  // namespace st5800::python
