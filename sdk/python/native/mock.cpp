// The mock cell. st5800/mock.py has its signatures and its contracts.

#include "sdk/python/native/module.hpp"
#include "sdk/python/native/schemas.hpp"

#include <unistd.h>

namespace st5800::python {

auto words(mock::Effect /*tag*/, Here /*tag*/) { return words_up_to(mock::Effect::vanish); }
auto words(mock::Operation /*tag*/, Here /*tag*/) { return words_up_to(mock::Operation::query); }

void members(mock::Options& it, auto& visit) {
  MEMBER(host), MEMBER(port), MEMBER(data), MEMBER(schema), MEMBER(nodes), MEMBER(cells);
  MEMBER(quirks), MEMBER(threads_per_node), MEMBER(byte_limit), MEMBER(query_memory);
  MEMBER(capacity), MEMBER(index_lag), MEMBER(overload_timeout), MEMBER(seed), MEMBER(node_rate);
  MEMBER(allowed_hosts), MEMBER(allowed_networks), MEMBER(read_only);
}

void members(mock::Fault& it, auto& visit) {
  MEMBER(operation), MEMBER(cell), MEMBER(node), MEMBER(skip), MEMBER(count), MEMBER(duration);
  MEMBER(probability), MEMBER(offset), MEMBER(status), MEMBER(message), MEMBER(delay);
  MEMBER(retry_after);
}

const char* members(mock::Counters& it, auto& visit) {
  MEMBER(requests), MEMBER(by_operation), MEMBER(connections), MEMBER(peak_requests);
  MEMBER(peak_connections), MEMBER(largest_page), MEMBER(largest_budget);
  return "mock.Counters";
}

namespace {

/// A cell that can be closed while other threads use it. The last of them stops it.
class OpenCell {
 public:
  explicit OpenCell(const mock::Options& options) {
    without_gil([&](const Context& /*context*/) { cell_ = std::make_shared<mock::Cell>(options); });
  }
  ~OpenCell() { close(); }
  OpenCell(const OpenCell&) = delete;
  OpenCell& operator=(const OpenCell&) = delete;

  void close() noexcept {
    auto cell = std::make_unique<std::shared_ptr<mock::Cell>>(std::move(cell_));
    // A forked child has none of its threads to stop, and must leave its files to the parent.
    if (is_parents()) std::ignore = cell.release();
    destroy_without_gil([&] { cell.reset(); });
  }

  /// Returns `use(cell)`.
  template <typename Use>
  py::object with(Use use) const {
    if (!cell_) detail::refuse("the mock cell is closed");
    if (is_parents())
      detail::refuse("a mock cell can be controlled only by the process that made it");
    return wait_for([&use, cell = cell_](const Context& /*context*/) { return use(*cell); });
  }

 private:
  bool is_parents() const { return made_in_ != ::getpid(); }

  std::shared_ptr<mock::Cell> cell_;
  pid_t made_in_ = ::getpid();
};

template <typename>
using Handle = py::handle;

/// A method of the cell, with its arguments read as these types.
template <typename... Arguments, typename Method>
auto forward_to(Method method) {
  return [method](const OpenCell& it, Handle<Arguments>... given) {
    const std::tuple arguments{from_python<Arguments>(given, "an argument")...};
    return it.with([&](mock::Cell& cell) {
      return std::apply([&](const auto&... each) { return (cell.*method)(each...); }, arguments);
    });
  };
}

}  // namespace

void define_mock(py::module_& module) {
  using mock::Cell;
  using mock::SimulatedClock;
  using std::chrono::milliseconds;
  using WhichCell = std::optional<CellId>;

  py::class_<SimulatedClock, Clock, std::shared_ptr<SimulatedClock>> clock{module,
                                                                           "SimulatedClock"};
  clock.def(py::init());
  define(clock, "now",
         [](const SimulatedClock& it) { return to_python(it.now().time_since_epoch()); });
  define(clock, "advance", [](SimulatedClock& it, py::handle given) {
    const milliseconds time = read_duration(given, "the time");
    if (time.count() < 0) detail::refuse("a clock cannot go back; see Cell.set_clock_offset()");
    without_gil([&](const Context& context) { it.sleep_for(time, context.stop); });
  });

  py::class_<OpenCell> cell{module, "Cell"};
  define(module, "make_cell", [](std::shared_ptr<Clock> time, const py::dict& keywords) {
    auto options = read_options<mock::Options>(keywords);
    options.clock = std::move(time);
    return std::make_unique<OpenCell>(options);
  });
  define(cell, "close", &OpenCell::close);
  define(cell, "inject", [](const OpenCell& it, py::handle effect, const py::dict& keywords) {
    auto fault = read_options<mock::Fault>(keywords);
    fault.effect = from_python<mock::Effect>(effect, "effect");
    return it.with([&](Cell& running) { return running.inject(fault); });
  });
  define(cell, "rewrite_record", [](const OpenCell& it, py::handle oid, const py::bytes& bytes) {
    const ObjectId id = read_id(oid, "id");
    const std::string document = bytes;
    return it.with([&](Cell& running) { running.rewrite_record(id, document); });
  });
  define(cell, "address", forward_to<WhichCell>(&Cell::address));
  define(cell, "cells", forward_to<>(&Cell::cells));
  define(cell, "fired", forward_to<mock::FaultId>(&Cell::fired));
  define(cell, "clear_faults", forward_to<>(&Cell::clear_faults));
  define(cell, "stop_node", forward_to<int, WhichCell>(&Cell::stop_node));
  define(cell, "start_node", forward_to<int, WhichCell>(&Cell::start_node));
  define(cell, "add_cell", forward_to<>(&Cell::add_cell));
  define(cell, "set_capacity", forward_to<CellId, std::uint64_t>(&Cell::set_capacity));
  define(cell, "set_clock_offset", forward_to<CellId, milliseconds>(&Cell::set_clock_offset));
  define(cell, "extend_schema", forward_to<std::string>(&Cell::extend_schema));
  define(cell, "records", forward_to<>(&Cell::records));
  define(cell, "corrupt", forward_to<ObjectId, std::uint64_t>(&Cell::corrupt));
  define(cell, "counters", forward_to<>(&Cell::counters));
  define(cell, "reset_counters", forward_to<>(&Cell::reset_counters));
}

}  // namespace st5800::python
