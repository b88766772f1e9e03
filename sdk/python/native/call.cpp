#include "sdk/python/native/call.hpp"

#include "sdk/python/native/convert.hpp"
#include "sdk/python/native/module.hpp"
#include "sdk/support/threads/heartbeat.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace st5800::python {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::seconds longest_wait_at_exit{2};
constexpr int logging_debug = 10;
constexpr int logging_warning = 30;

constinit Imported scopes_variable{"_context.scopes"};
constinit Imported client_logger{"_client.logger"};

std::atomic<bool> logs_debug = false;
std::atomic<bool> is_exiting = false;
thread_local bool runs_the_exit = false;
// Functions of the module that have not returned: those of every thread, and this thread's.
int entries = 0;
thread_local int own_entries = 0;

bool must_leave() { return is_exiting && !runs_the_exit; }

/// A thread that ends this way prints nothing.
[[noreturn]] void raise_system_exit() {
  PyErr_SetNone(PyExc_SystemExit);
  throw py::error_already_set{};
}

/// Once it is finalising, Python before 3.14 ends a thread that asks for the GIL by unwinding its
/// stack, which C++ frames do not survive. Later releases put the thread to sleep, as this does.
template <typename Step>
auto or_sleep(Step step) {
  try {
    return step();
  } catch (const abi::__forced_unwind&) {
    while (true) ::pause();
  }
}

class Released {
 public:
  Released() = default;
  ~Released() {
    or_sleep([&] { PyEval_RestoreThread(state_); });
  }
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class Held {
 public:
  Held() = default;
  ~Held() { PyGILState_Release(state_); }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;

 private:
  PyGILState_STATE state_ = or_sleep(PyGILState_Ensure);
};

/// The part of an st5800.Context that is read without the GIL.
struct Scope {
  std::atomic<bool> cancelled = false;
  steady_clock::time_point deadline = steady_clock::time_point::max();

  bool is_past_deadline() const { return steady_clock::now() >= deadline; }
};

std::vector<std::shared_ptr<Scope>> current_scopes() {
  PyObject* tuple = nullptr;
  PyContextVar_Get(scopes_variable.get().ptr(), nullptr, &tuple);
  std::vector<std::shared_ptr<Scope>> scopes;
  for (const py::handle scope : owned(tuple))
    scopes.push_back(scope.cast<std::shared_ptr<Scope>>());
  return scopes;
}

/// What with_gil() throws in place of a Python exception, which only a holder of the GIL may touch.
struct Raised : std::exception {};

/// One run of without_gil().
class Waiting {
 public:
  explicit Waiting(std::stop_source stop)
      : stop_{std::move(stop)}, outer_{std::exchange(current, this)} {}
  ~Waiting() { current = outer_; }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;

  void look_at_scopes() const {
    const auto has_ended = [](auto& scope) {
      return scope->cancelled || scope->is_past_deadline();
    };
    if (must_leave() || std::ranges::any_of(scopes_, has_ended)) stop_.request_stop();
  }

  void beat() noexcept {
    look_at_scopes();
    // Python runs signal handlers on its main thread, which is the first unless it is embedded.
    if (raised_ || ::gettid() != ::getpid()) return;
    const Held gil;
    if (PyErr_CheckSignals() != 0) keep(py::error_already_set{});
  }

  void keep(const py::error_already_set& raised) {
    if (!raised_) raised_ = raised;
    stop_.request_stop();
  }

  void throw_what_was_raised() const {
    if (raised_) throw py::error_already_set{*raised_};
    if (must_leave()) raise_system_exit();
  }

  static inline thread_local Waiting* current = nullptr;

 private:
  std::stop_source stop_;
  std::vector<std::shared_ptr<Scope>> scopes_ = current_scopes();
  std::optional<py::error_already_set> raised_;
  Waiting* outer_;
};

/// Ends the calls of the threads that Python does not wait for, so that they leave nothing partial.
void end_calls_at_exit() {
  runs_the_exit = true;
  is_exiting = true;
  const auto give_up = steady_clock::now() + longest_wait_at_exit;
  while (entries != own_entries && steady_clock::now() < give_up) {
    const Released others_may_run;
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

}  // namespace

Entry::Entry() {
  if (must_leave()) raise_system_exit();
  ++entries;
  ++own_entries;
}

Entry::~Entry() {
  --entries;
  --own_entries;
}

void without_gil(const std::function<void(const Context&)>& work, const std::stop_source& stop) {
  logs_debug = client_logger.get().attr("isEnabledFor")(logging_debug).cast<bool>();
  Waiting waiting{stop};
  waiting.look_at_scopes();
  try {
    const Released others_may_run;
    const detail::Heartbeat heartbeat{[&] { waiting.beat(); }};
    work({.stop = stop.get_token()});
  } catch (const std::exception&) {
    waiting.throw_what_was_raised();
    throw;
  }
  waiting.throw_what_was_raised();
}

void destroy_without_gil(const std::function<void()>& work) noexcept {
  const Released others_may_run;
  work();
}

void with_gil(const std::function<void()>& step) {
  if (must_leave()) throw Raised{};
  const Held gil;
  try {
    step();
  } catch (py::error_already_set& raised) {
    if (Waiting::current != nullptr) {
      Waiting::current->keep(raised);
    } else {
      raised.discard_as_unraisable("st5800");
    }
    throw Raised{};
  }
}

py::object invoke(py::handle function, const py::tuple& arguments) {
  return owned(or_sleep([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); }));
}

bool is_past_deadline() {
  return std::ranges::any_of(current_scopes(),
                             [](auto& scope) { return scope->is_past_deadline(); });
}

void log_line(LogLevel level, std::string_view line) {
  if (level == LogLevel::debug && !logs_debug) return;
  with_gil([&] {
    const int number = level == LogLevel::debug ? logging_debug : logging_warning;
    invoke(client_logger.get().attr("log"), py::make_tuple(number, message_to_python(line)));
  });
}

void define_calls(py::module_& module) {
  py::class_<Scope, std::shared_ptr<Scope>>{module, "Scope"}
      .def(py::init([](py::handle timeout) {
        auto scope = std::make_shared<Scope>();
        if (timeout.is_none()) return scope;
        scope->deadline =
            steady_clock::now() + from_python<std::chrono::milliseconds>(timeout, "timeout");
        return scope;
      }))
      .def("cancel", [](Scope& scope) { scope.cancelled = true; });
  py::module_::import("atexit").attr("register")(py::cpp_function{end_calls_at_exit});
  ::pthread_atfork(nullptr, nullptr, [] { entries = own_entries; });
}

}  // namespace st5800::python
