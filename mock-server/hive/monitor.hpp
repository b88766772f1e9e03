#pragma once

#include <st5800/mock.hpp>

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace st5800::mock {

/// A request, as the status page lists it. Its text is UTF-8.
struct LogEntry {
  Operation operation{};
  CellId cell = 0;
  int node = 0;
  std::string subject{};  ///< An OID, or the start of a where clause.
  std::string outcome{};
  std::vector<Effect> faults{};
  std::optional<std::size_t> budget{};
  std::optional<std::size_t> page_size{};
};

/// What a hive has been asked. Thread-safe.
class Monitor {
 public:
  Monitor() { reset(); }

  void count_connection();
  void count_request(Operation operation);
  /// Raises a peak of Counters to `count()`, which is called only if `at_most` would raise it.
  void raise(int Counters::*peak, int at_most, const std::function<int()>& count);
  void record(LogEntry entry);

  Counters counters() const;
  /// The newest first.
  std::vector<LogEntry> recent() const;
  void reset();

 private:
  mutable std::mutex mutex_;
  Counters counters_;
  std::deque<LogEntry> recent_;
};

}  // namespace st5800::mock
