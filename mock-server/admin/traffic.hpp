#pragma once

#include "mock-server/hive/hive.hpp"
#include "mock-server/net/http.hpp"

#include <array>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>

namespace st5800::mock {

/// Follows each request from its head to the end of its reply, for the metrics, the request log
/// and a drain. Thread-safe.
class Traffic {
 public:
  /// Lasts as long as a request.
  class Visit {
   public:
    Visit(Traffic& traffic, const Hive& hive, CellId cell, const Socket& socket,
          const Request& request);
    ~Visit();  // NOLINT(bugprone-exception-escape): only a lack of memory can throw.
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;

   private:
    Traffic& traffic_;
    const Hive& hive_;
    const CellId cell_;
    const Socket& socket_;
    const Request& request_;
    const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    const std::uint64_t received_before_ = socket_.received();
    const std::uint64_t sent_before_ = socket_.sent();
  };

  /// In Prometheus's text format.
  std::string metrics(Hive& hive, bool is_healthy) const;

  /// Waits until no request is under way. False if `deadline` comes first.
  bool await_quiet(std::chrono::steady_clock::time_point deadline);

 private:
  static constexpr std::array bounds{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0};

  struct Totals {
    std::map<int, std::uint64_t> by_status;
    std::array<std::uint64_t, bounds.size()> within{};
    std::uint64_t count = 0;
    double seconds = 0;
    std::uint64_t received = 0;
    std::uint64_t sent = 0;
  };

  mutable std::mutex mutex_;
  std::condition_variable quiet_;
  int under_way_ = 0;
  std::map<std::string_view, Totals> totals_;  // By operation.
};

}  // namespace st5800::mock
