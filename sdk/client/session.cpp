#include "sdk/client/session.hpp"

#include "sdk/support/errors.hpp"
#include "sdk/support/files/file.hpp"
#include "sdk/support/threads/task.hpp"

#include <spdlog/logger.h>

#include <random>

namespace st5800::detail::client {
namespace {

template <typename Number>
void check_range(std::string_view option, Number value, Number lowest, Number highest) {
  if (value < lowest || value > highest) {
    refuse("{} is {}, and must be from {} to {}", option, value, lowest, highest);
  }
}

ClientOptions checked(ClientOptions options) {
  check_range("nodes", options.nodes.value_or(1), 1, 1024);
  check_range("requests_per_node", options.requests_per_node, 1, 25);
  check_range<std::size_t>("byte_limit", options.byte_limit, 128, max_row_bytes);
  check_range<std::size_t>("max_page_size", options.max_page_size, 1, 10'000'000);

  // Bounded, so that adding one to a clock's time cannot overflow.
  constexpr std::int64_t year = std::chrono::milliseconds{std::chrono::years{1}}.count();
  check_range<std::int64_t>("retry_for, in ms,", options.retry_for.count(), 0, year);
  const auto& [connect, stall, commit, query] = options.timeouts;
  for (const auto timeout : {connect, stall, commit, query}) {
    check_range<std::int64_t>("a timeout, in ms,", timeout.count(), 1, year);
  }

  if (!options.ca_file.empty() && ::access(options.ca_file.c_str(), R_OK) != 0) {
    throw_errno("read the CA file", options.ca_file, ErrorCode::invalid_argument);
  }
  if (!options.clock) options.clock = Clock::steady();
  return options;
}

spdlog::level::level_enum to_spdlog(LogLevel level) {
  return level == LogLevel::debug ? spdlog::level::debug : spdlog::level::warn;
}

/// A callback that fails must not make a store that has happened look like one that has not.
void tell_application(std::function<void()> callback) {
  Task::on_owner([callback = std::move(callback)] {
    try {
      callback();
    } catch (const std::exception&) {
      return;
    }
  });
}

}  // namespace

Session::Session(std::string_view address, ClientOptions given)
    : options{checked(std::move(given))},
      settings{options.ca_file.string(), options.proxy},
      hive{address, options},
      random{options.seed ? *options.seed : std::random_device{}()} {}

std::optional<Schema> Session::cached_schema() const {
  const std::lock_guard lock{mutex_};
  return schema_;
}

void Session::cache_schema(const Schema& schema) {
  const std::lock_guard lock{mutex_};
  // A schema only grows, so a smaller one is a reply that was overtaken.
  if (!schema_ || schema.fields().size() >= schema_->fields().size()) schema_ = schema;
}

bool Session::logs(LogLevel level) const {
  return (options.log && level >= options.log_level) ||
         (options.logger && options.logger->should_log(to_spdlog(level)));
}

void Session::log(LogLevel level, std::string line) const {
  if (!logs(level)) return;
  tell_application([this, level, line = std::move(line)] {
    if (options.logger) options.logger->log(to_spdlog(level), "{}", line);
    if (options.log && level >= options.log_level) options.log(level, line);
  });
}

void Session::report(AttemptReport attempt) const {
  tell_application([this, attempt = std::move(attempt)] { options.on_attempt(attempt); });
}

}  // namespace st5800::detail::client
