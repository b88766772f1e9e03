#pragma once

// How control passes from Python into the library and back: the GIL, signals, and the exit.

#include "sdk/python/native/imported.hpp"

#include <st5800/context.hpp>
#include <st5800/options.hpp>

#include <functional>
#include <stop_token>

namespace st5800::python {

/// Runs `work` without the GIL. Its context ends, by way of `stop`, when a signal handler or a
/// callback raises, when an st5800.Context ends, and when Python exits. What was raised is thrown
/// here, once the work has cleaned up.
void without_gil(const std::function<void(const Context&)>& work,
                 const std::stop_source& stop = {});

/// The same for a destructor, so `work` must neither throw nor be long.
void destroy_without_gil(const std::function<void()>& work) noexcept;

/// From within either: runs `step` with the GIL. If it raises, this throws to unwind the library.
void with_gil(const std::function<void()>& step);

/// Calls the application's code, which may still be running when Python exits.
py::object invoke(py::handle function, const py::tuple& arguments);

/// Whether an st5800.Context of this thread has run out of time.
bool is_past_deadline();

/// For ClientOptions::log.
void log_line(LogLevel level, std::string_view line);

/// Every function of the module runs under one, so that the exit can wait for it to return.
struct Entry {
  Entry();
  ~Entry();
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
};

/// Adds a function to a module, or a method to a class.
template <typename Owner, typename Function>
void define(Owner& owner, const char* name, Function function) {
  owner.def(name, std::move(function), py::call_guard<Entry>{});
}

}  // namespace st5800::python
