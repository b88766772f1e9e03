#include "mock-server/hive/monitor.hpp"

#include "mock-server/hive/faults.hpp"

#include <algorithm>

namespace st5800::mock {

void Monitor::count_connection() {
  const std::scoped_lock lock{mutex_};
  ++counters_.connections;
}

void Monitor::count_request(Operation operation) {
  const std::scoped_lock lock{mutex_};
  ++counters_.requests;
  ++counters_.by_operation[operation];
}

void Monitor::raise(int Counters::*peak, int at_most, const std::function<int()>& count) {
  const std::scoped_lock lock{mutex_};
  if (at_most > counters_.*peak) counters_.*peak = std::max(counters_.*peak, count());
}

void Monitor::record(LogEntry entry) {
  constexpr std::size_t kept = 50;
  const std::scoped_lock lock{mutex_};
  counters_.largest_page = std::max(counters_.largest_page, entry.page_size.value_or(0));
  counters_.largest_budget = std::max(counters_.largest_budget, entry.budget.value_or(0));
  recent_.push_front(std::move(entry));
  if (recent_.size() > kept) recent_.pop_back();
}

Counters Monitor::counters() const {
  const std::scoped_lock lock{mutex_};
  return counters_;
}

std::vector<LogEntry> Monitor::recent() const {
  const std::scoped_lock lock{mutex_};
  return {recent_.begin(), recent_.end()};
}

void Monitor::reset() {
  const std::scoped_lock lock{mutex_};
  counters_ = {};
  for (std::size_t i = 0; i < operation_names.size(); ++i) {
    counters_.by_operation[static_cast<Operation>(i)] = 0;
  }
}

}  // namespace st5800::mock
