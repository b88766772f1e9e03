#pragma once

// Turns the library's types into Python's and back.
//
// A struct takes part by an overload of members(), which shows `visit` each member with its name
// in Python. One for a result returns the name of its dataclass. One for options may also take the
// members of the structs within it, so that all are keywords of one call. An enum takes part by an
// overload of words().

#include "sdk/python/native/call.hpp"
#include "sdk/python/native/values.hpp"
#include "sdk/support/errors.hpp"

#include <st5800/query.hpp>
#include <st5800/record.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <ranges>

#define MEMBER(name) visit(#name, it.name)

namespace st5800::python {

/// An argument that lets the compiler find those overloads, which are declared after this.
struct Here {};

template <typename T, template <typename...> typename Template>
inline constexpr bool is_a = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <typename T>
py::object to_python(const T& it);
template <typename T>
T from_python(py::handle object, std::string_view name);

/// The words of an enum that has to_string(), and values from 0 to `last`.
template <typename Enum>
std::vector<std::string_view> words_up_to(Enum last) {
  std::vector<std::string_view> all;
  for (int i = 0; i <= static_cast<int>(last); ++i) all.push_back(to_string(static_cast<Enum>(i)));
  return all;
}

template <typename T>
py::object struct_to_python(const T& it) {
  static constinit Imported type;
  py::dict keywords;
  const auto add = [&](const char* name, const auto& member) {
    keywords[name] = to_python(member);
  };
  return type.get(members(const_cast<T&>(it), add))(**keywords);  // `add` changes nothing.
}

template <typename T>
py::object to_python(const T& it) {
  if constexpr (std::is_arithmetic_v<T>) {
    return py::cast(it);
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
    return text_to_python(it);
  } else if constexpr (std::is_same_v<T, ObjectId>) {
    return id_to_python(it);
  } else if constexpr (std::is_same_v<T, Value> || std::is_same_v<T, Timestamp> ||
                       std::is_same_v<T, Bytes>) {
    return value_to_python(it);
  } else if constexpr (std::is_same_v<T, Sha1>) {
    return py::str{to_string(it)};
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    return path_to_python(it);
  } else if constexpr (std::is_same_v<T, Error>) {
    return error_to_python(it);
  } else if constexpr (std::is_same_v<T, std::set<Remedy>>) {
    return hints_to_python(it);
  } else if constexpr (std::is_same_v<T, std::chrono::year_month>) {
    return py::str{fmt::format("{:04}-{:02}", int{it.year()}, unsigned{it.month()})};
  } else if constexpr (is_a<T, std::chrono::duration>) {
    return py::float_{std::chrono::duration<double>{it}.count()};
  } else if constexpr (std::is_enum_v<T>) {
    return py::str{words(it, Here{}).at(static_cast<std::size_t>(it))};
  } else if constexpr (is_a<T, std::optional>) {
    return it ? to_python(*it) : py::none{};
  } else if constexpr (is_a<T, std::pair>) {
    return py::make_tuple(to_python(it.first), to_python(it.second));
  } else if constexpr (is_a<T, std::map>) {
    py::dict all;
    for (const auto& [key, value] : it) all[to_python(key)] = to_python(value);
    return all;
  } else if constexpr (std::ranges::range<T>) {
    py::list all;
    for (const auto& element : it) all.append(to_python(element));
    return all;
  } else {
    return struct_to_python(it);
  }
}

/// It borrows `function`, which the caller's arguments keep alive, so it can be copied without the
/// GIL.
template <typename Result, typename... Arguments>
void read_callback(py::handle function, std::string_view name,
                   std::function<Result(Arguments...)>& callback) {
  if (PyCallable_Check(function.ptr()) == 0) wrong_type(function, name, "a function");
  callback = [function, name](Arguments... arguments) {
    [[maybe_unused]] bool answer = false;
    with_gil([&] {
      const py::object result = invoke(function, py::make_tuple(to_python(arguments)...));
      if (PyCoro_CheckExact(result.ptr()) || PyGen_CheckExact(result.ptr()) ||
          PyAsyncGen_CheckExact(result.ptr())) {
        throw py::type_error{fmt::format(
            "{} must be a plain function: one that is async or yields would never run", name)};
      }
      if constexpr (!std::is_void_v<Result>) {
        answer = from_python<bool>(result, fmt::format("the result of {}", name));
      }
    });
    return static_cast<Result>(answer);
  };
}

template <typename T>
T read_enum(py::handle object, std::string_view name) {
  const std::vector<std::string_view> all = words(T{}, Here{});
  const std::string word = read_text(object, name);
  const auto found = std::ranges::find(all, word);
  if (found == all.end()) {
    detail::refuse("{} must be one of {}, not '{}'", name, fmt::join(all, ", "), word);
  }
  return static_cast<T>(found - all.begin());
}

template <typename T>
T read_map(py::handle object, std::string_view name) {
  if (!py::hasattr(object, "items")) wrong_type(object, name, "a mapping");
  T all;
  for (const py::handle item : object.attr("items")()) {
    const auto pair = item.cast<py::tuple>();
    const std::string key = read_text(pair[0], fmt::format("a key of {}", name));
    all.emplace(key, from_python<typename T::mapped_type>(pair[1], key));
  }
  return all;
}

template <typename T>
T read_list(py::handle object, std::string_view name) {
  // These can be iterated too, but their letters or keys are never what was meant.
  if (PyUnicode_Check(object.ptr()) || PyBytes_Check(object.ptr()) || PyDict_Check(object.ptr()) ||
      !py::isinstance<py::iterable>(object)) {
    wrong_type(object, name, "a list");
  }
  const std::string element_name = fmt::format("each of {}", name);
  T all;
  for (const py::handle element : object) {
    all.push_back(from_python<typename T::value_type>(element, element_name));
  }
  return all;
}

template <typename T>
T from_python(py::handle object, std::string_view name) {
  if constexpr (std::is_same_v<T, bool>) {
    if (!PyBool_Check(object.ptr())) wrong_type(object, name, "True or False");
    return object.ptr() == Py_True;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr std::uint64_t most =
        std::min<std::uint64_t>(std::numeric_limits<T>::max(), INT64_MAX);
    return static_cast<T>(read_integer(object, name, std::numeric_limits<T>::min(), most));
  } else if constexpr (std::is_same_v<T, double>) {
    if (PyNumber_Check(object.ptr()) == 0) wrong_type(object, name, "a number");
    return object.cast<double>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    return read_text(object, name);
  } else if constexpr (std::is_same_v<T, ObjectId>) {
    return read_id(object, name);
  } else if constexpr (std::is_same_v<T, Value>) {
    return read_value(object, name);
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    return read_instant(object, name);
  } else if constexpr (std::is_same_v<T, Sha1> || std::is_same_v<T, StoreId>) {
    const Field field{.name = std::string{name}, .type = Type::binary};
    const auto bytes = field.fit(read_value(object, name)).as<Bytes>();
    T fixed{};
    if (bytes.size() != fixed.size()) {
      detail::refuse("{} must have {} bytes, not {}", name, fixed.size(), bytes.size());
    }
    std::ranges::copy(bytes, fixed.begin());
    return fixed;
  } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
    return read_path(object, name);
  } else if constexpr (std::is_same_v<T, Query>) {
    return object.cast<Query>();
  } else if constexpr (is_a<T, std::chrono::duration>) {
    return std::chrono::ceil<T>(read_duration(object, name));
  } else if constexpr (std::is_enum_v<T>) {
    return read_enum<T>(object, name);
  } else if constexpr (is_a<T, std::optional>) {
    return object.is_none() ? T{} : T{from_python<typename T::value_type>(object, name)};
  } else if constexpr (is_a<T, std::function>) {
    T callback;
    read_callback(object, name, callback);
    return callback;
  } else if constexpr (is_a<T, std::map>) {
    return read_map<T>(object, name);
  } else if constexpr (is_a<T, std::vector>) {
    return read_list<T>(object, name);
  } else {
    return read_special(std::type_identity<T>{}, object, name, Here{});
  }
}

/// Options from keywords. None unsets one that is optional, and leaves any other at its default.
template <typename Options>
Options read_options(const py::dict& keywords) {
  Options options;
  if (keywords.empty()) return options;
  std::vector<std::string_view> names;
  const auto read = [&]<typename T>(const char* name, T& member) {
    names.emplace_back(name);
    PyObject* const given = PyDict_GetItemString(keywords.ptr(), name);
    if (given == nullptr || (given == Py_None && !is_a<T, std::optional>)) return;
    member = from_python<T>(given, name);
  };
  members(options, read);
  for (const auto& [key, value] : keywords) {
    const std::string name = py::str{key};
    if (std::ranges::find(names, name) != names.end()) continue;
    if (std::erase(names, "query") != 0) {  // The Python half makes it of these two.
      std::erase(names, "where");
      names.insert(names.begin(), {"where", "parameters"});
    }
    throw py::type_error{
        fmt::format("there is no option '{}'; the options are {}", name, fmt::join(names, ", "))};
  }
  return options;
}

/// `options`, for a call that has this context.
template <typename Options>
const Options& within(const Context& context, Options& options) {
  if constexpr (requires { options.run; }) {
    options.run.context = context;
  } else {
    options.context = context;
  }
  return options;
}

/// without_gil(), with the result of `work` for Python.
template <typename Work>
py::object wait_for(Work work) {
  using Result = std::invoke_result_t<Work&, const Context&>;
  if constexpr (std::is_void_v<Result>) {
    without_gil(work);
    return py::none{};
  } else {
    std::optional<Result> result;
    without_gil([&](const Context& context) { result.emplace(work(context)); });
    return to_python(*result);
  }
}

}  // namespace st5800::python
