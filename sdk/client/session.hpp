#pragma once

#include "sdk/client/hive.hpp"

#include <st5800/options.hpp>
#include <st5800/schema.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

namespace st5800::detail::client {

/// What a Client and its copies share. Thread-safe.
class Session {
 public:
  /// Throws invalid_argument for a bad address or option.
  Session(std::string_view address, ClientOptions given);

  /// Nothing until one has been fetched.
  std::optional<Schema> cached_schema() const;
  void cache_schema(const Schema& schema);

  /// Ask first, to spare the making of a line that nobody wants.
  bool logs(LogLevel level) const;
  /// These call the application on the thread that made the call, which may be later.
  void log(LogLevel level, std::string line) const;
  void report(AttemptReport attempt) const;

  const ClientOptions options;  ///< With `clock` always set.
  const transport::Settings settings;
  Hive hive;
  policy::Random random;

  std::atomic<std::uint64_t> attempts = 0;
  std::atomic<std::uint64_t> retries = 0;
  std::atomic<std::uint64_t> bytes_sent = 0;
  std::atomic<std::uint64_t> bytes_received = 0;
  std::atomic<std::int64_t> nanoseconds_queued = 0;

  std::atomic<bool> is_fetching_schema = false;  ///< For the first time.
  /// How many retrieves hold ranges in memory.
  std::atomic<int> ranged_downloads = 0;

 private:
  mutable ForkSafeMutex mutex_;
  std::optional<Schema> schema_;
};

}  // namespace st5800::detail::client
